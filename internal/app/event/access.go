package event

import (
	"cmp"
	"context"
	"errors"
	"time"

	"swarmbot/internal/app/env"
	"swarmbot/internal/app/render"
	"swarmbot/internal/app/repoconfig"
	"swarmbot/internal/config"
)

// Served reports whether the repository's owner is one that this server works for.
func (e *Event) Served(ctx context.Context) (bool, error) { return e.GitHub.Serves(ctx, e.Repo.Owner) }

// maxRefusalsPerHour bounds the refusals that are posted in one repository, which count against GitHub's hourly limit.
const maxRefusalsPerHour = 20

// Permitted reports whether the sender may give commands here. With an error it is false.
func (e *Event) Permitted(ctx context.Context) (bool, error) {
	ok, _, err := e.checkSender(ctx)
	return ok, err
}

// checkSender also reports whether a refusal may be answered: it may not if the sender keeps trying.
func (e *Event) checkSender(ctx context.Context) (ok, answer bool, err error) {
	sender := env.Sender{RepoID: e.Repo.ID, Login: e.Sender.Login}
	if e.Refusals.Ignores(sender) {
		return false, false, nil
	}
	if ok, err = e.lookUpSender(ctx); ok || err != nil {
		return ok, false, err
	}
	return false, e.Refusals.Add(sender), nil
}

func (e *Event) lookUpSender(ctx context.Context) (bool, error) {
	if served, err := e.Served(ctx); !served {
		return false, err
	}
	if !e.Sender.Bot {
		return e.API.CanWrite(ctx, e.Sender.Login)
	}
	repoConfig, err := e.RepoConfig(ctx)
	if errors.As(err, new(*config.Error)) {
		return false, nil
	}
	return repoConfig.TrustsBot(e.Sender.Login), err
}

// Authorise is Permitted for a sender who expects an answer. A refusal is
// posted once per issue, so that nobody can make the App flood one.
func (e *Event) Authorise(ctx context.Context) (bool, error) {
	if ok, answer, err := e.checkSender(ctx); !answer {
		return ok, err
	}
	e.Log.Info("sender refused", "sender", e.Sender.Login)
	if told, err := e.Store.WasRefused(ctx, e.Repo.ID, e.Issue.Number); told || err != nil {
		return false, err
	}
	if recent, err := e.Store.RefusalsWithin(ctx, e.Repo.ID, time.Hour); recent >= maxRefusalsPerHour || err != nil {
		return false, err
	}
	served, err := e.Served(ctx)
	if err != nil {
		return false, err
	}
	refusal := render.NoAccess
	if !served {
		refusal = render.OtherOwner
	}
	if err := e.ReplyOnce(ctx, "refusal", refusal); err != nil {
		return false, err
	}
	return false, e.Store.RecordRefusal(ctx, e.Repo.ID, e.Issue.Number)
}

// RepoConfig reads the repository's config from its default branch. A mistake
// in it is a *config.Error, and comes with the defaults.
func (e *Event) RepoConfig(ctx context.Context) (config.Repo, error) {
	c, err := repoconfig.Read(ctx, e.API)
	return c.Repo, cmp.Or(err, c.Mistake)
}
