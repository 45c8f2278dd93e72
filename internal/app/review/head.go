package review

import (
	"context"
	"errors"
	"time"

	"swarmbot/internal/app/env"
	"swarmbot/internal/app/event"
	"swarmbot/internal/app/job"
	"swarmbot/internal/app/record"
	"swarmbot/internal/app/repoconfig"
	"swarmbot/internal/app/review/findings"
	"swarmbot/internal/app/start"
	"swarmbot/internal/app/trigger"
	"swarmbot/internal/github"
	"swarmbot/internal/run"
	"swarmbot/internal/run/control"
	"swarmbot/internal/store"
)

// PullChanged handles a pull request that was opened, marked ready, pushed to or given another base.
func PullChanged(ctx context.Context, e *event.Event) error {
	if served, err := e.Served(ctx); !served {
		return err
	}
	pull := store.Pull{RepoID: e.Repo.ID, Number: e.Issue.Number}
	now := store.PullHead{Commit: e.Issue.Head.SHA, Base: e.Issue.Base.Name, Since: e.At}
	last, _, err := e.Store.PullHead(ctx, pull)
	if err == nil && !sameDiff(last, now) && !last.Since.After(e.At) {
		err = e.Store.SavePullHead(ctx, pull, now)
	}
	if err != nil {
		return err
	}
	repoConfig, err := repoconfig.Read(ctx, e.API)
	if err != nil {
		return err
	}
	// A mistake in the file does not turn reviews off: the check fails, and shows it.
	return followHead(ctx, e, repoConfig.Review.Auto || repoConfig.MayHave("auto"))
}

func sameDiff(a, b store.PullHead) bool { return a.Commit == b.Commit && a.Base == b.Base }

// AfterPush is PullChanged for a push by j, since the App ignores its own events.
func AfterPush(ctx context.Context, j *job.Job, pr github.PullRequest) error {
	e := &event.Event{Env: j.Env, API: j.API, At: time.Now().Truncate(time.Second), Log: j.Log, Trigger: trigger.Trigger{
		Kind: trigger.PullPushed, Intent: "pushed:" + j.ID + ":" + j.Pushed.Commit, Installation: j.Installation,
		Repo:   trigger.Repo{ID: j.RepoID, Owner: j.Info.Owner, Name: j.Info.Name, URL: j.Info.URL},
		Sender: trigger.User{Login: j.Author.Name, Bot: true},
	}}
	pr.Head.Commit = j.Pushed.Commit // the API can lag behind a push
	e.SetPull(pr)
	head := store.PullHead{Commit: j.Pushed.Commit, Base: pr.Base.Name, Since: e.At}
	if err := j.Store.SavePullHead(ctx, store.Pull{RepoID: j.RepoID, Number: pr.Number}, head); err != nil {
		return err
	}
	if err := start.FromOutbox(ctx, e); err != nil {
		return err
	}
	return followHead(ctx, e, j.RepoConfig.Review.Auto)
}

// followHead stops the reviews of earlier diffs and, if auto is set, starts or offers that of the head.
func followHead(ctx context.Context, e *event.Event, auto bool) error {
	earlier, err := reviewsHere(ctx, e)
	if err != nil {
		return err
	}
	if len(earlier) == 0 && !auto { // then only a waiver or another pull request can have left a check
		if have, err := findings.Current(ctx, e.API, e.Issue.Head.SHA); have.ID == 0 {
			return err
		}
	}
	pr, err := env.ReadPull(ctx, e.API, e.Issue.Number)
	if err != nil || !pr.Open {
		return err
	}
	if pr.Fork {
		pr.Head.Commit = e.Issue.Head.SHA // the API can lag, and we cannot read a fork's branch
	}
	outdated, reviewed := sortReviews(earlier, pr, e.At)
	for id, reason := range outdated {
		if err := e.Control.Cancel(ctx, id, reason); err != nil && !errors.Is(err, run.ErrStatus) {
			return err
		}
	}
	head, pull := pr.Head.Commit, pullFor(e, pr)
	have, err := findings.Current(ctx, e.API, head)
	if err != nil {
		return err
	}
	if pull.Outdated(have) {
		if err := pull.Invite(ctx, head, "retargeted"); err != nil {
			return err
		}
		reviewed = false
	}
	switch {
	case reviewed || !auto:
		return nil
	case pr.Fork:
		return pull.Invite(ctx, head, "fork")
	case pr.Draft:
		return pull.Invite(ctx, head, "draft")
	}
	return startQuietly(ctx, e, head)
}

// sortReviews returns the unfinished reviews to cancel, with the reason for each
// id, and whether a review is of the diff that pr had at the given time.
func sortReviews(reviews []record.Record, pr github.PullRequest, at time.Time) (outdated map[string]control.Reason, reviewed bool) {
	outdated = map[string]control.Reason{}
	for _, r := range reviews {
		switch {
		case r.Cancelling || r.Status == run.Cancelled:
		case r.Against == pr.Base.Name && r.Commit == pr.Head.Commit:
			reviewed = true
		case r.Status.Finished():
		case r.Against != pr.Base.Name:
			outdated[r.ID] = control.OtherBase
		case pr.Fork && r.At.After(at): // the event is older than that review
		default:
			outdated[r.ID] = control.NewerCommit
		}
	}
	return outdated, reviewed
}
