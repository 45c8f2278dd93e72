// Package findings has the input and the output of the review recipe. It reads
// the change that the recipe is given, remembers findings from one review to the
// next, and shows the verdict on GitHub as the check swarm/review and one review.
//
// The check may be a required one, so whatever is not
// known to have been reviewed fails it.
package findings

import (
	"context"
	"fmt"

	"swarmbot/internal/config"
	"swarmbot/internal/git/repo"
	"swarmbot/internal/text/message"
)

// maxPatches is how many bytes of diff a script is handed. With its context,
// that stays within one line of the wire protocol.
const maxPatches = 16 << 20

// Commits place a pull request in its repository.
type Commits struct {
	Trusted string // of the default branch, which alone says what is generated
	Target  string // of the base branch
	Head    string
}

// Change is a pull request's diff against its merge base, sorted for review.
type Change struct {
	Base, Head string // the merge base, and the commit under review
	Files      []File
	Skipped    Groups // needs no review
	Unreviewed Groups // needs one, but cannot be given to a model

	at      Commits
	config  config.Review
	objects *repo.Repo
	tree    *repo.Tree      // of head
	byPath  map[string]File // of all three kinds
}

// Groups lists paths under the reason that they share.
type Groups map[string][]string

// Read takes the change from git, where its size is no limit.
func Read(ctx context.Context, objects *repo.Repo, at Commits, settings config.Review) (*Change, error) {
	mergeBase, err := objects.MergeBase(ctx, at.Target, at.Head)
	if err != nil {
		return nil, fmt.Errorf("finding the merge base: %w", err)
	}
	return readSince(ctx, objects, mergeBase, at, settings)
}

func readSince(ctx context.Context, objects *repo.Repo, base string, at Commits, settings config.Review) (*Change, error) {
	diff, err := objects.Diff(ctx, base, at.Head)
	if err != nil {
		return nil, err
	}
	files := parseDiff(diff)
	rules, err := readRules(ctx, objects, at.Trusted, files, settings)
	if err != nil {
		return nil, err
	}
	tree, err := objects.Tree(at.Head)
	if err != nil {
		return nil, err
	}

	c := &Change{
		Base: base, Head: at.Head, Skipped: Groups{}, Unreviewed: Groups{},
		at: at, config: settings, objects: objects, tree: tree, byPath: map[string]File{},
	}
	room := maxPatches
	for _, f := range files {
		c.byPath[f.Path] = f
		switch reason := rules.skips(f); {
		case reason != "":
			c.Skipped.add(reason, f.Path)
		case f.binary && textWithNUL(objects.FS(at.Head), f.Path):
			c.Unreviewed.add(message.Render("comments/unreviewed NUL byte", nil), f.Path)
		case f.binary:
			c.Skipped.add("binary", f.Path)
		case len(f.Patch) > room:
			c.Unreviewed.add(message.Render("comments/unreviewed large diff", maxPatches>>20), f.Path)
		default:
			room -= len(f.Patch)
			c.Files = append(c.Files, f)
		}
	}
	return c, nil
}

func (g Groups) add(reason string, paths ...string) { g[reason] = append(g[reason], paths...) }
