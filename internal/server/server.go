// Package server wires the parts of the App into one process: the web side that
// stores deliveries, the worker that acts on them, or both.
package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"

	"golang.org/x/sync/errgroup"

	"swarmbot/internal/app"
	"swarmbot/internal/config"
	"swarmbot/internal/github"
	"swarmbot/internal/server/metrics"
	"swarmbot/internal/server/web"
	"swarmbot/internal/store"
	"swarmbot/internal/text/secret"
	"swarmbot/orchestrator"
	"swarmbot/webhook"
)

// Role is the part of the App that a process takes.
type Role string

// The roles. Processes share nothing but the database.
const (
	All    Role = "all"
	Web    Role = "web"
	Worker Role = "worker"
)

// ParseRole returns the role of that name.
func ParseRole(name string) (Role, error) {
	if role := Role(name); role == All || role == Web || role == Worker {
		return role, nil
	}
	return "", fmt.Errorf("unknown role %q: use all, web or worker", name)
}

// Check reports what cfg lacks for a process of that role.
func Check(cfg *config.Server, role Role) error {
	if cfg.GitHub.AppID == 0 || cfg.GitHub.PrivateKey == "" {
		return errors.New("the App has no credentials: set github.app_id and github.private_key_file")
	}
	if role != Worker && cfg.GitHub.WebhookSecret == "" {
		return errors.New("anyone could forge a webhook: set github.webhook_secret, here and in the App's settings")
	}
	return nil
}

// Server is one process of the App.
type Server struct {
	config  *config.Server
	role    Role
	secrets *secret.Set
	log     *slog.Logger
	store   *store.Store
	app     *github.App
	intake  *webhook.Intake
	quotas  *metrics.Quotas

	// Only where the role listens.
	dashboard *web.Dashboard

	// Only where the role works.
	engine *orchestrator.Engine
	worker *app.App
}

// New opens the database and, unless the role is Web, tries the jail. Logs go
// to logs with secrets redacted. It does not need GitHub to be up.
func New(ctx context.Context, cfg *config.Server, role Role, logs slog.Handler) (*Server, error) {
	if err := Check(cfg, role); err != nil {
		return nil, err
	}
	if role != Worker {
		if err := cfg.EnsureAdminToken(); err != nil {
			return nil, err
		}
	}
	s := &Server{config: cfg, role: role, secrets: secret.New(cfg.Secrets()...)}
	s.log = slog.New(s.secrets.Handler(logs))
	var err error
	if s.app, err = github.NewApp(cfg.GitHub, s.secrets); err != nil {
		return nil, err
	}
	if s.store, err = store.Open(ctx, cfg.DataDir, cfg.DatabaseURL); err != nil {
		return nil, errors.New(s.secrets.Redact(err.Error())) // it may quote database_url
	}
	// A worker answers no webhook and may lack the secret, but takes in missed deliveries.
	options := webhook.Options{Secret: cmp.Or(cfg.GitHub.WebhookSecret, rand.Text()), AppID: cfg.GitHub.AppID, Log: s.log}
	if s.intake, err = webhook.NewIntake(s.store, options); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.quotas = metrics.NewQuotas(s.store, s.app)
	if role != Worker {
		s.dashboard, err = web.New(ctx, web.Options{
			Config: cfg, Store: s.store, App: s.app, Secrets: s.secrets, Log: s.log,
			Metrics: metrics.Handler(s.store, s.quotas, s.log),
		})
		if err != nil {
			return nil, errors.Join(err, s.Close())
		}
	}
	if role != Web {
		if s.engine, err = orchestrator.New(ctx, cfg, s.secrets, s.log); err != nil {
			return nil, errors.Join(err, s.Close())
		}
		s.worker = app.New(cfg, s.store, s.app, s.engine, s.secrets, s.log)
	}
	return s, nil
}

// Serve works until ctx ends, then finishes the requests in flight and hands
// its runs over. A Worker takes no listener.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	group, ctx := errgroup.WithContext(ctx)
	if s.role != Worker {
		s.log.Info("listening", "address", listener.Addr().String(), "role", string(s.role))
		group.Go(func() error { return serveHTTP(ctx, listener, s.routes(ctx), s.log) })
	}
	if s.role != Web {
		group.Go(func() error { return s.work(ctx) })
		group.Go(func() error { s.quotas.Share(ctx, s.log); return nil })
	}
	defer s.log.Info("stopped")
	return group.Wait()
}

// Store returns the server's database.
func (s *Server) Store() *store.Store { return s.store }

// Close releases what New opened. Call it once Serve has returned.
func (s *Server) Close() error {
	s.app.Close()
	if s.engine == nil {
		return s.store.Close()
	}
	return errors.Join(s.engine.Close(), s.store.Close())
}
