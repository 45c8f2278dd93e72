package workspace

import (
	"context"
	"fmt"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"swarmbot/sandbox"
)

// Worktree is a jail with a checkout of its own at sandbox.WorkspaceDir.
type Worktree struct {
	Jail *sandbox.Jail

	w        *Workspace
	dir      string
	snapshot snapshot
	volumes  []volume
	copies   bool
	mounts   []sandbox.Mount
	served   sideEffects // what the services did while they started
	services sync.WaitGroup
	closed   sync.Once
}

// Open returns a worktree of commit, on a branch of that name, with setup done
// and the services running. Where either fails, it is still a checkout in which
// to put that right.
func (w *Workspace) Open(ctx context.Context, commit, branch string, extra sandbox.Spec) (_ *Worktree, err error) {
	defer func() {
		if err != nil {
			err = w.m.explain(fmt.Errorf("opening a worktree: %w", err))
		}
	}()
	s, err := w.prepared(ctx, commit)
	if err != nil {
		return nil, err
	}
	wt, err := w.enter(ctx, s, w.spec().With(extra), w.m.overlays)
	if err != nil {
		return nil, err
	}
	if err = wt.checkout(ctx, commit, branch); err == nil {
		err = wt.offerServices(ctx)
	}
	if err != nil {
		wt.Close()
		return nil, err
	}
	return wt, nil
}

// enter starts a jail on a snapshot.
func (w *Workspace) enter(ctx context.Context, s snapshot, spec sandbox.Spec, overlays bool) (*Worktree, error) {
	wt := &Worktree{w: w, dir: filepath.Join(w.dir, "jails", uniqueName()), snapshot: s, copies: !overlays}
	err := wt.mountVolumes(ctx)
	if err == nil {
		err = wt.mountGit()
	}
	if err == nil {
		wt.Jail, err = w.m.jailer.Start(ctx, sandbox.Spec{Mounts: wt.mounts}.With(spec))
	}
	if err != nil {
		wt.release()
		return nil, err
	}
	return wt, nil
}

func (wt *Worktree) mountVolumes(ctx context.Context) (err error) {
	for i, layers := range wt.snapshot.Stacks {
		var v volume
		if wt.copies && len(layers) > 0 {
			v, err = wt.w.newCopy(ctx, i, layers)
		} else {
			v, err = wt.w.m.newOverlay(filepath.Join(wt.dir, strconv.Itoa(i)), layers)
		}
		if err != nil {
			return err
		}
		wt.volumes, wt.mounts = append(wt.volumes, v), append(wt.mounts, v.mount(volumeTargets[i]))
	}
	return nil
}

// restart replaces the jail with one on the same files that has no limits and no
// network, and in which only our own scripts will run.
func (wt *Worktree) restart(ctx context.Context) error {
	wt.Jail.Close()
	jail, err := wt.w.m.jailer.Start(ctx, sandbox.Spec{Mounts: wt.mounts})
	if err == nil {
		wt.Jail = jail
	}
	return err
}

// Close stops the worktree's processes and throws its files away.
func (wt *Worktree) Close() error {
	wt.closed.Do(func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		// Unmounting an overlay flushes the disk, which nobody need wait for. A
		// copy must be free before the next thread looks for one.
		if !wt.copies && wt.Jail.KillAll(ctx) == nil {
			// The manager counts it from here, since it adds to what the manager waits for.
			wt.w.closing.Add(1)
			wt.w.m.background.Go(func() {
				defer wt.w.closing.Done()
				wt.release()
			})
		} else {
			wt.release()
		}
	})
	return nil
}

func (wt *Worktree) release() {
	if wt.Jail != nil {
		wt.Jail.Close()
	}
	wt.services.Wait()
	for _, v := range wt.volumes {
		v.release()
	}
	wt.w.m.discard(wt.dir)
}
