package planner

import (
	"context"
	"slices"
	"strings"

	"swarmbot/internal/llm"
	"swarmbot/internal/run"
	"swarmbot/internal/text"
	"swarmbot/internal/text/message"
)

// Inbox has the messages that people send to the run.
type Inbox interface {
	Messages(ctx context.Context, after int) []run.Message
}

// withMessages adds to a turn's prompt the messages that the conversation has not had.
func (c *conversation) withMessages(ctx context.Context, turn run.Turn) run.Turn {
	messages := c.inbox.Messages(ctx, c.heard)
	if len(messages) > 0 {
		turn.Prompt += "\n\n" + message.Render("prompts/messages", messages)
		turn.Heard = messages[len(messages)-1].Number
	}
	return turn
}

// turnForMessages returns the turn that follows an answer if a message is waiting, or one
// without a prompt. A question ends the run regardless, and the message's follow-up answers it.
func (c *conversation) turnForMessages(ctx context.Context, feedback feedbackView) (turn run.Turn, err error) {
	if feedback.TurnsLeft == 0 || c.journal.State().Question != "" || len(c.inbox.Messages(ctx, c.heard)) == 0 {
		return turn, nil
	}
	turn.Prompt, err = feedbackText.Render(feedback)
	turn.Prompt += "\n\n" + message.Render("prompts/message after answer", nil)
	return turn, err
}

// keepMessages moves the messages in turns that are about to be dropped to the opening.
func (c *conversation) keepMessages(ctx context.Context, dropped []llm.Message) {
	if c.heard == 0 {
		return
	}
	lost := slices.DeleteFunc(c.inbox.Messages(ctx, 0), func(m run.Message) bool {
		quoted := text.Fence("text", m.Text)
		return !slices.ContainsFunc(dropped, func(turn llm.Message) bool { return turn.Role == llm.User && strings.Contains(turn.Text, quoted) })
	})
	if len(lost) > 0 {
		c.history[0].Text += "\n\n" + message.Render("prompts/messages", lost)
	}
}
