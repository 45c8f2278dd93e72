package dispatch

import (
	"context"
	"fmt"
	"time"

	"swarmbot/internal/app/event"
	"swarmbot/internal/app/record"
	"swarmbot/internal/app/render"
	"swarmbot/internal/store"
)

const (
	// maxListed is how many runs /swarm status shows.
	maxListed = 10
	// How long, and how often, a command looks whether a run that has posted its outcome has also stored it.
	endTimeout  = 30 * time.Second
	endInterval = 25 * time.Millisecond
)

// family returns the runs that a command on the event's issue or pull request
// can mean, newest first: its own, those of its root, and those that change the root's code.
func family(ctx context.Context, e *event.Event) (_ []record.Record, root int, _ error) {
	root = e.Issue.Number
	if e.Issue.Author.Bot {
		now, err := e.ReadSubject(ctx)
		if err != nil {
			return nil, 0, err
		}
		root = now.Root
	}
	lane := store.Run{RepoID: e.Repo.ID, Root: root}.ChangeLane()
	filters := []store.Filter{e.Here(), {RepoID: e.Repo.ID, Number: root}, {Lane: lane}}
	if root < 0 { // a schedule's
		filters = []store.Filter{e.Here(), store.OfRoot(e.Repo.ID, root), {RepoID: e.Repo.ID, Root: root, Unfinished: true}}
	}
	all, err := record.List(ctx, e.Store, filters...)
	return all, root, err
}

// awaitFamily is family once the runs that are about to end have ended. A run's
// last comment is posted a moment before that, and an answer can be quicker.
func awaitFamily(ctx context.Context, e *event.Event) (_ []record.Record, root int, _ error) {
	ctx, cancel := context.WithTimeout(ctx, endTimeout)
	defer cancel()
	all, root, err := family(ctx, e)
	for i := range all {
		for err == nil && all[i].AboutToEnd() {
			select {
			case <-ctx.Done():
				err = fmt.Errorf("waiting for run %s to end: %w", all[i].ID, ctx.Err())
			case <-time.After(endInterval):
				all[i], err = record.Load(ctx, e.Store, all[i].ID)
			}
		}
	}
	return all, root, err
}

func status(ctx context.Context, e *event.Event) error {
	all, _, err := awaitFamily(ctx, e)
	if err != nil {
		return err
	}
	var lines []render.StatusLine
	for _, r := range all[:min(len(all), maxListed)] {
		lines = append(lines, render.StatusLine{
			Run: e.Writer.Run(r.ID), Status: r.Status, Recipe: r.Request.Recipe, CostUSD: r.CostUSD, Pull: r.Opened,
		})
	}
	return e.Reply(ctx, render.Status(lines))
}
