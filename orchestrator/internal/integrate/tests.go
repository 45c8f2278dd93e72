package integrate

import (
	"context"
	"fmt"
	"slices"

	"swarmbot/internal/run"
	"swarmbot/internal/text/message"
	"swarmbot/orchestrator/internal/finding"
)

// AddTests makes a commit with regression tests the first of the run, so that every
// agent starts with them. A path that is taken keeps what it has.
func (m *Merger) AddTests(ctx context.Context, tests []run.TestFile) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	head := m.Journal.Head()
	if len(tests) == 0 || head != m.Journal.State().Base {
		return nil
	}
	tree, err := finding.AddTests(m.Objects, head, tests)
	if err != nil {
		return fmt.Errorf("adding the regression tests: %w", err)
	}
	allowed, err := m.Guard.Filter(ctx, head, tree, nil)
	if err != nil || len(allowed.Files) == 0 {
		return err
	}
	commit, bundle, err := m.Commits.WriteBundled(ctx, allowed.Tree, message.Render("prompts/regression-tests-commit", allowed.Files), head)
	if err == nil {
		m.Journal.Add(run.Event{Head: commit, Bundle: bundle})
	}
	return err
}

// DropTests undoes AddTests if no work has followed, since failing tests alone are no fix.
func (m *Merger) DropTests() {
	m.mu.Lock()
	defer m.mu.Unlock()
	state := m.Journal.State()
	worked := len(state.Absorbed) > 0 || slices.ContainsFunc(state.Threads, func(t run.Thread) bool { return t.Merged && t.Commit != "" })
	if !worked && m.Journal.Head() != state.Base {
		m.Journal.Add(run.Event{Head: state.Base})
	}
}
