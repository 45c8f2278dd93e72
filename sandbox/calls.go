package sandbox

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"time"

	"swarmbot/sandbox/internal/bwrap"
	"swarmbot/sandbox/internal/helper"
)

// MaxFileSize is the size of the largest file that ReadFile returns.
const MaxFileSize = helper.MaxFile

// Cmd is a command to run in a jail.
type Cmd struct {
	Args []string          // the first is looked for on the jail's PATH
	Env  map[string]string // on top of the jail's
	Dir  string            // absolute, or relative to the jail's

	// Stdin is read on a goroutine that Run does not wait for, so a reader that
	// can block should be closed afterwards. Nil streams are empty or discarded.
	Stdin io.Reader
	// If Stdout and Stderr are one writer, it gets both in their true order.
	Stdout, Stderr io.Writer

	// OnlyEnv means that the command gets Env alone, and none of the jail's variables.
	OnlyEnv bool
}

// Run runs a command and returns its exit status, which is 128+n after signal n.
// It returns as soon as that process has exited and its output is written.
// Children in the background live on, and what they print later is dropped.
//
// The end of ctx kills the command's process group, and Run returns ctx's error.
// A program that is not there is an error that wraps fs.ErrNotExist.
func (j *Jail) Run(ctx context.Context, cmd Cmd) (int, error) {
	if len(cmd.Args) == 0 {
		return -1, errors.New("running a command: it is empty")
	}
	if !cmd.OnlyEnv {
		cmd.Env = merged(j.env, cmd.Env)
	}
	var env []string
	for name, value := range cmd.Env {
		env = append(env, name+"="+value)
	}
	slices.Sort(env)
	status, err := j.client.Run(ctx, helper.Command{
		Args: cmd.Args, Env: env, Dir: j.abs(cmd.Dir), Stdin: cmd.Stdin, Stdout: cmd.Stdout, Stderr: cmd.Stderr,
	})
	j.checkLimits()
	if err = j.outcome(ctx, err); err != nil {
		return -1, err
	}
	return status, nil
}

// ReadFile returns the content of a regular file, as the jail sees it.
// A relative name starts at the jail's directory.
func (j *Jail) ReadFile(ctx context.Context, name string) ([]byte, error) {
	data, err := j.client.ReadFile(ctx, j.abs(name))
	return data, j.outcome(ctx, err)
}

// WriteFile writes a file as the jail would. It makes missing directories, and
// keeps the mode of a file that exists.
func (j *Jail) WriteFile(ctx context.Context, name string, data []byte) error {
	return j.outcome(ctx, j.client.WriteFile(ctx, j.abs(name), data))
}

// KillAll kills everything that runs in the jail and waits until it is gone.
// The jail stays usable.
func (j *Jail) KillAll(ctx context.Context) error {
	return j.outcome(ctx, j.client.KillAll(ctx))
}

func (j *Jail) abs(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(j.dir, name)
}

func (j *Jail) checkLimits() {
	j.handles.RLock()
	defer j.handles.RUnlock()
	if j.Err() == nil {
		j.watchdog.Check(j.life)
	}
}

// outcome turns the result of a call into its error. If the jail has ended,
// that is the error. A helper that misbehaves ends its jail.
func (j *Jail) outcome(ctx context.Context, err error) error {
	if errors.Is(err, helper.ErrBroken) {
		select {
		case <-j.life.Done():
		case <-time.After(bwrap.ExitTimeout):
			j.end(err)
		}
	}
	switch {
	case j.Err() != nil:
		<-j.done
		return j.Err()
	case ctx.Err() != nil:
		return ctx.Err()
	default:
		return err
	}
}
