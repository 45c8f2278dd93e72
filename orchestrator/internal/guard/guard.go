// Package guard takes out of an agent's change what must not be published.
package guard

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"swarmbot/internal/git/repo"
	"swarmbot/internal/run"
	"swarmbot/internal/text"
	"swarmbot/internal/text/secret"
)

const (
	maxFileSize = 50 << 20
	maxPatch    = 20_000 // characters
)

// Why a change is withheld.
const (
	reasonOversized = "larger than 50 MB"
	reasonSecret    = "contains one of this server's secrets"
	reasonProtected = "protected path"
	reasonLFS       = "tracked by Git LFS"
)

// Guard checks the changes of one run.
type Guard struct {
	Objects   *repo.Repo
	Secrets   *secret.Set
	Protected func(path string) bool
}

// Change is what may be published of a tree.
type Change struct {
	Tree     string
	Files    []string // that differ from the base
	Withheld []run.Withheld
}

// Filter undoes the changes from base to tree that must not be published, and
// without a report those in ignoredDirs. Call it before making a commit, so
// that no history ever holds such a change.
func (g Guard) Filter(ctx context.Context, base, tree string, ignoredDirs []string) (Change, error) {
	changes, err := g.Objects.Compare(ctx, base, tree)
	if err != nil || len(changes) == 0 {
		return Change{Tree: tree}, err
	}
	lfs, err := g.lfsPaths(ctx, base, tree, changes)
	if err != nil {
		return Change{}, fmt.Errorf("reading .gitattributes: %w", err)
	}
	kept := Change{Tree: tree}
	var undo []string
	for _, c := range changes {
		if slices.ContainsFunc(ignoredDirs, func(dir string) bool { return strings.HasPrefix(c.Path+"/", dir+"/") }) {
			undo = append(undo, c.Path)
			continue
		}
		reason, err := g.reasonToWithhold(c, lfs[c.Path])
		if err != nil {
			return Change{}, err
		}
		if reason == "" {
			kept.Files = append(kept.Files, c.Path)
			continue
		}
		w := run.Withheld{Path: g.Secrets.Redact(c.Path), Reason: reason}
		if reason == reasonProtected {
			patch, err := g.Objects.Diff(ctx, base, tree, c.Path)
			if err != nil {
				return Change{}, err
			}
			w.Patch = text.Middle(g.Secrets.Redact(patch), maxPatch)
		}
		undo, kept.Withheld = append(undo, c.Path), append(kept.Withheld, w)
	}
	if len(undo) == 0 {
		return kept, nil
	}
	if kept.Tree, err = g.Objects.Restore(ctx, tree, base, undo); err != nil {
		return Change{}, err
	}
	// Restoring a file can remove another that had replaced its directory.
	kept.Files, err = g.Objects.ChangedPaths(ctx, base, kept.Tree)
	return kept, err
}

// reasonToWithhold returns "" for a change that may be published.
func (g Guard) reasonToWithhold(c repo.Change, lfs bool) (string, error) {
	if c.Size > maxFileSize {
		return reasonOversized, nil
	}
	if c.Status != repo.Deleted && c.Mode != repo.ModeSubmodule {
		content, err := g.Objects.Blob(c.Blob)
		if err != nil {
			return "", err
		}
		if g.Secrets.Contains(content) || g.Secrets.Contains([]byte(c.Path)) {
			return reasonSecret, nil
		}
	}
	switch {
	case g.Protected(c.Path):
		return reasonProtected, nil
	case lfs:
		return reasonLFS, nil
	}
	return "", nil
}

// lfsPaths returns the changed paths that Git LFS tracks, before or after the change.
func (g Guard) lfsPaths(ctx context.Context, base, tree string, changes []repo.Change) (map[string]bool, error) {
	sides := []string{base}
	var paths []string
	for _, c := range changes {
		paths = append(paths, c.Path)
		if path.Base(c.Path) == ".gitattributes" {
			sides = []string{base, tree}
		}
	}
	tracked := map[string]bool{}
	for _, side := range sides {
		filters, err := g.Objects.Attribute(ctx, side, "filter", paths)
		if err != nil {
			return nil, err
		}
		for name, filter := range filters {
			tracked[name] = tracked[name] || filter == "lfs"
		}
	}
	return tracked, nil
}
