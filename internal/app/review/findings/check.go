package findings

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"

	"swarmbot/internal/app/render"
	"swarmbot/internal/github"
	"swarmbot/internal/run"
	"swarmbot/internal/run/control"
	"swarmbot/internal/store"
)

// CheckName is the name of the check.
const CheckName = "swarm/review"

// The identifiers of the check's buttons.
const (
	ButtonReview = "review"
	ButtonFix    = "fix"
)

// The names of the checks that belong to no run. Each is followed by the id of
// the check that it replaces or copies: GitHub can neither reopen a check nor
// take an annotation back, so a new state takes a new check.
const (
	recomputed = "after-"
	invitation = "invite-"
	queueCopy  = "queue-"
)

// id returns the external id of a check. It holds the pull request's number,
// which GitHub leaves out of the events about a fork's checks, and its base.
func (p Pull) id(name string) string { return fmt.Sprint(p.Number, ":", p.baseID(), ":", name) }

// baseID stands for the base branch, whose name can be of any length.
func (p Pull) baseID() string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(p.Base))) }

// Origin reads an external id: the pull request that the check is about, or 0,
// and whether it is on a merge queue's commit.
func Origin(externalID string) (number int, queued bool) {
	digits, _, _ := strings.Cut(externalID, ":")
	number, _ = strconv.Atoi(digits) // 0 for any other id
	return number, strings.Contains(externalID, ":"+queueCopy)
}

// Outdated reports whether c was made for another base. GitHub ties a check to
// a commit alone, so it goes on counting until another takes its place.
func (p Pull) Outdated(c github.Check) bool {
	return c.ID != 0 && !strings.Contains(c.ExternalID, ":"+p.baseID()+":")
}

// retargeted reports whether the pull request has another base by now.
func (p Pull) retargeted(ctx context.Context) (bool, error) {
	pr, err := p.Repo.PullRequest(ctx, p.Number)
	return pr.Base.Name != p.Base, err
}

// Current returns the check that counts for a commit, or the zero Check.
func Current(ctx context.Context, repo *github.Repo, commit string) (github.Check, error) {
	checks, err := repo.Checks(ctx, commit)
	var current github.Check
	for _, c := range checks {
		if c.Ours && c.Name == CheckName && c.ID > current.ID {
			current = c
		}
	}
	return current, err
}

// Show puts the named check of a run in a state that has no verdict.
func (p Pull) Show(ctx context.Context, name, commit string, run render.Run, state github.CheckState) error {
	return p.notify(ctx, name, commit, notice{Run: run, Kind: string(state), State: state})
}

// Abandon fails the named check of a run that has ended, if it is still open. It
// makes none, which would take the place of a later verdict.
func (p Pull) Abandon(ctx context.Context, name, commit string, run render.Run) error {
	have, err := p.Repo.FindCheck(ctx, github.Check{Name: CheckName, Commit: commit, ExternalID: p.id(name)})
	if have.ID == 0 || have.State.Completed() {
		return err
	}
	return p.Show(ctx, name, commit, run, github.Failure)
}

// Invite concludes that a commit waits for a writer to ask for its review,
// unless it has had one against this base. The reason is "draft", "fork" or "retargeted".
func (p Pull) Invite(ctx context.Context, commit, reason string) error {
	have, err := Current(ctx, p.Repo, commit)
	if err != nil || have.ID != 0 && have.State != github.Cancelled && !p.Outdated(have) {
		return err
	}
	return p.notify(ctx, fmt.Sprint(invitation, have.ID), commit, notice{Kind: reason, State: github.ActionRequired},
		github.Button{ID: ButtonReview, Label: "Review", Description: "Review this commit"})
}

// Inherit gives a merge queue's commit the conclusion of the check on the pull
// request's head. Without one, it fails.
func (p Pull) Inherit(ctx context.Context, commit string, head github.Check) error {
	n := notice{Kind: "inherited", State: head.State, Number: p.Number, Title: head.Title}
	if head.ID == 0 || !head.State.Completed() || p.Outdated(head) {
		n.Kind, n.State = "nothing to inherit", github.Failure
	}
	return p.notify(ctx, fmt.Sprint(queueCopy, head.ID, "-", n.State), commit, n)
}

func (p Pull) notify(ctx context.Context, name, commit string, n notice, buttons ...github.Button) error {
	words, err := render.Render(p.Writer, n.Run, noticeText, n)
	if err != nil {
		return err
	}
	title, summary, _ := strings.Cut(words, "\n")
	_, err = p.Repo.EnsureCheck(ctx, github.Check{
		Name: CheckName, Commit: commit, ExternalID: p.id(name), State: n.State, DetailsURL: n.URL,
		Title: title, Summary: summary, Buttons: buttons,
	})
	return err
}

// Conclude ends the named check of a run with v, and returns v as it shows there.
func (p Pull) Conclude(ctx context.Context, name string, v Verdict) (Verdict, error) {
	v.Script, v.Findings, v.Retests = "", nil, nil // large, and the run has them
	if err := p.Store.SaveVerdict(ctx, p.diff(v.Commit), v); err != nil {
		return v, err
	}
	v, err := p.update(ctx, v)
	if err != nil {
		return v, err
	}
	if v.State() == github.Success {
		if retargeted, err := p.retargeted(ctx); err != nil {
			return v, err
		} else if retargeted {
			v.Result, v.Waiver = run.Result{CostUSD: v.CostUSD}.AsCancelled(), store.Waiver{}
			if v.Reason, err = control.OtherBase.Text(); err != nil {
				return v, err
			}
		}
	}
	check, err := p.check(v)
	if err != nil {
		return v, err
	}
	check.ExternalID = p.id(name)
	if _, err := p.Repo.EnsureCheck(ctx, check); err != nil {
		return v, err
	}
	// The event of a thread that was resolved just now saw an open check, and changed nothing.
	return v, p.Recompute(ctx, v.Commit)
}

// Verdict returns the latest verdict on a commit, with the dismissals and the
// waiver that hold now. Its Status is empty if no review has ended.
func (p Pull) Verdict(ctx context.Context, commit string) (Verdict, error) {
	var v Verdict
	if err := p.Store.Verdict(ctx, p.diff(commit), &v); err != nil {
		return v, err
	}
	v.Commit = commit
	return p.update(ctx, v)
}

func (p Pull) update(ctx context.Context, v Verdict) (_ Verdict, err error) {
	if v.Waiver, err = p.Store.Waiver(ctx, p.diff(v.Commit)); err != nil {
		return v, err
	}
	return v, p.readThreads(ctx, v.All)
}

// Waive passes the check for one commit and base, whatever reviews of it have found or will.
func (p Pull) Waive(ctx context.Context, commit string, w store.Waiver) error {
	if err := p.Store.SaveWaiver(ctx, p.diff(commit), w); err != nil {
		return err
	}
	return p.Recompute(ctx, commit)
}

// Recompute brings the check on a commit up to date with its threads and its waiver.
func (p Pull) Recompute(ctx context.Context, commit string) error {
	v, err := p.Verdict(ctx, commit)
	if err != nil || v.Status == "" && v.Waiver.By == "" {
		return err
	}
	want, err := p.check(v)
	if err != nil {
		return err
	}
	have, err := Current(ctx, p.Repo, commit)
	if err != nil {
		return err
	}
	want.ExternalID = p.id(fmt.Sprint(recomputed, have.ID))
	switch open := have.ID != 0 && !have.State.Completed(); {
	case open && strings.HasPrefix(have.ExternalID, p.id(recomputed)): // an earlier try was cut off while adding annotations
		want.ExternalID = have.ExternalID
	case open && v.Waiver.By == "": // a review is under way, and will read the threads when it ends
		return nil
	case have.State == want.State && have.Title == want.Title && have.Summary == want.Summary:
		return nil
	}
	if retargeted, err := p.retargeted(ctx); retargeted || err != nil {
		return err
	}
	_, err = p.Repo.EnsureCheck(ctx, want)
	return err
}
