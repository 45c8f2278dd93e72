package workspace

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"swarmbot/internal/config"
	"swarmbot/internal/git/repo"
	"swarmbot/internal/project"
	"swarmbot/internal/run"
	"swarmbot/sandbox"
)

// Workspace is a repository as one run uses it. Once it is configured, its
// methods are safe for concurrent use.
type Workspace struct {
	// Mirror holds upstream's branches and outlives the run. Jails can read it.
	Mirror *repo.Repo
	// Objects sees the mirror's objects, and holds those that belong to this run
	// alone: the results of threads, and the heads of forks.
	Objects *repo.Repo

	m       *Manager
	repo    string // shared with other runs
	dir     string // this run's own
	opts    Options
	closing sync.WaitGroup // worktrees that are being unmounted

	upstream *upstream // set by the first Sync

	providing *semaphore.Weighted // held while env is made
	env       environment

	bases map[string]run.Check // VerifyBase's verdicts by commit, under its lock

	mu        sync.Mutex
	notes     []string
	locks     []*lock // on the repository, the run, and each layer in use; nil when closed
	snapshots map[snapshotName]snapshot
	setups    []snapshot // those in which setup ran and passed, for this run only
	listings  map[string]func() (listing, error)
	refetch   func(context.Context) error // repeats the last Sync
}

// Options say how a repository is set up and tested.
type Options struct {
	// Trusted is the commit of the default branch. Only what runs on this very
	// commit can leave anything to later runs.
	Trusted string
	// Base is the commit that the run starts from, if that is another.
	Base string
	Plan project.Plan
	// Proposed says that no maintainer has accepted Plan, so that Verify keeps no caches.
	Proposed bool
	// Public says that Jail lacks the repository's private registries. Such runs keep
	// their snapshots and caches apart, since those of other runs hold private packages.
	Public bool
	Limits config.Limits
	Jail   sandbox.Spec // for every jail, such as the way to the network
}

// Checkout opens the repository that key stands for, on behalf of a run.
func (m *Manager) Checkout(ctx context.Context, key, runID string) (*Workspace, error) {
	return m.checkout(ctx, m.repoDir(key), slug(runID))
}

// Twin returns another workspace with the same commits, to be configured
// differently. It must be closed first.
func (w *Workspace) Twin(ctx context.Context) (*Workspace, error) {
	twin, err := w.m.checkout(ctx, w.repo, "twin")
	if err != nil {
		return nil, err
	}
	twin.Objects = w.Objects
	if twin.upstream, err = twin.newUpstream(ctx, w.upstream.remote); err != nil {
		twin.Close()
		return nil, err
	}
	return twin, nil
}

func (m *Manager) checkout(ctx context.Context, repoDir, name string) (*Workspace, error) {
	w := &Workspace{
		m: m, repo: repoDir, dir: filepath.Join(m.dir, "runs", name+"-"+uniqueName()),
		providing: semaphore.NewWeighted(1), snapshots: map[snapshotName]snapshot{}, listings: map[string]func() (listing, error){},
		bases: map[string]run.Check{},
	}
	if err := w.open(ctx); err != nil {
		w.Close()
		return nil, m.explain(fmt.Errorf("opening workspace: %w", err))
	}
	return w, nil
}

func (w *Workspace) open(ctx context.Context) (err error) {
	for _, dir := range []string{w.repo, w.dir} {
		l, err := acquire(ctx, dir, shared)
		if err != nil {
			return err
		}
		w.locks = append(w.locks, l)
	}
	os.Remove(filepath.Join(w.repo, forgottenFile))
	if w.Mirror, err = repo.Init(ctx, filepath.Join(w.repo, "mirror")); err != nil {
		return err
	}
	w.Objects, err = w.Mirror.Borrow(ctx, filepath.Join(w.dir, "store"))
	return err
}

// Configure must be called after Sync, and before Prepare, Open and Verify.
func (w *Workspace) Configure(opts Options) { w.opts = opts }

// Close releases everything that belongs to the run, Objects included. Its
// worktrees must be closed first.
func (w *Workspace) Close() error {
	w.closing.Wait()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.locks == nil {
		return nil
	}
	w.m.discard(w.dir)
	// Backwards, so that eviction takes a layer before those that it lies on.
	for _, l := range slices.Backward(w.locks) {
		touch(l.dir.Name())
		l.release()
	}
	w.locks = nil
	w.m.background.Go(w.m.cleanUp)
	return nil
}

// CloseLater is Close in the background, for a run whose id is not used again.
// Unmounting its last jail flushes the disk, which can take longer than its tests.
func (w *Workspace) CloseLater() { w.m.background.Go(func() { w.Close() }) }

// pin keeps dir from being evicted while the run lasts, and reports whether it
// was still there.
func (w *Workspace) pin(dir string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.locks == nil || slices.ContainsFunc(w.locks, func(l *lock) bool { return l.dir.Name() == dir }) {
		return w.locks != nil
	}
	l, err := tryLock(dir, shared)
	if err != nil {
		return false
	}
	w.locks = append(w.locks, l)
	return true
}
