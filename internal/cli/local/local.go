// Package local runs the engine on a repository of this machine, with no
// GitHub: the request comes from the command line, and the result is a branch.
package local

import (
	"context"
	"fmt"
	"slices"

	"swarmbot/internal/config"
	"swarmbot/internal/project/propose"
	"swarmbot/internal/run"
	"swarmbot/internal/store"
	"swarmbot/orchestrator"
)

// Job is a request on a local repository.
type Job struct {
	ID         string
	Repository *Repository
	Branch     string
	Request    run.Request
	Review     *Review // if set, HEAD is reviewed
	Observe    func(run.Event, run.State)
}

// Run carries the job out from the repository's HEAD, and records it in db.
// The end of ctx cancels the run, which keeps its finished work.
func Run(ctx context.Context, server *config.Server, engine *orchestrator.Engine, db *store.Store, job Job) (run.Result, error) {
	keep := context.WithoutCancel(ctx)
	job.Request.Kind, job.Request.Repo = run.KindLocal, job.Repository.Name()
	if _, _, err := db.CreateRun(keep, store.Run{ID: job.ID, Repo: job.Request.Repo, Request: job.Request}); err != nil {
		return run.Result{}, fmt.Errorf("recording the run: %w", err)
	}
	cancellable, cancel := context.WithCancelCause(keep)
	defer cancel(nil)
	defer context.AfterFunc(ctx, func() { cancel(run.ErrCancelled) })()
	lease, err := db.Acquire(cancellable, job.ID)
	if err != nil {
		return run.Result{}, fmt.Errorf("recording the run: %w", err)
	}

	result, err := execute(lease.Context(), server, engine, lease, job)
	switch {
	case err == nil:
	case ctx.Err() != nil && result.Status == "":
		result.Status = run.Cancelled
	default:
		result.Status, result.Cause, result.Error = run.Failed, run.CauseOf(err), err.Error()
	}
	return result, lease.Finish(keep, result)
}

func execute(ctx context.Context, server *config.Server, engine *orchestrator.Engine, lease *store.Lease, job Job) (run.Result, error) {
	source := job.Repository
	space, err := source.checkout(ctx, engine, job.ID)
	if err != nil {
		return run.Result{}, err
	}
	defer space.CloseLater()

	engineJob := orchestrator.Job{
		ID: job.ID, Request: job.Request, Record: lease, Workspace: space,
		Trusted: source.head, Base: source.head, Observe: job.Observe,
	}
	trusted := source.head
	if job.Review != nil {
		trusted = job.Review.Base
	}
	if engineJob.Settings, err = job.settings(ctx, engine, space.Objects.FS(trusted)); err != nil {
		return run.Result{}, err
	}
	if job.Request.Mode == run.ModeInit {
		return propose.Execute(ctx, engine, server, engineJob)
	}
	if job.Review != nil {
		return job.Review.execute(ctx, engine, engineJob)
	}
	result, err := engine.Execute(ctx, engineJob)
	if err != nil {
		return run.Result{}, err
	}

	// Should somebody have taken the name meanwhile, the work goes under the run's own.
	for _, name := range slices.Compact([]string{job.Branch, DefaultBranch(job.ID)}) {
		named, branches := withBranches(result, name)
		if len(branches) == 0 {
			return named, nil
		}
		if err = space.Objects.Push(context.WithoutCancel(ctx), source.remote(ctx), branches); err == nil {
			return named, nil
		}
	}
	return result, fmt.Errorf("writing the result's branches: %w", err)
}

// DefaultBranch returns the branch of a run for which none was named.
func DefaultBranch(id string) string { return "swarm/" + id }

// withBranches gives a branch to the result and to each thread that needs one.
func withBranches(result run.Result, name string) (run.Result, map[string]string) {
	branches := map[string]string{}
	if result.Head != "" {
		result.Branch, branches[name] = name, result.Head
	}
	result.Threads = slices.Clone(result.Threads)
	for i, t := range result.Threads {
		if t.Stranded() {
			side := name + "-" + t.ID
			result.Threads[i].Branch, branches[side] = side, t.Commit
		}
	}
	return result, branches
}
