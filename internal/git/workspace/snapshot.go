package workspace

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"golang.org/x/sys/unix"

	"swarmbot/internal/run"
	"swarmbot/sandbox"
)

// format changes when snapshots that an earlier version made must not be used.
const format = 2

// A snapshot is a state of a jail's volumes. It never changes.
type snapshot struct {
	Commit      string
	Stacks      [len(volumeTargets)]stack
	Setup       []run.Command
	SideEffects sideEffects
	Built       string // the commit that the cache's build directories were built from, if known
}

func (s snapshot) check() run.Check {
	return run.Check{Commit: s.Commit, Commands: slices.Clone(s.Setup)}
}

// A snapshotName says how a snapshot was made, and of what.
type snapshotName struct {
	kind   string
	commit string
}

// kind names a way to make snapshots. The layers of the copy fallback have no
// whiteouts, so it has snapshots of its own. Even a build cache may hold parts of
// a private submodule, so none outlives the permission to read that.
func (w *Workspace) kind(name string, inputs ...any) string {
	if w.opts.Public {
		name = "public-" + name
	}
	return name + "-" + digest(format, w.m.dir, w.m.overlays, w.upstream.fetched(w.opts.Trusted).private, inputs)
}

// home returns where the layers of a commit go. This is the one place that
// decides what outlives a run.
func (w *Workspace) home(commit string) string {
	if commit == w.opts.Trusted || commit == anyCommit {
		return w.repo
	}
	return w.dir
}

// anyCommit stands in the name of a snapshot that holds no commit's files.
const anyCommit = "any"

func (w *Workspace) recordPath(name snapshotName) string {
	return filepath.Join(w.home(name.commit), "snapshots", name.kind, name.commit)
}

// once returns the snapshot of that name, and builds it if nobody has. One whose
// setup failed is remembered for this run only.
func (w *Workspace) once(ctx context.Context, name snapshotName, build func() (snapshot, error)) (snapshot, error) {
	if s, ok := w.known(name); ok {
		return s, nil
	}
	record := w.recordPath(name)
	gate := filepath.Dir(record)
	if w.home(name.commit) == w.dir {
		gate = record // a run's own commits need not wait for each other
	}
	l, err := acquire(ctx, gate, exclusive)
	if err != nil {
		return snapshot{}, err
	}
	defer l.release()
	if s, ok := w.known(name); ok {
		return s, nil
	}
	s, ok := w.loadKept(record)
	if !ok {
		if s, err = build(); err != nil {
			return snapshot{}, err
		}
		if w.home(name.commit) == w.repo && s.check().OK() {
			if err := w.keep(record, s); err != nil {
				return snapshot{}, err
			}
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.snapshots[name] = s
	return s, nil
}

func (w *Workspace) known(name snapshotName) (snapshot, bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	s, ok := w.snapshots[name]
	return s, ok
}

// keep records a snapshot for later runs, once its files are safely on the disk.
func (w *Workspace) keep(record string, value any) error {
	dir, err := os.Open(w.repo)
	if err != nil {
		return err
	}
	defer dir.Close()
	if err = unix.Syncfs(int(dir.Fd())); err == nil {
		err = save(record, value)
	}
	if err != nil {
		return fmt.Errorf("keeping snapshot: %w", err)
	}
	return nil
}

// loadKept reads a snapshot that was kept, if none of its layers has been evicted.
func (w *Workspace) loadKept(record string) (s snapshot, ok bool) {
	if load(record, &s) != nil {
		return snapshot{}, false
	}
	for _, layer := range slices.Concat(s.Stacks[:]...) {
		if !w.pin(layer) {
			return snapshot{}, false
		}
	}
	touch(record)
	return s, true
}

// latest returns the kept snapshot of a kind that was used last, if any is whole.
func (w *Workspace) latest(kind string) (snapshot, bool) {
	records := children(w.repo, "snapshots", kind)
	slices.SortFunc(records, func(a, b string) int { return modTime(b).Compare(modTime(a)) })
	for _, record := range records {
		if s, ok := w.loadKept(record); ok {
			return s, true
		}
	}
	return snapshot{}, false
}

// source returns a snapshot that holds commit's files and nothing else.
func (w *Workspace) source(ctx context.Context, commit string) (snapshot, error) {
	if !plumbing.IsHash(commit) {
		return snapshot{}, fmt.Errorf("%q is not a full commit id", commit)
	}
	name := snapshotName{w.kind("source", w.upstream.fetched(w.opts.Trusted).missing), commit}
	return w.once(ctx, name, func() (snapshot, error) {
		var from snapshot
		if commit == w.opts.Trusted {
			from, _ = w.latest(name.kind)
		} else {
			var err error
			if from, err = w.source(ctx, w.opts.Trusted); err != nil {
				return snapshot{}, err
			}
		}
		if !w.canAdvance(ctx, from.Commit, commit, nil) {
			from = snapshot{}
		}
		return w.advance(ctx, from, commit)
	})
}

// canAdvance reports whether a checkout of from becomes one of to by replacing
// the files that differ, none of which matters. New attributes can change how
// any file is checked out, and only a new checkout fills submodules.
func (w *Workspace) canAdvance(ctx context.Context, from, to string, matters func(string) bool) bool {
	changed, err := w.Objects.ChangedPaths(ctx, from, to)
	return err == nil && !slices.ContainsFunc(changed, func(name string) bool {
		return path.Base(name) == ".gitattributes" || matters != nil && matters(name)
	}) && (len(changed) == 0 || w.sameSubmodules(ctx, from, to))
}

// advance returns from with one more layer, which brings its files to commit.
func (w *Workspace) advance(ctx context.Context, from snapshot, commit string) (snapshot, error) {
	var treeOnly snapshot
	treeOnly.Commit, treeOnly.Stacks[treeVolume] = from.Commit, from.Stacks[treeVolume]
	var spec sandbox.Spec
	if commit != w.opts.Trusted { // a few kilobytes of objects can describe terabytes of files
		spec.Limits.DiskMB = w.opts.Limits.ThreadDiskMB
	}
	wt, err := w.enter(ctx, treeOnly, spec, w.m.overlays)
	if err != nil {
		return snapshot{}, err
	}
	defer wt.Close()
	if err := wt.checkout(ctx, commit, ""); err != nil {
		return snapshot{}, err
	}
	from.Commit = commit
	from.Stacks[treeVolume], err = wt.seal(ctx, treeVolume, w.home(commit))
	return from, err
}

// seal ends the jail, and returns a volume's stack with its changes on top, as a
// layer below home.
func (wt *Worktree) seal(ctx context.Context, volume int, home string) (stack, error) {
	wt.Jail.Close()
	w, v, layers := wt.w, wt.volumes[volume], wt.snapshot.Stacks[volume]
	d, _, err := v.changes()
	if err != nil || len(d.Written)+len(d.Removed) == 0 {
		return layers, err
	}
	layer, err := w.newLayer(ctx, home, d, func(files string) error { return v.moveTo(files, d) })
	if err != nil {
		return nil, err
	}
	layers = append(slices.Clone(layers), layer)
	// A run adds at most three layers to a stack that was kept.
	tooDeep := len(layers) > maxLayers && home == w.repo
	if lacksWhiteouts := wt.copies && w.m.overlays; tooDeep || lacksWhiteouts {
		return w.flatten(ctx, home, layers)
	}
	return layers, nil
}
