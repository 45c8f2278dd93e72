package web

import (
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"swarmbot/internal/app/record"
	"swarmbot/internal/run"
	"swarmbot/internal/server/web/page"
	"swarmbot/internal/server/web/stats"
	"swarmbot/internal/store"
)

const (
	usualPeriod  = 30 // days
	pullsPerPage = 20
)

type overviewView struct {
	Filter   filterView
	Periods  []period
	Totals   stats.Totals
	Statuses []tally
	Charts   stats.Charts
	Pulls    []pullRow
	Older    string
	Paged    bool
}

// period is so many days up to today.
type period struct {
	Days int
	From string
}

func lastDays(days int) period {
	return period{days, today().AddDate(0, 0, 1-days).Format(time.DateOnly)}
}

type pullRow struct {
	Run          heading // that opened it
	Number, Runs int
	State        store.PullState
	Proof        run.ProofVerdict
	Cost         amount
}

var overviewPage = page.New[overviewView]("overview.html", "filter.html")

func (d *Dashboard) overview(c echo.Context) error {
	ctx, who, chosen := c.Request().Context(), viewerOf(c), choiceOf(c)
	if query := c.QueryParams(); !query.Has("from") && !query.Has("to") {
		chosen.From = lastDays(usualPeriod).From
	}
	filter, err := chosen.pageFilter(who)
	if err != nil {
		return err
	}
	groups, err := stats.Read(ctx, d.Store, filter)
	if err != nil {
		return err
	}
	last := today()
	if !filter.Until.IsZero() {
		last = filter.Until.Add(-day)
	}
	view := overviewView{
		Periods: []period{lastDays(7), lastDays(usualPeriod), lastDays(90), lastDays(365)},
		Totals:  groups.Totals(), Charts: groups.Charts(filter.Since, last), Paged: c.QueryParam("before") != "",
	}
	view.Statuses, _ = tallies(view.Totals.Statuses, "")
	if chosen.From == "" && view.Totals.Runs > 0 { // links would otherwise lead to the usual period
		chosen.From = view.Charts.First.Format(time.DateOnly)
	}
	if view.Filter, err = d.filterView(ctx, who, "/overview", chosen); err != nil {
		return err
	}
	pulls, older, err := d.pullsOnPage(c, filter, pullsPerPage)
	if err != nil {
		return err
	}
	view.Older = older
	for _, p := range pulls {
		view.Pulls = append(view.Pulls, pullRow{
			Run: d.pullHeading(p), Number: p.Number, Runs: p.Runs, State: p.State, Proof: p.Proof, Cost: amount{p.CostUSD, p.CostEstimated},
		})
	}
	frame := who.frame()
	frame.Live.Seconds = 15
	return overviewPage.Render(c, http.StatusOK, d.Secrets, frame, view)
}

// pullHeading is the heading of the run that opened p, with the title that it gave to p.
func (d *Dashboard) pullHeading(p store.OpenedPull) heading {
	h := d.heading(p.Run)
	if opener, err := record.Decode(p.Run); err == nil && opener.Titled != "" {
		h.Title = opener.Titled
	}
	return h
}
