// Package planner has a model write cells until one of them gives an answer.
package planner

import (
	"cmp"
	"context"
	"fmt"

	"swarmbot/internal/llm"
	"swarmbot/internal/run"
	"swarmbot/internal/text"
	"swarmbot/orchestrator/internal/gate"
	"swarmbot/orchestrator/internal/problem"
	"swarmbot/orchestrator/internal/replay"
	"swarmbot/orchestrator/internal/script"
)

// Model answers the planner's prompts.
type Model interface {
	Complete(ctx context.Context, account string, request llm.Request) (llm.Reply, error)
}

// Script runs the planner's cells.
type Script interface {
	Exec(ctx context.Context, code string) (script.Cell, error)
}

// Journal records the planner's turns.
type Journal interface {
	Add(events ...run.Event)
	State() run.State
}

// Planner drives one script.
type Planner struct {
	Model    Model
	Script   Script
	Journal  Journal
	Inbox    Inbox
	Settings run.Settings
	Brief    Brief

	// Test is called when a cell gives an answer. It merges and tests the work so far.
	Test func(context.Context) (gate.Verdict, error)
	// KeepCheckpoint is called before optional work. It reports whether the run's
	// result is good so far, and then sees to it that it will end no worse.
	KeepCheckpoint func(verdict gate.Verdict, answer string) bool
}

// Run replays the recorded turns, asks the model for further ones, and returns
// the latest answer. Work that fails its tests goes back to the model for repair.
func (p Planner) Run(ctx context.Context, recording replay.Recording) (answer string, err error) {
	limits := p.Settings.Limits
	talk := conversation{model: p.Model, journal: p.Journal, inbox: p.Inbox, settings: p.Settings, recorded: recording.Turns}
	if talk.system, err = systemText.Render(p.Brief); err != nil {
		return "", err
	}
	var next run.Turn
	if next.Prompt, err = p.Brief.opening(); err != nil {
		return "", err
	}
	stalls, used := stallDetector{}, rounds{}

	// The attempt's own turns count from 1. Those of earlier attempts count against nothing.
	for number := 1 - recording.EarlierTurns; number <= limits.PlannerTurns; number++ {
		if number == 1 {
			if next.Prompt, err = withWorkSoFar(next.Prompt, p.Journal.State().Threads); err != nil {
				return answer, err
			}
		}
		if next.Prompt, err = withUndone(next.Prompt, p.Journal.State().UnreadThreads()); err != nil {
			return answer, err
		}
		turn, err := talk.exchange(ctx, next)
		if err != nil {
			return answer, fmt.Errorf("asking the planner: %w", err)
		}
		last, feedback, err := p.act(ctx, turn)
		if err != nil {
			return answer, err
		}
		feedback.TurnsLeft = limits.PlannerTurns - number
		if number > 0 {
			used.count(turn)
			stalls.outputTokens = cmp.Or(talk.outputCap, limits.OutputTokens)
			if feedback.Repeated, err = stalls.add(turn, feedback.Cells); err != nil {
				return answer, problem.Wrap(run.CauseModel, err)
			}
		}
		if !last.Final {
			next = run.Turn{}
			if next.Prompt, err = feedbackText.Render(feedback); err != nil {
				return answer, err
			}
			continue
		}
		if answer = last.Answer; talk.replaying() {
			continue // a repair round followed
		}
		if next, err = talk.turnForMessages(ctx, feedback); err != nil {
			return answer, err
		} else if next.Prompt != "" {
			continue
		}
		if last.Failed {
			return answer, problem.Wrap(run.CauseScript, fmt.Errorf("the planner's last cell failed:\n%s", text.Middle(last.Output, 4000)))
		}
		verdict, err := p.Test(ctx)
		if err != nil || feedback.TurnsLeft == 0 {
			return answer, err
		}
		if next, err = used.next(verdict); err != nil || next.Prompt == "" {
			return answer, err
		}
		if next.Round == run.RoundUntested && !p.KeepCheckpoint(verdict, answer) {
			return answer, nil
		}
		if next.Prompt, err = withPrinted(next.Prompt, feedback.Cells); err != nil {
			return answer, err
		}
	}
	return answer, problem.Limit("planner_turns", limits.PlannerTurns)
}

// act runs the blocks of a reply, up to the first that fails or gives an answer.
func (p Planner) act(ctx context.Context, turn run.Turn) (last script.Cell, view feedbackView, err error) {
	switch llm.Stop(turn.Stop) {
	case llm.Refused:
		return last, view, problem.Wrap(run.CauseModel, fmt.Errorf("the planner refused the request: %s", text.Headline(turn.Text, 300)))
	case llm.Truncated:
		view.Truncated = true
		return last, view, nil
	}
	blocks := CodeBlocks(turn.Text)
	for i, code := range blocks {
		if last, err = p.Script.Exec(ctx, code); err != nil {
			return last, view, err
		}
		view.Cells = append(view.Cells, last.Cell)
		if last.Failed || last.Final {
			view.Restarted, view.Skipped = last.Stopped != nil, len(blocks)-i-1
			break
		}
	}
	return last, view, nil
}
