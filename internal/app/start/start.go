// Package start turns an authorised event into a stored run. It freezes the
// request as it was at the trigger.
package start

import (
	"context"
	"encoding/json"
	"slices"

	"golang.org/x/sync/errgroup"

	"swarmbot/internal/app/attachment"
	"swarmbot/internal/app/event"
	"swarmbot/internal/app/record"
	"swarmbot/internal/app/render"
	"swarmbot/internal/run"
	"swarmbot/internal/store"
)

// maxBotTurns is how many changes in a row bots may ask for on a pull request.
// One that objects to every push would otherwise keep runs going.
const maxBotTurns = 3

// Run creates the one run that key stands for, on e.Issue. The caller gives the
// request's mode, recipe, instructions and options; Run fills in the rest.
func Run(ctx context.Context, e *event.Event, key string, request run.Request, from record.Origin) error {
	if existing, err := e.Store.Runs(ctx, store.Filter{Key: key}); len(existing) > 0 || err != nil {
		return err
	}
	earlier, err := record.List(ctx, e.Store, e.Here())
	if err != nil {
		return err
	}
	from.At, from.Sender, from.ByBot = e.At, e.Sender.Login, e.Sender.Bot
	if from.ByBot && from.Repairs == "" && e.Issue.IsPull && request.Mode == run.ModeChange {
		if last, reached := botLimitReached(earlier); reached {
			return e.ReplyOnce(ctx, "bot-turns-"+last, render.NoMoreBotTurns(maxBotTurns))
		}
	}

	var now event.Subject
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() (err error) { now, err = e.ReadSubject(groupCtx); return err })
	group.Go(func() error { return freeze(groupCtx, e, earlier, &request, &from) })
	if err := group.Wait(); err != nil {
		return err
	}
	// Deliveries come late and out of order, so the event may be outdated.
	if from.Label != "" && !slices.Contains(now.Labels, from.Label) {
		return nil
	}
	if !now.Open && request.Mode != run.ModeAsk {
		return e.Reply(ctx, render.Closed)
	}

	if err := freezeAttachments(ctx, e, record.Digest(key), now.Root, &request); err != nil {
		return err
	}

	next := store.Run{Key: key, RepoID: e.Repo.ID, Number: e.Issue.Number, Root: now.Root, Request: request}
	switch request.Mode {
	case run.ModeReview:
		next.Lane = record.ReviewLane(e.Repo.ID, e.Issue.Number)
	case run.ModeChange:
		next.Lane = next.ChangeLane()
	}
	if next.Origin, err = json.Marshal(from); err != nil {
		return err
	}
	if err := e.Store.PutInOutbox(ctx, e.Intent, next); err != nil {
		return err
	}
	return FromOutbox(ctx, e)
}

// botLimitReached reports whether bots asked for all of the last changes among
// runs, which are newest first, and returns the id of the last.
func botLimitReached(runs []record.Record) (last string, reached bool) {
	asked := slices.DeleteFunc(slices.Clone(runs), func(r record.Record) bool { return !r.Changes() || r.Repairs != "" })
	if len(asked) < maxBotTurns || slices.ContainsFunc(asked[:maxBotTurns], func(r record.Record) bool { return !r.ByBot }) {
		return "", false
	}
	return asked[0].ID, true
}

// freezeAttachments stores what the request links to and, on a pull request of ours, what the request for that did.
func freezeAttachments(ctx context.Context, e *event.Event, runID string, root int, request *run.Request) error {
	if !request.Mode.Changes() && request.Mode != run.ModeAsk {
		return nil
	}
	requests := []run.Request{*request}
	if root != e.Issue.Number {
		onRoot, err := record.List(ctx, e.Store, store.Filter{RepoID: e.Repo.ID, Number: root})
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(onRoot, func(r record.Record) bool { return r.Opened == e.Issue.Number }); i >= 0 {
			requests = append(requests, onRoot[i].Request)
		}
	}
	leaked, err := attachment.OfRequest(ctx, e, runID, root, requests...)
	request.Redacted = request.Redacted || leaked
	return err
}
