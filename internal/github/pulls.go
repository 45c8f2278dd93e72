package github

import (
	"context"
	"errors"
	"net/http"

	gh "github.com/google/go-github/v60/github"

	"swarmbot/internal/text"
)

// PullRequest is a pull request as it is now.
type PullRequest struct {
	Number      int
	Title, Body string
	Author      User
	Ours        bool // the App opened it
	Labels      []string
	Open        bool
	Merged      bool
	Draft       bool
	Fork        bool // its head is in another repository, or in one that was deleted
	Head, Base  Branch
	URL         string

	node string
}

// Branch is one end of a pull request.
type Branch struct {
	Name   string
	Commit string
}

func (r *Repo) toPullRequest(self string, p *gh.PullRequest) PullRequest {
	return PullRequest{
		Number: p.GetNumber(), Title: p.GetTitle(), Body: p.GetBody(), Labels: labelNames(p.Labels),
		Author: toUser(p.User), Ours: toText(self, p).Ours,
		Open: p.GetState() == "open", Merged: p.MergedAt != nil, Draft: p.GetDraft(),
		Fork: p.GetHead().GetRepo().GetID() != r.id,
		Head: Branch{p.GetHead().GetRef(), p.GetHead().GetSHA()},
		Base: Branch{p.GetBase().GetRef(), p.GetBase().GetSHA()},
		URL:  p.GetHTMLURL(), node: p.GetNodeID(),
	}
}

// PullRequest reads a pull request.
func (r *Repo) PullRequest(ctx context.Context, number int) (PullRequest, error) {
	self, err := r.self(ctx)
	if err != nil {
		return PullRequest{}, err
	}
	owner, name := r.names()
	pull, _, err := r.client.PullRequests.Get(ctx, owner, name, number)
	if err != nil {
		return PullRequest{}, wrap(err, "reading pull request #%d", number)
	}
	return r.toPullRequest(self, pull), nil
}

// FindPullRequest returns the open pull request from a branch of this
// repository, or else the newest closed one.
func (r *Repo) FindPullRequest(ctx context.Context, branch string) (_ PullRequest, found bool, _ error) {
	self, err := r.self(ctx)
	if err != nil {
		return PullRequest{}, false, err
	}
	info, err := r.Info(ctx) // the filter needs the owner's present name
	if err != nil {
		return PullRequest{}, false, err
	}
	convert := func(p *gh.PullRequest) PullRequest { return r.toPullRequest(self, p) }
	pulls, err := listAll(convert, func(page gh.ListOptions) ([]*gh.PullRequest, *gh.Response, error) {
		filter := &gh.PullRequestListOptions{State: "all", Head: info.Owner + ":" + branch, ListOptions: page}
		return r.client.PullRequests.List(ctx, info.Owner, info.Name, filter)
	})
	var best PullRequest
	for _, pull := range pulls {
		if pull.Head.Name == branch && !pull.Fork && (!found || pull.Open) {
			best, found = pull, true
		}
	}
	return best, found, wrap(err, "looking for a pull request from %s", branch)
}

// NewPullRequest is a pull request to open.
type NewPullRequest struct {
	Head, Base  string // branches of this repository
	Title, Body string
	Draft       bool
}

// EnsurePullRequest opens a pull request, unless FindPullRequest finds one,
// which it returns unchanged, even if closed. Where the repository has no
// drafts it opens an ordinary one.
func (r *Repo) EnsurePullRequest(ctx context.Context, p NewPullRequest) (PullRequest, error) {
	self, err := r.self(ctx)
	if err != nil {
		return PullRequest{}, err
	}
	find := func() (PullRequest, bool, error) { return r.FindPullRequest(ctx, p.Head) }
	request := &gh.NewPullRequest{
		Head: &p.Head, Base: &p.Base, Title: new(text.Headline(p.Title, maxTitle)), Body: new(fitBody(p.Body)), Draft: &p.Draft,
	}
	return ensure(ctx, find, func() (PullRequest, error) {
		owner, name := r.names()
		pull, _, err := r.client.PullRequests.Create(ctx, owner, name, request)
		if p.Draft && errors.Is(err, ErrInvalid) && mentions(err, "draft") {
			request.Draft = nil
			pull, _, err = r.client.PullRequests.Create(ctx, owner, name, request)
		}
		if mentions(err, "already exists") { // opened since we looked
			if pull, found, err := find(); found || err != nil {
				return pull, err
			}
		}
		if err != nil {
			return PullRequest{}, wrap(err, "opening a pull request from %s", p.Head)
		}
		return r.toPullRequest(self, pull), nil
	})
}

// EditPullRequest gives a pull request a title and a description. It sends only
// the one that differs from was, so an edit of the other since then is kept.
func (r *Repo) EditPullRequest(ctx context.Context, was PullRequest, title, body string) error {
	var edit gh.PullRequest
	if title != was.Title {
		edit.Title = new(text.Headline(title, maxTitle))
	}
	if body != was.Body {
		edit.Body = new(fitBody(body))
	}
	return wrap(call(ctx, r.client, http.MethodPatch, r.path("pulls/%d", was.Number), edit, nil), "editing pull request #%d", was.Number)
}

// RequestReview asks a collaborator to review a pull request.
func (r *Repo) RequestReview(ctx context.Context, number int, login string) error {
	request := gh.ReviewersRequest{Reviewers: []string{login}}
	err := call(withEffect(ctx, sets), r.client, http.MethodPost, r.path("pulls/%d/requested_reviewers", number), request, nil)
	return wrap(err, "requesting a review of #%d from %s", number, login)
}

// SetDraft turns an open pull request into a draft, or marks it ready for
// review. Where the repository has no drafts it stays ready.
func (r *Repo) SetDraft(ctx context.Context, number int, draft bool) error {
	pull, err := r.PullRequest(ctx, number)
	if err != nil || pull.Draft == draft || !pull.Open {
		return err
	}
	mutation := "markPullRequestReadyForReview" // REST can do neither
	if draft {
		mutation = "convertPullRequestToDraft"
	}
	query := `mutation($id: ID!) { ` + mutation + `(input: {pullRequestId: $id}) { pullRequest { isDraft } } }`
	err = r.graphQL(withEffect(ctx, sets), query, map[string]any{"id": pull.node}, nil)
	if draft && mentions(err, "not supported") {
		return nil
	}
	if failure, ok := errors.AsType[*Error](err); ok && errors.Is(failure, ErrPermission) && failure.Permission == "" {
		failure.Permission = "pull_requests: write and contents: write" // GraphQL does not say
	}
	return wrap(err, "changing the draft state of #%d", number)
}
