package schedule

import (
	"testing"
	"time"

	"swarmbot/internal/app/record"
	"swarmbot/internal/config"
	"swarmbot/internal/github"
	"swarmbot/internal/run"
	"swarmbot/internal/store"
	"swarmbot/internal/testutil"
)

var now = time.Date(2027, time.January, 1, 12, 0, 0, 0, time.UTC)

func TestAScheduleKeepsItsIdentityThroughEdits(t *testing.T) {
	entry := func(cron, instructions string) config.Schedule {
		return config.Schedule{Cron: cron, Recipe: "solve", Instructions: instructions}
	}
	overdue, midnight, nextHour := now.Add(-time.Hour), now.Add(12*time.Hour), now.Add(time.Hour)
	stored := []store.Schedule{
		{Root: -1, Schedule: entry("@daily", "a"), Next: overdue},
		{Root: -2, Schedule: entry("@daily", "b"), Next: overdue},
		{Root: -3, Schedule: entry("@daily", "removed")},
	}
	type outcome struct {
		Root int
		Next time.Time
	}
	for name, c := range map[string]struct {
		entries []config.Schedule
		want    []outcome
	}{
		"reordered":          {[]config.Schedule{entry("@daily", "b"), entry("@daily", "a")}, []outcome{{-2, overdue}, {-1, overdue}}},
		"another time":       {[]config.Schedule{entry("@hourly", "b")}, []outcome{{-2, nextHour}}},
		"other instructions": {[]config.Schedule{entry("@daily", "c"), entry("@daily", "a")}, []outcome{{-2, overdue}, {-1, overdue}}},
		"both":               {[]config.Schedule{entry("@hourly", "c")}, []outcome{{0, nextHour}}},
		"a second time":      {[]config.Schedule{entry("@hourly", "a"), entry("@daily", "a")}, []outcome{{0, nextHour}, {-1, overdue}}},
		"restored":           {[]config.Schedule{entry("@daily", "removed")}, []outcome{{-3, midnight}}},
		"one more": {
			[]config.Schedule{entry("@daily", "c"), entry("@daily", "a"), entry("@daily", "b")},
			[]outcome{{0, midnight}, {-1, overdue}, {-2, overdue}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var got []outcome
			for i, s := range match(stored, c.entries, now) {
				testutil.Equal(t, s.Schedule, c.entries[i])
				got = append(got, outcome{s.Root, s.Next})
			}
			testutil.Equal(t, got, c.want)
		})
	}
}

func TestAScanReadsOnlyWhatMayHaveChanged(t *testing.T) {
	var listed []github.Repository
	known := map[int64]store.ScheduleRepo{}
	add := func(name string, edit func(*github.Repository, *store.ScheduleRepo)) {
		info := github.Repository{ID: int64(len(listed)), Name: name, DefaultBranch: "main", PushedAt: now.Add(-time.Hour)}
		last := store.ScheduleRepo{Stamp: stamp(info, ""), ReadAt: now.Add(-time.Minute)}
		edit(&info, &last)
		listed, known[info.ID] = append(listed, info), last
	}
	add("unchanged", func(*github.Repository, *store.ScheduleRepo) {})
	add("read long ago", func(_ *github.Repository, r *store.ScheduleRepo) { r.ReadAt = now.AddDate(0, 0, -8) })
	add("read yesterday", func(_ *github.Repository, r *store.ScheduleRepo) { r.ReadAt = now.Add(-25 * time.Hour) })
	add("defaults read yesterday", func(i *github.Repository, r *store.ScheduleRepo) {
		r.Extends, r.Stamp, r.ReadAt = true, stamp(*i, "new"), now.Add(-25*time.Hour)
	})
	add("pushed", func(i *github.Repository, _ *store.ScheduleRepo) { i.PushedAt = now })
	add("other branch", func(i *github.Repository, _ *store.ScheduleRepo) { i.DefaultBranch = "trunk" })
	add("archived", func(i *github.Repository, _ *store.ScheduleRepo) { i.PushedAt, i.Archived = now, true })
	add("same defaults", func(i *github.Repository, r *store.ScheduleRepo) { r.Extends, r.Stamp = true, stamp(*i, "new") })
	add("other defaults", func(i *github.Repository, r *store.ScheduleRepo) { r.Extends, r.Stamp = true, stamp(*i, "old") })
	add("new", func(_ *github.Repository, r *store.ScheduleRepo) { *r = store.ScheduleRepo{} })
	var names []string
	for _, info := range outdated(listed, known, "new", now) {
		names = append(names, info.Name)
	}
	testutil.Equal(t, names, []string{"new", "pushed", "other branch", "other defaults", "read long ago", "defaults read yesterday"})
}

func TestOnlyARepeatedFailureIsNews(t *testing.T) {
	ended := func(kind run.Kind, status run.Status) (r record.Record) {
		r.ID, r.Request.Kind, r.Status = "earlier", kind, status
		return r
	}
	isNews := func(earlier ...record.Record) bool {
		return newsOf(record.Record{}, run.Result{Status: run.Failed}, earlier) != ""
	}
	testutil.Equal(t, isNews(), false)
	testutil.Equal(t, isNews(ended(run.KindSchedule, run.Incomplete)), true)
	testutil.Equal(t, isNews(ended(run.KindSchedule, run.Cancelled), ended(run.KindSchedule, run.Failed)), true)
	testutil.Equal(t, isNews(ended(run.KindSchedule, run.NoChanges), ended(run.KindSchedule, run.Failed)), false)
	testutil.Equal(t, isNews(ended(run.KindPullRequest, run.Failed)), false)
}
