// Package repo keeps bare git object stores on the host. Objects are read
// and written in process; the git program fetches, pushes, merges and searches.
// Nothing here ever touches a worktree.
//
// Commits, trees and blobs are named by their full hexadecimal ids. Where a
// function takes a tree, a commit stands for its tree. A Repo is safe for
// concurrent use.
package repo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

// Repo is a bare repository.
type Repo struct {
	dir string
	// stores holds its own objects first, then those that it borrows.
	stores []*store
	listed lastListing
}

// Jails read the objects under another uid, whatever our umask is.
const repoConfig = "[core]\n\trepositoryformatversion = 0\n\tbare = true\n\tsharedRepository = 0644\n"

// Init opens the bare repository in dir, creating whatever is missing of it.
func Init(ctx context.Context, dir string) (*Repo, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	for _, sub := range []string{".", "refs", "objects", "objects/info", "objects/pack"} {
		if err := mkdir(filepath.Join(dir, sub)); err != nil {
			return nil, fmt.Errorf("creating repository: %w", err)
		}
	}
	// HEAD names no commit, or some versions of git would take attributes from it.
	for name, content := range map[string]string{"config": repoConfig, "HEAD": "ref: refs/heads/swarm/unborn\n"} {
		if have, _ := os.ReadFile(filepath.Join(dir, name)); string(have) == content {
			continue
		}
		if err := writeFile(filepath.Join(dir, name), []byte(content)); err != nil {
			return nil, fmt.Errorf("creating repository: %w", err)
		}
	}
	return &Repo{dir: dir, stores: []*store{newStore(dir)}}, nil
}

// Borrow opens or creates a repository in dir that sees the objects of r, but
// not its refs, and keeps new objects to itself.
func (r *Repo) Borrow(ctx context.Context, dir string) (*Repo, error) {
	child, err := Init(ctx, dir)
	if err != nil {
		return nil, err
	}
	child.stores = append(child.stores, r.stores...)
	err = writeFile(filepath.Join(child.dir, "objects/info/alternates"), []byte(filepath.Join(r.dir, "objects")+"\n"))
	if err == nil {
		// The link dangles until r is shallow, and git takes that for whole history.
		err = os.Symlink(filepath.Join(r.dir, "shallow"), filepath.Join(child.dir, "shallow"))
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("borrowing objects: %w", err)
	}
	return child, nil
}

// Dir returns the absolute path of the repository.
func (r *Repo) Dir() string { return r.dir }

// Resolve returns the commit that rev names, or ErrNotFound. Refs are looked
// up here first, then in the repository that r borrows from.
func (r *Repo) Resolve(ctx context.Context, rev string) (string, error) {
	if plumbing.IsHash(rev) {
		if c, err := r.commit(rev); err == nil {
			return c.Hash.String(), nil
		}
	}
	for _, s := range r.stores {
		out, err := (&Repo{dir: s.dir}).git(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", rev+"^{commit}")
		if id := strings.TrimSpace(out); err == nil && plumbing.IsHash(id) {
			return id, nil
		} else if err != nil && exitCode(err) != 1 {
			return "", fmt.Errorf("resolving %q: %w", rev, err)
		}
	}
	return "", fmt.Errorf("resolving %q: %w", rev, ErrNotFound)
}

// Tags lists the repository's own tags, one a line, in the format of packed-refs.
func (r *Repo) Tags(ctx context.Context) (string, error) {
	out, err := r.git(ctx, "for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
	if err != nil {
		return "", fmt.Errorf("listing tags: %w", err)
	}
	return out, nil
}

// SetRef points ref, a full name such as refs/heads/main, at commit.
func (r *Repo) SetRef(ctx context.Context, ref, commit string) error {
	if _, err := r.git(ctx, "update-ref", "--", ref, commit); err != nil {
		return fmt.Errorf("setting %s: %w", ref, err)
	}
	return nil
}

func mkdir(dir string) error {
	if _, err := os.Stat(dir); err == nil {
		return nil
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return os.Chmod(dir, 0o755)
}

// writeFile replaces a file in one step, so that no reader sees half of it.
func writeFile(path string, data []byte) error {
	f, err := os.CreateTemp(filepath.Dir(path), "tmp_obj_")
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Chmod(0o644), f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		os.Remove(f.Name())
	}
	return err
}
