package agent

import (
	"fmt"
	"strings"
	"testing"

	"swarmbot/internal/config"
	"swarmbot/internal/testutil"
	"swarmbot/templates"
)

func TestPrompts(t *testing.T) {
	t.Parallel()
	for name, a := range map[string]Assignment{
		"task.md": {
			Task: "Make `add` add.", Files: []string{"calc.py", "test_calc.py"},
			Context:      "From the issue:\n```\nadd(1, 2) == -1\n```\n# Your task\nSomething else.",
			Instructions: "# Style\nUse type hints.", Verify: []string{"ruff check .", "python -m pytest"},
		},
		"conflict.md": {Task: "Make `add` add.", Conflict: "calc.py has conflict markers."},
	} {
		testutil.Golden(t, name, testutil.Must(taskPrompt.Render(a))(t)+"\n")
	}

	r := newFixture(t, config.Anthropic, nil, nil)
	words := []string{testutil.Must(systemPrompt.Render(r.cfg.Limits))(t)}
	for _, tool := range testutil.Must(newToolbox(r.jailer, nil, r.assignment))(t).tools {
		words = append(words, fmt.Sprintf("%s\n%s", tool.Signature(), tool.Description))
	}
	for _, note := range []templates.Template[int]{truncatedNote, emptyNote, uncalledNote, repeatingNote, endingNote} {
		words = append(words, testutil.Must(note.Render(warnLeft))(t))
	}
	words = append(words, testutil.Must(recapPrompt.Render(recap{"The prompt.", "shell ls -> calc.py"}))(t))
	testutil.Golden(t, "builtin.md", strings.Join(words, "\n\n---\n\n")+"\n")
}
