// Package orchestrator carries out one request: a planner or a recipe drives a
// script, the script starts threads, and their work is merged, tested and
// judged. It knows nothing of GitHub. Its callers fetch the commits, and publish
// the result.
//
// This package connects the parts in internal/:
//
//	planner, recipe   what drives the script
//	script            its cells and inputs
//	replay            recorded answers, and what a retry keeps of them
//	host              live answers, and the limits on them
//	remote            calls to MCP servers, and their record
//	thread, guard     agents at work, and what is withheld from their changes
//	integrate         merges and conflicts
//	gate              setup and verify
//	finding           the tests and suggestions of a review
//	outcome           the status
//	inbox             attachments, and the messages that come during the run
//	journal           the state and its events
//	model, commit, excerpt, problem   shared by the above
package orchestrator

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"path/filepath"

	"swarmbot/internal/agent"
	"swarmbot/internal/config"
	"swarmbot/internal/git/workspace"
	"swarmbot/internal/llm"
	"swarmbot/internal/llm/catalog"
	"swarmbot/internal/run"
	"swarmbot/internal/text/secret"
	"swarmbot/orchestrator/internal/remote"
	"swarmbot/sandbox"
)

// Engine is what the runs of one process share.
type Engine struct {
	config     *config.Server
	secrets    *secret.Set
	log        *slog.Logger
	jailer     *sandbox.Jailer
	workspaces *workspace.Manager
	models     *llm.Client
	agents     *agent.Roster
	summaries  *remote.Summaries
}

// New returns an engine, or says why this machine cannot run jails.
func New(ctx context.Context, cfg *config.Server, secrets *secret.Set, log *slog.Logger) (*Engine, error) {
	jailer, err := sandbox.NewJailer(ctx, sandbox.OptionsFor(cfg))
	if err != nil {
		return nil, err
	}
	workspaces, err := workspace.NewManager(filepath.Join(cfg.DataDir, "work"), jailer, cfg.Sandbox, log)
	if err != nil {
		return nil, err
	}
	go catalog.Preload()
	models := llm.NewClient(cfg)
	models.AddCredentialsTo(secrets)
	return &Engine{
		config: cfg, secrets: secrets, log: log,
		jailer: jailer, workspaces: workspaces,
		models: models, agents: agent.NewRoster(cfg, models, jailer), summaries: remote.NewSummaries(),
	}, nil
}

// Close waits for the clean-up that finished runs have left running.
func (e *Engine) Close() error { return e.workspaces.Close() }

// Workspaces returns the manager of mirrors and snapshots, from which callers
// take the Workspace of a Job.
func (e *Engine) Workspaces() *workspace.Manager { return e.workspaces }

// Check refuses a request whose options this server does not allow.
func (e *Engine) Check(request run.Request) error {
	if most := e.config.Limits.RunBudgetUSD; request.BudgetUSD > most {
		return fmt.Errorf("a budget of $%g is more than this server's run_budget_usd of $%g", request.BudgetUSD, most)
	}
	if request.Model != "" {
		if _, err := e.models.Resolve(request.Model); err != nil {
			return err
		}
	}
	if request.Agent != "" {
		return e.agents.Check(request.Agent, cmp.Or(request.Model, e.config.Models.Thread))
	}
	return nil
}

// Execute opens the job, executes it and closes it. See Run.Execute.
func (e *Engine) Execute(ctx context.Context, job Job) (run.Result, error) {
	r, err := e.Open(ctx, job)
	if err != nil {
		return run.Result{}, err
	}
	defer r.Close()
	return r.Execute(ctx)
}

// Absorb merges a commit into a job that has its result, and tests it again. See Run.Absorb.
func (e *Engine) Absorb(ctx context.Context, job Job, commit string) (run.Result, error) {
	r, err := e.Open(ctx, job)
	if err != nil {
		return run.Result{}, err
	}
	defer r.Close()
	return r.Absorb(ctx, commit)
}
