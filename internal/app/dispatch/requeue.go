package dispatch

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"swarmbot/internal/app/event"
	"swarmbot/internal/app/record"
	"swarmbot/internal/app/render"
	"swarmbot/internal/app/start"
	"swarmbot/internal/app/trigger"
	"swarmbot/internal/run"
	"swarmbot/internal/run/control"
	"swarmbot/internal/store"
)

// These handlers find the run that a command means. Whether it may have another
// attempt is decided in the package control.

func approve(ctx context.Context, e *event.Event) error {
	if done, err := e.Store.HasAttemptFor(ctx, e.Intent); done || err != nil {
		return err
	}
	all, _, err := awaitFamily(ctx, e)
	if err != nil {
		return err
	}
	// Nobody can have approved what did not show yet, however late the delivery is.
	i := slices.IndexFunc(all, func(r record.Record) bool { return control.MayApprove(r.Run) == nil && !r.ReportedAt.After(e.At) })
	if i < 0 {
		return e.Reply(ctx, render.NothingToApprove)
	}
	return requeue(ctx, e, all[i].Run, e.Control.Approve, render.NothingToApprove)
}

func retry(ctx context.Context, e *event.Event) error {
	if e.Command.Model != "" || e.Command.Agent != "" || e.Command.Effort != "" {
		return e.Reply(ctx, render.RetryKeepsModel)
	}
	if done, err := e.Store.HasAttemptFor(ctx, e.Intent); done || err != nil {
		return err
	}
	all, root, err := awaitFamily(ctx, e)
	if err != nil {
		return err
	}
	related, err := e.Store.Runs(ctx, store.OfRoot(e.Repo.ID, root))
	if err != nil {
		return err
	}
	chosen, found := control.ChooseRetry(record.Runs(all), related)
	switch {
	case found:
		return retryRun(ctx, e, chosen, render.NothingToRetry)
	case len(all) > 0 && errors.Is(control.MayRetry(all[0].Run, nil), run.ErrPruned):
		return e.Reply(ctx, render.Mistake(run.ErrPruned))
	}
	return e.Reply(ctx, render.NothingToRetry)
}

func retryRun(ctx context.Context, e *event.Event, r store.Run, refusal render.Reply) error {
	if r.Request.Mode.Changes() && !e.Issue.Open {
		return e.Reply(ctx, render.Closed)
	}
	return requeue(ctx, e, r, e.Control.Retry, refusal)
}

// requeue gives r a command of the control service, and replies with refusal if that refuses.
func requeue(ctx context.Context, e *event.Event, r store.Run, give func(context.Context, store.Run, control.Command) error, refusal render.Reply) error {
	options := cmp.Or(e.Command, &trigger.Command{}) // a button has none
	if options.BudgetUSD != 0 || options.Model != "" || options.Agent != "" {
		request := run.Request{BudgetUSD: options.BudgetUSD, Model: cmp.Or(options.Model, r.Request.Model), Agent: cmp.Or(options.Agent, r.Request.Agent)}
		if ok, err := checkOptions(ctx, e, request); !ok {
			return err
		}
	}
	err := give(ctx, r, control.Command{
		By: e.Sender.Login, Intent: e.Intent, At: e.Comment.CreatedAt, UnlessReplaced: true,
		BudgetUSD: options.BudgetUSD, Model: options.Model, Agent: options.Agent, Effort: options.Effort,
		Announce: func(queued store.Run) error {
			r, err := record.Decode(queued)
			if err != nil {
				return err
			}
			return start.AnnounceWait(ctx, e, r)
		},
	})
	switch {
	case errors.Is(err, run.ErrPruned):
		return e.Reply(ctx, render.Mistake(run.ErrPruned))
	case errors.Is(err, run.ErrStatus):
		return e.Reply(ctx, refusal)
	case err == nil:
		e.React(ctx, "eyes")
	}
	return err
}
