package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"swarmbot/sandbox/internal/bwrap"
	"swarmbot/sandbox/internal/helper"
	"swarmbot/sandbox/internal/watchdog"
)

// ErrClosed is the error of a jail that was ended by Close.
var ErrClosed = errors.New("the jail is closed")

// Jail is a running jail. Its methods are safe for concurrent use. Once it has
// ended they fail with Err.
type Jail struct {
	env      map[string]string
	dir      string
	limits   Limits
	hasImage bool
	client   *helper.Client
	watchdog *watchdog.Watchdog

	life context.Context // its cause is why the jail ended
	end  context.CancelCauseFunc
	done chan struct{}

	// handles is held for reading by callers that use the helper's handles, and
	// for writing to close them.
	handles sync.RWMutex
}

// Start starts a jail. ctx bounds only the start: the jail lives until it is
// closed, it breaks a limit, or this process dies.
func (j *Jailer) Start(ctx context.Context, spec Spec) (*Jail, error) {
	jail, err := j.start(ctx, spec)
	if err != nil {
		return nil, fmt.Errorf("starting jail: %w", err)
	}
	return jail, nil
}

func (j *Jailer) start(ctx context.Context, spec Spec) (*Jail, error) {
	var wanted []bwrap.Mount
	for _, m := range spec.Mounts {
		wanted = append(wanted, bwrap.Mount(m))
	}
	view, err := j.viewFor(spec.Image)
	if err != nil {
		return nil, err
	}
	mounts, links, err := view.Mounts(wanted)
	if err != nil {
		return nil, err
	}
	setup := spec.Limits.kernelLimits()
	setup.Volumes = bwrap.Volumes(mounts)
	for _, bridge := range spec.Bridges {
		setup.Ports = append(setup.Ports, bridge.Port)
	}
	if j.starting.Acquire(ctx, 1) != nil {
		return nil, context.Cause(ctx)
	}
	defer j.starting.Release(1)
	client, control, err := helper.NewClient(j.user.OwnFile)
	if err != nil {
		return nil, err
	}
	process, err := bwrap.Launch(j.program, j.user, bwrap.Layout{
		Links: links, Mounts: mounts, VolumeSize: spec.Limits.volumeSize(), Filter: j.filter, Command: setup.Command(),
	}, control)
	control.Close()
	if err != nil {
		client.Close()
		return nil, err
	}
	handles, err := client.Await(ctx, setup)
	if err != nil {
		client.Close()
		process.Abandon(ctx)
		return nil, cmp.Or(context.Cause(ctx), errors.New(process.ExitReason()))
	}

	jail := &Jail{
		env: spec.environment(view.Env(wanted)), dir: spec.startDir(), limits: spec.Limits,
		hasImage: spec.Image != nil, client: client, done: make(chan struct{}),
	}
	jail.life, jail.end = context.WithCancelCause(context.Background())
	jail.watchdog = watchdog.New(watchdog.Options{
		Proc: handles.Proc, Volumes: handles.Volumes, Dirs: bwrap.WritableDirs(mounts),
		Memory: megabytes(spec.Limits.MemoryMB), Processes: int64(spec.Limits.Processes), Disk: megabytes(spec.Limits.DiskMB),
		Exceeded: func(r watchdog.Resource) { jail.end(spec.Limits.exceeded(r)) },
	})
	var servants sync.WaitGroup
	servants.Go(func() { jail.watchdog.Watch(jail.life) })
	for i, bridge := range spec.Bridges {
		if err = bridge.serve(jail.life, handles.Listeners[i], &servants); err != nil {
			break
		}
	}
	go jail.supervise(process, handles, &servants)
	if err != nil {
		jail.Close()
		return nil, err
	}
	return jail, nil
}

// supervise waits for the jail's end, whatever its cause, and cleans up.
func (j *Jail) supervise(process *bwrap.Process, handles *helper.Handles, servants *sync.WaitGroup) {
	select {
	case <-j.life.Done():
	case <-process.Exited():
		j.end(j.exitError(process.ExitReason()))
	}
	handles.Kill()
	j.client.Close()
	<-process.Exited() // bwrap outlives the helper, and the helper everything else
	servants.Wait()
	j.handles.Lock()
	defer j.handles.Unlock()
	handles.Close()
	close(j.done)
}

// exitError explains an exit that the host did not ask for.
func (j *Jail) exitError(message string) error {
	// A fork bomb can starve the helper of threads before the watchdog next looks.
	starved := strings.Contains(message, "failed to create new OS thread") || strings.Contains(message, "pthread_create failed")
	if starved && j.limits.Processes > 0 {
		return j.limits.exceeded(watchdog.Processes)
	}
	return fmt.Errorf("the jail died: %s", message)
}

// Close ends the jail, and returns when its processes and mounts are gone.
// It may be called more than once, and always returns nil.
func (j *Jail) Close() error {
	j.end(ErrClosed)
	<-j.done
	return nil
}

// Done is closed when the jail has ended and its processes and mounts are gone.
func (j *Jail) Done() <-chan struct{} { return j.done }

// Err is nil while the jail lives. Then it is ErrClosed, a *LimitError, or
// whatever else has ended it.
func (j *Jail) Err() error { return context.Cause(j.life) }
