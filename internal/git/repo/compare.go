package repo

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"
)

// Compare is Changes without the counts of lines, and so needs no git process.
func (r *Repo) Compare(ctx context.Context, from, to string) ([]Change, error) {
	before, err := r.TreeOf(from)
	if err != nil {
		return nil, err
	}
	after, err := r.TreeOf(to)
	if err != nil {
		return nil, err
	}
	c := comparison{repo: r, left: maxEntries}
	err = c.add(ctx, ".", Entry{ModeDir, before}, Entry{ModeDir, after})
	slices.SortFunc(c.changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return c.changes, err
}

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
	if change.Status != Deleted && change.Mode != ModeSubmodule {
		change.Size, err = c.repo.size(change.Blob)
	}
	c.changes = append(c.changes, change)
	return err
}

// open returns e, or in its place the entries of the directory that it is.
func (c *comparison) open(e Entry) (Entry, map[string]Entry, error) {
	if e.Mode != ModeDir {
		return e, nil, nil
	}
	dir, err := c.repo.readDir(e.ID)
	return Entry{}, dir, err
}
