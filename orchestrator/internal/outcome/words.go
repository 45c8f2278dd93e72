package outcome

import (
	"cmp"
	"strings"

	"swarmbot/internal/run"
)

// AddWords gives result what the script and the agents wrote for the reviewer, each passed through
// redact. planned says that the planner wrote summary, and so knew what it is for.
func AddWords(result *run.Result, state run.State, summary string, planned bool, redact func(string) string) {
	var title, reply string
	for _, c := range state.Cells {
		// After a round of repair an earlier title still holds, unless no change is left.
		if result.Head == "" {
			title = ""
		}
		title, reply = cmp.Or(c.Title, title), cmp.Or(c.Reply, reply)
	}
	result.Summary, result.Question = redact(summary), redact(state.Question)
	result.Title, result.Reply = redact(title), redact(reply)
	// A text that comes alone may be about this run only, and must not replace the description of all.
	result.Describes = strings.TrimSpace(summary) != "" && (title != "" || planned && reply != "" && result.Head != "")
	for _, t := range state.UnreadThreads() {
		if t.Merged && !strings.Contains(summary, t.Undone) {
			result.Undone = append(result.Undone, redact(t.Undone))
		}
	}
}
