package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"swarmbot/internal/run"
	"swarmbot/orchestrator/internal/gate"
	"swarmbot/orchestrator/internal/integrate"
	"swarmbot/orchestrator/internal/outcome"
	"swarmbot/orchestrator/internal/problem"
)

// ErrConflict means that a merge has conflicts which no agent resolved.
var ErrConflict = integrate.ErrConflict

// ticksPerTimeout says how finely working time is recorded: a crash loses at
// most this fraction of run_timeout.
const ticksPerTimeout = 50

// Execute carries the job out, going on from where its journal ends. Whatever
// goes wrong with the work is in the Result. An error means that the run was
// interrupted, or could not write its journal, and can be resumed.
//
// To stop the run for good, end ctx with the cause run.ErrCancelled.
func (r *Run) Execute(ctx context.Context) (run.Result, error) {
	if result := r.journal.State().Result; result != nil {
		return *result, nil
	}
	ctx, release := r.supervise(ctx, r.settings.Limits.RunTimeout-r.journal.Worked())
	defer release()

	summary, err := r.work(ctx)
	r.problems.Record(ctx, err)
	r.problems.Record(ctx, r.mergeRest(ctx))
	facts, summary := r.returnIfWorse(r.gather(ctx, err == nil), summary)
	return r.record(ctx, facts, summary)
}

// Absorb merges somebody else's commit into the result of Execute, tests it
// again and returns the new result. It has a run_timeout of its own, and fails
// with ErrConflict if the two cannot be merged.
func (r *Run) Absorb(ctx context.Context, commit string) (run.Result, error) {
	before := r.journal.State().Result
	if before == nil {
		return run.Result{}, errors.New("absorbing a commit: the run has no result yet")
	}
	ctx, release := r.supervise(ctx, r.settings.Limits.RunTimeout)
	defer release()
	if _, err := r.merger.Absorb(ctx, commit, "Merge the commits pushed to this branch meanwhile"); err != nil {
		return run.Result{}, cmp.Or(r.journal.Sync(), fmt.Errorf("merging %.7s: %w", commit, err))
	}
	return r.conclude(ctx, before.Summary, true)
}

// supervise returns the context that the run works under. It ends with the
// caller's, when timeLeft has passed, and when the journal stops.
func (r *Run) supervise(outer context.Context, timeLeft time.Duration) (ctx context.Context, release func()) {
	inner, stop := context.WithCancelCause(context.WithoutCancel(outer))
	follow := func() {
		cause := context.Cause(outer)
		if !errors.Is(cause, run.ErrCancelled) {
			r.journal.Stop(cause) // first, so that nothing records the interruption as a failure
		}
		stop(cause)
	}
	if outer.Err() != nil {
		follow()
	}
	unfollow := context.AfterFunc(outer, follow)
	unwatch := context.AfterFunc(r.journal.Stopped(), func() { stop(context.Cause(r.journal.Stopped())) })

	timeout := r.settings.Limits.RunTimeout
	ctx, expire := context.WithTimeoutCause(inner, timeLeft, problem.Limit("run_timeout", timeout))
	var ticks sync.WaitGroup
	ticks.Go(func() { r.journal.RecordTime(ctx, timeout/ticksPerTimeout) })
	return ctx, func() {
		unfollow()
		unwatch()
		expire()
		stop(nil)
		ticks.Wait()
	}
}

// mergeRest merges the threads that succeeded and that the script neither
// merged nor discarded. No thread may be running.
func (r *Run) mergeRest(ctx context.Context) error {
	r.threads.FailInterrupted(ctx)
	if r.job.Request.Mode != run.ModeChange || !r.configValid() {
		return nil
	}
	_, err := r.merger.Merge(ctx, nil)
	if len(r.job.Request.Tests) > 0 {
		r.merger.DropTests()
	}
	return err
}

// test takes the integration head through the gate. It does not if there is no
// change, or if the run ends with a question.
func (r *Run) test(ctx context.Context) (gate.Verdict, error) {
	if r.job.Request.Mode == run.ModeReview {
		return r.gate.Assessed(), nil
	}
	state := r.journal.State()
	if state.Question != "" || !r.configValid() {
		return gate.Verdict{}, nil
	}
	if changed, err := outcome.Changed(r.job.Workspace.Objects, state); err != nil || !changed {
		return gate.Verdict{}, err
	}
	return r.gate.Test(ctx, state.Head)
}

// conclude tests the integration head and records the result. finished says
// that the script ran to its end.
func (r *Run) conclude(ctx context.Context, summary string, finished bool) (run.Result, error) {
	return r.record(ctx, r.gather(ctx, finished), summary)
}

// gather tests the integration head, and returns what the outcome depends on.
func (r *Run) gather(ctx context.Context, finished bool) outcome.Facts {
	facts := outcome.Facts{Finished: finished}
	if ctx.Err() == nil {
		var err error
		facts.Verdict, err = r.test(ctx)
		r.problems.Record(ctx, err)
	}
	r.problems.Record(ctx, ctx.Err())
	facts.State, facts.Cancelled = r.journal.State(), errors.Is(context.Cause(ctx), run.ErrCancelled)
	return facts
}

func (r *Run) record(ctx context.Context, facts outcome.Facts, summary string) (run.Result, error) {
	result, err := r.result(context.WithoutCancel(ctx), facts, summary)
	if err != nil {
		return run.Result{}, cmp.Or(r.journal.Sync(), err)
	}
	r.journal.Add(run.Event{Result: &result})
	return result, r.journal.Sync()
}

// result adds to the outcome what has to be read from git and from the ledger.
func (r *Run) result(ctx context.Context, facts outcome.Facts, summary string) (result run.Result, err error) {
	objects, secrets := r.job.Workspace.Objects, r.engine.secrets
	if facts.Changed, err = outcome.Changed(objects, facts.State); err != nil {
		return result, err
	}
	result = outcome.Decide(facts)
	outcome.AddWords(&result, facts.State, summary, r.planned, secrets.Redact)
	result.Duration, result.Fallbacks = time.Since(facts.State.Started), facts.State.Fallbacks
	result.Leaks, result.Unseen = facts.State.Leaks, facts.State.Unseen
	if facts.Changed {
		if result.Changes, err = outcome.Changes(ctx, objects, facts.State); err != nil {
			return result, fmt.Errorf("listing the changes: %w", err)
		}
	}
	cost, err := r.meter.Cost(ctx)
	if err != nil {
		return result, fmt.Errorf("reading the run's cost: %w", err)
	}
	result.CostUSD, result.CostEstimated = cost.USD(), cost.Estimated
	if cost.Estimated {
		result.GuessedPrices = r.engine.guessedPrices(r.settings, facts.State)
	}
	return result, nil
}
