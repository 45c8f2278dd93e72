package record

import (
	"context"
	"errors"
	"slices"
	"strings"

	"swarmbot/internal/github"
	"swarmbot/internal/store"
)

// Load returns the run with this id, or store.ErrNotFound.
func Load(ctx context.Context, db *store.Store, id string) (Record, error) {
	stored, err := db.Run(ctx, id)
	if err != nil {
		return Record{}, err
	}
	return Decode(stored)
}

// List returns the runs that any of filters selects, newest first.
func List(ctx context.Context, db *store.Store, filters ...store.Filter) ([]Record, error) {
	var all []Record
	for _, filter := range filters {
		list, err := db.Runs(ctx, filter)
		if err != nil {
			return nil, err
		}
		for _, stored := range list {
			if slices.ContainsFunc(all, func(r Record) bool { return r.ID == stored.ID }) {
				continue
			}
			r, err := Decode(stored)
			if err != nil {
				return nil, err
			}
			all = append(all, r)
		}
	}
	slices.SortStableFunc(all, func(a, b Record) int { return b.CreatedAt.Compare(a.CreatedAt) })
	return all, nil
}

// Opener returns the run that opened pr, if one did.
func Opener(ctx context.Context, db *store.Store, repoID int64, pr github.PullRequest) (_ Record, found bool, _ error) {
	if !pr.Ours || pr.Fork {
		return Record{}, false, nil
	}
	return OwnerOf(ctx, db, repoID, pr.Head.Name)
}

// OwnerOf returns the run whose [Record.OwnBranch] has this name, if there is one.
// Each run keeps its prefix, so a change of branch_prefix makes no difference.
func OwnerOf(ctx context.Context, db *store.Store, repoID int64, branch string) (_ Record, found bool, _ error) {
	parts := ownBranch.FindStringSubmatch(branch)
	if parts == nil {
		return Record{}, false, nil
	}
	r, found, err := Find(ctx, db, repoID, parts[1])
	return r, found && strings.HasPrefix(flatten(branch), flatten(r.OwnBranch())), err
}

// Find returns a repository's run with an id that came from GitHub, if there is one.
func Find(ctx context.Context, db *store.Store, repoID int64, id string) (_ Record, found bool, _ error) {
	r, err := Load(ctx, db, id)
	if errors.Is(err, store.ErrNotFound) {
		return Record{}, false, nil
	}
	return r, err == nil && r.RepoID == repoID, err
}

// Runs returns the stored runs of records.
func Runs(records []Record) []store.Run {
	runs := make([]store.Run, len(records))
	for i, r := range records {
		runs[i] = r.Run
	}
	return runs
}
