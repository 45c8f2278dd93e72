package thread

import (
	"swarmbot/internal/run"
	"swarmbot/internal/text"
	"swarmbot/orchestrator/internal/excerpt"
	"swarmbot/sandbox"
	"swarmbot/templates"
)

// shownDiff is how many bytes of a thread's diff its result has. Four results fit the output of a cell.
const shownDiff = 4000

var threadText = templates.Text[run.Thread]("prompts/thread.md")

// Reply returns what a script gets for a thread that has ended.
func Reply(t run.Thread) (sandbox.Reply, error) {
	t.Diff = excerpt.Diff(t.Diff, shownDiff)
	described, err := threadText.Render(t)
	reply := sandbox.Reply{Text: described, OK: t.OK, Error: t.Error, ThreadID: t.ID, Files: t.Files, CostUSD: t.CostUSD}
	if !t.Started.IsZero() {
		reply.DurationMS = t.Finished.Sub(t.Started).Milliseconds()
	}
	reply.Title = text.Headline(t.Message, maxReport)
	// The agent's description holds only if all that it did is published.
	if t.OK && t.Commit != "" && len(t.Withheld) == 0 && t.Description != "" {
		reply.Description = t.Description
	}
	return reply, err
}
