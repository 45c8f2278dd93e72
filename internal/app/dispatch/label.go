package dispatch

import (
	"context"
	"slices"
	"strings"

	"swarmbot/internal/app/event"
	"swarmbot/internal/app/record"
	"swarmbot/internal/app/repoconfig"
	"swarmbot/internal/config"
	"swarmbot/internal/run/control"
)

// labeled starts the recipe that the label stands for, if any.
func labeled(ctx context.Context, e *event.Event) error {
	recipe, ok, err := recipeOfLabel(ctx, e)
	if !ok {
		return err
	}
	if ok, err := e.Authorise(ctx); !ok {
		return err
	}
	request := recipeRequest(recipe)
	unfinished, err := unfinishedHere(ctx, e)
	if err != nil || slices.ContainsFunc(unfinished, func(r record.Record) bool {
		// A second label for the same recipe is the same intent.
		return r.Label != "" && !r.Cancelling && r.Request.Mode == request.Mode && r.Request.Recipe == request.Recipe
	}) {
		return err
	}
	return startRun(ctx, e, e.Intent+":"+recipe, request, record.Origin{Label: e.Label})
}

func recipeOfLabel(ctx context.Context, e *event.Event) (recipe string, ok bool, err error) {
	if recipe, ok := config.DefaultRepo().Recipe(e.Label); ok {
		return recipe, true, nil
	}
	if served, err := e.Served(ctx); !served {
		return "", false, err
	}
	repoConfig, err := repoconfig.Read(ctx, e.API)
	if err != nil {
		return "", false, err
	}
	if repoConfig.MayHave(e.Label) {
		return "solve", true, nil // the run stops at the mistake, and its comment shows it
	}
	recipe, ok = repoConfig.Recipe(e.Label)
	return recipe, ok, nil
}

// unlabeled stops the run that the label started.
func unlabeled(ctx context.Context, e *event.Event) error {
	started, err := unfinishedHere(ctx, e)
	started = slices.DeleteFunc(started, func(r record.Record) bool { return !strings.EqualFold(r.Label, e.Label) })
	if len(started) == 0 {
		return err
	}
	if ok, err := e.Permitted(ctx); !ok {
		return err
	}
	_, err = cancelAll(ctx, e, started, control.LabelRemoved(e.Label))
	return err
}

func unfinishedHere(ctx context.Context, e *event.Event) ([]record.Record, error) {
	filter := e.Here()
	filter.Unfinished = true
	return record.List(ctx, e.Store, filter)
}
