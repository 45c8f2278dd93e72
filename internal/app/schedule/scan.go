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
	// keptForRuns is how many of an installation's requests for the hour a scan leaves alone.
	keptForRuns = 1000
	// These make up for changes that no stamp shows. The first is for those that extend,
	// since the installation may not cover a public .github repository.
	readOwnersAgainAfter = 24 * time.Hour
	readAgainAfter       = 7 * 24 * time.Hour
	// maxOutages is how many repositories may get no answer before their whole installation
	// is left for later. One that GitHub always fails on must not hold up the others.
	maxOutages = 3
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
			reads = append(reads, func() error { _, err := refresh(ctx, services, r); return err })
		}
	}
	for _, info := range outdated(listed, known, ownersStamp, time.Now()) {
		reads = append(reads, func() error { return read(ctx, services, installation, info, ownersStamp) })
	}
	outages := 0
	for _, read := range reads[:min(len(reads), maxReads)] {
		if outages == maxOutages || ctx.Err() != nil || services.GitHub.HasFewerThan(installation, keptForRuns) {
			break
		}
		err := read()
		if failures = errors.Join(failures, err); fault.IsOutage(err) {
			outages++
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
		last, want, maxAge := known[info.ID], stamp(info, ""), readAgainAfter
		if last.Extends {
			want, maxAge = stamp(info, ownersStamp), readOwnersAgainAfter
		}
		switch {
		case info.Archived:
		case last.Stamp != want:
			changed = append(changed, info)
		case now.Sub(last.ReadAt) > maxAge:
			old = append(old, info)
		}
	}
	return append(changed, old...)
}
