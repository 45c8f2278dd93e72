package schedule

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"swarmbot/internal/app/env"
	"swarmbot/internal/app/fault"
	"swarmbot/internal/config"
	"swarmbot/internal/github"
	"swarmbot/internal/store"
)

const (
	scanInterval = 10 * time.Minute
	// maxReads is how many configs one scan reads in an installation, which bounds its share of the rate limit.
	maxReads = 100
	// readAgainAfter makes up for changes that no stamp shows, such as those of a
	// public .github repository that the installation does not cover.
	readAgainAfter = 24 * time.Hour
)

// Scan finds what no event has told of: repositories that were added, removed or archived, pushes
// that were missed, and changes to an owner's defaults. One worker does that in each scanInterval.
func Scan(ctx context.Context, services *env.Env) error {
	if mine, err := services.Store.ClaimScan(ctx, scanInterval); !mine {
		return err
	}
	known, err := services.Store.ScheduleRepos(ctx)
	if err != nil {
		return err
	}
	installations, err := services.GitHub.Installations(ctx)
	if err != nil {
		return err
	}
	var failures []error
	served := map[int64]bool{}
	for _, in := range installations {
		if served[in.ID], err = services.GitHub.Serves(ctx, in.Account); err != nil {
			return err
		}
	}
	for _, r := range known {
		if !served[r.Installation] {
			failures = append(failures, services.Store.ForgetSchedules(ctx, r.RepoID))
			delete(known, r.RepoID)
		}
	}
	for _, in := range installations {
		if served[in.ID] && !in.Suspended {
			failures = append(failures, scanInstallation(ctx, services, in.ID, known))
		}
	}
	return errors.Join(failures...)
}

func scanInstallation(ctx context.Context, services *env.Env, installation int64, known map[int64]store.ScheduleRepo) (failures error) {
	listed, err := services.GitHub.Repositories(ctx, installation)
	if err != nil {
		return err
	}
	var ownersStamp string
	active := map[int64]bool{}
	for _, info := range listed {
		active[info.ID] = !info.Archived
		if strings.EqualFold(info.Name, config.DefaultsRepo) {
			ownersStamp = stamp(info, "")
		}
	}
	var reads []func() error
	for _, r := range known {
		// It is asked about once more, since a list that changes while it is read can skip an entry.
		if r.Installation == installation && !active[r.RepoID] {
			reads = append(reads, func() error { return refresh(ctx, services, r) })
		}
	}
	for _, info := range outdated(listed, known, ownersStamp, time.Now()) {
		reads = append(reads, func() error { return read(ctx, services, installation, info, ownersStamp) })
	}
	for _, read := range reads[:min(len(reads), maxReads)] {
		err := read()
		if failures = errors.Join(failures, err); fault.IsOutage(err) || ctx.Err() != nil {
			break
		}
	}
	return failures
}

// outdated returns the repositories whose config should be read. Those that have changed
// come first, and of those that were never read, the one with the latest push.
func outdated(listed []github.Repository, known map[int64]store.ScheduleRepo, ownersStamp string, now time.Time) []github.Repository {
	listed = slices.Clone(listed)
	slices.SortStableFunc(listed, func(a, b github.Repository) int {
		return cmp.Or(known[a.ID].ReadAt.Compare(known[b.ID].ReadAt), b.PushedAt.Compare(a.PushedAt))
	})
	var changed, old []github.Repository
	for _, info := range listed {
		last, want := known[info.ID], stamp(info, "")
		if last.Extends {
			want = stamp(info, ownersStamp)
		}
		switch {
		case info.Archived:
		case last.Stamp != want:
			changed = append(changed, info)
		case now.Sub(last.ReadAt) > readAgainAfter:
			old = append(old, info)
		}
	}
	return append(changed, old...)
}
