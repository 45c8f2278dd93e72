package githubsim

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"swarmbot/internal/sim/github/rest"
)

// Pull is a pull request.
type Pull struct {
	Issue
	Head, Base             string // branches
	HeadCommit, BaseCommit string
	Fork                   string // the owner of the fork that has Head; "" for none
	Draft, Merged          bool
	Reviewers              []string // whose review has been requested

	pullID      int64
	forkDeleted bool
}

// NewPull is a pull request to open, from a branch that has been pushed.
type NewPull struct {
	Head        string
	Base        string // default main
	Fork        bool   // Head is in the person's fork
	Title, Body string
	Draft       bool
}

// OpenPull opens a pull request and returns its number.
func (r *Repo) OpenPull(login string, pull NewPull) (int, error) {
	defer r.s.change()()
	p, err := r.openPull(login, pull)
	if err != nil {
		return 0, err
	}
	return p.Number, nil
}

func (r *Repo) openPull(login string, n NewPull) (*Pull, error) {
	p := &Pull{
		Issue: Issue{Title: cmp.Or(n.Title, n.Head), Body: n.Body, Author: login},
		Head:  n.Head, Base: cmp.Or(n.Base, r.defaultBranch), Fork: choose(n.Fork, login, ""), Draft: n.Draft, pullID: r.s.nextID(),
	}
	head, base := r.git.Resolve(branchRef(p.Fork, p.Head)), r.refs[branchRef("", p.Base)]
	same := func(o *Pull) bool { return o.Open && o.Head == p.Head && o.Fork == p.Fork && o.Base == p.Base }
	switch {
	case head == "":
		return nil, rest.Refusal("head invalid")
	case base == "":
		return nil, rest.Refusal("base invalid")
	case slices.ContainsFunc(r.allPulls(), same):
		return nil, rest.Refusal(fmt.Sprintf("A pull request already exists for %s:%s.", cmp.Or(p.Fork, r.owner), p.Head))
	case r.git.IsAncestor(head, base):
		return nil, rest.Refusal(fmt.Sprintf("No commits between %s and %s", p.Base, p.Head))
	case p.Draft && r.settings.NoDrafts:
		return nil, errNoDrafts
	}
	r.addIssue(&p.Issue)
	r.pulls[p.Number] = p
	if err := r.moveHead(p, head); err != nil {
		return nil, err
	}
	r.emitPull(login, "opened", p, object{})
	return p, nil
}

const errNoDrafts = rest.Refusal("Draft pull requests are not supported in this repository.")

func (r *Repo) moveHead(p *Pull, commit string) error {
	p.HeadCommit, p.BaseCommit = commit, r.refs[branchRef("", p.Base)]
	_, err := r.git.Git("update-ref", fmt.Sprintf("refs/pull/%d/head", p.Number), commit)
	return err
}

func (r *Repo) emitPull(login, action string, p *Pull, payload object) {
	p.UpdatedAt = choose(action == "opened", p.UpdatedAt, r.s.tick())
	payload["number"], payload["pull_request"] = p.Number, r.pullJSON(p)
	r.emit("pull_request", action, login, payload)
}

func (r *Repo) pull(number int) *Pull { return must(r.pulls[number], "pull request", number) }

func (r *Repo) allPulls() []*Pull {
	return slices.SortedFunc(maps.Values(r.pulls), func(a, b *Pull) int { return a.Number - b.Number })
}

// Pull returns a pull request as it is now.
func (r *Repo) Pull(number int) Pull {
	defer r.s.view()()
	return *r.pull(number)
}

// Pulls returns all pull requests, oldest first.
func (r *Repo) Pulls() []Pull {
	defer r.s.view()()
	return copies(r.allPulls())
}

// SetDraft turns a pull request into a draft, or marks it ready for review.
func (r *Repo) SetDraft(login string, number int, draft bool) {
	defer r.s.change()()
	r.setDraft(login, r.pull(number), draft)
}

func (r *Repo) setDraft(login string, p *Pull, draft bool) {
	if p.Draft != draft {
		p.Draft = draft
		r.emitPull(login, choose(draft, "converted_to_draft", "ready_for_review"), p, object{})
	}
}

// Retarget gives a pull request another base branch.
func (r *Repo) Retarget(login string, number int, base string) {
	defer r.s.change()()
	p := r.pull(number)
	from := object{"ref": object{"from": p.Base}, "sha": object{"from": p.BaseCommit}}
	p.Base, p.BaseCommit = base, r.refs[branchRef("", base)]
	r.emitPull(login, "edited", p, object{"changes": object{"base": from}})
}

// DeleteFork deletes the fork that a pull request comes from.
func (r *Repo) DeleteFork(number int) {
	defer r.s.change()()
	r.pull(number).forkDeleted = true
}

var closingKeyword = regexp.MustCompile(`(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +#(\d+)`)

// Merge merges a pull request, and closes the issues that its description or
// its commits' messages name after a closing keyword.
func (r *Repo) Merge(login string, number int) error {
	defer r.s.change()()
	p := r.pull(number)
	base, commit, err := r.mergeCommit(login, p)
	if err != nil {
		return err
	}
	messages, err := r.git.Git("log", "--format=%B", base+".."+p.HeadCommit)
	if err != nil {
		return err
	}
	if err := r.setRef(login, branchRef("", p.Base), commit, base); err != nil {
		return err
	}
	p.Merged = true
	r.setOpen(login, &p.Issue, false)
	for _, match := range closingKeyword.FindAllStringSubmatch(p.Body+"\n"+messages, -1) {
		if n, _ := strconv.Atoi(match[1]); p.Base == r.defaultBranch && n >= 1 && n <= len(r.issues) {
			r.setOpen(login, r.issue(n), false)
		}
	}
	return nil
}

// Enqueue puts a pull request in the merge queue, and returns the commit that
// the queue wants checked.
func (r *Repo) Enqueue(login string, number int) (string, error) {
	defer r.s.change()()
	p := r.pull(number)
	base, commit, err := r.mergeCommit(login, p)
	if err != nil {
		return "", err
	}
	ref := fmt.Sprintf("refs/heads/gh-readonly-queue/%s/pr-%d-%s", p.Base, number, base)
	if err := r.setRef(login, ref, commit, r.refs[ref]); err != nil {
		return "", err
	}
	r.emitPull(login, "enqueued", p, object{})
	r.emit("merge_group", "checks_requested", login, object{"merge_group": object{
		"head_sha": commit, "head_ref": ref, "base_sha": base, "base_ref": branchRef("", p.Base),
		"head_commit": object{"id": commit, "timestamp": r.s.clock},
	}})
	return commit, nil
}

func (r *Repo) mergeCommit(login string, p *Pull) (base, commit string, err error) {
	if !p.Open || p.Draft {
		return "", "", errors.New("merging: the pull request is closed or a draft")
	}
	base = r.refs[branchRef("", p.Base)]
	merge := r.commitBy(login, fmt.Sprintf("Merge pull request #%d", p.Number), base, p.HeadCommit)
	if merge.Tree, err = r.git.Git("merge-tree", "--write-tree", base, p.HeadCommit); err != nil {
		return "", "", fmt.Errorf("merging: %w", err)
	}
	commit, err = r.git.Write(merge, nil)
	return base, commit, err
}
