package change

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"swarmbot/internal/app/fault"
	"swarmbot/internal/app/record"
	"swarmbot/internal/app/render"
	"swarmbot/internal/git/repo"
	"swarmbot/internal/github"
	"swarmbot/internal/run"
	"swarmbot/internal/store"
	"swarmbot/internal/text/markdown"
)

// FindPull returns the pull request that the run is to work on, if any: one
// that we opened for its issue or fork, or else the one where it was asked for.
// On an issue, --base passes over those that are proposed to other branches.
func (w Workflow) FindPull(ctx context.Context) (*github.PullRequest, error) {
	j := w.job
	openers := j.Here()
	openers.Opened = true // these may be older than a schedule's latest runs
	earlier, err := record.List(ctx, j.Store, j.Here(), openers)
	if err != nil {
		return nil, err
	}
	var asked *github.PullRequest
	if j.Request.Kind == run.KindPullRequest {
		pr, err := j.API.PullRequest(ctx, j.Number)
		if err != nil {
			return nil, err
		}
		asked = &pr
	}
	base := askedBase(j.Record, earlier)
	for _, r := range slices.DeleteFunc(earlier, func(r record.Record) bool { return r.Opened == 0 }) {
		if !j.Changes() || asked != nil && asked.Head.Commit != r.Current.Base {
			break
		}
		ours, err := j.API.PullRequest(ctx, r.Opened)
		if err != nil {
			return nil, err
		}
		if asked == nil && base != "" && ours.Base.Name != base {
			continue
		}
		if ours.Open {
			return &ours, nil
		}
		if base != "" || r.BranchPlan.Base == "" { // else it may be a backport of one that is still open
			break
		}
	}
	return asked, nil
}

// Choose gathers the facts for planBranches, and adds the work of a run whose question this one answers.
func (w Workflow) Choose(ctx context.Context, pr *github.PullRequest, start run.Start) (_ run.Start, plan record.BranchPlan, err error) {
	j := w.job
	f := facts{
		mode: j.Request.Mode, start: start, pull: pr,
		ownBranch: j.OwnBranch(), defaultBranch: j.Info.DefaultBranch, plansFirst: j.RepoConfig.Approval,
	}
	if f.approval, err = j.Store.Approval(ctx, j.ID); err != nil {
		return start, plan, err
	}
	if f.base, f.start, err = w.chooseBase(ctx, pr, start); err != nil {
		return start, plan, err
	}
	if pr != nil && !pr.Fork {
		if f.pullTip, err = j.Tip(ctx, pr.Head.Name); err != nil && !errors.Is(err, repo.ErrNotFound) {
			return start, plan, err
		}
	}
	if start, plan, err = planBranches(f); err == nil && plan.Pull != 0 {
		plan.Shown, err = w.show(ctx, *pr)
	}
	if err != nil || !j.Changes() || plan.NeedsApproval() || j.Repairs != "" || j.Scheduled() {
		return start, plan, err
	}
	start, err = w.carryOver(ctx, start)
	return start, plan, err
}

// show returns what the models are told of the pull request that the run adds to.
func (w Workflow) show(ctx context.Context, pr github.PullRequest) (*run.Pull, error) {
	j := w.job
	shown := &run.Pull{Number: pr.Number}
	_, ours, err := record.Opener(ctx, j.Store, j.RepoID, pr)
	if shown.Ours = ours; ours {
		shown.Title = j.Secrets.RedactOwn(markdown.Visible(pr.Title))
		shown.Description = j.Secrets.RedactOwn(markdown.Clean(render.DescriptionIn(pr.Body)))
	}
	return shown, err
}

// facts are all that planBranches decides on.
type facts struct {
	mode                     run.Mode
	start                    run.Start
	pull                     *github.PullRequest
	pullTip                  string // of its branch, which the API can lag behind; empty if that is gone
	ownBranch, defaultBranch string
	base                     string          // that the request or the config names; may be empty
	plansFirst               bool            // the repository's config has approval: true
	approval                 *store.Approval // the run's latest
}

// planBranches decides where an attempt starts and where its work goes.
func planBranches(f facts) (run.Start, record.BranchPlan, error) {
	start, plan := f.start, record.BranchPlan{Branch: f.ownBranch, Into: f.defaultBranch}
	plan.Planning = f.mode == run.ModePlan || f.mode == run.ModeChange && f.plansFirst && f.approval == nil
	switch pr := f.pull; {
	case pr == nil && f.base != "":
		plan.Into, plan.Base = f.base, f.base
	case pr == nil || !f.mode.Changes():
	case !pr.Open:
		return start, plan, fault.Closed(pr.Number)
	case pr.Fork:
		var approved string
		if f.approval != nil {
			approved = f.approval.ForkCommit
		}
		start.Base, plan.Into, plan.Unapproved = cmp.Or(approved, start.Base), pr.Base.Name, approved == ""
	case pr.Head.Name == f.defaultBranch:
		// The default branch is only ever changed through a pull request of the run's own.
	case pr.Head.Name == f.base: // and so is the config's base
		plan.Into, plan.Base = f.base, f.base
	case f.pullTip == "":
		return start, plan, &run.Problem{Cause: render.CauseClosed, Message: "there is no branch " + pr.Head.Name}
	default:
		start.Base, plan.Branch, plan.Pull, plan.Into = f.pullTip, pr.Head.Name, pr.Number, ""
	}
	return start, plan, nil
}
