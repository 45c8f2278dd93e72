package main

import (
	"context"
	"log/slog"
	"runtime/debug"
	"sync"

	"github.com/spf13/cobra"

	"swarmbot/internal/cli/local"
	"swarmbot/internal/cli/progress"
	"swarmbot/internal/config"
	"swarmbot/internal/run"
	"swarmbot/internal/store"
	"swarmbot/internal/text/message"
	"swarmbot/internal/text/secret"
	"swarmbot/orchestrator"
)

// runLocally carries job out, and shows its progress on standard error. If there is a
// result, report gets it while the jails are cleaned up, with the error that came with it.
func runLocally(cmd *cobra.Command, cfg *config.Server, job local.Job, report func(run.Result, error) error) error {
	ctx, stop := surviveTerminal(cmd.Context())
	defer stop()
	debug.SetGCPercent(400) // the heap is small, so collections would be many
	dirty := make(chan bool, 1)
	go func() { dirty <- job.Repository.Dirty(ctx) }()
	engine, err := newEngine(cmd, cfg)
	if err != nil {
		return err
	}
	defer engine.Close()
	db, err := store.Open(ctx, cfg.DataDir, cfg.DatabaseURL)
	if err != nil {
		return err
	}
	defer db.Close()

	display := progress.New(cmd.ErrOrStderr())
	job.Observe = display.Observe
	var warning sync.WaitGroup
	warning.Go(func() {
		if <-dirty {
			display.Say(message.Render("terminal/uncommitted", nil))
		}
	})
	cancelNotice := context.AfterFunc(ctx, func() { display.Say(message.Render("terminal/stopping", nil)) })
	result, err := local.Run(ctx, cfg, engine, db, job)
	cancelNotice()
	warning.Wait()
	display.Close()
	if result.Status == "" {
		return err
	}
	return report(result, err)
}

func newEngine(cmd *cobra.Command, cfg *config.Server) (*orchestrator.Engine, error) {
	secrets := secret.New(cfg.Secrets()...)
	log := slog.New(secrets.Handler(slog.NewTextHandler(cmd.ErrOrStderr(), nil)))
	return orchestrator.New(cmd.Context(), cfg, secrets, log)
}
