package repo

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// The statuses of a Change.
const (
	Added    = "added"
	Modified = "modified"
	Deleted  = "deleted"
	Renamed  = "renamed" // only in ChangesWithRenames
)

// Change is one path that differs between two trees. A rename is two changes.
type Change struct {
	Path           string
	Status         string
	Added, Removed int // lines; 0 for a binary file

	// These describe the new side, and are zero for a deletion.
	Mode string
	Blob string // a commit if Mode is ModeSubmodule
	Size int64
}

// Changes returns what differs between two trees, sorted by path.
func (r *Repo) Changes(ctx context.Context, from, to string) ([]Change, error) {
	return r.changes(ctx, from, to, "--no-renames")
}

// ChangesWithRenames is Changes as GitHub shows them: a rename is one change, at its new path.
func (r *Repo) ChangesWithRenames(ctx context.Context, from, to string) ([]Change, error) {
	return r.changes(ctx, from, to, "-M")
}

func (r *Repo) changes(ctx context.Context, from, to, renames string) ([]Change, error) {
	if err := checkIDs(from, to); err != nil || from == to {
		return nil, err
	}
	out, err := r.git(ctx, "diff-tree", "-r", "-z", renames, "--raw", "--numstat", from, to)
	if err != nil {
		return nil, fmt.Errorf("listing changes: %w", err)
	}
	changes, err := parseChanges(fields(out))
	if err != nil {
		return nil, err
	}
	return changes, r.addSizes(changes)
}

// parseChanges reads ":mode mode id id status" and a path for each change, then
// "added removed path" for each in the same order. Both give a rename's two
// paths as records of their own.
func parseChanges(records []string) (changes []Change, _ error) {
	next := func() (record string) {
		if len(records) > 0 {
			record, records = records[0], records[1:]
		}
		return record
	}
	for len(records) > 0 && strings.HasPrefix(records[0], ":") {
		raw := strings.Fields(next())
		if len(raw) != 5 {
			return nil, fmt.Errorf("listing changes: git printed %q", raw)
		}
		c := Change{Path: next(), Status: Modified, Mode: raw[1], Blob: raw[3]}
		switch raw[4][0] {
		case 'A':
			c.Status = Added
		case 'D':
			c.Status, c.Mode, c.Blob = Deleted, "", ""
		case 'R':
			c.Status, c.Path = Renamed, next()
		}
		changes = append(changes, c)
	}
	for i := range changes {
		counts := strings.SplitN(next(), "\t", 3)
		if len(counts) != 3 {
			return nil, fmt.Errorf("listing changes: git printed %q", counts)
		}
		changes[i].Added, _ = strconv.Atoi(counts[0])
		changes[i].Removed, _ = strconv.Atoi(counts[1])
		if changes[i].Status == Renamed {
			records = records[min(2, len(records)):]
		}
	}
	return changes, nil
}

// MaxDiff is how many bytes of a diff are read. A pack of a few kilobytes can hold gigabytes of copies.
const MaxDiff = 32 << 20

// DiffCut is the last line of a diff that was longer. No line of git's own begins as it does.
const DiffCut = "\n[... the rest of this diff is cut: it is too large ...]\n"

// Diff returns the unified diff between two trees: all of it, or for the given
// paths. Renames are shown as such, as GitHub does. See also [MaxDiff].
func (r *Repo) Diff(ctx context.Context, from, to string, paths ...string) (string, error) {
	if err := checkIDs(from, to); err != nil || from == to {
		return "", err
	}
	// Even at the longest path, a batch fits an argument list.
	batches := slices.Collect(slices.Chunk(paths, 250))
	if len(paths) == 0 {
		batches = [][]string{nil}
	}
	var diff cappedDiff
	for _, batch := range batches {
		args := append([]string{"diff-tree", "-r", "-p", "-M", from, to, "--"}, batch...)
		if err := r.run(ctx, command{args: args, stdout: &diff}); diff.full {
			read := diff.text.String()
			return read[:max(strings.LastIndexByte(read, '\n'), 0)] + DiffCut, nil
		} else if err != nil {
			return "", fmt.Errorf("diffing: %w", err)
		}
	}
	return diff.text.String(), nil
}

// cappedDiff takes MaxDiff bytes, and then fails, which ends git.
type cappedDiff struct {
	text strings.Builder
	full bool
}

func (d *cappedDiff) Write(p []byte) (int, error) {
	if d.full = d.text.Len()+len(p) > MaxDiff; d.full {
		return 0, io.ErrShortWrite
	}
	return d.text.Write(p)
}
