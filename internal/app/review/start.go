package review

import (
	"cmp"
	"context"
	"slices"

	"swarmbot/internal/app/env"
	"swarmbot/internal/app/event"
	"swarmbot/internal/app/record"
	"swarmbot/internal/app/render"
	"swarmbot/internal/app/review/findings"
	"swarmbot/internal/app/start"
	"swarmbot/internal/github"
	"swarmbot/internal/run"
	"swarmbot/internal/store"
)

// Start is [start.Run] for a review of from.Commit, or else of the head.
func Start(ctx context.Context, e *event.Event, key string, request run.Request, from record.Origin) error {
	if !e.Issue.IsPull {
		return e.Reply(ctx, render.NeedsPullRequest("review"))
	}
	pr, err := env.ReadPull(ctx, e.API, e.Issue.Number)
	if err != nil {
		return err
	}
	from.Commit, from.Against = cmp.Or(from.Commit, pr.Head.Commit), pr.Base.Name
	earlier, err := reviewsHere(ctx, e)
	if err != nil || from.Label != "" && slices.ContainsFunc(earlier, func(r record.Record) bool {
		return r.Commit == from.Commit && !r.Status.Finished() && !r.Cancelling // opened with the label, under review.auto
	}) {
		return err
	}
	return start.Run(ctx, e, key, request, from)
}

// startQuietly starts a review that shows only as its check.
func startQuietly(ctx context.Context, e *event.Event, commit string) error {
	return Start(ctx, e, e.Intent, run.Request{Mode: run.ModeReview}, record.Origin{Commit: commit, Quiet: true})
}

func reviewsHere(ctx context.Context, e *event.Event) ([]record.Record, error) {
	return record.List(ctx, e.Store, store.Filter{Lane: record.ReviewLane(e.Repo.ID, e.Issue.Number)})
}

func pullFor(e *event.Event, pr github.PullRequest) findings.Pull {
	return findings.Pull{Repo: e.API, RepoID: e.Repo.ID, Name: e.Repo.FullName(), Number: pr.Number, Base: pr.Base.Name, Store: e.Store, Writer: e.Writer}
}
