// Package dispatch decides what a delivery asks for, and hands it to the package
// that does it: start, review or repair for a new run, and control for a stored one.
package dispatch

import (
	"context"
	"errors"

	"swarmbot/internal/app/env"
	"swarmbot/internal/app/event"
	"swarmbot/internal/app/fault"
	"swarmbot/internal/app/pullstate"
	"swarmbot/internal/app/render"
	"swarmbot/internal/app/repair"
	"swarmbot/internal/app/review"
	"swarmbot/internal/app/schedule"
	"swarmbot/internal/app/start"
	"swarmbot/internal/app/trigger"
	"swarmbot/internal/github"
	"swarmbot/internal/store"
	"swarmbot/webhook"
)

type handler func(context.Context, *event.Event) error

// stoppers handle the events that only stop runs, whoever sent them.
var stoppers = map[trigger.Kind]handler{
	trigger.Uninstalled:  accessWithdrawn,
	trigger.Suspended:    accessWithdrawn,
	trigger.ReposRemoved: accessWithdrawn,
	trigger.Closed:       closed,
}

// handlers handle the other events. Each checks who may ask.
var handlers = map[trigger.Kind]handler{
	trigger.Commented:        commented,
	trigger.ReviewCommented:  commented,
	trigger.Reviewed:         commented,
	trigger.Labeled:          labeled,
	trigger.Unlabeled:        unlabeled,
	trigger.CheckRerun:       checkPressed,
	trigger.CheckAction:      checkPressed,
	trigger.SuiteRerun:       suiteRerun,
	trigger.PullOpened:       review.PullChanged,
	trigger.PullReady:        review.PullChanged,
	trigger.PullPushed:       review.PullChanged,
	trigger.ThreadResolved:   review.ThreadToggled,
	trigger.ThreadUnresolved: review.ThreadToggled,
	trigger.MergeQueued:      review.MergeQueued,
	trigger.CheckFailed:      repair.CheckFailed,
	trigger.DefaultPushed:    schedule.Pushed,
}

// Delivery acts on a stored delivery. After an error, call it again later.
func Delivery(ctx context.Context, services *env.Env, d store.Delivery) error {
	t, ok, err := webhook.ParseWithoutMarkdown(d.Event, d.Payload)
	if !ok {
		return err
	}
	log := services.Log.With("delivery", d.ID, "kind", string(t.Kind), "repo", t.Repo.FullName(), "number", t.Issue.Number)
	e := event.New(services, t, d.ReceivedAt, log)

	err = route(github.OnBehalfOf(ctx, t.Sender.Login), e)
	if errors.Is(err, github.ErrPermission) && (e.Command != nil || t.Kind == trigger.Labeled) {
		err = errors.Join(err, e.Reply(ctx, render.Lacking(err)))
	}
	if !fault.IsOutage(err) && (fault.IsAccessLost(err) || fault.IsRefusal(err)) {
		log.Warn("delivery dropped", "error", err)
		return nil
	}
	return err
}

func route(ctx context.Context, e *event.Event) error {
	if err := pullstate.FromEvent(ctx, e); err != nil {
		return err
	}
	if stop, ok := stoppers[e.Kind]; ok {
		return stop(ctx, e)
	}
	if err := start.FromOutbox(ctx, e); err != nil {
		return err
	}
	// The App ignores its own events, or a run could start the next for ever.
	if own, err := e.IsUs(ctx, e.Sender); own && e.Issue.Number != 0 || err != nil {
		return err
	}
	if handle, ok := handlers[e.Kind]; ok {
		return handle(ctx, e)
	}
	return nil
}
