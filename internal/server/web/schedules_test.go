package web

import (
	"testing"
	"time"

	"swarmbot/internal/config"
	"swarmbot/internal/store"
	"swarmbot/internal/testutil"
)

func TestSchedulesShowTheirNextTime(t *testing.T) {
	s := newSite(t)
	testutil.Contains(t, s.admin().get("/schedules").Body, "No schedules")
	for name, id := range map[string]int64{"acme/shop": s.shop.ID, "acme/vault": s.vault.ID} {
		repo := store.ScheduleRepo{RepoID: id, Repo: name, Mistake: "line 3: <i>" + name}
		testutil.OK(t, s.worker.SaveSchedules(t.Context(), repo, func([]store.Schedule) []store.Schedule {
			return []store.Schedule{{
				Schedule: config.Schedule{Cron: "0 6 * * 1", Recipe: "solve", Instructions: "<b>Tidy " + name},
				Next:     time.Date(2027, time.January, 4, 6, 0, 0, 0, time.UTC),
			}}
		}))
	}
	_, landed := s.visitor("maintainer", "/schedules")
	testutil.Contains(t, landed.Body, "&lt;b&gt;Tidy acme/shop", "Mon 4 Jan 2027, 06:00 UTC", "line 3: &lt;i&gt;acme/shop")
	testutil.Lacks(t, landed.Body, "acme/vault")
	testutil.Contains(t, s.admin().get("/schedules").Body, "Tidy acme/vault")
}
