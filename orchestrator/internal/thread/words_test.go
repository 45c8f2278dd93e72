package thread

import (
	"testing"

	"swarmbot/internal/testutil"
)

func TestReadWords(t *testing.T) {
	t.Parallel()
	type parts struct{ Report, Message, Description, Undone string }
	for reply, want := range map[string]parts{
		"Did it.": {Report: "Did it."},
		"Did it, in a `<commit>`.\n\n<commit>\nfix: a\n\nWhy.\n</commit>\nBye.":     {Report: "Did it, in a `<commit>`.\n\n\nBye.", Message: "fix: a\n\nWhy."},
		"<commit>\n```text\nfix: a\n```\n</commit>":                                 {Message: "fix: a"},
		"Did it.\n<commit>fix: a":                                                   {Report: "Did it.", Message: "fix: a"},
		"**Not done:** b.\n\n- c":                                                   {Report: "**Not done:** b.\n\n- c", Undone: "b.\n\n- c"},
		"Not done: nothing.":                                                        {Report: "Not done: nothing."},
		"Not done: none.\n\nIt passes.":                                             {Report: "Not done: none.\n\nIt passes."},
		"Not done: none of b.":                                                      {Report: "Not done: none of b.", Undone: "none of b."},
		"<description>\nAdds `<description>a</description>` to it.\n</description>": {Description: "Adds `<description>a</description>` to it."},
		"Not done yet, it was.":                                                     {Report: "Not done yet, it was."},
		"Perfect!\n<description>\nA.\n\n## Not done\nB.\n## Checklist\n</description>\n<commit>a</commit>": {
			Report: "Perfect!", Message: "a", Description: "A.\n\n## Not done\nB.\n## Checklist", Undone: "B.",
		},
	} {
		w := readWords(reply, true)
		testutil.Equal(t, parts{w.report, w.message, w.description, w.undone}, want)
	}
	const pom = "<description>A project</description>"
	testutil.Equal(t, readWords(pom, false).report, pom)
}
