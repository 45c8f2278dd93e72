// Package web is the dashboard and its JSON API. It reads nothing but the
// database, so any process shows any run, whichever machine does the work.
package web

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"

	"swarmbot/internal/config"
	"swarmbot/internal/github"
	"swarmbot/internal/run"
	"swarmbot/internal/run/control"
	"swarmbot/internal/server/web/page"
	"swarmbot/internal/store"
	"swarmbot/internal/text/secret"
)

// The paths that GitHub is told of when the App is registered.
const (
	CallbackPath  = "/signin/github/callback"
	InstalledPath = "/installed"
)

// InstallPath is the page that leads an admin on to installing the App.
const InstallPath = "/install"

var (
	errNotFound = page.Problem{Status: http.StatusNotFound, Kind: "not found"}
	errNoPage   = page.Problem{Status: http.StatusNotFound, Kind: "no such page"}
)

// Options are what a Dashboard works with. All are required.
type Options struct {
	Config  *config.Server // with its admin token
	Store   *store.Store
	App     *github.App
	Secrets *secret.Set
	Log     *slog.Logger
	Metrics http.Handler
}

// Dashboard serves the pages and the API.
type Dashboard struct {
	Options
	control *control.Service
	key     []byte // signs cookies; every process on the database has the same
}

// New returns a Dashboard.
func New(ctx context.Context, options Options) (*Dashboard, error) {
	key, err := options.Store.SessionKey(ctx)
	return &Dashboard{options, control.New(options.Store, options.Config.Limits.RunBudgetUSD, options.Log), key}, err
}

// Mount adds the dashboard's routes to e.
func (d *Dashboard) Mount(e *echo.Echo) {
	guard := page.Guard(d.Config.PublicURL)
	open := []echo.MiddlewareFunc{d.problemsAsPages, guard}
	private := []echo.MiddlewareFunc{d.problemsAsPages, guard, d.signedIn}
	api := []echo.MiddlewareFunc{d.problemsAsJSON, guard, d.bearer}

	page.MountAssets(e)
	e.GET("/", func(c echo.Context) error { return c.Redirect(http.StatusSeeOther, "/runs") })
	for _, path := range []string{"/setup", "/setup/*"} {
		e.Any(path, func(echo.Context) error { return page.Problem{Status: http.StatusNotFound, Kind: "setup closed"} }, open...)
	}
	e.GET(InstallPath, d.install, private...)
	e.GET(InstalledPath, d.installed, open...)

	e.GET("/signin", d.signInPage, open...)
	e.POST("/signin", d.signInWithToken, open...)
	e.GET("/signin/link", d.signInWithLink, open...)
	e.GET("/signin/github", d.leaveForGitHub, open...)
	e.GET(CallbackPath, d.signInWithGitHub, open...)
	e.POST("/signout", d.signOut, open...)

	e.GET("/overview", d.overview, private...)
	e.GET("/schedules", d.schedules, private...)
	e.GET(dismissalsPath, d.dismissals, private...)
	e.POST(dismissalsPath+"/remove", d.removeDismissal, private...)
	e.GET("/runs", d.list, private...)
	e.GET("/runs/:id", d.show, private...)
	e.POST("/runs/:id/cancel", d.cancel, private...)
	e.POST("/runs/:id/retry", d.retry, private...)
	e.POST("/runs/:id/approve", d.approve, private...)
	e.POST("/runs/:id/steer", d.steer, private...)

	e.GET("/api/runs", d.listJSON, api...)
	e.GET("/api/runs/:id", d.showJSON, api...)
	e.GET("/api/pulls", d.pullsJSON, api...)
	e.GET("/api/stats", d.statsJSON, api...)
	e.GET("/metrics", echo.WrapHandler(d.Metrics), api...)

	e.RouteNotFound("/api/*", func(echo.Context) error { return errNotFound }, api...)
	e.RouteNotFound("/*", notFound, open...)
}

// notFound forgives a slash at the end of a page's address.
func notFound(c echo.Context) error {
	address := *c.Request().URL
	path := strings.TrimRight(address.Path, "/")
	if c.Request().Method != http.MethodGet || path == address.Path || !ownPage.MatchString(path) && path != "/signin" {
		return errNoPage
	}
	return c.Redirect(http.StatusSeeOther, (&url.URL{Path: path, RawQuery: address.RawQuery}).String())
}

func (d *Dashboard) problemsAsPages(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if err := next(c); err != nil {
			return d.problem(c, err).Render(c, d.Secrets, viewerOf(c).frame())
		}
		return nil
	}
}

// problem decides what a visitor learns of err. Our own faults go to the log alone.
func (d *Dashboard) problem(c echo.Context, err error) page.Problem {
	if problem, ok := errors.AsType[page.Problem](err); ok {
		return problem
	}
	switch {
	case errors.Is(err, store.ErrNotFound):
		return errNotFound
	case errors.As(err, new(*control.BudgetError)):
		return page.Problem{Status: http.StatusBadRequest, Kind: "bad request", Detail: err.Error()}
	case errors.Is(err, run.ErrStatus), errors.Is(err, run.ErrPruned):
		return page.Problem{Status: http.StatusConflict, Kind: "conflict", Detail: err.Error()}
	case c.Request().Context().Err() == nil:
		d.Log.Error("request failed", "route", c.Path(), "run", c.Param("id"), "error", err)
	}
	return page.Problem{Status: http.StatusInternalServerError, Kind: "internal"}
}

func badRequest(detail string) error {
	return page.Problem{Status: http.StatusBadRequest, Kind: "bad request", Detail: detail}
}

// unanswered is the problem of a page that needed GitHub's answer.
func unanswered(err error) error {
	return page.Problem{Status: http.StatusBadGateway, Kind: "github", Detail: err.Error()}
}
