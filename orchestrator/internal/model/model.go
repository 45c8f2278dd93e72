// Package model makes a run's own model calls: the planner's and the script's queries.
package model

import (
	"context"

	"swarmbot/internal/llm"
	"swarmbot/internal/llm/meter"
	"swarmbot/internal/run"
	"swarmbot/orchestrator/internal/journal"
	"swarmbot/orchestrator/internal/problem"
)

// Caller charges calls to one run.
type Caller struct {
	Client       *llm.Client
	Meter        *meter.Meter
	Journal      *journal.Journal
	OutputTokens int

	// Additions has, for an account, what adds the attachments to its calls.
	Additions map[string]func(context.Context, []llm.Message) []llm.Message
}

// Complete makes one call, after every event that led to it is stored.
func (c Caller) Complete(ctx context.Context, account string, request llm.Request) (llm.Reply, error) {
	if add := c.Additions[account]; add != nil {
		request.Messages = add(ctx, request.Messages)
	}
	if err := c.Journal.Sync(); err != nil {
		return llm.Reply{}, err
	}
	if _, err := c.Client.Resolve(request.Model); err != nil {
		return llm.Reply{}, problem.Wrap(run.CauseConfig, err)
	}
	request.MaxTokens = c.OutputTokens
	return c.Client.Complete(ctx, c.Meter.Account(account), request)
}
