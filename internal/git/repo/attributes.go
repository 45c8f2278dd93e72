package repo

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Attribute returns the value that the .gitattributes files of commit give the
// attribute name, for those paths that have one: "set", "unset" or the text
// after the equals sign. The paths need not exist in commit.
func (r *Repo) Attribute(ctx context.Context, commit, name string, paths []string) (map[string]string, error) {
	values := map[string]string{}
	rules, err := r.attributeFiles(commit, paths)
	if err != nil || rules == "" {
		return values, err
	}
	// Before 2.40 git reads attributes only from an index, so make one of just these files.
	dir, err := os.MkdirTemp(r.dir, "index-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	env := []string{"GIT_INDEX_FILE=" + filepath.Join(dir, "index")}
	err = r.run(ctx, command{args: []string{"update-index", "-z", "--index-info"}, env: env, stdin: strings.NewReader(rules)})
	if err != nil {
		return nil, fmt.Errorf("reading attributes: %w", err)
	}
	out, err := r.output(ctx, command{
		args: []string{"check-attr", "--cached", "-z", "--stdin", name},
		env:  env, stdin: strings.NewReader(strings.Join(paths, "\x00")),
	})
	if err != nil {
		return nil, fmt.Errorf("reading attributes: %w", err)
	}
	for record := range slices.Chunk(fields(out), 3) {
		if len(record) == 3 && record[2] != "unspecified" {
			values[record[0]] = record[2]
		}
	}
	return values, nil
}

// attributeFiles lists, for update-index, the .gitattributes files that bear on paths.
func (r *Repo) attributeFiles(commit string, paths []string) (string, error) {
	tree, err := r.Tree(commit)
	if err != nil {
		return "", err
	}
	var list strings.Builder
	seen := map[string]bool{}
	for _, name := range paths {
		for dir := path.Dir(name); !seen[dir]; dir = path.Dir(dir) {
			seen[dir] = true
			file := path.Join(dir, ".gitattributes")
			entry, err := tree.Entry(file)
			if err != nil {
				return "", err
			}
			if entry.Mode == ModeFile || entry.Mode == ModeExecutable {
				fmt.Fprintf(&list, "%s %s\t%s\x00", entry.Mode, entry.ID, file)
			}
		}
	}
	return list.String(), nil
}

// AttributesMention reports whether any .gitattributes file of commit contains text,
// or is too large to tell. In a large tree it is much faster than Attribute for every path.
func (r *Repo) AttributesMention(ctx context.Context, commit, text string) (bool, error) {
	paths, err := r.Files(ctx, commit)
	if err != nil {
		return false, err
	}
	tree, err := r.Tree(commit)
	if err != nil {
		return false, err
	}
	for _, name := range paths {
		if path.Base(name) != ".gitattributes" {
			continue
		}
		entry, err := tree.Entry(name)
		if err := cmp.Or(err, context.Cause(ctx)); err != nil {
			return false, err
		}
		if data, err := r.Head(entry.ID, largeObject); err != nil || len(data) == largeObject || bytes.Contains(data, []byte(text)) {
			return err == nil, err
		}
	}
	return false, nil
}
