package dispatch

import (
	"context"
	"slices"

	"swarmbot/internal/app/attachment"
	"swarmbot/internal/app/event"
	"swarmbot/internal/app/record"
	"swarmbot/internal/app/render"
	"swarmbot/internal/run"
	"swarmbot/internal/run/control"
	"swarmbot/internal/store"
)

// steer gives the words of a command with --now to the run that is at work here.
// If none can hear them, they start a run as they would without --now.
func steer(ctx context.Context, e *event.Event, request run.Request, from record.Origin) error {
	if sent, err := e.Store.HasMessage(ctx, e.Intent); sent || err != nil {
		return err
	}
	all, _, err := family(ctx, e)
	if err != nil || slices.ContainsFunc(all, func(r record.Record) bool { return r.Key == e.Intent }) {
		return err
	}
	chosen, found := control.ChooseSteer(record.Runs(all))
	if !found || !run.Steerable(chosen.Lifecycle, chosen.Request) {
		if found {
			request.Mode = chosen.Request.Mode // a word about a plan changes no code
		}
		return startRun(ctx, e, e.Intent, request, from)
	}

	m := store.Message{Message: run.Message{By: e.Sender.Login, Text: request.Instructions}, Intent: e.Intent}
	if len(request.Discussion) > 0 { // the whole comment, since there is text above the command
		m.Text = request.Discussion[0].Body
	}
	m.Text = e.Secrets.RedactOwn(m.Text)
	r, err := record.Decode(chosen)
	if err == nil {
		m.Origin, err = r.FollowUpOrigin(e.Sender.Login, e.Sender.Bot, e.At)
	}
	if err == nil {
		err = attachment.OfMessage(ctx, e, r.ID, m.Text)
	}
	if err == nil {
		_, err = e.Control.Steer(ctx, chosen, m)
	}
	if err != nil {
		return err
	}
	e.React(ctx, "eyes")
	if request.BudgetUSD != 0 || request.Model+request.Agent+request.Base+string(request.Effort) != "" {
		return e.Reply(ctx, render.NowKeepsOptions)
	}
	return nil
}
