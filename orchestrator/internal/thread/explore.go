package thread

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"swarmbot/internal/agent"
	"swarmbot/internal/run"
	"swarmbot/internal/text"
	"swarmbot/orchestrator/internal/problem"
)

// Question is a script's request for an exploration.
type Question struct {
	agent.Assignment
	Key   string                // of the request
	Steps int                   // if above 0, lowers limits.agent_steps
	Tests func() []run.TestFile // if set, says afterwards which tests the agent has tried
}

// Explored returns the exploration that has answered a request on the present head, if one has.
func (a *Agents) Explored(key string) (run.Exploration, bool) {
	head := a.Journal.Head()
	for _, e := range a.Journal.State().Explorations {
		if e.Key == key && e.OK && e.Base == head {
			return e, true
		}
	}
	return run.Exploration{}, false
}

// Explore queues an exploration of the integration head. The caller must call wait, which
// runs it. Explore itself does not block, and must not be called concurrently.
func (a *Agents) Explore(ctx context.Context, q Question) (wait func() run.Exploration) {
	state := a.Journal.State()
	q.Agent = "builtin"
	q.Assignment = a.withDefaults(q.Assignment)
	e := run.Exploration{Thread: run.Thread{
		ID: fmt.Sprint("e", len(state.Explorations)+1), Key: q.Key, Attempt: state.Attempt, Base: a.Journal.Head(),
		Task: text.Middle(q.Task, maxReport), Agent: q.Agent, Model: text.Cut(q.Model, 200), Effort: text.Cut(q.Effort, 200),
	}}
	if i := slices.IndexFunc(state.Explorations, func(old run.Exploration) bool { return old.Key == q.Key }); i >= 0 {
		e.ID = state.Explorations[i].ID
	}
	a.Journal.Add(run.Event{Exploration: new(e)})
	return func() run.Exploration {
		err := a.Slots.Acquire(ctx, 1)
		if err == nil {
			defer a.Slots.Release(1)
			e.Started = time.Now().UTC()
			a.Journal.Add(run.Event{Exploration: new(e)})
			e.Report, err = a.explore(ctx, e.Thread, q)
		}
		e.Finished, e.OK, e.CostUSD = time.Now().UTC(), err == nil, a.Cost(context.WithoutCancel(ctx), e.ID)
		if err = problem.OrCause(ctx, err); err != nil {
			e.Error, e.Cancelled = a.Secrets.Redact(err.Error()), isCancelled(ctx)
			a.Problems.RecordIfFatal(ctx, "", err)
		} else if q.Tests != nil {
			e.Tests = q.Tests()
		}
		a.Journal.Add(run.Event{Exploration: new(e)})
		return e
	}
}

func (a *Agents) explore(ctx context.Context, t run.Thread, q Question) (answer string, err error) {
	if err := a.Journal.Sync(); err != nil {
		return "", err
	}
	assignment := a.completed(t.ID, q.Assignment)
	if q.Steps > 0 {
		assignment.Limits.AgentSteps = min(q.Steps, assignment.Limits.AgentSteps)
	}
	if assignment.Explorer.SetupFailure, err = a.setupFailure(ctx, t.Base); err != nil {
		return "", err
	}
	session, err := a.Roster.Assign(assignment)
	if err != nil {
		return "", err
	}
	defer session.Close()
	worktree, err := a.Workspace.Open(ctx, t.Base, "swarm/"+a.RunID+"-"+t.ID, session.Spec())
	if err != nil {
		return "", err
	}
	defer worktree.Close()

	timeout := assignment.Limits.ThreadTimeout
	working, expire := context.WithTimeoutCause(ctx, timeout, problem.Limit("thread_timeout", timeout))
	defer expire()
	return session.Run(working, worktree.Jail)
}

// setupFailure says why a worktree of commit has no dependencies, or returns "".
func (a *Agents) setupFailure(ctx context.Context, commit string) (string, error) {
	check, err := a.Workspace.Prepare(ctx, commit)
	if lack, ok := errors.AsType[*run.Problem](err); ok && ctx.Err() == nil {
		return lack.Message, nil
	}
	if failed, ok := check.FirstFailure(); ok {
		return failed.Failure(), nil
	}
	return "", err
}
