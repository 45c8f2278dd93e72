package repo

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

// EmptyTree is the id of the tree with no entries. Every repository knows it.
const EmptyTree = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"

// The modes of tree entries.
const (
	ModeFile       = "100644"
	ModeExecutable = "100755"
	ModeSymlink    = "120000"
	ModeSubmodule  = "160000"
	ModeDir        = "40000"
)

// Entry is what a tree holds under a name. The zero Entry is "nothing".
type Entry struct {
	Mode string
	ID   string
}

// Tree reads the paths of one tree, each directory once. It is not safe for
// concurrent use.
type Tree struct {
	repo *Repo
	root string
	dirs map[string]map[string]Entry // by id
}

// Tree returns a reader for tree.
func (r *Repo) Tree(tree string) (*Tree, error) {
	root, err := r.TreeOf(tree)
	return &Tree{repo: r, root: root, dirs: map[string]map[string]Entry{}}, err
}

// Entry returns what is at name, without following symbolic links.
func (t *Tree) Entry(name string) (Entry, error) {
	entry := Entry{Mode: ModeDir, ID: t.root}
	if name == "." {
		return entry, nil
	}
	for part := range strings.SplitSeq(name, "/") {
		if entry.Mode != ModeDir {
			return Entry{}, nil
		}
		dir, ok := t.dirs[entry.ID]
		if !ok {
			var err error
			if dir, err = t.repo.readDir(entry.ID); err != nil {
				return Entry{}, err
			}
			t.dirs[entry.ID] = dir
		}
		entry = dir[part]
	}
	return entry, nil
}

// Walk visits everything at or below name but the directories, in no order.
func (t *Tree) Walk(ctx context.Context, name string, visit func(path string, e Entry)) error {
	entry, err := t.Entry(name)
	if err != nil || entry == (Entry{}) {
		return err
	}
	left := maxEntries
	return t.repo.walk(ctx, name, entry, &left, visit)
}

// maxEntries bounds a walk: a few trees that repeat each other can describe
// billions of paths.
const maxEntries = 2_000_000

var errTooManyPaths = fmt.Errorf("the tree has more than %d paths", maxEntries)

func (r *Repo) walk(ctx context.Context, name string, entry Entry, left *int, visit func(string, Entry)) error {
	if *left--; *left < 0 {
		return errTooManyPaths
	}
	if entry.Mode != ModeDir {
		visit(name, entry)
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	dir, err := r.readDir(entry.ID)
	if err != nil {
		return err
	}
	for child, entry := range dir {
		if err := r.walk(ctx, path.Join(name, child), entry, left, visit); err != nil {
			return err
		}
	}
	return nil
}

// readDir decodes a tree object. It keeps the modes of files as they are spelled, so
// that writing it back gives the same id. A directory gets ModeDir, whatever its permissions.
func (r *Repo) readDir(id string) (map[string]Entry, error) {
	dir := map[string]Entry{}
	if id == EmptyTree {
		return dir, nil
	}
	data, err := r.Blob(id)
	if err != nil {
		return nil, err
	}
	const idSize = len(plumbing.ZeroHash)
	for len(data) > 0 {
		head, rest, _ := bytes.Cut(data, []byte{0})
		mode, name, ok := strings.Cut(string(head), " ")
		if !ok || len(rest) < idSize {
			return nil, fmt.Errorf("tree %s is malformed", id)
		}
		if name == "" || name == "." || name == ".." || strings.Contains(name, "/") {
			return nil, fmt.Errorf("tree %s holds the illegal name %q", id, name)
		}
		if mode = strings.TrimLeft(mode, "0"); len(mode) == len(ModeDir) && mode[0] == ModeDir[0] {
			mode = ModeDir
		}
		dir[name] = Entry{Mode: mode, ID: hex.EncodeToString(rest[:idSize])}
		data = rest[idSize:]
	}
	return dir, nil
}

func (r *Repo) writeDir(dir map[string]Entry) (string, error) {
	// Git sorts a directory as if its name ended in a slash.
	key := func(name string) string {
		if dir[name].Mode == ModeDir {
			return name + "/"
		}
		return name
	}
	var data []byte
	for _, name := range slices.SortedFunc(maps.Keys(dir), func(a, b string) int { return strings.Compare(key(a), key(b)) }) {
		id := plumbing.NewHash(dir[name].ID)
		data = append(fmt.Appendf(data, "%s %s\x00", dir[name].Mode, name), id[:]...)
	}
	return r.write(plumbing.TreeObject, data)
}

// Edit returns tree with entries put at their paths; a zero Entry deletes. It
// reads and writes only the directories on the way. Whatever stands in the way
// of an entry is replaced, and directories that become empty go.
func (r *Repo) Edit(tree string, entries map[string]Entry) (string, error) {
	root, err := r.TreeOf(tree)
	if err != nil || len(entries) == 0 {
		return root, err
	}
	return r.edit(root, entries)
}

func (r *Repo) edit(id string, entries map[string]Entry) (string, error) {
	dir, err := r.readDir(id)
	if err != nil {
		return "", err
	}
	deeper := map[string]map[string]Entry{}
	for name, entry := range entries {
		first, rest, nested := strings.Cut(name, "/")
		switch {
		case first == "" || first == "." || first == ".." || strings.EqualFold(first, ".git") || strings.Contains(first, "\x00"):
			return "", fmt.Errorf("%q cannot be part of a path in git", first)
		case nested && deeper[first] == nil:
			deeper[first] = map[string]Entry{rest: entry}
		case nested:
			deeper[first][rest] = entry
		case entry == Entry{}:
			delete(dir, name)
		default:
			dir[name] = entry
		}
	}
	for name, entries := range deeper {
		old := EmptyTree
		if dir[name].Mode == ModeDir {
			old = dir[name].ID
		}
		switch edited, err := r.edit(old, entries); {
		case err != nil:
			return "", err
		case edited != EmptyTree:
			dir[name] = Entry{Mode: ModeDir, ID: edited}
		case dir[name].Mode == ModeDir:
			delete(dir, name)
		}
	}
	return r.writeDir(dir)
}

// Restore returns tree with paths as they are in from; those that from lacks
// are deleted.
func (r *Repo) Restore(ctx context.Context, tree, from string, paths []string) (string, error) {
	source, err := r.Tree(from)
	if err != nil {
		return "", err
	}
	entries := map[string]Entry{}
	for _, name := range paths {
		if ctx.Err() != nil {
			return "", context.Cause(ctx)
		}
		if entries[name], err = source.Entry(name); err != nil {
			return "", err
		}
	}
	return r.Edit(tree, entries)
}
