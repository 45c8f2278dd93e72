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
	due, err := services.Store.Schedules(ctx, time.Now())
	if len(due) == 0 {
		return err
	}
	repos, err := services.Store.ScheduleRepos(ctx)
	if err != nil {
		return err
	}
	byRepo := map[int64][]store.Schedule{}
	for _, s := range due {
		byRepo[s.RepoID] = append(byRepo[s.RepoID], s)
	}
	var failures []error
	outages := map[int64]int{} // by installation
	// Each worker goes through the map in another order, so they seldom read the same config.
	for id, due := range byRepo {
		repo, known := repos[id] // unless it was forgotten just now
		if !known || outages[repo.Installation] == maxOutages {
			continue
		}
		err := fireRepo(ctx, services, repo, due)
		if fault.IsOutage(err) || errors.Is(err, context.DeadlineExceeded) {
			outages[repo.Installation]++
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", repo.Repo, err))
		}
	}
	return errors.Join(failures...)
}

// fireRepo reads the config once more, so that no schedule runs after it was changed or removed.
func fireRepo(ctx context.Context, services *env.Env, repo store.ScheduleRepo, due []store.Schedule) error {
	due, err := stillDue(ctx, services.Store, due)
	if len(due) == 0 {
		return err
	}
	reading, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	repo.Repo, err = refresh(reading, services, repo)
	if errors.Is(err, github.ErrSuspended) || fault.IsRefusal(err) {
		for _, s := range due {
			err = errors.Join(err, services.Store.Skip(ctx, s, s.Schedule.Next(time.Now())))
		}
	}
	if err != nil {
		return err
	}
	due, err = stillDue(ctx, services.Store, due)
	for _, s := range due {
		err = errors.Join(err, fire(ctx, services, repo, s, time.Now()))
	}
	return err
}

// stillDue returns, as they are now, the schedules that have not been fired, moved or removed since they were listed.
func stillDue(ctx context.Context, db *store.Store, listed []store.Schedule) (due []store.Schedule, _ error) {
	for _, was := range listed {
		s, err := db.Schedule(ctx, was.Root)
		if err != nil {
			return nil, err
		}
		if s.Next.Equal(was.Next) {
			due = append(due, s)
		}
	}
	return due, nil
}

func fire(ctx context.Context, services *env.Env, repo store.ScheduleRepo, s store.Schedule, now time.Time) error {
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
		Title: message.Render("comments/schedule title", s.Schedule), Instructions: s.Instructions, Redacted: s.Redacted,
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
