package workspace

import (
	"context"
	"fmt"
	"slices"
	"time"

	"swarmbot/internal/project"
	"swarmbot/internal/run"
)

// noTestCache keeps go test from answering a second run with the first's result.
const noTestCache = `export GOFLAGS="${GOFLAGS:+$GOFLAGS }-count=1"; `

// Repeat runs one command line several times on commit, with its results per test.
// As in the gate, setup runs first on a clean checkout, so nothing that was built is
// of another commit. The timeout is for all the runs together.
func (w *Workspace) Repeat(ctx context.Context, commit, line string, times int, timeout time.Duration) (run.Check, error) {
	command := project.Command{Line: noTestCache + line, NoProxy: true, KeepGoing: true}
	check, err := w.verify(ctx, verification{
		commit: commit, commands: slices.Repeat([]project.Command{command}, times), gate: true, unplanned: true, timeout: timeout,
	})
	if err != nil {
		return run.Check{}, w.m.explain(fmt.Errorf("running a test: %w", err))
	}
	return check, nil
}
