package review

import (
	"context"
	"errors"
	"slices"
	"time"

	"swarmbot/internal/app/env"
	"swarmbot/internal/app/event"
	"swarmbot/internal/app/record"
	"swarmbot/internal/app/render"
	"swarmbot/internal/app/review/findings"
	"swarmbot/internal/app/start"
	"swarmbot/internal/app/trigger"
	"swarmbot/internal/config"
	"swarmbot/internal/github"
	"swarmbot/internal/run"
	"swarmbot/internal/store"
	"swarmbot/internal/text/markdown"
)

// CheckPressed handles a re-run of the review check, and its buttons.
func CheckPressed(ctx context.Context, e *event.Event) error {
	number, queued := findings.Origin(e.Check.ExternalID)
	if number == 0 {
		return nil
	}
	pr, err := env.ReadPull(ctx, e.API, number)
	if err != nil {
		return err
	}
	e.SetPull(pr)
	if ok, err := e.Authorise(ctx); !ok {
		return err
	}
	switch {
	case queued:
		return inherit(ctx, e, pr)
	case e.Check.Button == findings.ButtonFix:
		return fixFindings(ctx, e, pullFor(e, pr))
	case e.Check.HeadSHA != pr.Head.Commit: // only the head counts, and the sender has not seen that
		return nil
	}
	return startQuietly(ctx, e, e.Check.HeadSHA)
}

func fixFindings(ctx context.Context, e *event.Event, pull findings.Pull) error {
	verdict, err := pull.Verdict(ctx, e.Check.HeadSHA)
	if err != nil {
		return err
	}
	if len(verdict.Open()) == 0 {
		return e.Reply(ctx, render.NothingToFix)
	}
	instructions, err := pull.Instructions(verdict)
	if err != nil {
		return err
	}
	return start.Run(ctx, e, e.Intent, run.Request{Mode: run.ModeChange, Instructions: instructions, Tests: verdict.RegressionTests()}, record.Origin{})
}

// Waive passes the check on the diff that the sender could see when they commented.
func Waive(ctx context.Context, e *event.Event) error {
	if !e.Issue.IsPull {
		return e.Reply(ctx, render.NeedsPullRequest("waive"))
	}
	pr, err := env.ReadPull(ctx, e.API, e.Issue.Number)
	if err != nil {
		return err
	}
	key, now := store.Pull{RepoID: e.Repo.ID, Number: pr.Number}, store.PullHead{Commit: pr.Head.Commit, Base: pr.Base.Name}
	seen, found, err := e.Store.PullHead(ctx, key)
	if found && !sameDiff(seen, now) {
		// Just after this comment, so that the next one counts even if the change's event is lost.
		now.Since = e.At.Add(time.Nanosecond)
		seen, err = now, e.Store.SavePullHead(ctx, key, now)
	}
	if err != nil {
		return err
	}
	if seen.Since.After(e.At) {
		return e.Reply(ctx, render.HeadMoved(now.Commit))
	}
	if err := pullFor(e, pr).Waive(ctx, now.Commit, store.Waiver{By: e.Sender.Login, Reason: markdown.Visible(e.Command.Text)}); err != nil {
		return err
	}
	e.Log.Info("review waived", "commit", now.Commit, "sender", e.Sender.Login)
	return e.Reply(ctx, render.Waived(now.Commit))
}

// ThreadToggled computes the check again after the thread of a finding was resolved or reopened.
func ThreadToggled(ctx context.Context, e *event.Event) error {
	if ours, err := e.IsUs(ctx, e.Comment.Author); !ours {
		return err
	}
	if counts, err := toggleCounts(ctx, e); !counts {
		return err
	}
	pr, err := env.ReadPull(ctx, e.API, e.Issue.Number)
	if err != nil {
		return err
	}
	pull := pullFor(e, pr)
	if err := pull.Learn(ctx, pr.Head.Commit); err != nil || !pr.Open {
		return err
	}
	return pull.Recompute(ctx, pr.Head.Commit)
}

// toggleCounts reports whether the check is to be computed again. A pull request's author without write access
// can only undo a writer's dismissal. Once they keep clicking, that counts only for one that is known here.
func toggleCounts(ctx context.Context, e *event.Event) (bool, error) {
	if permitted, err := e.Permitted(ctx); permitted || err != nil || e.Kind == trigger.ThreadResolved {
		return permitted, err
	}
	if !e.Refusals.Ignores(env.Sender{RepoID: e.Repo.ID, Login: e.Sender.Login}) {
		return true, nil
	}
	dismissed, err := e.Store.Dismissals(ctx, []int64{e.Repo.ID})
	return slices.ContainsFunc(dismissed, func(d store.Dismissal) bool { return d.URL == e.Comment.URL }), err
}

// MergeQueued answers a merge queue that waits for the review check.
func MergeQueued(ctx context.Context, e *event.Event) error {
	if served, err := e.Served(ctx); !served || len(e.Check.Pulls) == 0 {
		return err
	}
	pr, err := e.API.PullRequest(ctx, e.Check.Pulls[0])
	if err != nil {
		return err
	}
	e.SetPull(pr)
	return inherit(ctx, e, pr)
}

func inherit(ctx context.Context, e *event.Event, pr github.PullRequest) error {
	head, err := findings.Current(ctx, e.API, pr.Head.Commit)
	if err != nil {
		return err
	}
	if head.ID == 0 { // a repository that does not use reviews gets no failed check
		if repoConfig, err := e.RepoConfig(ctx); errors.As(err, new(*config.Error)) {
			return nil
		} else if !repoConfig.Review.Auto {
			return err
		}
	}
	return pullFor(e, pr).Inherit(ctx, e.Check.HeadSHA, head)
}
