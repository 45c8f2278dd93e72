package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"
)

// RuntimeOptions configure a Runtime. A limit of 0 is no limit.
type RuntimeOptions struct {
	MemoryMB int
	// CellTimeout bounds a cell's own time. Waiting for an answer does not count.
	CellTimeout time.Duration
	// Seed seeds the random module, so that a run can be replayed.
	Seed string
	// Handle gets the script's requests: on one goroutine, in the order they
	// were made, also between cells. It must not block or call the Runtime.
	Handle func(*Request)
}

// Runtime is a Python session in a jail of its own, whose variables last from
// cell to cell. An error from any of its methods means that it is dead and a
// new one is needed; the error wraps a *LimitError if a limit was the cause.
type Runtime struct {
	python  *interpreter
	results chan *wireMessage
	turn    sync.Mutex // one command at a time
}

// Cell is what a cell left behind.
type Cell struct {
	Stdout string
	Stderr string  // with any traceback
	Failed bool    // it raised
	Final  *string // the answer, if this or an earlier cell has set one
	Title  string  // that came with Final
	Reply  string  // likewise
}

// StartRuntime starts a Runtime. ctx bounds only the start.
func (j *Jailer) StartRuntime(ctx context.Context, opts RuntimeOptions) (*Runtime, error) {
	jail, err := j.startScriptJail(ctx, opts.MemoryMB)
	if err != nil {
		return nil, err
	}
	r := &Runtime{
		python:  newInterpreter(jail, pythonSettings{memoryMB: opts.MemoryMB, timeout: opts.CellTimeout, seed: opts.Seed}),
		results: make(chan *wireMessage, 1),
	}
	if err := r.python.start(ctx, io.Discard, r.python.serve(opts.Handle, r.results)); err != nil {
		jail.Close()
		return nil, fmt.Errorf("starting the script runtime: %w", err)
	}
	return r, nil
}

// startScriptJail starts an empty jail. Python limits its own address space to
// memoryMB; the jail's limits lie above that, for a script that forks.
func (j *Jailer) startScriptJail(ctx context.Context, memoryMB int) (*Jail, error) {
	limits := Limits{Processes: 512}
	if memoryMB > 0 {
		limits.MemoryMB = memoryMB + 256
	}
	return j.Start(ctx, Spec{Limits: limits})
}

// SetContext sets the script's context, and its request to the JSON form of request.
func (r *Runtime) SetContext(ctx context.Context, value string, request any) error {
	if _, err := r.command(ctx, object{"type": "set_context", "value": value, "request": request}, "context_set"); err != nil {
		return fmt.Errorf("setting the script's context: %w", err)
	}
	return nil
}

// ResetFinal forgets the answer that FINAL set.
func (r *Runtime) ResetFinal(ctx context.Context) error {
	_, err := r.command(ctx, object{"type": "reset_final"}, "final_reset")
	return err
}

// Exec runs a cell. A cell that raises is Failed, which is no error. With the
// error of a limit, the Cell holds whatever output could be saved.
func (r *Runtime) Exec(ctx context.Context, code string) (Cell, error) {
	done, err := r.command(ctx, object{"type": "exec", "code": code}, "exec_done")
	if err != nil {
		return Cell{Failed: true}, err
	}
	cell := Cell{
		Stdout: cutOutput(done.Stdout, len(done.Stdout)),
		Stderr: cutOutput(done.Stderr, len(done.Stderr)),
		Failed: done.Failed,
	}
	if done.Limit != "" {
		return cell, r.end(r.python.settings.exceeded(done.Limit))
	}
	cell.Final, cell.Title, cell.Reply = done.Final, done.Title, done.Reply
	return cell, nil
}

func (r *Runtime) command(ctx context.Context, message object, want string) (*wireMessage, error) {
	r.turn.Lock()
	defer r.turn.Unlock()
	if err := context.Cause(r.python.life); err != nil {
		return nil, err
	}
	result, err := r.python.command(ctx, message, r.results)
	if err != nil {
		return nil, r.end(err)
	}
	if result.Type != want {
		return nil, r.end(fmt.Errorf("the script broke the protocol: it sent %.40q in place of %s", result.Type, want))
	}
	return result, nil
}

// Close ends the runtime and its jail. Handle is not called after it returns.
// It may be called at any time and more than once, and always returns nil.
func (r *Runtime) Close() error {
	_ = r.end(errors.New("the script runtime is closed"))
	return nil
}

// end ends the runtime because of cause, and returns cause.
func (r *Runtime) end(cause error) error {
	r.python.stop(cause)
	r.python.jail.Close()
	r.python.running.Wait()
	return cause
}
