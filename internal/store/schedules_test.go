package store

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"swarmbot/internal/run"
	"swarmbot/internal/testutil"
)

func TestAScheduleFiresOnceAndWaitsForItsLastRun(t *testing.T) {
	everywhere(t, func(t *testing.T, db database) {
		s, ctx, now := db.open(t), t.Context(), time.Now()
		testutil.OK(t, s.SaveSchedules(ctx, ScheduleRepo{RepoID: 1}, func([]Schedule) []Schedule { return []Schedule{{Next: now}} }))
		testutil.Equal(t, len(testutil.Must(s.Schedules(ctx, now.Add(-time.Second)))(t)), 0)
		// fire has eight workers fire it at once, and returns how many queued a run.
		fire := func() int {
			due := testutil.Must(s.Schedules(ctx, now))(t)[0]
			now = now.Add(time.Hour)
			var workers sync.WaitGroup
			var count atomic.Int64
			for range 8 {
				workers.Go(func() {
					if queued, err := s.Fire(ctx, due, now, Run{Installation: 1, RepoID: 1, Root: due.Root}); err != nil {
						t.Error(err)
					} else if queued {
						count.Add(1)
					}
				})
			}
			workers.Wait()
			return int(count.Load())
		}
		testutil.Equal(t, []int{fire(), fire()}, []int{1, 0})
		lease := claim(t, s)
		root := lease.Run().Root
		testutil.OK(t, lease.SetScheduleIssue(ctx, 7, ""))
		testutil.OK(t, lease.OpenedPull(ctx, 8, PullMerged))
		finish(t, lease, run.Failed)
		testutil.Equal(t, testutil.Must(s.Schedule(ctx, root))(t).LastStatus, run.Failed)
		testutil.Equal(t, fire(), 1)
		for _, f := range []Filter{{Root: root, Opened: true, Limit: 1}, {Root: root, Pull: 8, Limit: 1}} {
			testutil.Equal(t, testutil.Must(s.Runs(ctx, f))(t)[0].ID, lease.Run().ID)
		}
		testutil.Equal(t, []int{testutil.Must(s.RootOfIssue(ctx, 1, 7))(t), testutil.Must(s.RootOfIssue(ctx, 2, 7))(t)}, []int{root, 7})

		testutil.OK(t, s.Prune(ctx, 0, 0))
		testutil.OK(t, s.ForgetSchedules(ctx, 1))
		testutil.Equal(t, []int{len(testutil.Must(s.Schedules(ctx, time.Time{}))(t)), count(t, s, "schedules"), count(t, s, "schedule_repos")}, []int{0, 1, 0})
		execute(t, s, `UPDATE schedules SET removed_at = removed_at - $1`, (91 * day).Milliseconds())
		testutil.OK(t, s.Prune(ctx, 0, 0))
		testutil.Equal(t, count(t, s, "schedules"), 0)

		testutil.Equal(t, []bool{testutil.Must(s.ClaimScan(ctx, time.Hour))(t), testutil.Must(s.ClaimScan(ctx, time.Hour))(t)}, []bool{true, false})
	})
}
