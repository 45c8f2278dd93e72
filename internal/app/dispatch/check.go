package dispatch

import (
	"context"
	"errors"
	"strings"

	"swarmbot/internal/app/env"
	"swarmbot/internal/app/event"
	"swarmbot/internal/app/publish"
	"swarmbot/internal/app/record"
	"swarmbot/internal/app/render"
	"swarmbot/internal/app/review"
	"swarmbot/internal/app/review/findings"
	"swarmbot/internal/app/trigger"
	"swarmbot/internal/run"
	"swarmbot/internal/run/control"
)

// checkPressed handles a re-run of one of our checks, and its buttons.
func checkPressed(ctx context.Context, e *event.Event) error {
	switch {
	case e.Check.AppID != e.Config.GitHub.AppID:
	case e.Check.Name == findings.CheckName:
		return review.CheckPressed(ctx, e)
	case e.Check.Name == publish.CheckName:
		return verifyRerun(ctx, e)
	}
	return nil
}

// suiteRerun re-runs each of our checks on a commit.
func suiteRerun(ctx context.Context, e *event.Event) error {
	if e.Check.AppID != e.Config.GitHub.AppID {
		return nil
	}
	checks, err := e.API.Checks(ctx, e.Check.HeadSHA)
	for _, c := range checks {
		if c.Ours && err == nil {
			one := *e
			one.Kind, one.Check.Name, one.Check.ExternalID = trigger.CheckRerun, c.Name, c.ExternalID
			err = checkPressed(ctx, &one)
		}
	}
	return err
}

// verifyRerun retries the run that made the check: its next attempt tests the work again.
func verifyRerun(ctx context.Context, e *event.Event) error {
	if done, err := e.Store.HasAttemptFor(ctx, e.Intent); done || err != nil {
		return err
	}
	id, _, _ := strings.Cut(e.Check.ExternalID, ".")
	r, found, err := record.Find(ctx, e.Store, e.Repo.ID, id)
	if !found {
		return err
	}
	head := r.Pushed.Commit
	if r.Scheduled() && r.Pull() == 0 {
		return retryWithoutReply(ctx, e, r)
	}
	if r.Pull() != 0 {
		pr, err := env.ReadPull(ctx, e.API, r.Pull())
		if err != nil {
			return err
		}
		e.SetPull(pr)
		head = pr.Head.Commit
	} else {
		issue, err := e.API.Issue(ctx, r.Number)
		if err != nil {
			return err
		}
		e.Issue = trigger.Issue{Number: issue.Number, Open: issue.Open, Author: trigger.User{Login: issue.Author.Login, Bot: issue.Author.Bot}}
	}
	if ok, err := e.Authorise(ctx); !ok {
		return err
	}
	refusal := render.NotRerun(e.Check.HeadSHA)
	if head != e.Check.HeadSHA {
		return e.Reply(ctx, refusal)
	}
	if _, _, err := awaitFamily(ctx, e); err != nil {
		return err
	}
	ended, err := e.Store.Run(ctx, id)
	if err != nil {
		return err
	}
	return retryRun(ctx, e, ended, refusal)
}

// retryWithoutReply is verifyRerun for a schedule's run that has no pull request, and so no place for a refusal.
func retryWithoutReply(ctx context.Context, e *event.Event, r record.Record) error {
	if ok, err := e.Permitted(ctx); !ok || r.Pushed.Commit != e.Check.HeadSHA {
		return err
	}
	err := e.Control.Retry(ctx, r.Run, control.Command{By: e.Sender.Login, Intent: e.Intent, UnlessReplaced: true})
	if errors.Is(err, run.ErrStatus) || errors.Is(err, run.ErrPruned) {
		return nil
	}
	return err
}
