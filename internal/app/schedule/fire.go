package schedule

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"swarmbot/internal/app/env"
	"swarmbot/internal/app/fault"
	"swarmbot/internal/app/record"
	"swarmbot/internal/github"
	"swarmbot/internal/run"
	"swarmbot/internal/store"
	"swarmbot/internal/text/message"
)

// readTimeout keeps an installation that is at its rate limit from holding up the others.
const readTimeout = 30 * time.Second

// FireDue queues a run for each schedule whose time has come, and one only however many
// times it has missed. While GitHub is down, a schedule stays due.
func FireDue(ctx context.Context, services *env.Env) error {
	now := time.Now()
	due, err := services.Store.Schedules(ctx, now)
	if len(due) == 0 {
		return err
	}
	repos, err := services.Store.ScheduleRepos(ctx)
	if err != nil {
		return err
	}
	var failures []error
	unanswered := map[int64]bool{} // by installation
	for _, s := range due {
		repo := repos[s.RepoID]
		if unanswered[repo.Installation] {
			continue
		}
		err := fire(ctx, services, repo, s, now)
		unanswered[repo.Installation] = fault.IsOutage(err) || errors.Is(err, context.DeadlineExceeded)
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", repo.Repo, err))
		}
	}
	return errors.Join(failures...)
}

// fire reads the config once more, so that no schedule runs after it was changed or removed.
func fire(ctx context.Context, services *env.Env, repo store.ScheduleRepo, due store.Schedule, now time.Time) error {
	if repo.RepoID == 0 { // it was forgotten just now
		return nil
	}
	reading, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	err := refresh(reading, services, repo)
	if errors.Is(err, github.ErrSuspended) || fault.IsRefusal(err) {
		return errors.Join(err, services.Store.Skip(ctx, due, due.Schedule.Next(now)))
	} else if err != nil {
		return err
	}
	s, err := services.Store.Schedule(ctx, due.Root)
	if err != nil || !s.Next.Equal(due.Next) {
		return err
	}
	next, err := runOf(repo, s, services.Config.GitHub.WebURL, now)
	if err != nil {
		return err
	}
	queued, err := services.Store.Fire(ctx, s, s.Schedule.Next(now), next)
	if queued {
		services.Log.Info("run created", "run", next.ID, "repo", repo.Repo, "schedule", s.Cron, "due", s.Next)
	}
	return err
}

// runOf returns the run for the time at which s is due.
func runOf(repo store.ScheduleRepo, s store.Schedule, webURL string, now time.Time) (r store.Run, err error) {
	request := run.Request{
		Kind: run.KindSchedule, Mode: run.ModeChange, Repo: repo.Repo, RepoURL: webURL + "/" + repo.Repo,
		Title: message.Render("comments/schedule title", s.Schedule), Instructions: s.Instructions,
	}
	switch s.Recipe {
	case "solve":
	case "ask":
		request.Mode = run.ModeAsk
	default:
		request.Recipe = s.Recipe
	}
	r = store.Run{
		Key: fmt.Sprint("schedule:", s.Root, ":", s.Next.Unix()), Installation: repo.Installation, RepoID: repo.RepoID,
		Root: s.Root, Request: request,
	}
	r.ID, r.Lane = record.Digest(r.Key), r.ChangeLane()
	r.Origin, err = json.Marshal(record.Origin{At: now.Truncate(time.Second), Quiet: true})
	return r, err
}
