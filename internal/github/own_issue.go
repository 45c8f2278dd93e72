package github

import (
	"context"
	"net/http"
	"slices"
	"time"

	gh "github.com/google/go-github/v60/github"

	"swarmbot/internal/text"
)

// OwnIssue is the wanted text of an issue that the App keeps.
type OwnIssue struct {
	Key         string // tells it from our other issues
	Title, Body string
}

// EnsureIssue opens an issue, unless one of ours with that key has been updated
// since the given time. It returns such a one unchanged.
func (r *Repo) EnsureIssue(ctx context.Context, want OwnIssue, since time.Time) (Issue, error) {
	self, err := r.self(ctx)
	if err != nil {
		return Issue{}, err
	}
	owner, name := r.names()
	find := func() (Issue, bool, error) {
		all, err := listAll(func(i *gh.Issue) *gh.Issue { return i }, func(page gh.ListOptions) ([]*gh.Issue, *gh.Response, error) {
			return r.client.Issues.ListByRepo(ctx, owner, name, &gh.IssueListByRepoOptions{State: "all", Since: since.UTC(), ListOptions: page})
		})
		i := slices.IndexFunc(all, func(i *gh.Issue) bool { return !i.IsPullRequest() && toText(self, i).Key == want.Key })
		if i < 0 {
			return Issue{}, false, wrap(err, "listing issues")
		}
		return toIssue(all[i]), true, nil
	}
	return ensure(ctx, find, func() (Issue, error) {
		request := &gh.IssueRequest{Title: new(text.Headline(want.Title, maxTitle)), Body: new(mark(want.Key, want.Body))}
		issue, _, err := r.client.Issues.Create(ctx, owner, name, request)
		if err != nil {
			return Issue{}, wrap(err, "opening an issue")
		}
		return toIssue(issue), nil
	})
}

// UpdateIssue gives an issue of ours its body, and opens or closes it. Its title
// stays. It returns when that was, by GitHub's clock.
func (r *Repo) UpdateIssue(ctx context.Context, was Issue, want OwnIssue, open bool) (time.Time, error) {
	edit := gh.IssueRequest{Body: new(mark(want.Key, want.Body))}
	switch {
	case open && !was.Open:
		edit.State = new("open")
	case !open && was.Open:
		edit.State = new("closed")
	case *edit.Body == was.Body:
		return was.UpdatedAt, nil
	}
	var reply struct {
		UpdatedAt time.Time `json:"updated_at"`
	}
	err := call(ctx, r.client, http.MethodPatch, r.path("issues/%d", was.Number), edit, &reply)
	return reply.UpdatedAt, wrap(err, "updating #%d", was.Number)
}
