package repo

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// Compare is Changes without the counts of lines, and so needs no git process.
func (r *Repo) Compare(ctx context.Context, from, to string) ([]Change, error) {
	changes, err := r.compare(ctx, from, to)
	if err != nil {
		return nil, err
	}
	return changes, r.addSizes(changes)
}

// ChangedPaths returns only the paths of Changes, for which no file is read.
func (r *Repo) ChangedPaths(ctx context.Context, from, to string) (paths []string, _ error) {
	changes, err := r.compare(ctx, from, to)
	for _, c := range changes {
		paths = append(paths, c.Path)
	}
	return paths, err
}

func (r *Repo) addSizes(changes []Change) (err error) {
	for i := 0; i < len(changes) && err == nil; i++ {
		if c := &changes[i]; c.Status != Deleted && c.Mode != ModeSubmodule {
			c.Size, err = r.size(c.Blob)
		}
	}
	return err
}

func (r *Repo) compare(ctx context.Context, from, to string) ([]Change, error) {
	before, err := r.TreeOf(from)
	if err != nil {
		return nil, err
	}
	after, err := r.TreeOf(to)
	if err != nil {
		return nil, err
	}
	c := comparison{repo: r, left: maxEntries}
	if err := c.add(ctx, ".", Entry{ModeDir, before}, Entry{ModeDir, after}); err != nil {
		return nil, fmt.Errorf("listing changes: %w", err)
	}
	slices.SortFunc(c.changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return c.changes, nil
}

// maxPathSize is Linux's, and bounds the depth of a comparison.
const maxPathSize = 4096

type comparison struct {
	repo    *Repo
	left    int // entries that may still differ
	changes []Change
}

// add notes how the entries at and below name differ.
func (c *comparison) add(ctx context.Context, name string, before, after Entry) error {
	if before == after || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if c.left--; c.left < 0 {
		return errTooManyPaths
	} else if len(name) > maxPathSize {
		return fmt.Errorf("the path %.100q… is longer than %d bytes", name, maxPathSize)
	}
	before, oldDir, err := c.open(before)
	if err != nil {
		return err
	}
	after, newDir, err := c.open(after)
	if err != nil {
		return err
	}
	children := map[string]Entry{}
	maps.Copy(children, oldDir)
	maps.Copy(children, newDir)
	for child := range children {
		if err := c.add(ctx, path.Join(name, child), oldDir[child], newDir[child]); err != nil {
			return err
		}
	}

	change := Change{Path: name, Status: Modified, Mode: after.Mode, Blob: after.ID}
	switch {
	case before == after:
		return nil
	case before == Entry{}:
		change.Status = Added
	case after == Entry{}:
		change.Status = Deleted
	}
	c.changes = append(c.changes, change)
	return nil
}

// open returns e, or in its place the entries of the directory that it is.
func (c *comparison) open(e Entry) (Entry, map[string]Entry, error) {
	if e.Mode == "100664" { // as early versions of git wrote it
		e.Mode = ModeFile
	}
	if e.Mode != ModeDir {
		return e, nil, nil
	}
	dir, err := c.repo.readDir(e.ID)
	return Entry{}, dir, err
}
