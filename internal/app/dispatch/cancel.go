package dispatch

import (
	"context"
	"errors"
	"maps"
	"slices"

	"swarmbot/internal/app/event"
	"swarmbot/internal/app/record"
	"swarmbot/internal/app/render"
	"swarmbot/internal/app/trigger"
	"swarmbot/internal/github"
	"swarmbot/internal/run"
	"swarmbot/internal/run/control"
	"swarmbot/internal/store"
)

func cancel(ctx context.Context, e *event.Event) error {
	all, _, err := family(ctx, e)
	if err != nil {
		return err
	}
	if count, err := cancelAll(ctx, e, all, control.CancelledBy(e.Sender.Login)); err != nil {
		return err
	} else if count == 0 {
		return e.Reply(ctx, render.NothingToCancel)
	}
	e.React(ctx, "+1")
	return nil
}

// closed stops the runs on an issue or pull request that was closed.
func closed(ctx context.Context, e *event.Event) error {
	unfinished, err := record.List(ctx, e.Store, store.Filter{RepoID: e.Repo.ID, Unfinished: true})
	if err != nil {
		return err
	}
	_, err = cancelAll(ctx, e, slices.DeleteFunc(unfinished, func(r record.Record) bool {
		planIsThere := r.Issue == e.Issue.Number && r.Status == run.AwaitingApproval
		return r.Number != e.Issue.Number && r.Pull() != e.Issue.Number && !planIsThere
	}), control.WasClosed(e.Issue.Number))
	return err
}

// cancelAll cancels those of list that are unfinished and were asked for, or last
// retried, before the event, which may have been delivered late. It returns how many.
func cancelAll(ctx context.Context, e *event.Event, list []record.Record, reason control.Reason) (count int, _ error) {
	for _, r := range list {
		if r.Status.Finished() || e.Issue.Number != 0 && (r.At.After(e.At) || r.RetriedAt.After(e.At)) {
			continue
		}
		if err := e.Control.Cancel(ctx, r.ID, reason); err == nil {
			count++
		} else if !errors.Is(err, run.ErrStatus) {
			return count, err
		}
	}
	return count, nil
}

// accessWithdrawn stops the runs that the App may no longer work on. Unless it is
// only suspended, it also removes their repositories from the disk.
func accessWithdrawn(ctx context.Context, e *event.Event) error {
	if e.Kind == trigger.Suspended && reinstated(ctx, e) {
		return nil
	}
	removed, err := e.Store.Repos(ctx, store.Filter{Installation: e.Installation})
	if err != nil {
		return err
	}
	unfinished, err := record.List(ctx, e.Store, store.Filter{Installation: e.Installation, Unfinished: true})
	if err != nil {
		return err
	}
	switch e.Kind {
	case trigger.Suspended:
		removed = nil
	case trigger.ReposRemoved:
		stays := func(repoID int64) bool {
			return !slices.ContainsFunc(e.Repos, func(repo trigger.Repo) bool { return repo.ID == repoID })
		}
		maps.DeleteFunc(removed, func(repoID int64, _ string) bool { return stays(repoID) })
		unfinished = slices.DeleteFunc(unfinished, func(r record.Record) bool { return stays(r.RepoID) })
	}
	for repoID := range removed {
		if err := e.Store.RecordRemoval(ctx, repoID); err != nil {
			return err
		}
	}
	if _, err := cancelAll(ctx, e, unfinished, control.AccessWithdrawn); err != nil {
		return err
	}
	for repoID := range removed {
		e.DeleteIfRemoved(ctx, repoID)
	}
	return nil
}

// reinstated reports whether a suspension is over already, as that of a missed delivery may be.
func reinstated(ctx context.Context, e *event.Event) bool {
	installations, err := e.GitHub.Installations(ctx)
	return err == nil && slices.ContainsFunc(installations, func(i github.Installation) bool {
		return i.ID == e.Installation && !i.Suspended
	})
}
