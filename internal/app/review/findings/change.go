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
	"slices"
	"strings"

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

// Read takes the change from git, since GitHub's API gives only small ones.
func Read(ctx context.Context, objects *repo.Repo, at Commits, settings config.Review) (*Change, error) {
	mergeBase, err := objects.MergeBase(ctx, at.Target, at.Head)
	if err != nil {
		return nil, fmt.Errorf("finding the merge base: %w", err)
	}
	return readSince(ctx, objects, mergeBase, at, settings)
}

func readSince(ctx context.Context, objects *repo.Repo, base string, at Commits, settings config.Review) (*Change, error) {
	paths, err := objects.ChangedPaths(ctx, base, at.Head)
	if err != nil {
		return nil, err
	}
	rules, err := readRules(ctx, objects, at.Trusted, paths, settings)
	if err != nil {
		return nil, err
	}
	files, err := readFiles(ctx, objects, base, at.Head, paths, rules)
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
		case f.binary && c.textWithNUL(f.Path):
			c.Unreviewed.add(message.Render("comments/unreviewed NUL byte", nil), f.Path)
		case f.binary:
			c.Skipped.add("binary", f.Path)
		case f.unread || len(f.Patch) > room:
			c.Unreviewed.add(message.Render("comments/unreviewed large diff", maxPatches>>20), f.Path)
		default:
			room -= len(f.Patch)
			c.Files = append(c.Files, f)
		}
	}
	return c, nil
}

// readFiles returns a File for each of the changed paths, or one for both of a rename.
func readFiles(ctx context.Context, objects *repo.Repo, base, head string, paths []string, rules rules) ([]File, error) {
	diff, err := objects.Diff(ctx, base, head)
	if !strings.HasSuffix(diff, repo.DiffCut) {
		return parseDiff(diff), err
	}
	// Generated files must not take the room of those that need a review.
	var files []File
	if wanted := slices.DeleteFunc(slices.Clone(paths), func(name string) bool { return rules.reason(name) != "" }); len(wanted) > 0 {
		if diff, err = objects.Diff(ctx, base, head, wanted...); err != nil {
			return nil, err
		}
		files = parseWhole(diff)
	}
	read := map[string]bool{}
	for _, f := range files {
		read[f.Path], read[f.OldPath] = true, true
	}
	for _, name := range paths {
		if !read[name] {
			files = append(files, File{Path: name, OldPath: name, unread: true})
		}
	}
	return files, nil
}

func (g Groups) add(reason string, paths ...string) { g[reason] = append(g[reason], paths...) }
