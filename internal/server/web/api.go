package web

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"swarmbot/internal/run"
	"swarmbot/internal/server/web/page"
	"swarmbot/internal/server/web/stats"
	"swarmbot/internal/store"
)

const (
	defaultLimit = "100"
	maxLimit     = 1000
)

func (d *Dashboard) hasToken(c echo.Context) bool {
	scheme, token, _ := strings.Cut(c.Request().Header.Get("Authorization"), " ")
	return strings.EqualFold(scheme, "Bearer") && page.Matches(strings.TrimSpace(token), d.Config.AdminToken)
}

func (d *Dashboard) bearer(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if !d.hasToken(c) {
			c.Response().Header().Set("WWW-Authenticate", "Bearer")
			return page.Problem{Status: http.StatusUnauthorized, Detail: "send the admin token as Authorization: Bearer TOKEN"}
		}
		c.Set(viewerKey, viewer{admin: true})
		return next(c)
	}
}

func (d *Dashboard) problemsAsJSON(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if err := next(c); err != nil {
			problem := d.problem(c, err)
			return c.JSON(problem.Status, map[string]string{"error": d.Secrets.Redact(cmp.Or(problem.Detail, problem.Kind))})
		}
		return nil
	}
}

// listing returns the filter and the page size of a request for a list.
func listing(c echo.Context) (f store.Filter, limit int, err error) {
	if f, err = choiceOf(c).filter(viewerOf(c)); err != nil {
		return f, 0, err
	}
	limit, err = strconv.Atoi(cmp.Or(c.QueryParam("limit"), defaultLimit))
	if err != nil || limit < 1 || limit > maxLimit {
		return f, 0, badRequest("limit must be a number from 1 to " + strconv.Itoa(maxLimit))
	}
	return f, limit, nil
}

func (d *Dashboard) listJSON(c echo.Context) error {
	filter, limit, err := listing(c)
	if err != nil {
		return err
	}
	found, next, err := d.runsOnPage(c, filter, limit)
	if err != nil {
		return err
	}
	reports := make([]run.Report, len(found))
	for i, run := range found {
		reports[i] = run.Report()
	}
	page.Scrub(&reports, d.Secrets.Redact)
	return c.JSON(http.StatusOK, struct {
		Runs []run.Report `json:"runs"`
		Next string       `json:"next,omitempty"`
	}{reports, next})
}

// pullReport is the public JSON form of a pull request that a run opened.
type pullReport struct {
	Repo          string           `json:"repo"`
	Number        int              `json:"number"`
	URL           string           `json:"url"`
	Title         string           `json:"title"`
	State         store.PullState  `json:"state"`
	Proof         run.ProofVerdict `json:"proof"`
	Run           string           `json:"run"`
	CreatedAt     time.Time        `json:"created_at"`
	Runs          int              `json:"runs"`
	CostUSD       float64          `json:"cost_usd"`
	CostEstimated bool             `json:"cost_estimated"`
}

func (d *Dashboard) pullsJSON(c echo.Context) error {
	filter, limit, err := listing(c)
	if err != nil {
		return err
	}
	found, next, err := d.pullsOnPage(c, filter, limit)
	if err != nil {
		return err
	}
	reports := make([]pullReport, len(found))
	for i, p := range found {
		opener := d.pullHeading(p)
		reports[i] = pullReport{
			Repo: opener.Repo, Number: p.Number, URL: opener.RepoURL + "/pull/" + strconv.Itoa(p.Number), Title: opener.Title,
			State: p.State, Proof: p.Proof, Run: opener.ID, CreatedAt: opener.Created, Runs: p.Runs, CostUSD: p.CostUSD, CostEstimated: p.CostEstimated,
		}
	}
	page.Scrub(&reports, d.Secrets.Redact)
	return c.JSON(http.StatusOK, struct {
		Pulls []pullReport `json:"pull_requests"`
		Next  string       `json:"next,omitempty"`
	}{reports, next})
}

func (d *Dashboard) statsJSON(c echo.Context) error {
	filter, err := choiceOf(c).filter(viewerOf(c))
	if err != nil {
		return err
	}
	groups, err := stats.Read(c.Request().Context(), d.Store, filter)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, struct {
		stats.Totals
		Days []stats.Day `json:"days"`
	}{groups.Totals(), groups.Days()})
}

func (d *Dashboard) showJSON(c echo.Context) error {
	run, err := d.Store.CurrentRun(c.Request().Context(), c.Param("id"))
	if err != nil {
		return err
	}
	report := run.Report()
	page.Scrub(&report, d.Secrets.Redact)
	return c.JSON(http.StatusOK, report)
}
