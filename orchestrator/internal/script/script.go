// Package script runs the cells of a planner or a recipe in a jailed runtime.
package script

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"swarmbot/internal/config"
	"swarmbot/internal/run"
	"swarmbot/internal/text"
	"swarmbot/orchestrator/internal/journal"
	"swarmbot/orchestrator/internal/replay"
	"swarmbot/sandbox"
)

const (
	maxOutput = 20_000    // characters of a cell's output that are kept
	maxAnswer = 1_000_000 // characters of FINAL that are kept
	maxTitle  = 1000      // and of its title
)

// Options say where a script runs and who answers it.
type Options struct {
	Jailer  *sandbox.Jailer
	Journal *journal.Journal
	Player  *replay.Player
	Limits  config.Limits
	Seed    string // of random, and of hashes
}

// Script runs cells one by one. It replaces its runtime when a limit ends that.
type Script struct {
	opts    Options
	inputs  Inputs
	runtime func() (*sandbox.Runtime, error) // waits for the runtime to start
	primed  bool                             // the runtime has the inputs
	asked   atomic.Bool                      // a cell has called ASK
}

// Cell is a cell that has run.
type Cell struct {
	run.Cell
	Stderr  string
	Final   bool // FINAL or ASK was called
	Answer  string
	Stopped error // what ended the runtime, whose variables are lost
}

// Start returns a script whose runtime starts in the background.
func Start(ctx context.Context, opts Options) *Script {
	s := &Script{opts: opts}
	s.start(ctx)
	return s
}

// SetInputs must be called before Exec.
func (s *Script) SetInputs(inputs Inputs) { s.inputs = inputs }

func (s *Script) start(ctx context.Context) {
	s.primed = false
	s.runtime = sync.OnceValues(func() (*sandbox.Runtime, error) {
		return s.opts.Jailer.StartRuntime(ctx, sandbox.RuntimeOptions{
			MemoryMB:    s.opts.Limits.ScriptMemoryMB,
			CellTimeout: s.opts.Limits.ScriptTimeout,
			Seed:        s.opts.Seed,
			Handle:      s.receive,
		})
	})
	go s.runtime() //nolint:errcheck // whoever needs the runtime calls again, and gets the error
}

func (s *Script) receive(request *sandbox.Request) {
	if request.Kind == sandbox.KindCall && request.Calls[0].Name == "ask" {
		s.asked.Store(true)
	}
	s.opts.Player.Receive(request, request.Answer)
}

// Close ends the runtime.
func (s *Script) Close() {
	if runtime, err := s.runtime(); err == nil {
		runtime.Close()
	}
}

func (s *Script) restart(ctx context.Context) {
	s.Close()
	s.start(ctx)
}

// Exec runs one cell. A cell that raises or breaks a limit is no error. After
// replay.ErrDiverged the next cell is the first of a new script.
func (s *Script) Exec(ctx context.Context, code string) (Cell, error) {
	runtime, err := s.ready(ctx)
	if err != nil {
		return Cell{}, fmt.Errorf("starting the script runtime: %w", err)
	}
	cellCtx, number := s.opts.Player.BeginCell(ctx)
	s.opts.Journal.Add(run.Event{Cell: &run.Cell{Number: number, Code: code}})
	out, stopped := runtime.Exec(cellCtx, code)
	switch err := s.opts.Player.EndCell(); {
	case ctx.Err() != nil:
		return Cell{}, context.Cause(ctx)
	case errors.Is(err, replay.ErrDiverged):
		s.restart(ctx)
		s.opts.Player.Reset()
		return Cell{}, err
	case err != nil:
		stopped = err
	}

	parts := []string{out.Stdout, out.Stderr}
	if stopped != nil {
		parts = append(parts, stopped.Error())
		s.restart(ctx)
	}
	// In a replay, the state has the question before the cell that asked it has run again.
	asked := s.asked.Load() && s.opts.Journal.State().Question != ""
	c := Cell{
		Cell:    run.Cell{Number: number, Code: code, Done: true, Output: joinOutput(parts), Failed: out.Failed || stopped != nil},
		Stderr:  strings.TrimSpace(out.Stderr),
		Final:   out.Final != nil || asked,
		Stopped: stopped,
	}
	if out.Final != nil {
		c.Answer = text.Middle(*out.Final, maxAnswer)
		c.Title, c.Reply = text.Headline(out.Title, maxTitle), text.Middle(out.Reply, maxOutput)
		if err := runtime.ResetFinal(ctx); err != nil {
			s.restart(ctx)
		}
	}
	s.opts.Journal.Add(run.Event{Cell: &c.Cell})
	return c, nil
}

func (s *Script) ready(ctx context.Context) (*sandbox.Runtime, error) {
	runtime, err := s.runtime()
	if err != nil || s.primed {
		return runtime, err
	}
	s.primed = true
	return runtime, runtime.SetContext(ctx, s.inputs.Context, s.inputs.Request)
}

func joinOutput(parts []string) string {
	var all strings.Builder
	for _, part := range parts {
		if part = strings.TrimRight(part, "\n"); part != "" {
			all.WriteString(part + "\n")
		}
	}
	return text.Middle(all.String(), maxOutput)
}
