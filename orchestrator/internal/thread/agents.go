package thread

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"

	"golang.org/x/sync/semaphore"

	"swarmbot/internal/agent"
	"swarmbot/internal/git/workspace"
	"swarmbot/internal/llm/meter"
	"swarmbot/internal/project/guidance"
	"swarmbot/internal/run"
	"swarmbot/internal/text/secret"
	"swarmbot/orchestrator/internal/guard"
	"swarmbot/orchestrator/internal/journal"
	"swarmbot/orchestrator/internal/problem"
	"swarmbot/orchestrator/internal/remote"
)

// Agents runs the coding agents of one run, each in a worktree of its own.
type Agents struct {
	RunID     string
	Roster    *agent.Roster
	Workspace *workspace.Workspace
	Guard     guard.Guard
	Meter     *meter.Meter
	Journal   *journal.Journal
	Problems  problem.Recorder
	Secrets   *secret.Set
	Log       *slog.Logger
	Slots     *semaphore.Weighted // one for each agent that may run at once

	Settings run.Settings
	Guidance *guidance.Library
	Inbox    agent.Inbox
	Servers  *remote.Servers
	Verify   []string
	Request  string // in a planner's run, the section of each prompt that has the request
}

// AgentResult is what an agent left in its worktree, after the guard.
type AgentResult struct {
	guard.Change
	LeftOut   []run.Withheld
	Report    string
	Committed string // the messages of the commits that it made by itself
}

// Run waits for a slot, and has an agent work on commit base at the expense of
// thread id. The result is the content of the worktree, whatever the agent says
// and however it ends, so it can come with an error.
func (a *Agents) Run(ctx context.Context, id, base string, assignment agent.Assignment) (AgentResult, error) {
	if err := a.Slots.Acquire(ctx, 1); err != nil {
		return AgentResult{}, err
	}
	defer a.Slots.Release(1)
	return a.runInSlot(ctx, id, base, assignment)
}

func (a *Agents) runInSlot(ctx context.Context, id, base string, assignment agent.Assignment) (AgentResult, error) {
	if err := a.Journal.Sync(); err != nil {
		return AgentResult{}, err
	}
	limits := a.Settings.Limits
	assignment = a.completed(id, a.withDefaults(assignment))
	files := &capture{secrets: a.Secrets}
	assignment.LeftOut = files.offerFix
	session, err := a.Roster.Assign(assignment)
	if err != nil {
		return AgentResult{}, err
	}
	defer session.Close()
	worktree, err := a.Workspace.Open(ctx, base, "swarm/"+a.RunID+"-"+id, session.Spec())
	if err != nil {
		return AgentResult{}, problem.OrCause(ctx, err)
	}
	defer worktree.Close()
	files.worktree = worktree

	working, expire := context.WithTimeoutCause(ctx, limits.ThreadTimeout, problem.Limit("thread_timeout", limits.ThreadTimeout))
	defer expire()
	report, failure := session.Run(working, worktree.Jail)
	a.Problems.RecordIfFatal(ctx, id, session.Refusal()) // a program may be refused at the cap, and still exit with 0
	if err := context.Cause(a.Journal.Stopped()); err != nil {
		return AgentResult{}, err // the work could not be recorded
	}

	result, err := a.collect(context.WithoutCancel(ctx), files, base, session.OwnPaths())
	if err != nil {
		failure = errors.Join(failure, fmt.Errorf("collecting its changes: %w", err))
	}
	result.Report = report
	if len(result.Files) > 0 && !commitTag.MatchString(report) {
		result.Committed = ownMessages(context.WithoutCancel(ctx), worktree.Jail, base)
	}
	return result, failure
}

// completed returns assignment with what every agent of the run gets, at the expense of id.
func (a *Agents) completed(id string, assignment agent.Assignment) agent.Assignment {
	if assignment.Effort == "" {
		assignment.Effort, assignment.Repair = string(a.Settings.Effort.Thread), a.Settings.Repair || a.Journal.State().Repairing
	}
	assignment.Guidance, assignment.Verify, assignment.Request = a.Guidance, a.Verify, a.Request
	assignment.Inbox, assignment.Remote = a.Inbox, a.Servers.ForAgent(id, assignment.Explorer != nil)
	assignment.Limits, assignment.Account = a.Settings.Limits, a.Meter.Account(id)
	assignment.Step = func(step run.Step) {
		step.Thread = id
		a.Journal.Add(run.Event{Step: &step})
	}
	return assignment
}

func (a *Agents) withDefaults(assignment agent.Assignment) agent.Assignment {
	assignment.Agent = cmp.Or(assignment.Agent, a.Settings.Agent)
	assignment.Model = cmp.Or(assignment.Model, a.Settings.ThreadModel)
	return assignment
}

func (a *Agents) collect(ctx context.Context, files *capture, base string, agentDirs []string) (result AgentResult, err error) {
	work, err := files.final(ctx)
	if err != nil {
		return result, err
	}
	result.Change, err = a.Guard.Filter(ctx, base, work.Tree, agentDirs)
	result.Withheld = append(result.Withheld, files.dropped(work, workspace.Dropped.LosesWork)...)
	result.LeftOut = files.dropped(work, func(d workspace.Dropped) bool { return !d.LosesWork() })
	return result, err
}

// Cost returns what a thread has spent, for display. The ledger enforces the budget.
func (a *Agents) Cost(ctx context.Context, id string) float64 {
	total, err := a.Meter.Account(id).Cost(ctx)
	if err != nil {
		a.Log.WarnContext(ctx, "reading a thread's cost", "run", a.RunID, "thread", id, "error", err)
	}
	return total.USD()
}
