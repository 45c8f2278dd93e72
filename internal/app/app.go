// Package app is the GitHub side of a run. Its two entry points are
// [App.HandleDelivery], which may store a run, and [App.Execute], which takes a
// stored run through the workflow of its kind.
//
//	dispatch   routes a delivery to what it asks for
//	start      freezes a request and stores its run
//	job        the steps that every workflow has: prepare, run, publish, report
//	change     the workflow that changes code, plans a change or answers a question
//	review     the workflow that reviews a pull request, and the events about reviews
//	repair     the workflow that fixes a failed CI check, and the event that starts it
//	schedule   recurring work: finding it, starting it, and its workflow
//	initconfig the workflow that works out a repository's config
//	publish    puts a change on GitHub: branches, pull request and check
//	pullstate  records whether those pull requests get merged
//	repoconfig reads a repository's config, on top of its owner's
//	attachment fetches the images and files of a discussion
//	render     what Swarm writes there; discussion is what it reads
//
// Both entry points may be cut off at any point and called again, on another
// machine. Every comment, branch, pull request and check therefore has a name
// that derives from its run, and is looked for before it is made.
package app

import (
	"context"
	"errors"
	"log/slog"

	"swarmbot/internal/app/change"
	"swarmbot/internal/app/dispatch"
	"swarmbot/internal/app/env"
	"swarmbot/internal/app/initconfig"
	"swarmbot/internal/app/job"
	"swarmbot/internal/app/pullstate"
	"swarmbot/internal/app/render"
	"swarmbot/internal/app/repair"
	"swarmbot/internal/app/review"
	"swarmbot/internal/app/schedule"
	"swarmbot/internal/config"
	"swarmbot/internal/github"
	"swarmbot/internal/run"
	"swarmbot/internal/run/control"
	"swarmbot/internal/slots"
	"swarmbot/internal/store"
	"swarmbot/internal/text/secret"
	"swarmbot/orchestrator"
)

// App acts for the GitHub App in one worker process.
type App struct{ env *env.Env }

// New returns an App.
func New(cfg *config.Server, db *store.Store, hub *github.App, engine *orchestrator.Engine, secrets *secret.Set, log *slog.Logger) *App {
	return &App{&env.Env{
		Config: cfg, Store: db, GitHub: hub, Engine: engine, Secrets: secrets, Log: log,
		Control: control.New(db, cfg.Limits.RunBudgetUSD, log), Writer: render.NewWriter(secrets, cfg.PublicURL),
		Refusals: env.NewRefusals(), Queueing: slots.New[env.Sender](1),
	}}
}

// HandleDelivery acts on a stored delivery. After an error, call it again later.
func (a *App) HandleDelivery(ctx context.Context, d store.Delivery) error {
	return dispatch.Delivery(ctx, a.env, d)
}

// Execute takes a run as far as it can go now, and ends its lease: with its
// outcome, or to go on later if GitHub is down or the worker stops.
func (a *App) Execute(ctx context.Context, lease *store.Lease) error {
	j, err := job.New(a.env, lease)
	if err != nil {
		return err
	}
	return j.Execute(ctx, workflowOf(j))
}

// workflowOf has a case for each kind of run.
func workflowOf(j *job.Job) job.Workflow {
	switch {
	case j.Request.Mode == run.ModeReview:
		return review.New(j)
	case j.Request.Mode == run.ModeInit:
		return initconfig.New(j)
	case j.Scheduled():
		return schedule.New(j)
	case j.Repairs != "":
		return repair.New(j)
	}
	return change.New(j)
}

// CloseChecks fails the checks that reviews have left open.
func (a *App) CloseChecks(ctx context.Context) error { return review.CloseChecks(ctx, a.env) }

// CheckPulls asks GitHub about the pull requests whose events may have been missed.
func (a *App) CheckPulls(ctx context.Context) error { return pullstate.Check(ctx, a.env) }

// ScanSchedules brings the stored schedules up to date with the installations.
func (a *App) ScanSchedules(ctx context.Context) error { return schedule.Scan(ctx, a.env) }

// FireSchedules queues the runs of the schedules that are due.
func (a *App) FireSchedules(ctx context.Context) error { return schedule.FireDue(ctx, a.env) }

// Tidy frees this machine's disk of what crashed runs and removed repositories
// have left, and of what has not been used for long.
func (a *App) Tidy(ctx context.Context) error {
	repos, err := a.env.Store.Repos(ctx, store.Filter{})
	for repoID := range repos {
		a.env.DeleteIfRemoved(ctx, repoID)
	}
	workspaces := a.env.Engine.Workspaces()
	return errors.Join(err, workspaces.Sweep(), workspaces.Evict(ctx))
}
