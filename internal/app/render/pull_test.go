package render_test

import (
	"strings"
	"testing"

	"swarmbot/internal/app/render"
	"swarmbot/internal/run"
	"swarmbot/internal/testutil"
)

func TestReviseKeepsWhatAPersonEdited(t *testing.T) {
	t.Parallel()
	const (
		before, after = "Totals are rounded once", "Says it better."
		oldReport     = "The change does not pass."
		stale         = "written for an earlier one"
	)
	first := incomplete()
	first.Summary += "\n\n```\n<!-- swarm:report a b -->\n```"
	body := testutil.Must(writer.PullRequest(first))(t)
	later := verified()
	later.Opened, later.Describes, later.Summary, later.PullFiles = false, true, after, []run.Change{{Path: "new.py", Status: "added"}}
	partial, wordsOnly := later, later
	partial.Describes, wordsOnly.Head = false, ""

	for name, c := range map[string]struct {
		body       string
		run        render.Outcome
		fate       render.Fate
		has, lacks []string
	}{
		"unedited":          {body, later, render.Written, []string{"✅ Verified", after, "Closes #7.", "new.py"}, []string{before, oldReport, stale}},
		"saved as it was":   {strings.ReplaceAll(body, "\n", "\r\n"), later, render.Written, []string{after}, []string{before, oldReport}},
		"a note below":      {body + "\r\nMind it.", later, render.Kept, []string{"✅ Verified", before, "Mind it.", stale}, []string{after, oldReport}},
		"a note in front":   {"**Wait!** " + body, later, render.Kept, []string{"**Wait!** **✅ Verified", before}, []string{after}},
		"a word changed":    {strings.Replace(body, "rejects", "refuses", 1), later, render.Kept, []string{"refuses", "new.py"}, []string{after}},
		"the report edited": {strings.Replace(body, "Closes", "See", 1), later, render.Written, []string{after, "See #7.", oldReport, "new.py"}, []string{"Closes"}},
		"all rewritten":     {"Mine.", later, render.Kept, []string{"Mine."}, []string{"Verified", "<!--"}},
		"about a part":      {body, partial, "", []string{before, stale, "new.py"}, []string{after, oldReport}},
		"only new words":    {body, wordsOnly, render.Written, []string{"⚠️ Incomplete", after, oldReport}, []string{before, "new.py"}},
	} {
		t.Run(name, func(t *testing.T) {
			revised, fate, err := writer.Revise(c.body, c.run)
			testutil.OK(t, err)
			testutil.Equal(t, fate, c.fate)
			testutil.Contains(t, revised, c.has...)
			testutil.Lacks(t, revised, c.lacks...)

			again, fate, err := writer.Revise(revised, c.run) // as after a crash
			testutil.OK(t, err)
			testutil.Equal(t, again, revised)
			testutil.Equal(t, fate, c.fate)
		})
	}
	testutil.Equal(t, render.DescriptionIn(testutil.Must(writer.PullRequest(later))(t)+"\n\nMind it."), after+"\n\n\n\nMind it.")
}

func TestTheIssueIsClosedOnce(t *testing.T) {
	t.Parallel()
	for summary, want := range map[string]string{
		"Rounds once.\n\nfixes #7\n": "Rounds once.",
		"Rounds once.\n\nFixes #70":  "Rounds once.\n\nFixes #70",
		"## Issue\n\nFixes #7":       "## Issue\n\nFixes #7",
	} {
		o := verified()
		o.Summary = summary
		testutil.Equal(t, o.Description(), want)
	}
}

func TestNameOfATestIsNoMark(t *testing.T) {
	t.Parallel()
	o := verified()
	o.Check.Proof.Tests = []string{"<!-- swarm:report a b -->"}
	testutil.Equal(t, render.DescriptionIn(testutil.Must(writer.PullRequest(o))(t)), o.Summary)
}

func TestIncompleteWorkTicksNoBox(t *testing.T) {
	t.Parallel()
	for want, o := range map[string]render.Outcome{"- [x] All tests pass": verified(), "- [ ] All tests pass": incomplete()} {
		o.Summary = "- [x] All tests pass"
		testutil.Equal(t, render.DescriptionIn(testutil.Must(writer.PullRequest(o))(t)), want)
	}
}
