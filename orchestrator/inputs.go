package orchestrator

import (
	"context"

	"swarmbot/internal/llm"
	"swarmbot/internal/run"
	"swarmbot/internal/tools"
	"swarmbot/orchestrator/internal/inbox"
)

// additions returns, by account, what shows attachments to the run's own model calls. The queries
// of other recipes get no images: a recipe may quote the request in hundreds of them.
func (r *Run) additions() map[string]func(context.Context, []llm.Message) []llm.Message {
	presenter := &inbox.Presenter{Inbox: r.inbox, Objects: r.job.Workspace.Objects}
	if r.job.Request.Mode == run.ModeAsk {
		return map[string]func(context.Context, []llm.Message) []llm.Message{"query": presenter.ForQuery}
	}
	return map[string]func(context.Context, []llm.Message) []llm.Message{"planner": presenter.ForPlanner}
}

// scriptTools returns the script's tools beyond the host's own.
func (r *Run) scriptTools() []tools.Tool {
	all := r.project.guidance.Tools()
	if request := r.job.Request; request.Kind != run.KindLocal && request.Mode != run.ModeReview {
		all = append(all, r.inbox.Tool())
	}
	return append(all, r.job.Tools...)
}
