package web

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/labstack/echo/v4"

	"swarmbot/internal/server/web/page"
	"swarmbot/internal/store"
)

type schedulesView struct {
	Schedules []scheduleRow
	Broken    []store.ScheduleRepo // whose config has a mistake
}

type scheduleRow struct {
	store.Schedule
	Repo string
}

var schedulesPage = page.New[schedulesView]("schedules.html")

func (d *Dashboard) schedules(c echo.Context) error {
	ctx, v := c.Request().Context(), viewerOf(c)
	repos, err := d.Store.ScheduleRepos(ctx)
	if err != nil {
		return err
	}
	all, err := d.Store.Schedules(ctx, time.Time{})
	if err != nil {
		return err
	}
	maps.DeleteFunc(repos, func(id int64, _ store.ScheduleRepo) bool { return !v.admin && !slices.Contains(v.repos, id) })
	var view schedulesView
	for _, s := range all {
		if repo, visible := repos[s.RepoID]; visible {
			view.Schedules = append(view.Schedules, scheduleRow{s, repo.Repo})
		}
	}
	for _, repo := range repos {
		if repo.Mistake != "" {
			view.Broken = append(view.Broken, repo)
		}
	}
	slices.SortFunc(view.Broken, func(a, b store.ScheduleRepo) int { return cmp.Compare(a.Repo, b.Repo) })
	return schedulesPage.Render(c, http.StatusOK, d.Secrets, v.frame(), view)
}
