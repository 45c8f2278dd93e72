package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"swarmbot/internal/config"
	"swarmbot/internal/run"
	"swarmbot/internal/text/message"
	"swarmbot/orchestrator/internal/finding"
)

// Review is what a job in the mode review has besides its request.
type Review struct {
	// Tests reproduced earlier findings. They are run again before the script
	// starts, and end up in Result.Retests under the same keys.
	Tests map[string]run.Reproduction
	// Request, if set, returns the script's request["review"], given how those ended.
	Request func(retests map[string]run.Reproduction) any
}

// sandboxConfig returns the server's for this run, and whether that lacks a private registry of
// the repository. A fork's code gets those only in a change, for which a writer has approved it.
func (r *Run) sandboxConfig() (sandbox config.Sandbox, withheld bool) {
	sandbox = r.engine.config.Sandbox
	if r.job.Fork && r.job.Request.Mode != run.ModeChange {
		withheld = slices.ContainsFunc(sandbox.Registries, func(registry config.Registry) bool {
			return config.MatchesRepo(registry.Repos, r.job.Request.Repo)
		})
		sandbox.Registries = nil
	}
	return sandbox, withheld
}

// newChecker returns what checks the findings of a review, or nil in any other run.
func (r *Run) newChecker(ctx context.Context) (*finding.Checker, error) {
	if r.job.Request.Mode != run.ModeReview {
		return nil, nil
	}
	c := &finding.Checker{
		Workspace: r.job.Workspace, Objects: r.job.Workspace.Objects, Base: r.job.Base, Head: r.job.Base,
		Protected: r.settings.Protected, Redact: r.redactor(run.LeakFiles), Slots: semaphore.NewWeighted(int64(r.settings.Limits.Threads)),
	}
	if r.job.Target != "" {
		var err error
		if c.Base, err = c.Objects.MergeBase(ctx, r.job.Target, c.Head); err != nil {
			return nil, fmt.Errorf("finding the merge base: %w", err)
		}
	}
	return c, nil
}

// startProof makes the proof of the change under review beside the script. It gives up
// before run_timeout, which would fail the review. Call end with whether to wait for it.
func (r *Run) startProof(ctx context.Context, base string) (end func(wait bool)) {
	deadline, _ := ctx.Deadline() // supervise has set one
	ctx, stop := context.WithTimeoutCause(ctx, time.Until(deadline)*9/10, errors.New(message.Render("prompts/proof-too-slow", nil)))
	var proving sync.WaitGroup
	if base != r.job.Base {
		proving.Go(func() { r.gate.Assess(ctx, base) })
	}
	return func(wait bool) {
		if !wait {
			stop()
		}
		proving.Wait()
		stop()
	}
}

// extras returns the further keys of the script's request dict. In a review, it
// first runs the tests of earlier findings, unless the journal has their results.
func (r *Run) extras(ctx context.Context, checker *finding.Checker) (map[string]any, error) {
	review := r.job.Review
	if checker == nil || review.Request == nil {
		return r.job.Extra, nil
	}
	retests := r.journal.State().Retests
	if retests == nil && len(review.Tests) > 0 {
		var err error
		if retests, err = retest(ctx, checker, review.Tests); err != nil {
			return nil, err
		}
		r.journal.Add(run.Event{Retests: retests})
	}
	extra := map[string]any{"review": review.Request(retests)}
	maps.Copy(extra, r.job.Extra)
	return extra, nil
}

func retest(ctx context.Context, checker *finding.Checker, tests map[string]run.Reproduction) (map[string]run.Reproduction, error) {
	var (
		mu    sync.Mutex
		group errgroup.Group
	)
	retests := map[string]run.Reproduction{}
	for id, was := range tests {
		group.Go(func() error {
			now, err := checker.Retest(ctx, was)
			mu.Lock()
			defer mu.Unlock()
			retests[id] = now
			return err
		})
	}
	return retests, group.Wait()
}
