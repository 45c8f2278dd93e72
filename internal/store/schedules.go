package store

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"time"

	"swarmbot/internal/config"
	"swarmbot/internal/run"
)

// ScheduleRepo is a repository whose config has been read for schedules.
type ScheduleRepo struct {
	RepoID       int64
	Installation int64
	Repo         string // owner/name
	Stamp        string // changes when its config may have
	Extends      bool
	Mistake      string
	ReadAt       time.Time
}

// Schedule is an entry of a repository's schedules, and what has become of it.
type Schedule struct {
	config.Schedule
	Root   int // identifies it, and is the [Run.Root] of its runs; below zero, and zero until it is stored
	RepoID int64
	Next   time.Time // zero once it has been removed

	Private bool // it comes from an owner's repository that is not public

	LastRun    string
	LastStatus run.Status
	Issue      int
	News       string // a digest of what Issue last asked to be read
}

// OfSchedule reports whether r is a schedule's run, or was asked for on a schedule's issue or pull request.
func (r Run) OfSchedule() bool { return r.Root < 0 }

// recentRuns is how many of a schedule's runs are read at a time. An hourly one has 8,760 in a year.
const recentRuns = 20

// OfRoot selects the runs that have a root. Of a schedule's, it selects the latest.
func OfRoot(repoID int64, root int) Filter {
	f := Filter{RepoID: repoID, Root: root}
	if root < 0 {
		f.Limit = recentRuns
	}
	return f
}

// ClaimScan reports whether it is this worker's turn to look for schedules. One has it in each interval.
func (s *Store) ClaimScan(ctx context.Context, interval time.Duration) (bool, error) {
	mine, err := s.change(ctx, `UPDATE server SET scanned_at = $now WHERE scanned_at <= $now - $1`, interval.Milliseconds())
	return mine, wrap("claiming the search for schedules", err)
}

// ScheduleRepos returns every such repository, by its id.
func (s *Store) ScheduleRepos(ctx context.Context) (map[int64]ScheduleRepo, error) {
	list, err := collect(s.read(ctx), func(row scanner) (r ScheduleRepo, err error) {
		var read int64
		err = row.Scan(&r.RepoID, &r.Installation, &r.Repo, &r.Stamp, &r.Extends, &r.Mistake, &read)
		r.ReadAt = moment(read)
		return r, err
	}, `SELECT repo_id, installation, repo, stamp, extends, mistake, read_at FROM schedule_repos`)
	repos := map[int64]ScheduleRepo{}
	for _, r := range list {
		repos[r.RepoID] = r
	}
	return repos, wrap("listing the repositories with schedules", err)
}

// SaveSchedules records that a repository's config was read. update is given its schedules,
// also the removed ones, and returns those that it has now. The others count as removed.
func (s *Store) SaveSchedules(ctx context.Context, r ScheduleRepo, update func([]Schedule) []Schedule) error {
	return wrap("saving schedules", s.write(ctx, func(tx session) error {
		// This row's lock makes two readers of one config go one at a time.
		if _, err := tx.exec(`INSERT INTO schedule_repos (repo_id, installation, repo, stamp, extends, mistake, read_at)
			VALUES ($1, $2, $3, $4, $5, $6, $now) ON CONFLICT (repo_id) DO UPDATE
			SET installation = $2, repo = $3, stamp = $4, extends = $5, mistake = $6, read_at = $now`,
			r.RepoID, r.Installation, r.Repo, r.Stamp, r.Extends, r.Mistake); err != nil {
			return err
		}
		// And this keeps them from firing meanwhile.
		if _, err := tx.exec(`UPDATE schedules SET next_at = next_at WHERE repo_id = $1`, r.RepoID); err != nil {
			return err
		}
		before, err := collect(tx, scanSchedule, selectSchedules+` WHERE s.repo_id = $1 ORDER BY s.root`, r.RepoID)
		if err == nil {
			err = removeSchedules(tx, r.RepoID)
		}
		for _, schedule := range update(before) {
			if schedule.Root == 0 {
				schedule.Root = -1 - rand.IntN(1<<52)
			}
			entry, _ := json.Marshal(schedule.Schedule) // only strings
			if err == nil {
				_, err = tx.exec(`INSERT INTO schedules (root, repo_id, entry, next_at, private) VALUES ($1, $2, $3, $4, $5)
					ON CONFLICT (root) DO UPDATE SET entry = $3, next_at = $4, private = $5, removed_at = NULL`,
					schedule.Root, r.RepoID, entry, schedule.Next.UnixMilli(), schedule.Private)
			}
		}
		return err
	}))
}

func removeSchedules(tx session, repoID int64) error {
	_, err := tx.exec(`UPDATE schedules SET next_at = 0, removed_at = $now WHERE repo_id = $1 AND removed_at IS NULL`, repoID)
	return err
}

// ForgetSchedules removes the schedules of a repository that the App no longer works on.
func (s *Store) ForgetSchedules(ctx context.Context, repoID int64) error {
	return wrap("removing schedules", s.write(ctx, func(tx session) error {
		if _, err := tx.exec(`DELETE FROM schedule_repos WHERE repo_id = $1`, repoID); err != nil {
			return err
		}
		return removeSchedules(tx, repoID)
	}))
}

const selectSchedules = `SELECT s.root, s.repo_id, entry, next_at, private, coalesce(r.id, ''), coalesce(r.status, ''), issue, news
	FROM schedules s LEFT JOIN runs r ON r.id = last_run`

func scanSchedule(row scanner) (s Schedule, err error) {
	var next int64
	err = row.Scan(&s.Root, &s.RepoID, fromJSON(&s.Schedule), &next, &s.Private, &s.LastRun, &s.LastStatus, &s.Issue, &s.News)
	s.Next = moment(next)
	return s, err
}

// Schedules returns those that have not been removed, the next to fire first.
// With a time that is not zero, it returns only those that are due by then.
func (s *Store) Schedules(ctx context.Context, dueBy time.Time) ([]Schedule, error) {
	list, err := collect(s.read(ctx), scanSchedule, selectSchedules+` WHERE next_at > 0 AND ($1 OR next_at <= $2) ORDER BY next_at, s.root`,
		dueBy.IsZero(), dueBy.UnixMilli())
	return list, wrap("listing schedules", err)
}

// Schedule returns a schedule, even a removed one, or ErrNotFound.
func (s *Store) Schedule(ctx context.Context, root int) (Schedule, error) {
	schedule, err := scanSchedule(s.read(ctx).row(selectSchedules+` WHERE s.root = $1`, root))
	return schedule, wrap("reading a schedule", err)
}

// RootOfIssue returns the root of the schedule that keeps an issue or, if none does, the issue's number.
func (s *Store) RootOfIssue(ctx context.Context, repoID int64, number int) (int, error) {
	root, err := single[int](s.read(ctx).row(`SELECT coalesce(min(root), $2) FROM schedules WHERE repo_id = $1 AND issue = $2`, repoID, number))
	return root, wrap("looking for an issue's schedule", err)
}

// Fire moves a schedule on to its next time, and queues r for the time that was due. Of
// several workers, only the first does either. It queues nothing while a run that the schedule
// started is unfinished.
func (s *Store) Fire(ctx context.Context, due Schedule, next time.Time, r Run) (queued bool, err error) {
	err = s.write(ctx, func(tx session) error {
		if first, err := moveOn(tx, due, next); !first {
			return err
		}
		busy, err := single[bool](tx.row(`SELECT count(*) > 0 FROM runs WHERE repo_id = $1 AND root = $2 AND number = 0
			AND status IN ('queued', 'running', 'awaiting_approval')`, due.RepoID, due.Root))
		if busy || err != nil {
			return err
		}
		if r, queued, err = s.createRun(tx, r); err != nil {
			return err
		}
		_, err = tx.exec(`UPDATE schedules SET last_run = $2 WHERE root = $1`, due.Root, r.ID)
		return err
	})
	return queued && err == nil, wrap("firing a schedule", err)
}

// Skip moves a schedule on to its next time, with no run.
func (s *Store) Skip(ctx context.Context, due Schedule, next time.Time) error {
	return wrap("skipping a schedule's time", s.write(ctx, func(tx session) error {
		_, err := moveOn(tx, due, next)
		return err
	}))
}

func moveOn(tx session, due Schedule, next time.Time) (first bool, _ error) {
	return tx.exec(`UPDATE schedules SET next_at = $3 WHERE root = $1 AND next_at = $2`, due.Root, due.Next.UnixMilli(), next.UnixMilli())
}

// SetScheduleIssue records the issue of the run's schedule, and its [Schedule.News].
func (l *Lease) SetScheduleIssue(ctx context.Context, number int, news string) error {
	return wrap("recording the schedule's issue", l.write(ctx, func(tx session) error {
		_, err := tx.exec(`UPDATE schedules SET issue = $2, news = $3 WHERE root = $1`, l.run.Root, number, news)
		return err
	}))
}
