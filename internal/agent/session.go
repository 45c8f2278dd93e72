package agent

import (
	"context"
	"slices"
	"strings"

	"swarmbot/internal/config"
	"swarmbot/internal/llm/gateway"
	"swarmbot/internal/llm/meter"
	"swarmbot/internal/project/guidance"
	"swarmbot/internal/run"
	"swarmbot/internal/text"
	"swarmbot/internal/tools"
	"swarmbot/sandbox"
	"swarmbot/templates"
)

const (
	maxReport = 100_000 // bytes
	maxStep   = 4_000   // characters of a step's text, and of its output
)

var taskPrompt = templates.Text[Assignment]("agents/task.md")

// Assignment is one task for one agent.
type Assignment struct {
	Agent, Model string // empty: the server's default
	Effort       string // empty: the provider's default
	Repair       bool   // it mends work that failed, so it thinks harder than Effort

	Task         string
	Conflict     string   // if set, Task is done, and this merge conflict is the work
	Context      string   // background from the script
	Files        []string // hints
	Instructions string   // the repository's AGENTS.md or the like; Assign sets it from Guidance
	Verify       []string // the commands that the result must pass

	Request string // the prompt's section with the request that Task serves; may be empty
	Closing string // if set, the prompt's last section, which says what to report

	Explorer *Explorer // if set, only its answer is kept

	Guidance *guidance.Library // may be nil
	Inbox    Inbox             // likewise
	Remote   tools.Remote      // for the built-in agent's scripts

	Account *meter.Account
	Limits  config.Limits
	Step    func(run.Step) // gets the transcript, one call at a time; may be nil

	// LeftOut, if set, is called at the built-in agent's first report. If it returns
	// files, the agent is told that its change lacks them, and goes on.
	LeftOut func(context.Context) []run.Withheld
}

// Session is an agent that has its assignment and needs only a jail.
type Session struct {
	roster     *Roster
	choice     choice
	assignment Assignment
	effort     config.Effort
	prompt     string
	delivered  delivered
	gateway    *gateway.Gateway // nil for the built-in agent
}

// Assign returns a session, which the caller must close, or what Check would.
func (r *Roster) Assign(a Assignment) (*Session, error) {
	c, err := r.choose(a.Agent, a.Model)
	if err != nil {
		return nil, err
	}
	if a.Guidance != nil {
		if a.Instructions, err = instructions(a, c.program == nil); err != nil {
			return nil, err
		}
	}
	s := &Session{roster: r, choice: c, assignment: a}
	if s.effort, err = config.ParseEffort(a.Effort); err != nil {
		return nil, err
	}
	_, first := a.prompts()
	if s.prompt, err = first.Render(a); err != nil {
		return nil, err
	}
	if c.program != nil {
		models := r.models.Usable()
		if i := slices.Index(models, c.model.Name); i > 0 {
			models[0], models[i] = models[i], models[0] // it is chosen if two providers have its id
		}
		s.gateway, err = gateway.Listen(r.models, a.Account, gateway.Options{Models: models, MaxTokens: a.Limits.OutputTokens})
		if err != nil {
			return nil, err
		}
	}
	return s, nil
}

// Spec returns what the session's jail needs besides the worktree.
func (s *Session) Spec() sandbox.Spec {
	if s.gateway == nil {
		return sandbox.Spec{}
	}
	return s.choice.program.spec().With(sandbox.Spec{
		Bridges: []sandbox.Bridge{{Port: gateway.Port, Socket: s.gateway.Socket()}},
	})
}

// OwnPaths returns the files and directories, relative to the worktree, whose
// changes are not the agent's work and must stay out of the diff.
func (s *Session) OwnPaths() []string {
	var paths []string
	for _, m := range s.Spec().Mounts {
		if path, ok := strings.CutPrefix(m.Target, sandbox.WorkspaceDir+"/"); ok {
			paths = append(paths, path)
		}
	}
	return paths
}

// Run has the agent work in jail until it is done or ctx ends, and returns its
// report, which may be there despite an error. The error wraps its cause: that
// of ctx, a *meter.BudgetError, llm.ErrKey or a *sandbox.LimitError.
func (s *Session) Run(ctx context.Context, jail *sandbox.Jail) (report string, err error) {
	if s.choice.program == nil {
		report, err = s.runBuiltin(ctx, jail)
	} else {
		report, err = s.runProgram(ctx, jail)
	}
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return text.Middle(readable(strings.TrimSpace(report)), maxReport), err
}

// Refusal returns the budget or key error that the gateway gave the agent, if
// any. A command can meet one and still succeed.
func (s *Session) Refusal() error {
	if s.gateway == nil {
		return nil
	}
	return s.gateway.Err()
}

// Close ends the session's model calls. Their cost is settled when it returns.
func (s *Session) Close() error {
	if s.gateway == nil {
		return nil
	}
	return s.gateway.Close()
}

// record adds to the transcript what the agent said, or with a tool, did.
func (s *Session) record(tool, input, output string) {
	if s.assignment.Step == nil || tool == "" && strings.TrimSpace(input) == "" {
		return
	}
	s.assignment.Step(run.Step{
		Tool:   text.Headline(readable(tool), 100),
		Text:   text.Middle(readable(input), maxStep),
		Output: text.Middle(readable(output), maxStep),
	})
}

// readable replaces the bytes that JSON, providers or databases refuse in text.
func readable(s string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(s, "\x00", "\ufffd"), "\ufffd")
}
