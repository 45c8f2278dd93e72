package workspace

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"swarmbot/internal/git/repo"
)

// entries holds what is at some paths of a tree; a zero Entry is a deletion.
type entries = map[string]repo.Entry

// emptyBlob stands for the old content of a new file.
const emptyBlob = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"

// Work is what a worktree holds in the end.
type Work struct {
	Tree        string    // in the workspace's Objects
	Dropped     []Dropped // changes that Tree lacks, up to a limit
	MoreDropped int       // how many there are beyond it
}

// Capture stops the worktree's processes, and makes a tree of its files. It
// goes by the files alone, whatever was done to refs and index, and leaves out what
// is ignored and what setup and the services did. It also works after the jail was
// ended, for a limit or otherwise.
func (wt *Worktree) Capture(ctx context.Context) (Work, error) {
	work, err := wt.capture(ctx)
	if err != nil && ctx.Err() == nil {
		if err = wt.restart(ctx); err == nil {
			work, err = wt.capture(ctx)
		}
	}
	if err != nil {
		return Work{}, wt.w.m.explain(fmt.Errorf("capturing the worktree: %w", cmp.Or(context.Cause(ctx), err)))
	}
	return work, nil
}

func (wt *Worktree) capture(ctx context.Context) (work Work, err error) {
	base, d, err := wt.readChanges(ctx)
	if err != nil {
		return Work{}, err
	}
	s, err := wt.classify(base, d)
	if err != nil {
		return Work{}, err
	}
	ignored, err := wt.ignored(ctx, base, slices.Concat(s.fresh, s.aside))
	if err != nil {
		return Work{}, err
	}
	files := s.tracked
	for _, n := range s.fresh {
		if !ignored[n.Path] {
			files[n.Path] = repo.Entry{Mode: gitMode(n), ID: emptyBlob}
		}
	}
	hashed, plain := wt.storePlain(ctx, files, d.Written)
	if !plain {
		if hashed, err = wt.hash(ctx, files); err != nil {
			return Work{}, err
		}
	}
	changes, err := deletions(ctx, base, d)
	if err != nil {
		return Work{}, err
	}
	maps.Copy(changes, hashed)

	dropped, err := wt.droppedFresh(ctx, base, s.fresh, changes)
	if err != nil {
		return Work{}, err
	}
	aside, err := wt.droppedAside(ctx, slices.DeleteFunc(s.aside, func(n node) bool { return ignored[n.Path] }), d, changes)
	if err != nil {
		return Work{}, err
	}
	maps.Copy(dropped, aside)
	maps.Copy(dropped, wt.droppedUntracked(base, s, ignored, changes, dropped))
	work.Dropped, work.MoreDropped = dropped.first()
	work.Tree, err = wt.apply(ctx, changes)
	return work, err
}

// Resume starts the services again, for an agent that goes on after a Capture.
func (wt *Worktree) Resume(ctx context.Context) error {
	_, err := wt.startServices(ctx)
	return err
}

// readChanges stops the worktree's processes, and returns its commit's tree and how
// its files differ from the snapshot.
func (wt *Worktree) readChanges(ctx context.Context) (*repo.Tree, delta, error) {
	if err := wt.Jail.KillAll(ctx); err != nil {
		return nil, delta{}, err
	}
	d, unlocked, err := wt.volumes[treeVolume].changes()
	if err == nil && unlocked {
		err = wt.restart(ctx)
	}
	if err != nil {
		return nil, delta{}, err
	}
	base, err := wt.w.Objects.Tree(wt.snapshot.Commit)
	return base, d, err
}

// deletions returns a zero Entry for each path of base that d removes or covers
// with something of another kind.
func deletions(ctx context.Context, base *repo.Tree, d delta) (entries, error) {
	gone, dirs := append([]string{}, d.Removed...), map[string]bool{}
	for _, n := range d.Written {
		old, err := base.Entry(n.Path)
		if err != nil {
			return nil, err
		}
		if dirs[n.Path] = n.Mode.IsDir(); !n.Mode.IsDir() || old.Mode != repo.ModeDir {
			gone = append(gone, n.Path)
		}
	}
	deleted := entries{}
	for _, name := range gone {
		err := base.Walk(ctx, name, func(name string, e repo.Entry) {
			// A submodule is there as long as its directory is.
			if e.Mode != repo.ModeSubmodule || !dirs[name] {
				deleted[name] = repo.Entry{}
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return deleted, nil
}

func isBlob(e repo.Entry) bool {
	return e.Mode != "" && e.Mode != repo.ModeDir && e.Mode != repo.ModeSubmodule
}

func gitMode(n node) string {
	if n.Mode.Type() == fs.ModeSymlink {
		return repo.ModeSymlink
	}
	return repo.ModeFile // git looks at the executable bit itself
}

// hash has git in the jail read files as `git add` would, attributes and all, and
// takes their objects in. A file that is gone gets a zero Entry.
func (wt *Worktree) hash(ctx context.Context, files entries) (entries, error) {
	if len(files) == 0 {
		return nil, nil
	}
	var index strings.Builder
	for name, e := range files {
		fmt.Fprintf(&index, "%s %s\t%s\x00", e.Mode, e.ID, name)
	}
	out, err := os.CreateTemp(wt.dir, "pack-")
	if err != nil {
		return nil, err
	}
	defer out.Close()
	if err := wt.script(ctx, "hash", index.String(), out, scratchDir+"/"+uniqueName()); err != nil {
		return nil, err
	}
	id := make([]byte, len(emptyBlob))
	if _, err := out.ReadAt(id, 0); err != nil {
		return nil, fmt.Errorf("reading the pack: %w", err)
	}
	if _, err := out.Seek(int64(len(id)+1), io.SeekStart); err != nil {
		return nil, err
	}
	if err := wt.w.Objects.Unpack(ctx, out); err != nil {
		return nil, err
	}
	tree, err := wt.w.Objects.Tree(string(id))
	if err != nil {
		return nil, err
	}
	hashed := entries{}
	for name := range files {
		e, err := tree.Entry(name)
		if err != nil {
			return nil, err
		}
		if hashed[name] = e; !isBlob(e) {
			hashed[name] = repo.Entry{}
		}
	}
	return hashed, nil
}
