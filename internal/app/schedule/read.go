// Package schedule runs the recurring work that repositories list under schedules.
//
// [Pushed] and [Scan] keep the stored schedules in step with the configs, [FireDue]
// queues their runs, and [Workflow] takes such a run through its steps.
package schedule

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"swarmbot/internal/app/env"
	"swarmbot/internal/app/event"
	"swarmbot/internal/app/fault"
	"swarmbot/internal/app/repoconfig"
	"swarmbot/internal/github"
	"swarmbot/internal/store"
)

// Pushed reads the schedules of a repository whose default branch has a new commit.
func Pushed(ctx context.Context, e *event.Event) error {
	if served, err := e.Served(ctx); !served {
		return err
	}
	_, err := refresh(ctx, e.Env, store.ScheduleRepo{RepoID: e.Repo.ID, Installation: e.Installation, Repo: e.Repo.FullName()})
	return err
}

// refresh reads a repository and its config, and returns its present name.
// If the App no longer works on it, its schedules are removed.
func refresh(ctx context.Context, services *env.Env, r store.ScheduleRepo) (fullName string, _ error) {
	owner, name, _ := strings.Cut(r.Repo, "/")
	info, err := services.GitHub.Repo(r.Installation, r.RepoID, owner, name).Info(ctx)
	var served bool
	if err == nil {
		served, err = services.GitHub.Serves(ctx, info.Owner)
	}
	switch {
	case err != nil && !errors.Is(err, github.ErrUninstalled):
		return r.Repo, err
	case !served || info.Archived:
		return r.Repo, services.Store.ForgetSchedules(ctx, r.RepoID)
	}
	return info.FullName(), read(ctx, services, r.Installation, info, "")
}

// stamp changes whenever a repository's config may have. owners is that of the repository that it extends.
func stamp(info github.Repository, owners string) string {
	return fmt.Sprint(info.FullName(), " ", info.DefaultBranch, " ", info.Private, " ", idleFork(info), " ", info.PushedAt.Unix(), " ", owners)
}

// idleFork reports whether a repository's schedules may be a stranger's, which nobody here has asked
// for. A new fork has its issues turned off, and no commit from upstream can change that.
func idleFork(info github.Repository) bool { return info.Fork && info.NoIssues }

const idleForkMistake = "a fork runs its schedules only once its issues are turned on, in the repository's settings"

// read stores the schedules of a config. One that has a mistake keeps those that it had:
// their runs stop at the mistake, at no cost, and report it. A repository that has
// become public keeps none that came from a private one.
func read(ctx context.Context, services *env.Env, installation int64, info github.Repository, ownersStamp string) error {
	c, err := repoconfig.Read(ctx, services.GitHub.Repo(installation, info.ID, info.Owner, info.Name))
	if fault.IsRefusal(err) && !fault.IsOutage(err) {
		c.Mistake = err
	} else if err != nil {
		return err
	}
	if !c.HasOwners {
		ownersStamp = ""
	}
	r := store.ScheduleRepo{RepoID: info.ID, Installation: installation, Repo: info.FullName(), Stamp: stamp(info, ownersStamp), Extends: c.HasOwners}
	if c.Mistake != nil && (c.HasOwners || c.MayHave("schedules")) {
		r.Mistake = services.Secrets.Redact(c.Mistake.Error())
	}
	if idleFork(info) {
		if len(c.Schedules) > 0 {
			r.Mistake = idleForkMistake
		}
		c.Schedules, c.Mistake = nil, nil
	}
	for i, s := range c.Schedules {
		clean := services.Secrets.RedactOwn(s.Instructions)
		c.Schedules[i].Instructions, c.Schedules[i].Redacted = clean, clean != s.Instructions
	}
	return services.Store.SaveSchedules(ctx, r, func(stored []store.Schedule) []store.Schedule {
		if c.Mistake != nil {
			return slices.DeleteFunc(stored, func(s store.Schedule) bool { return !live(s) || s.Private && !info.Private })
		}
		matched := match(stored, c.Schedules, time.Now())
		for i := range matched {
			matched[i].Private = c.Inherited["schedules"] != "" && c.Defaults.Private
		}
		return matched
	})
}
