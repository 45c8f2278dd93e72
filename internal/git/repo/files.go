package repo

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
)

// Files returns the sorted paths of the files and symbolic links in a commit.
func (r *Repo) Files(ctx context.Context, commit string) ([]string, error) {
	tree, err := r.TreeOf(commit)
	if err != nil {
		return nil, err
	}
	r.listed.Lock()
	defer r.listed.Unlock()
	if r.listed.tree != tree {
		files, err := r.listFiles(ctx, tree)
		if err != nil {
			return nil, err
		}
		r.listed.tree, r.listed.files = tree, files
	}
	return slices.Clone(r.listed.files), nil
}

// lastListing is kept, since several parts of a run list the same commit as it starts.
type lastListing struct {
	sync.Mutex
	tree  string
	files []string
}

// listFiles asks git, which for a whole tree is several times faster than Walk.
func (r *Repo) listFiles(ctx context.Context, tree string) ([]string, error) {
	var out listing
	err := r.run(ctx, command{args: []string{"ls-tree", "-r", "-t", "-z", tree}, stdout: &out})
	if out.entries > maxEntries {
		return nil, errTooManyPaths
	} else if err != nil {
		return nil, err
	}
	var files []string
	for _, record := range fields(out.text.String()) {
		entry, name, _ := strings.Cut(record, "\t")
		if !fs.ValidPath(strings.ToValidUTF8(name, "_")) || name == "." {
			return nil, fmt.Errorf("tree %s holds the illegal name %q", tree, name)
		}
		if strings.Contains(entry, " blob ") {
			files = append(files, name)
		}
	}
	slices.Sort(files)
	return files, nil
}

// listing takes records that end in NUL, up to maxEntries.
type listing struct {
	text    strings.Builder
	entries int
}

func (l *listing) Write(p []byte) (int, error) {
	if l.entries += bytes.Count(p, []byte{0}); l.entries > maxEntries {
		return 0, errTooManyPaths
	}
	return l.text.Write(p)
}
