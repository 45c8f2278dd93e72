// Package integrate moves a run's integration head: it merges threads and other
// people's commits, and has agents resolve the conflicts.
package integrate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"swarmbot/internal/agent"
	"swarmbot/internal/git/repo"
	"swarmbot/internal/run"
	"swarmbot/internal/text/secret"
	"swarmbot/orchestrator/internal/commit"
	"swarmbot/orchestrator/internal/guard"
	"swarmbot/orchestrator/internal/journal"
	"swarmbot/orchestrator/internal/problem"
	"swarmbot/orchestrator/internal/thread"
)

// ErrConflict means that a merge has conflicts which no agent resolved.
var ErrConflict = errors.New("the conflict was not resolved")

// Agents resolve conflicts.
type Agents interface {
	Run(ctx context.Context, id, base string, assignment agent.Assignment) (thread.AgentResult, error)
	Cost(ctx context.Context, id string) float64
}

// Merger is the only writer of one run's integration head. It is safe for concurrent use.
type Merger struct {
	Objects  *repo.Repo
	Journal  *journal.Journal
	Commits  commit.Writer
	Guard    guard.Guard
	Agents   Agents
	Problems problem.Recorder
	Secrets  *secret.Set

	// Unreported lists threads that were merged just before a crash. The next
	// Merge that covers one reports it, as the interrupted call would have.
	Unreported []string

	mu sync.Mutex // held while the head moves
}

// Report says how merging some threads went.
type Report struct {
	Merged    []string
	Conflicts map[string][]string // files, by thread
	Reasons   map[string]string   // why a thread is not merged, by thread
}

// Merge merges the threads with the given ids or, if ids is nil, all that have
// succeeded. It goes one by one, in the order that they were requested. Once ctx
// has ended it still merges all that needs no agent.
func (m *Merger) Merge(ctx context.Context, ids []string) (Report, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	report := Report{Conflicts: map[string][]string{}, Reasons: map[string]string{}}
	state := m.Journal.State()
	for _, t := range state.Threads {
		named := slices.Contains(ids, t.ID)
		mergeable := t.State() == run.ThreadFinished || t.State() == run.ThreadConflicted
		switch {
		case !named && (ids != nil || !mergeable && !slices.Contains(m.Unreported, t.ID)):
		case t.State() == run.ThreadMerged:
			m.Unreported = slices.DeleteFunc(m.Unreported, func(id string) bool { return id == t.ID })
			report.Merged = append(report.Merged, t.ID)
		case t.State() == run.ThreadDiscarded:
			report.Reasons[t.ID] = "it was discarded"
		case !mergeable:
			report.Reasons[t.ID] = "it did not finish well"
		default:
			// Within an attempt, an agent gets a second try at a conflict only if the script names its thread.
			mayResolve := named || t.State() == run.ThreadFinished || t.Attempt < state.Attempt
			switch err := m.mergeThread(ctx, &t, state.Attempt, mayResolve); {
			case errors.Is(err, ErrConflict):
				report.Conflicts[t.ID], report.Reasons[t.ID] = t.Conflicts, err.Error()
			case err != nil:
				return report, fmt.Errorf("merging %s: %w", t.ID, err)
			default:
				report.Merged = append(report.Merged, t.ID)
			}
		}
	}
	return report, nil
}

// mergeThread adds the thread's change to the integration head as one commit.
func (m *Merger) mergeThread(ctx context.Context, t *run.Thread, attempt int, mayResolve bool) error {
	keep, head := context.WithoutCancel(ctx), m.Journal.Head()
	merged := func(with ...run.Event) error {
		m.Journal.UpdateThread(t.ID, func(now *run.Thread) { *now, now.Merged = *t, true }, with...)
		return nil
	}
	switch {
	case t.Commit == "":
		return merged()
	case t.Base == head:
		return merged(run.Event{Head: t.Commit})
	}
	picked, err := m.Objects.Pick(keep, head, t.Commit)
	if err != nil {
		return err
	}
	tree := picked.Tree
	if len(picked.Conflicts) > 0 {
		t.Conflicts, t.Attempt = conflictPaths(picked), attempt
		resolved, err := thread.AgentResult{}, ErrConflict
		if mayResolve {
			resolved, err = m.resolve(ctx, picked, head, t.Commit, *t)
			t.CostUSD = m.Agents.Cost(keep, t.ID)
		}
		if err != nil {
			m.Journal.Add(run.Event{Thread: new(*t)})
			return err
		}
		// Git moves a new file along with its renamed directory, to a path that the guard has not seen.
		whole, err := m.Guard.Filter(keep, head, resolved.Tree, nil)
		if err != nil {
			return err
		}
		tree, t.Withheld = whole.Tree, slices.Concat(t.Withheld, resolved.Withheld, whole.Withheld)
		t.LeftOut = slices.Concat(t.LeftOut, resolved.LeftOut)
	}
	if before, err := m.Objects.TreeOf(head); err != nil {
		return err
	} else if tree == before {
		return merged()
	}
	id, bundle, err := m.Commits.WriteBundled(keep, tree, m.Commits.MessageOf(*t), head)
	if err != nil {
		return err
	}
	return merged(run.Event{Head: id, Bundle: bundle})
}

// Discard gives threads up. It fails, and discards none, if the head holds the work of one.
func (m *Merger) Discard(ids []string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, id := range ids {
		if t, _ := m.Journal.Thread(id); t.State() == run.ThreadMerged && t.Commit != "" {
			return fmt.Errorf("thread %s is already merged; start a thread that undoes it", id)
		}
	}
	for _, id := range ids {
		m.Journal.UpdateThread(id, func(t *run.Thread) { t.Merged, t.Discarded = false, true })
	}
	return nil
}
