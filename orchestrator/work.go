package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"golang.org/x/sync/errgroup"

	"swarmbot/internal/llm"
	"swarmbot/internal/run"
	"swarmbot/orchestrator/internal/finding"
	"swarmbot/orchestrator/internal/gate"
	"swarmbot/orchestrator/internal/host"
	"swarmbot/orchestrator/internal/model"
	"swarmbot/orchestrator/internal/planner"
	"swarmbot/orchestrator/internal/problem"
	"swarmbot/orchestrator/internal/recipe"
	"swarmbot/orchestrator/internal/replay"
	"swarmbot/orchestrator/internal/script"
)

// Recipes returns the names of the recipes that a repository can run, given
// the files of its default branch.
func Recipes(trusted fs.FS) []string { return recipe.Names(trusted) }

// session is the part of an attempt in which a script runs.
type session struct {
	run     *Run
	model   model.Caller
	host    *host.Host
	script  *script.Script
	checker *finding.Checker // in a review
}

// work runs the planner or the recipe to its end, and returns its answer.
// When it returns, no thread is running.
func (r *Run) work(ctx context.Context) (_ string, err error) {
	if err := cmp.Or(r.badConfig, ctx.Err()); err != nil {
		return "", err
	}
	chosen, err := recipe.Find(r.job.Workspace.Objects.FS(r.job.Trusted), r.job.defaults(), r.job.Request)
	if err != nil {
		return "", err
	}
	if chosen != nil && r.job.Request.Mode == run.ModePlan {
		return chosen.Plan()
	}

	if err := r.awaitModel(ctx); err != nil {
		return "", err
	}

	checker, err := r.newChecker(ctx)
	if err != nil {
		return "", err
	}
	if checker != nil {
		endProof := r.startProof(ctx, checker.Base)
		defer func() { endProof(err == nil) }()
	}

	// The runtime starts while the worktree is set up and the planner's model answers.
	s := r.startSession(ctx, checker)
	defer s.host.Wait()
	defer s.script.Close()
	brief, err := s.prepare(ctx, chosen)
	if err != nil {
		return "", err
	}
	if chosen != nil {
		return s.runRecipe(ctx, *chosen)
	}
	return s.runPlanner(ctx, brief)
}

// awaitModel starts nothing while the outage that postponed the run lasts. Calls to
// other models would be paid for, and then cut off by the next postponement.
func (r *Run) awaitModel(ctx context.Context) error {
	wait := r.journal.State().Wait
	if wait == nil || !wait.Postponed || !r.job.Resumable {
		return nil
	}
	if err := r.models.Await(ctx, r.meter.Account("query"), wait.Model); errors.As(err, new(*llm.Outage)) {
		return err
	}
	return ctx.Err() // any other failure is for the call that meets it to report
}

func (r *Run) startSession(ctx context.Context, checker *finding.Checker) *session {
	limits := r.settings.Limits
	s := &session{run: r, checker: checker, model: model.Caller{Client: r.models, Meter: r.meter, Journal: r.journal, OutputTokens: limits.OutputTokens}}
	s.model.Additions = r.additions()
	s.host = host.New(ctx, host.Options{
		RunID: r.job.ID, Mode: r.job.Request.Mode, Target: r.job.Target, Settings: r.settings,
		Journal: r.journal, Problems: r.problems, Secrets: r.engine.secrets, Workspace: r.job.Workspace,
		Model: s.model, Threads: r.threads, Agents: r.agents, Findings: checker, Merger: r.merger, Gate: r.gate,
		Tools: r.scriptTools(), Redact: r.redactor(run.LeakTool), Saved: r.recording.Saved,
	})
	s.script = script.Start(ctx, script.Options{
		Jailer: r.engine.jailer, Journal: r.journal, Limits: limits, Seed: r.job.ID,
		Player: replay.NewPlayer(r.recording.Answers, s.host, r.journal, limits),
	})
	return s
}

// prepare sets the worktree up and gives the script its inputs. The source of
// chosen, if that is set, is one of them, and becomes the recorded one on a resume.
func (s *session) prepare(ctx context.Context, chosen *recipe.Recipe) (planner.Brief, error) {
	r := s.run
	brief := planner.Brief{
		Material: script.Material{
			Request: r.job.Request, Base: r.job.Base,
			Limits: r.settings.Limits, Agents: r.engine.agents.Usable(),
		},
		Changes: r.job.Request.Mode == run.ModeChange, Carried: r.job.Carry != "" && r.journal.Head() != r.job.Base,
		Tools: s.host.ToolReference(), Verify: r.project.verifyLines(), Models: r.engine.models.Usable(),
		Conventions: r.writing.Conventions,
	}
	var group errgroup.Group
	group.Go(func() error { return brief.Read(ctx, r.job.Workspace.Objects, r.job.Target) })
	group.Go(func() (err error) { brief.Instructions, err = r.project.guidance.General(); return err })
	group.Go(func() (err error) { brief.Extra, err = r.extras(ctx, s.checker); return err })
	if brief.Changes {
		group.Go(func() error { return r.merger.AddTests(ctx, r.job.Request.Tests) })
		group.Go(func() (err error) { brief.Setup, err = r.gate.SetUp(ctx); return err })
	}
	if err := group.Wait(); err != nil {
		return brief, err
	}
	// Broken setup on the default branch, or the config's base, ends the run before it costs anything.
	// On any other commit, it may be what the run was asked to fix.
	if !brief.Setup.OK() && (r.job.Base == r.job.Trusted || r.job.Mainline && len(r.journal.State().Threads) == 0) {
		return brief, problem.Wrap(run.CauseSetup, fmt.Errorf("on the base commit, %s", gate.FirstFailure(brief.Setup)))
	}

	redact := r.redactor(run.LeakFiles)
	brief.Diff, brief.Instructions = redact(brief.Diff), redact(brief.Instructions)
	var err error
	if brief.Extra, err = redactValues(brief.Extra, redact); err != nil {
		return brief, err
	}
	inputs, err := brief.Inputs()
	if err != nil {
		return brief, err
	}
	if chosen != nil {
		inputs.Source = chosen.Source
	}
	if inputs, err = script.ChooseInputs(inputs, r.recording); err != nil {
		return brief, err
	}
	if chosen != nil {
		chosen.Source = inputs.Source
	}
	if !r.recording.Resumed || r.recording.Inputs == nil {
		r.journal.Add(inputs.Event())
	}
	s.script.SetInputs(inputs)
	brief.Context = inputs.Context
	return brief, nil
}

// runRecipe fails if the recipe diverges from this attempt's answers. It may
// differ from an earlier attempt, as its source or limits may have changed, and
// then starts again with no replay.
func (s *session) runRecipe(ctx context.Context, chosen recipe.Recipe) (string, error) {
	s.run.journal.Add(run.Event{Phase: run.Working})
	answer, err := chosen.Run(ctx, s.script)
	switch {
	case !errors.Is(err, replay.ErrDiverged):
		return answer, err
	case !s.run.recording.Inherited:
		return "", problem.Wrap(run.CauseScript, err)
	}
	return chosen.Run(ctx, s.script)
}

// runPlanner starts a new conversation if the recorded one diverges.
func (s *session) runPlanner(ctx context.Context, brief planner.Brief) (string, error) {
	r := s.run
	// Do not pay for a plan whose threads would all be refused.
	if err := r.engine.agents.Check(r.settings.Agent, r.settings.ThreadModel); err != nil && brief.Changes {
		return "", problem.Wrap(run.CauseConfig, err)
	}
	brief.Tools += r.servers.ForScript().Section(ctx) // only here, as it may start servers that a recipe does not need
	p := planner.Planner{Model: s.model, Script: s.script, Journal: r.journal, Inbox: r.inbox, Settings: r.settings, Brief: brief}
	p.Test, p.KeepCheckpoint = s.mergeAndTest, r.keepCheckpoint
	p.Brief.Tools += r.servers.Effects(r.job.Attempt) // a resumed attempt replays its own calls
	answer, err := p.Run(ctx, r.recording)
	if errors.Is(err, replay.ErrDiverged) {
		r.threads.FailInterrupted(ctx)
		p.Brief.Tools = brief.Tools + r.servers.Effects(r.job.Attempt+1)
		return p.Run(ctx, replay.Recording{})
	}
	return answer, err
}

func (s *session) mergeAndTest(ctx context.Context) (gate.Verdict, error) {
	s.host.Wait()
	if err := s.run.mergeRest(ctx); err != nil {
		return gate.Verdict{}, err
	}
	return s.run.test(ctx)
}
