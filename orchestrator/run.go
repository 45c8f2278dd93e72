package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/semaphore"

	"swarmbot/internal/config"
	"swarmbot/internal/git/workspace"
	"swarmbot/internal/llm"
	"swarmbot/internal/llm/meter"
	"swarmbot/internal/project/proof"
	"swarmbot/internal/run"
	"swarmbot/orchestrator/internal/commit"
	"swarmbot/orchestrator/internal/gate"
	"swarmbot/orchestrator/internal/guard"
	"swarmbot/orchestrator/internal/inbox"
	"swarmbot/orchestrator/internal/integrate"
	"swarmbot/orchestrator/internal/journal"
	"swarmbot/orchestrator/internal/model"
	"swarmbot/orchestrator/internal/problem"
	"swarmbot/orchestrator/internal/remote"
	"swarmbot/orchestrator/internal/replay"
	"swarmbot/orchestrator/internal/thread"
	"swarmbot/sandbox"
)

// Run is one attempt at a Job. Its methods must not be called concurrently.
type Run struct {
	engine *Engine
	job    Job

	settings  run.Settings
	project   trustedProject
	badConfig error // what is wrong with the repository's config
	wording

	journal   *journal.Journal
	recording replay.Recording
	inbox     *inbox.Inbox
	meter     *meter.Meter
	models    *llm.Client // the engine's, watched by the journal
	proxy     *sandbox.Proxy
	servers   *remote.Servers

	problems problem.Recorder
	agents   *thread.Agents
	threads  *thread.Pool
	merger   *integrate.Merger
	gate     gate.Gate
}

// Open prepares a job, and restores whatever its journal holds.
func (e *Engine) Open(ctx context.Context, job Job) (*Run, error) {
	// A run that was cancelled while it waited still has work to keep.
	ctx = context.WithoutCancel(ctx)
	job.Attempt = max(job.Attempt, 1)
	job.Request.Mode = cmp.Or(job.Request.Mode, run.ModeChange)
	job.Request.Redact(e.secrets.RedactOwn)
	r := &Run{engine: e, job: job}

	var err error
	if r.project, err = readProject(ctx, job); errors.As(err, new(*config.Error)) {
		r.badConfig = problem.Wrap(run.CauseConfig, err)
	} else if err != nil {
		return nil, err
	}
	r.settings = e.settingsOf(job, r.project.config)
	if err := r.restore(ctx); err != nil {
		return nil, err
	}
	if job.Request.Redacted {
		r.recordLeak(run.LeakRequest)
	}
	if err := r.readWording(ctx); err != nil {
		return nil, errors.Join(err, r.journal.Sync())
	}
	limits := r.settings.Limits
	job.Record.SetBudget(r.journal.State().SpentUSD+limits.RunBudgetUSD, limits.DailyBudgetUSD)

	sandboxConfig, public := r.sandboxConfig()
	r.proxy, err = sandbox.NewProxy(sandbox.ProxyOptions{
		Sandbox: sandboxConfig,
		Repo:    job.Request.Repo,
		Blocked: func(host string) { r.journal.Add(run.Event{Blocked: host}) },
	})
	if err != nil {
		return nil, errors.Join(err, r.journal.Sync())
	}
	job.Workspace.Configure(workspace.Options{Trusted: job.Trusted, Base: job.Base, Plan: r.project.plan, Public: public, Limits: limits, Jail: r.proxy.Spec()})
	r.assemble()
	return r, nil
}

// restore rebuilds the run's commits, state and recording from its journal, and
// begins the attempt if it is new.
func (r *Run) restore(ctx context.Context) error {
	events, err := r.job.Record.Events(ctx)
	if err != nil {
		return fmt.Errorf("reading the journal: %w", err)
	}
	for _, e := range events {
		if len(e.Bundle) == 0 || e.Kind() == run.EventInputs || e.Kind() == run.EventCall {
			continue
		}
		if err := r.job.Workspace.Objects.Unbundle(ctx, e.Bundle); err != nil {
			return fmt.Errorf("restoring commits from the journal: %w", err)
		}
	}
	state := run.StateOf(events)
	state.Base = cmp.Or(state.Base, r.job.Base)
	resumed := state.Attempt >= r.job.Attempt
	if resumed || state.BuiltOnBase() {
		r.job.Base = state.Base
	}
	r.journal = journal.New(r.job.Record, state, r.job.Observe)
	r.meter = meter.New(r.journal.Ledger(r.job.Record), r.engine.config.Prices)
	if !resumed {
		first, err := firstEvents(ctx, r.job, state, r.meter)
		if err != nil {
			return err
		}
		r.journal.Add(first...)
		events = append(events, first...)
	}
	r.recording = replay.Load(events)
	r.servers = remote.New(remote.Options{
		Config: r.engine.config, Jailer: r.engine.jailer, Summaries: r.engine.summaries,
		Repo: r.job.Request.Repo, Fork: r.job.Fork, ReadOnly: r.job.Request.Mode == run.ModePlan,
		Journal: r.journal, Events: events, Redact: r.redactor(run.LeakTool),
	})
	return nil
}

// firstEvents returns the events that begin an attempt.
func firstEvents(ctx context.Context, job Job, before run.State, meter *meter.Meter) ([]run.Event, error) {
	spent, err := meter.Cost(ctx)
	if err != nil {
		return nil, fmt.Errorf("reading the run's spending: %w", err)
	}
	events := []run.Event{{Attempt: job.Attempt, Mode: job.Request.Mode, Base: job.Base, SpentUSD: spent.USD(), Phase: run.Preparing}}
	if job.Carry == "" || job.Carry == job.Base || job.Request.Mode != run.ModeChange || before.Head != "" {
		return events, nil
	}
	bundle, err := job.Workspace.Objects.Bundle(ctx, job.Carry, job.Base)
	if err != nil {
		return nil, fmt.Errorf("taking over the earlier run's work: %w", err)
	}
	return append(events, run.Event{Head: job.Carry, Bundle: bundle}), nil
}

// assemble connects the parts that work on the run's commits.
func (r *Run) assemble() {
	objects, secrets := r.job.Workspace.Objects, r.engine.secrets
	r.problems = problem.Recorder{Journal: r.journal, Secrets: secrets}
	guard := guard.Guard{Objects: objects, Secrets: secrets, Protected: r.settings.Protected}
	commits := commit.Writer{Objects: objects, Secrets: secrets, Author: r.job.Author, RunID: r.job.ID, SignOff: r.project.config.SignOff}
	source, _ := r.job.Record.(inbox.Source) // a Record need not be one
	r.inbox = inbox.New(source, r.journal)
	r.models = r.engine.models.NotingUnseen(r.inbox.Unseen).Watched(model.Watcher(r.journal, secrets, r.job.Resumable)).Redacting(r.redactor(run.LeakFiles))
	agents := &thread.Agents{
		RunID: r.job.ID, Roster: r.engine.agents.With(r.models), Workspace: r.job.Workspace, Guard: guard,
		Meter: r.meter, Journal: r.journal, Problems: r.problems, Secrets: secrets, Log: r.engine.log,
		Slots:    semaphore.NewWeighted(int64(r.settings.Limits.Threads)),
		Settings: r.settings, Guidance: r.project.guidance, Inbox: r.inbox, Verify: r.project.verifyLines(), Request: r.agentRequest,
		Servers: r.servers,
	}
	r.agents, r.threads = agents, thread.NewPool(agents, commits, r.writing)
	r.merger = &integrate.Merger{
		Objects: objects, Journal: r.journal, Commits: commits, Guard: guard,
		Agents: agents, Problems: r.problems, Secrets: secrets, Unreported: r.recording.Unreported,
	}
	tester := proof.Tester{
		Workspace: r.job.Workspace, Objects: objects, Plan: r.project.plan,
		HunkTime: r.settings.Limits.ProofTimeout, Amend: r.merger.Amend,
	}
	r.gate = gate.Gate{Workspace: r.job.Workspace, Tester: tester, Journal: r.journal, Base: r.job.Base, Target: r.job.Target}
}

// Close releases what the run holds. The Workspace stays the caller's.
func (r *Run) Close() error {
	r.servers.Close()
	err := r.proxy.Close()
	_ = r.journal.Sync() // Execute and Absorb have reported what matters
	return err
}

// configValid is false if the commands and protected paths are only the defaults.
// Nothing may be merged or tested by those.
func (r *Run) configValid() bool { return r.badConfig == nil }
