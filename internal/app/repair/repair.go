// Package repair fixes a pull request of ours on which somebody else's check has
// failed. A repair is a change that is skipped if its commit is no longer worth fixing.
package repair

import (
	"context"
	"slices"

	"swarmbot/internal/app/change"
	"swarmbot/internal/app/discussion"
	"swarmbot/internal/app/job"
	"swarmbot/internal/app/record"
	"swarmbot/internal/github"
	"swarmbot/internal/run"
	"swarmbot/internal/run/control"
	"swarmbot/internal/store"
)

// Workflow publishes and reports as a change does.
type Workflow struct {
	change.Workflow
	job *job.Job
}

// New returns the workflow of j.
func New(j *job.Job) Workflow { return Workflow{change.New(j), j} }

// Prepare chooses as for a change, and notes whether the repair is premature.
func (w Workflow) Prepare(ctx context.Context) error { return w.job.Prepare(ctx, w) }

// Choose completes the choice of a change.
func (w Workflow) Choose(ctx context.Context, pr *github.PullRequest, start run.Start) (run.Start, record.BranchPlan, error) {
	start, plan, err := w.Workflow.Choose(ctx, pr, start)
	if err != nil {
		return start, plan, err
	}
	others, err := w.others(ctx)
	plan.Premature = slices.ContainsFunc(others, func(r record.Record) bool { return pushedPart(r, w.job.Repairs) })
	return start, plan, err
}

// Run has the engine fix the commit, or says why it does not.
func (w Workflow) Run(ctx context.Context) (run.Result, error) {
	j := w.job
	if !skipped(j.Record) {
		return w.Workflow.Run(ctx)
	}
	others, err := w.others(ctx)
	if err != nil {
		return run.Result{}, err
	}
	runs := record.Runs(others)
	_, canRetry := control.ChooseRetry(runs, runs)
	summary, err := discussion.Repair{Commit: j.Repairs, Premature: !outdated(j.Record), CanRetry: canRetry}.Skipped()
	return run.Result{Status: run.NoChanges, Summary: summary}, err
}

// others returns the other runs that change the same code.
func (w Workflow) others(ctx context.Context) ([]record.Record, error) {
	all, err := record.List(ctx, w.job.Store, store.OfRoot(w.job.RepoID, w.job.Root))
	return slices.DeleteFunc(all, func(r record.Record) bool { return r.ID == w.job.ID || !r.Changes() }), err
}

// pushedPart reports whether r pushed commit with only a part of what was asked
// for. Once fixed, that part would pass for the whole, and r could no longer be retried.
func pushedPart(r record.Record, commit string) bool {
	return r.Pushed.Commit == commit && r.Repairs == "" && r.Result != nil && r.Result.Partial()
}

// outdated reports whether the commit of the repair r was no longer the head when its turn came.
func outdated(r record.Record) bool { return r.Current.Base != "" && r.Current.Base != r.Repairs }

// skipped reports whether the repair r was not tried.
func skipped(r record.Record) bool { return outdated(r) || r.BranchPlan.Premature }

// countTried returns how many of runs tried to repair a commit other than this one.
func countTried(runs []record.Record, commit string) (tried int) {
	for _, r := range runs {
		if r.Repairs != "" && r.Repairs != commit && !skipped(r) {
			tried++
		}
	}
	return tried
}
