package agent

import (
	"swarmbot/internal/config"
	"swarmbot/internal/tools"
	"swarmbot/sandbox"
	"swarmbot/templates"
)

var (
	explorerSystem = templates.Text[config.Limits]("agents/explorer-system.md")
	explorerPrompt = templates.Text[Assignment]("agents/explorer.md")
)

// Explorer is the part of an assignment to the built-in agent whose result is an answer, not a change.
type Explorer struct {
	SetupFailure string // why the worktree has no dependencies, if it has none

	// Tools, if set, returns further tools for the model, each with its description.
	Tools func(*sandbox.Jail) []tools.Tool
}

// prompts returns the templates of the system prompt and of the first message.
func (a Assignment) prompts() (templates.Template[config.Limits], templates.Template[Assignment]) {
	if a.Explorer != nil {
		return explorerSystem, explorerPrompt
	}
	return systemPrompt, taskPrompt
}

func (e *Explorer) tools(jail *sandbox.Jail) []tools.Tool {
	if e == nil || e.Tools == nil {
		return nil
	}
	return e.Tools(jail)
}
