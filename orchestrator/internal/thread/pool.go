// Package thread runs a script's threads: each is an agent, a worktree and at most one commit.
package thread

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"swarmbot/internal/agent"
	"swarmbot/internal/project/convention"
	"swarmbot/internal/run"
	"swarmbot/internal/text"
	"swarmbot/orchestrator/internal/commit"
	"swarmbot/orchestrator/internal/excerpt"
	"swarmbot/orchestrator/internal/journal"
	"swarmbot/orchestrator/internal/problem"
)

// How many characters of a thread the journal keeps.
const (
	maxTask   = 200_000
	maxReport = 20_000
	maxDiff   = 100_000
)

// Pool starts threads in the order that they are requested.
type Pool struct {
	agents  *Agents
	commits commit.Writer
	journal *journal.Journal
	writing Writing
	last    chan struct{} // closed when the latest thread has its slot
}

// Writing says what a run's agents write for the reviewer. With the zero value they write nothing.
type Writing struct {
	convention.Conventions
	Messages    bool // of their commits
	Description bool // of the pull request, if the whole request is handed over
}

// Order is a script's request for a thread.
type Order struct {
	agent.Assignment
	Message  string // of the commit, in place of the agent's
	HandOver bool   // the agent is to describe the pull request
}

// NewPool returns a pool whose threads agents carry out.
func NewPool(agents *Agents, commits commit.Writer, writing Writing) *Pool {
	p := &Pool{agents: agents, commits: commits, journal: agents.Journal, writing: writing, last: make(chan struct{})}
	close(p.last)
	return p
}

// Request queues a thread for the script's request with the given key, unless
// one has done that work already. The caller must call wait, which runs the
// thread. Request itself does not block, and must not be called concurrently.
func (p *Pool) Request(ctx context.Context, key string, o Order) (wait func() run.Thread, err error) {
	state := p.journal.State()
	t, err := assign(state, key, p.agents.Settings.Limits.ThreadsPerRun)
	if err != nil {
		return nil, err
	}
	if t.Done() {
		return func() run.Thread { return t }, nil
	}

	o.Assignment = p.agents.withDefaults(o.Assignment)
	t.Task, t.Agent, t.Model = text.Middle(o.Task, maxTask), text.Cut(o.Agent, 200), text.Cut(o.Model, 200)
	t.Effort, t.Message = text.Cut(o.Effort, 200), p.commits.Clean(o.Message)
	o.HandOver = o.HandOver && p.writing.Description && isOnlyWork(state, t.ID)
	if p.writing.Messages {
		if o.Closing, err = closingText.Render(closingView{p.writing.Conventions, o.HandOver, t.Message != ""}); err != nil {
			return nil, err
		}
	}
	p.journal.Add(run.Event{Phase: run.Working, Thread: &t})
	previous, hasSlot := p.last, make(chan struct{})
	p.last = hasSlot
	return func() run.Thread {
		<-previous
		err := p.agents.Slots.Acquire(ctx, 1)
		close(hasSlot)
		if err != nil {
			return p.finish(ctx, t.ID, o, AgentResult{}, context.Cause(ctx))
		}
		defer p.agents.Slots.Release(1)
		return p.run(ctx, t.ID, o)
	}, nil
}

// isOnlyWork reports whether thread id would be all that the run publishes.
func isOnlyWork(state run.State, id string) bool {
	return state.Head == "" && !slices.ContainsFunc(state.Threads, func(t run.Thread) bool {
		return t.ID != id && (!t.Done() || t.OK && t.Stranded())
	})
}

// assign returns the thread for a request: a finished one whose result still
// holds, or one that has to run. Only threads that are new in this attempt count
// against limit.
func assign(state run.State, key string, limit int) (run.Thread, error) {
	next := run.Thread{ID: fmt.Sprint("t", len(state.Threads)+1), Key: key, Attempt: state.Attempt}
	i := slices.IndexFunc(state.Threads, func(t run.Thread) bool { return t.Key == key })
	if i < 0 {
		if len(state.Threads)-state.EarlierThreads >= limit {
			return run.Thread{}, problem.Limit("threads_per_run", limit)
		}
		return next, nil
	}
	t := state.Threads[i]
	if t.Done() && (t.Attempt == state.Attempt || t.OK && t.Attempt >= state.BaseSince) {
		return t, nil
	}
	next.ID = t.ID
	return next, nil
}

func (p *Pool) run(ctx context.Context, id string, o Order) run.Thread {
	if strings.TrimSpace(o.Task) == "" {
		return p.finish(ctx, id, o, AgentResult{}, errors.New("the task is empty"))
	}
	base := p.journal.Head()
	p.journal.UpdateThread(id, func(t *run.Thread) { t.Base, t.Started = base, time.Now().UTC() })
	result, err := p.agents.runInSlot(ctx, id, base, o.Assignment)
	return p.finish(ctx, id, o, result, err)
}

// finish records how a thread ended. What it changed is committed even if it
// failed, so that the work can be kept.
func (p *Pool) finish(ctx context.Context, id string, o Order, result AgentResult, failure error) run.Thread {
	keep := context.WithoutCancel(ctx)
	t, _ := p.journal.Thread(id)
	said := readWords(result.Report, o.HandOver)
	t.Message = cmp.Or(t.Message, p.commits.Clean(said.message), p.commits.Clean(result.Committed))
	t.Description, t.Undone = said.description, said.undone
	var bundle []byte
	if len(result.Files) > 0 {
		var err error
		if bundle, err = p.commit(keep, &t, result); err != nil {
			failure = errors.Join(failure, fmt.Errorf("saving its work: %w", err))
		}
	}
	t.Finished, t.OK = time.Now().UTC(), failure == nil
	t.Report, t.CostUSD = text.Middle(said.report, maxReport), p.agents.Cost(keep, id)
	t.Withheld, t.LeftOut = result.Withheld, result.LeftOut
	if failure != nil {
		t.Error, t.Cancelled = p.agents.Secrets.Redact(failure.Error()), isCancelled(ctx)
		p.agents.Problems.RecordIfFatal(ctx, id, failure)
	}
	p.journal.Add(run.Event{Thread: &t, Bundle: bundle})
	return t
}

func isCancelled(ctx context.Context) bool { return errors.Is(context.Cause(ctx), run.ErrCancelled) }

func (p *Pool) commit(ctx context.Context, t *run.Thread, result AgentResult) (bundle []byte, err error) {
	id, bundle, err := p.commits.WriteBundled(ctx, result.Tree, p.commits.MessageOf(*t), t.Base)
	if err != nil {
		return nil, err
	}
	diff, err := p.commits.Objects.Diff(ctx, t.Base, id)
	t.Commit, t.Files, t.Diff = id, result.Files, excerpt.Diff(diff, maxDiff)
	return bundle, err
}

// FailInterrupted ends the threads and explorations that a crash cut off and that
// the script has not asked for again. None may be running.
func (p *Pool) FailInterrupted(ctx context.Context) {
	for _, t := range p.journal.State().Threads {
		if !t.Done() {
			p.journal.UpdateThread(t.ID, func(t *run.Thread) {
				// With no attempt, it runs if it is asked for again.
				t.Attempt, t.Finished, t.Error = 0, time.Now().UTC(), "interrupted before it finished"
				t.Cancelled = isCancelled(ctx)
			})
		}
	}
	for _, e := range p.journal.State().Explorations {
		if !e.Done() {
			e.Finished, e.Error, e.Cancelled = time.Now().UTC(), "interrupted before it finished", isCancelled(ctx)
			p.journal.Add(run.Event{Exploration: &e})
		}
	}
}
