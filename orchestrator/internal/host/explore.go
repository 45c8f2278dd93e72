package host

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"swarmbot/internal/agent"
	"swarmbot/internal/run"
	"swarmbot/internal/text/message"
	"swarmbot/internal/tools"
	"swarmbot/orchestrator/internal/finding"
	"swarmbot/orchestrator/internal/replay"
	"swarmbot/orchestrator/internal/thread"
	"swarmbot/sandbox"
)

// maxTried is how many tests an exploration hands back: the latest.
const maxTried = 20

var exploreCall = tools.Tool{Name: "explore", Params: []tools.Param{
	{Name: "task", Type: tools.String, Required: true}, {Name: "context", Type: tools.String},
	{Name: "model", Type: tools.String}, {Name: "effort", Type: tools.String},
	{Name: "files", Type: tools.Strings}, {Name: "steps", Type: tools.Int},
}}

// admitExploration counts a new exploration as one query.
func (h *Host) admitExploration(request replay.Request) task {
	args := tools.Args(request.Calls[0].Args)
	if err := exploreCall.Check(args); err != nil {
		return done(mistake(err))
	}
	if strings.TrimSpace(args.String("task")) == "" {
		return done(mistake(errors.New("the task is empty")))
	}
	if earlier, ok := h.opts.Agents.Explored(request.Key); ok {
		return done(explorationResponse(earlier))
	}
	question := thread.Question{Key: request.Key, Steps: args.Int("steps"), Assignment: agent.Assignment{
		Task: args.String("task"), Context: args.String("context"), Model: args.String("model"), Effort: args.String("effort"),
		Files: args.Strings("files"), Explorer: &agent.Explorer{},
	}}
	if h.opts.Findings != nil {
		r := &reproducer{checker: h.opts.Findings}
		question.Explorer.Tools, question.Tests = r.tools, func() []run.TestFile { return r.tried }
	}
	return h.countQuery(func() task {
		wait := h.opts.Agents.Explore(h.ctx, question)
		return func() replay.Response { return explorationResponse(wait()) }
	})
}

// explorationResponse has JSON as its text, which takes no new field on the wire.
func explorationResponse(e run.Exploration) replay.Response {
	if !e.OK {
		return failure(errors.New(e.Error))
	}
	answer, err := json.Marshal(map[string]any{"text": e.Report, "id": e.ID, "cost_usd": e.CostUSD, "tests": append([]run.TestFile{}, e.Tests...)})
	if err != nil {
		return failure(err)
	}
	return replay.Response{Reply: sandbox.Reply{Text: string(answer), OK: true}}
}

// A reproducer lets one explorer try its tests as report_finding will run them.
type reproducer struct {
	checker *finding.Checker
	tried   []run.TestFile
}

func (r *reproducer) tools(jail *sandbox.Jail) []tools.Tool {
	return []tools.Tool{{
		Name: "reproduce", Description: message.Render("prompts/reproduce-tool", nil),
		Params: []tools.Param{{Name: "path", Type: tools.String, Required: true}, {Name: "command", Type: tools.String, Required: true}},
		Run: func(ctx context.Context, args tools.Args) (string, error) {
			content, err := jail.ReadFile(ctx, args.String("path"))
			if err != nil {
				return "", err
			}
			return r.try(ctx, run.TestFile{Path: args.String("path"), Content: string(content), Command: args.String("command")})
		},
	}}
}

func (r *reproducer) try(ctx context.Context, test run.TestFile) (string, error) {
	result, err := r.checker.Reproduce(ctx, test)
	if err != nil {
		return "", err
	}
	r.tried = slices.DeleteFunc(r.tried, func(old run.TestFile) bool { return old.Path == result.Path })
	if result.State != run.TestRefused {
		r.tried = append(r.tried[max(len(r.tried)+1-maxTried, 0):], result.TestFile)
	}
	return reproductionText.Render(result)
}
