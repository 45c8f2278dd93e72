package web

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"

	"swarmbot/internal/app/record"
	"swarmbot/internal/run"
	"swarmbot/internal/run/control"
	"swarmbot/internal/server/web/history"
	"swarmbot/internal/server/web/page"
	"swarmbot/internal/store"
)

// heading is what the list and the run's own page both say of a run.
type heading struct {
	ID, Title, Repo, RepoURL, Recipe string
	Number, Pull, Attempt            int
	Mode                             run.Mode
	Status                           run.Status
	Created                          time.Time
	Took                             time.Duration // this attempt
	Cost                             amount
	ModelDown, Scheduled             bool
	AnswerIn                         int // the issue or pull request that takes commands for it, if there is one
	Review                           *reviewed
	Reworded                         []string
}

// amount is money that has been spent.
type amount struct {
	USD       float64
	Estimated bool
}

func (d *Dashboard) heading(stored store.Run) heading {
	request := stored.Request
	h := heading{
		ID: stored.ID, Title: cmp.Or(request.Title, request.Instructions, request.Recipe, stored.ID),
		Repo: stored.Repo, Recipe: request.Recipe, Number: stored.Number, Attempt: stored.Attempt,
		Mode: request.Mode, Status: stored.Status, Created: stored.CreatedAt, Cost: amount{stored.CostUSD, stored.CostEstimated},
		ModelDown: stored.ModelDown && !stored.Cancelling,
	}
	known, _ := record.Decode(stored) // a local run has no Origin, and keeps what it has
	h.Scheduled, h.AnswerIn = known.Scheduled(), cmp.Or(stored.Number, known.Issue)
	h.Review, h.Reworded = reviewOf(known), rewordedOf(known)
	if stored.Installation != 0 {
		h.RepoURL, h.Pull = d.Config.GitHub.WebURL+"/"+stored.Repo, known.Pull()
	}
	switch {
	case stored.StartedAt.IsZero():
	case stored.Status == run.Running:
		h.Took = max(time.Since(stored.StartedAt), 0)
	case stored.Status.Finished():
		h.Took = stored.FinishedAt.Sub(stored.StartedAt)
	}
	return h
}

type runView struct {
	Run, Latest    heading // of the attempt that is shown, and of the last
	Request        run.Request
	Result         run.Result // zero until this attempt has one
	History        history.History
	Added, Removed int
	Costs          []cost
	Attempts       []attemptTab
	Messages       []store.Message
	Leaks          []run.Leak
	Earlier        bool // a later attempt has followed the one that is shown
	Leaked         bool // the viewer's message held one of the server's secrets

	Pruned, Cancelling bool
	CancelReason       string
	Allowed            control.Allowed
	ForkCommit         string // that an approval would copy here
	Budget             budgetField
}

// budgetField is the part of the retry form that takes a budget.
type budgetField struct {
	Value          string
	MinUSD, MaxUSD float64
	Refused        bool
}

// budgetField offers what the attempt had, so that one click never spends more.
// It is empty if the first release made the attempt, and the request named no budget.
func (d *Dashboard) budgetField(r store.Run) budgetField {
	field, own := budgetField{MinUSD: 0.01, MaxUSD: d.Config.Limits.RunBudgetUSD}, r.Request.BudgetUSD
	if r.Current.Settings != nil {
		own = r.Current.Settings.Limits.RunBudgetUSD
	}
	if own = min(own, field.MaxUSD); own > 0 {
		field.Value, field.MinUSD = strconv.FormatFloat(own, 'f', -1, 64), min(field.MinUSD, own)
	}
	return field
}

// cost is what one account of a run has spent.
type cost struct {
	Account string
	Cost    amount
	Share   float64
}

var runPage = page.New[runView]("run.html", "timeline.html", "work.html", "proof.html", "messages.html")

func (d *Dashboard) show(c echo.Context) error {
	ctx := c.Request().Context()
	run, err := d.visibleRun(c, c.Param("id"))
	if err != nil {
		return err
	}
	if current, err := d.isCurrent(ctx, run, c.Request().Header.Get("If-None-Match")); err != nil {
		return err
	} else if current {
		return c.NoContent(http.StatusNotModified)
	}
	view, seen, err := d.readRun(c, run)
	if err != nil {
		return err
	}
	frame := viewerOf(c).frame()
	frame.Live = page.Live{Seconds: 1, Version: version(run, seen)}
	if run.Status.Finished() || view.Earlier {
		frame.Live.Seconds = 10 // somebody may retry it
	}
	return runPage.Render(c, http.StatusOK, d.Secrets, frame, view)
}

// readRun returns the view that the request asks for, and how many entries the journal has.
func (d *Dashboard) readRun(c echo.Context, stored store.Run) (view runView, seen int64, _ error) {
	ctx := c.Request().Context()
	entries, err := d.Store.Events(ctx, stored.ID, 0)
	if err != nil {
		return view, 0, err
	}
	journal := make([]run.Event, len(entries))
	for i, entry := range entries {
		journal[i] = entry.Event
	}
	ended, err := d.Store.EndedAttempts(ctx, stored.ID, stored.Attempt)
	if err != nil {
		return view, 0, err
	}
	shown, tabs, err := chooseAttempt(stored, ended, journal, c.QueryParam("attempt"))
	if err != nil {
		return view, 0, err
	}
	options := history.Options{Focus: c.QueryParam("thread")}
	options.Check, _ = strconv.Atoi(c.QueryParam("check")) // anything else names no check
	view = d.runView(shown, history.UpTo(journal, shown.Attempt), options)
	view.Latest = d.heading(stored)
	if view.Attempts, view.Earlier = tabs, shown.Attempt != stored.Attempt; !view.Earlier {
		if view.Costs, err = d.costs(ctx, stored); err == nil {
			view.Allowed, err = d.control.Allowed(ctx, stored)
		}
		if err == nil {
			view.Messages, err = d.Store.Messages(ctx, stored.ID)
		}
	}
	return view, int64(len(entries)), err
}

// version names what a run's page shows once its journal has so many entries.
func version(stored store.Run, entries int64) string {
	var clock int64
	if stored.Status == run.Running {
		clock = time.Now().Unix() / 3 // the bars grow although nothing happens
	}
	return fmt.Sprintf(`"%d-%d-%s-%t-%t-%g-%d"`, entries, stored.Attempt, stored.Status, stored.Cancelling, stored.ModelDown, stored.CostUSD, clock)
}

// isCurrent reports whether the page that has version seen is up to date,
// without reading the journal that it has already shown.
func (d *Dashboard) isCurrent(ctx context.Context, run store.Run, seen string) (bool, error) {
	var entries int64
	if n, _ := fmt.Sscanf(seen, `"%d-`, &entries); n != 1 || seen != version(run, entries) {
		return false, nil
	}
	news, err := d.Store.Events(ctx, run.ID, entries)
	return len(news) == 0, err
}

func (d *Dashboard) runView(stored store.Run, journal []run.Event, options history.Options) runView {
	view := runView{
		Run: d.heading(stored), Request: stored.Request, Budget: d.budgetField(stored),
		Pruned: stored.Pruned, Cancelling: stored.Cancelling && !stored.Status.Finished(), CancelReason: stored.CancelReason,
	}
	if stored.Current.Fork {
		view.ForkCommit = stored.Current.Base
	}
	if stored.Result != nil && stored.Result.Status == stored.Status { // or else it is an earlier attempt's
		view.Result = *stored.Result
		journal = append(journal, history.ClosingEvents(view.Result, stored.Pruned)...)
		view.Result.Threads, view.Result.Script = nil, "" // the history has them
	}
	unjudged := map[string]bool{}
	for _, change := range view.Result.UnjudgedTests() {
		unjudged[change.Path] = true
	}
	for i, change := range view.Result.Changes {
		view.Result.Changes[i].OldTest = unjudged[change.Path] // the page warns of the same tests as the comment
		view.Added, view.Removed = view.Added+change.Added, view.Removed+change.Removed
	}
	if stored.Status == run.Running {
		options.Now = time.Now()
	}
	view.History = history.Read(journal, options)
	// A queued run has only its request, and one past retention only its result.
	view.Leaks = slices.Concat(view.Request.Leaks(), view.History.Leaks, view.Result.Leaks)
	slices.Sort(view.Leaks)
	view.Leaks = slices.Compact(view.Leaks)
	return view
}

// costs returns what each account has spent, the highest first.
func (d *Dashboard) costs(ctx context.Context, run store.Run) (costs []cost, err error) {
	totals, err := d.Store.Spending(ctx, run.ID)
	for _, account := range slices.Sorted(maps.Keys(totals)) {
		costs = append(costs, cost{Account: account, Cost: amount{totals[account].USD(), totals[account].Estimated}})
	}
	slices.SortStableFunc(costs, func(a, b cost) int { return cmp.Compare(b.Cost.USD, a.Cost.USD) })
	for i := range costs {
		if costs[0].Cost.USD > 0 {
			costs[i].Share = costs[i].Cost.USD / costs[0].Cost.USD
		}
	}
	return costs, err
}
