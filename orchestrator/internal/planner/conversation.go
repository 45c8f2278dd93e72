package planner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"swarmbot/internal/llm"
	"swarmbot/internal/run"
	"swarmbot/internal/text"
	"swarmbot/orchestrator/internal/problem"
)

// conversation is the exchange with the planner's model. Recorded turns come
// first, and cost nothing.
type conversation struct {
	model    Model
	journal  Journal
	inbox    Inbox
	settings run.Settings
	system   string
	recorded []run.Turn
	history  []llm.Message

	repairing bool // since the first repair round
	outputCap int  // of the latest reply
	heard     int  // the number of the latest message in the history
}

func (c *conversation) replaying() bool { return len(c.recorded) > 0 }

// exchange completes a turn of which only the prompt is set.
func (c *conversation) exchange(ctx context.Context, turn run.Turn) (run.Turn, error) {
	c.repairing = c.repairing || turn.Repair
	if c.replaying() {
		turn, c.recorded = c.recorded[0], c.recorded[1:]
		c.heard = max(c.heard, turn.Heard)
		var reply llm.Message
		if err := json.Unmarshal(turn.Message, &reply); err != nil {
			return turn, fmt.Errorf("reading a recorded reply: %w", err)
		}
		c.history = append(c.history, llm.Message{Role: llm.User, Text: turn.Prompt}, reply)
		return turn, nil
	}

	turn = c.withMessages(ctx, turn)
	c.heard = max(c.heard, turn.Heard)
	c.journal.Add(run.Event{Phase: run.Planning})
	c.history = append(c.history, llm.Message{Role: llm.User, Text: turn.Prompt})
	reply, err := c.complete(ctx)
	if err != nil {
		return turn, problem.Wrap(run.CauseModel, err)
	}
	c.history = append(c.history, reply.Message)
	if turn.Text = reply.Message.Text; reply.Stop != llm.Done {
		turn.Stop = string(reply.Stop)
	}
	if turn.Message, err = json.Marshal(reply.Message); err != nil {
		return turn, err
	}
	c.journal.Add(run.Event{Turn: &turn, Phase: run.Working})
	return turn, nil
}

func (c *conversation) complete(ctx context.Context) (llm.Reply, error) {
	for {
		reply, err := c.model.Complete(ctx, "planner", llm.Request{
			Model: c.settings.PlannerModel, System: c.system, Messages: c.history,
			Effort: c.settings.Effort.Planner, Repair: c.repairing || c.settings.Repair,
		})
		c.outputCap = reply.OutputCap
		switch {
		case reply.WindowFull && c.dropTurns(ctx):
		case errors.Is(err, llm.ErrContextFull) && (c.dropTurns(ctx) || c.cutLongest()):
		default:
			return reply, err
		}
	}
}

// dropTurns forgets the older half of the turns, and reports whether there
// were any. The script keeps its variables.
func (c *conversation) dropTurns(ctx context.Context) bool {
	// The history is the opening and then pairs of a reply and its feedback.
	pairs := len(c.history) / 2
	c.keepMessages(ctx, c.history[1:1+pairs/2*2])
	c.history = slices.Delete(c.history, 1, 1+pairs/2*2)
	return pairs > 1
}

// cutLongest halves the longest message, and reports whether it could.
func (c *conversation) cutLongest() bool {
	const shortest = 1000
	longest := &c.history[0]
	for i := range c.history {
		if len(c.history[i].Text) > len(longest.Text) {
			longest = &c.history[i]
		}
	}
	runes := len([]rune(longest.Text))
	if runes <= shortest {
		return false
	}
	longest.Text = text.Middle(longest.Text, runes/2)
	return true
}
