package job

import (
	"context"
	"io/fs"
	"slices"

	"swarmbot/internal/app/record"
	"swarmbot/internal/app/render"
	"swarmbot/internal/config"
	"swarmbot/internal/run"
)

// staysOnBase reports whether a retry without commits keeps its last base although start
// and plan have been chosen anew. On a new base the planner's turns are paid for again. So
// it stays if the server's own trouble stopped it, and only the default branch has moved
// since, as that could have while the run was at work.
func (j *Job) staysOnBase(ctx context.Context, start run.Start, plan record.BranchPlan) (bool, error) {
	last, was := j.Current.Start, j.BranchPlan
	switch {
	case j.Current.Reason != run.ReasonRetry || j.Result == nil || j.CostUSD == 0 || last.Base == start.Base:
		return false, nil
	case last.Target != "" || start != (run.Start{Base: j.Current.Trusted}): // a push to a pull request changes the task
		return false, nil
	case plan.Branch != was.Branch || plan.Into != was.Into || plan.Planning != was.Planning:
		return false, nil
	}
	if interrupted, err := j.wasInterrupted(ctx); !interrupted {
		return false, err
	}
	if err := j.fetchCommits(ctx, last.Base); run.CauseOf(err) == render.CauseRewritten {
		return false, nil
	} else if err != nil {
		return false, err
	}
	// A new config may need the files that came with it.
	return !slices.ContainsFunc(config.RepoFiles, func(name string) bool {
		before, _ := fs.ReadFile(j.Workspace.Objects.FS(last.Base), name) // nil if it is absent
		now, _ := fs.ReadFile(j.Workspace.Objects.FS(start.Base), name)
		return !slices.Equal(before, now)
	}), nil
}

// wasInterrupted reports whether crashes, an outage or a full disk ended the last attempt.
func (j *Job) wasInterrupted(ctx context.Context) (bool, error) {
	if j.Result.Cause != run.CauseModel {
		return slices.Contains([]run.Cause{render.CauseCrashes, render.CauseOutage, run.CauseDisk}, j.Result.Cause), nil
	}
	journal, err := j.Store.Journal(ctx, j.ID)
	return err == nil && journal.Wait != nil, err
}
