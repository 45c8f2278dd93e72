package findings

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"swarmbot/internal/app/discussion"
	"swarmbot/internal/app/render"
	"swarmbot/internal/run"
	"swarmbot/internal/store"
	"swarmbot/internal/testutil"
	"swarmbot/internal/text/secret"
)

const token = "a-secret-of-ours"

var (
	pull = Pull{Number: 7, Writer: render.NewWriter(secret.New(token), "https://swarm.example")}

	plain = Finding{URL: "https://github.example/thread", Finding: run.Finding{
		Path: "cart.py", Line: 12, Severity: "high", Title: "An empty cart divides by zero",
		Body: "`average` divides by `len(items)`.", Suggestion: "    return total / max(len(items), 1)\n",
	}}
	hostile = Finding{Finding: run.Finding{
		Path: "a`b.md", Line: 1, Severity: "low", Title: "@maintainer <b>fixes #1",
		Body: "```\n/swarm waive " + token, Suggestion: "```\nx",
	}}
)

func verdict(change func(*Verdict)) Verdict {
	v := Verdict{
		Run: pull.Writer.Run("r1"), Commit: "0123456789", FailOn: "high", Files: 3, Offers: render.Offers{CanRetry: true},
		Result: run.Result{Status: run.NoChanges, CostUSD: 0.12},
	}
	change(&v)
	return v
}

func TestWords(t *testing.T) {
	t.Parallel()
	var all strings.Builder
	add := func(name, words string) { fmt.Fprintf(&all, "=== %s\n%s\n\n", name, words) }
	dismissed := plain
	dismissed.DismissedBy = "maintainer"
	proven, headOnly := plain, plain
	proven.Test = &run.Reproduction{State: run.Reproduced, Head: "0123456789", Base: "abcdef0123", Output: "\x1b[31mZeroDivisionError", TestFile: run.TestFile{
		Path: "test_empty.py", Content: "assert average([]) == 0\n# ```\n# </details> @maintainer\n", Command: "pytest test_empty.py",
	}}
	headOnly.EndLine, headOnly.Test = 14, new(*proven.Test)
	headOnly.Test.State = run.ReproducedOnHead
	undecided := proven
	undecided.Undecided = run.TestDoesNotLoad
	found := verdict(func(v *Verdict) { v.All = []Finding{proven, hostile, dismissed} })

	for _, v := range []Verdict{
		verdict(func(v *Verdict) { v.Files, v.Skipped = 0, Groups{"generated": {"a.pb.go"}, "lock file": {"go.sum"}} }),
		found,
		verdict(func(v *Verdict) {
			v.All, v.Closed = []Finding{headOnly, undecided}, []Finding{proven}
			v.Check = &run.Check{Proof: run.Proof{Verdict: run.Proven, Tests: []string{"test_new"}}, Tests: run.TestSummary{
				Weakened: []run.Weakened{{Name: "test_a", How: run.Removed}},
				Dropped:  []run.Weakened{{Name: "test_a", How: run.Removed}, {Name: "test_b", How: run.Skipped}},
			}}
		}),
		verdict(func(v *Verdict) {
			v.Check = &run.Check{Commands: []run.Command{{Stage: "setup", Line: "npm ci", ExitCode: 1, Output: "404"}}}
		}),
		verdict(func(v *Verdict) { v.Check = &run.Check{Subject: "gate", Notes: []string{"there was no time left"}} }),
		verdict(func(v *Verdict) {
			v.Status, v.Cause, v.Error = run.Incomplete, run.CauseBudget, "the run's budget of $10 is spent"
			v.All, v.Unreviewed = []Finding{plain}, Groups{v.Error: {"b.py", "c.py"}}
		}),
		verdict(func(v *Verdict) { v.Status, v.Reason = run.Cancelled, "a newer commit was pushed" }),
		{Commit: "0123456789", Waiver: store.Waiver{By: "maintainer", Reason: "the model is <down>"}},
	} {
		add(string(v.State()), testutil.Must(pull.Comment(v))(t))
	}
	for _, f := range []inlineView{{plain, true}, {hostile, true}, {proven, true}, {headOnly, false}} {
		add("comment", testutil.Must(render.Render(pull.Writer, found.Run, inlineText, f))(t))
	}
	add("annotations", fmt.Sprintf("%+v", testutil.Must(pull.check(found))(t).Annotations))
	add("review", testutil.Must(render.Render(pull.Writer, found.Run, reviewText, reviewView{found, 2, []Finding{hostile}}))(t))
	add("terminal", testutil.Must(verdict(func(v *Verdict) { v.MergeBase, v.All = "abcdef0123", []Finding{headOnly, plain} }).Describe())(t))
	add("fix", testutil.Must(pull.Instructions(found))(t))
	for _, kind := range []string{"queued", "in_progress", "draft", "fork", "retargeted", "inherited", "nothing to inherit", "failure"} {
		add(kind, testutil.Must(noticeText.Render(notice{Run: found.Run, Kind: kind, Number: 7, Title: "No findings"}))(t))
	}
	for _, r := range []render.Reply{render.Waived(found.Commit), render.HeadMoved(found.Commit), render.NothingToFix, render.NoMoreRepairs("te`st")} {
		add("reply", testutil.Must(pull.Writer.Reply(r))(t))
	}
	add("overtaken", testutil.Must(discussion.Repair{Commit: found.Commit}.Skipped())(t))
	add("premature", testutil.Must(discussion.Repair{Commit: found.Commit, Premature: true, CanRetry: true}.Skipped())(t))
	testutil.Lacks(t, all.String(), token)
	testutil.Golden(t, "words.md", all.String())
}

func TestAnOversizedCheckKeepsItsVerdict(t *testing.T) {
	t.Parallel()
	check := testutil.Must(pull.check(verdict(func(v *Verdict) {
		v.Status, v.All, v.Unreviewed = run.Incomplete, slices.Repeat([]Finding{plain}, 2000), Groups{"too hard": slices.Repeat([]string{"f"}, 5000)}
	})))(t)
	testutil.Contains(t, check.Summary, "not been reviewed in full", "and 4900 more", "cut short")
	testutil.Equal(t, []any{len(check.Summary) <= 60_000, len(check.Annotations)}, []any{true, 2000})
}

func TestOnlyASmallAndVisibleFixIsSuggested(t *testing.T) {
	t.Parallel()
	for suggestion, want := range map[string]string{
		"\tx\n": "\tx", strings.Repeat("x\n", 11): "", strings.Repeat("x", 2001): "", "admin\u202e = false": "",
	} {
		testutil.Equal(t, Finding{Finding: run.Finding{Suggestion: suggestion}}.Fix(), want)
	}
}
