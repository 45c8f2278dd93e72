// Package control is the one way to cancel, retry, approve or steer a run. Comments,
// check buttons, the dashboard and the command line all come through it, and a
// message offers a command only if [Service.Allowed] says that it would be accepted.
//
// The caller decides who may give a command.
package control

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"time"

	"swarmbot/internal/config"
	"swarmbot/internal/run"
	"swarmbot/internal/store"
)

// Service carries commands out.
type Service struct {
	store        *store.Store
	maxBudgetUSD float64
	log          *slog.Logger
}

// New returns a Service that allows no run a budget above maxBudgetUSD.
func New(db *store.Store, maxBudgetUSD float64, log *slog.Logger) *Service {
	return &Service{db, maxBudgetUSD, log}
}

// Command is a retry or an approval.
type Command struct {
	By     string    // a GitHub login, or "admin"
	Intent string    // of the GitHub event that gives it, if one does
	At     time.Time // of the comment that gives it, if one does

	BudgetUSD    float64       // above zero, it replaces the request's
	Model, Agent string        // these replace the request's in an approval; the caller has checked them
	Effort       config.Effort // likewise

	// UnlessReplaced refuses a retry if a later run has taken the run's place. It
	// is for commands on GitHub, whose sender does not pick a run by its id.
	UnlessReplaced bool

	// Announce, if set, is called once the command is known to be allowed and
	// before the run is queued, with the run as it will be queued.
	Announce func(store.Run) error
}

// Cancel stops an unfinished run, which keeps its finished work.
func (s *Service) Cancel(ctx context.Context, id string, why Reason) error {
	reason, err := why.Text()
	if err != nil {
		return err
	}
	if err := s.store.Cancel(ctx, id, reason); err != nil {
		return err
	}
	s.log.Info("run cancelled", "run", id, "reason", reason)
	return nil
}

// Retry queues another attempt of a run that failed, was cancelled or is incomplete.
func (s *Service) Retry(ctx context.Context, r store.Run, c Command) error {
	var related []store.Run
	if c.UnlessReplaced {
		var err error
		if related, err = s.related(ctx, r); err != nil {
			return err
		}
	}
	if err := MayRetry(r, related); err != nil {
		return fmt.Errorf("retrying run %q: %w", r.ID, err)
	}
	return s.requeue(ctx, r, run.ReasonRetry, c)
}

// Approve queues the attempt that carries out the plan of r, or that works on
// its commit from a fork. It approves no later plan of the same run.
func (s *Service) Approve(ctx context.Context, r store.Run, c Command) error {
	if err := MayApprove(r); err != nil {
		return fmt.Errorf("approving run %q: %w", r.ID, err)
	}
	r.Request.Mode, r.Request.Plan, r.Lane = run.ModeChange, r.Result.Summary, r.ChangeLane()
	r.Request.Model, r.Request.Agent = cmp.Or(c.Model, r.Request.Model), cmp.Or(c.Agent, r.Request.Agent)
	r.Request.Effort = cmp.Or(c.Effort, r.Request.Effort)
	return s.requeue(ctx, r, run.ReasonApproval, c)
}

func (s *Service) requeue(ctx context.Context, r store.Run, reason run.Reason, c Command) error {
	if within := c.BudgetUSD >= 0 && c.BudgetUSD <= s.maxBudgetUSD; !within {
		return &BudgetError{s.maxBudgetUSD}
	}
	r.Request.BudgetUSD = cmp.Or(c.BudgetUSD, r.Request.BudgetUSD)
	if c.Announce != nil {
		if err := c.Announce(r); err != nil {
			return err
		}
	}
	next := store.Requeue{Reason: reason, By: c.By, Intent: c.Intent}
	if reason == run.ReasonRetry { // an approval counts only if its plan was not cancelled before it
		next.RetriedAt = c.At
	}
	if err := s.store.Requeue(ctx, r, next); err != nil {
		return err
	}
	s.log.Info("run queued again", "run", r.ID, "reason", string(reason), "by", c.By)
	return nil
}

// BudgetError refuses a budget that the server does not allow.
type BudgetError struct{ MaxUSD float64 }

func (e *BudgetError) Error() string {
	return fmt.Sprintf("the budget must be above 0 and at most %g dollars, the server's limits.run_budget_usd", e.MaxUSD)
}

// Allowed says which commands a run would accept.
type Allowed struct {
	Cancel, Approve, Retry bool
	RetryOnGitHub          bool // Retry, with Command.UnlessReplaced
	Steer                  bool // it is at work; later, a message can only become a follow-up
}

// Allowed returns the commands that r would accept and act on.
func (s *Service) Allowed(ctx context.Context, r store.Run) (Allowed, error) {
	cancelled, err := run.Next(r.Lifecycle, run.LifecycleEvent{Cue: run.OnCancel})
	allowed := Allowed{Cancel: err == nil && cancelled != r.Lifecycle, Approve: MayApprove(r) == nil, Steer: AtWork(r)}
	if allowed.Retry = MayRetry(r, nil) == nil; !allowed.Retry {
		return allowed, nil
	}
	related, err := s.related(ctx, r)
	allowed.RetryOnGitHub = err == nil && MayRetry(r, related) == nil
	return allowed, err
}

// related returns the runs that have r's root, newest first.
func (s *Service) related(ctx context.Context, r store.Run) ([]store.Run, error) {
	if r.Root == 0 {
		return nil, nil
	}
	return s.store.Runs(ctx, store.OfRoot(r.RepoID, r.Root))
}
