package web

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/labstack/echo/v4"

	"swarmbot/internal/server/web/page"
	"swarmbot/internal/store"
)

const dismissalsPath = "/dismissed"

type dismissalsView struct {
	Repos      []string
	Repo       string // the one that is shown
	Dismissals []store.Dismissal
	Most       int
}

var dismissalsPage = page.New[dismissalsView]("dismissed.html")

// dismissals shows those of one repository: the chosen one, or that of the latest.
func (d *Dashboard) dismissals(c echo.Context) error {
	v := viewerOf(c)
	all, err := d.Store.Dismissals(c.Request().Context(), v.scope().RepoIDs)
	if err != nil {
		return err
	}
	view := dismissalsView{Repo: c.QueryParam("repo"), Most: store.MaxDismissals}
	for _, dismissal := range all {
		view.Repos = append(view.Repos, dismissal.Repo)
		if view.Repo = cmp.Or(view.Repo, dismissal.Repo); dismissal.Repo == view.Repo {
			view.Dismissals = append(view.Dismissals, dismissal)
		}
	}
	slices.Sort(view.Repos)
	view.Repos = slices.Compact(view.Repos)
	return dismissalsPage.Render(c, http.StatusOK, d.Secrets, v.frame(), view)
}

func (d *Dashboard) removeDismissal(c echo.Context) error {
	form := c.Request().PostFormValue
	repoID, badRepo := strconv.ParseInt(form("repo_id"), 10, 64)
	number, badNumber := strconv.Atoi(form("number"))
	if badRepo != nil || badNumber != nil || form("id") == "" {
		return badRequest("name the finding with repo_id, number and id")
	}
	if v := viewerOf(c); !v.admin && !slices.Contains(v.repos, repoID) {
		return errNotFound
	}
	if err := d.Store.RemoveDismissal(c.Request().Context(), store.Pull{RepoID: repoID, Number: number}, form("id")); err != nil {
		return err
	}
	return c.Redirect(http.StatusSeeOther, dismissalsPath+"?"+url.Values{"repo": {form("repo")}}.Encode())
}
