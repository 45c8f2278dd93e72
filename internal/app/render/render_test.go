package render_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"swarmbot/internal/app/render"
	"swarmbot/internal/run"
	"swarmbot/internal/testutil"
	"swarmbot/internal/text/secret"
)

const key = "sk-_private_key_0123456789"

var (
	writer = render.NewWriter(secret.New(key), "https://swarm.example.com/")
	noon   = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
)

func thread(id, task, report string, files ...string) run.Thread {
	return run.Thread{ID: id, Task: task, Report: report, Files: files, Started: noon, Finished: noon, OK: true, Commit: "c0ffee", Merged: true}
}

func verified() render.Outcome {
	return render.Outcome{
		Run: writer.Run("k3x9"), Mode: run.ModeChange, RepoURL: "https://github.com/acme/shop",
		Number: 7, Closes: true, Pull: 8, Opened: true,
		Result: run.Result{
			Status: run.Verified, Summary: "Totals are rounded once, and `Cart` rejects a negative quantity.",
			Base: "0123456789ab", Head: "abcdef012345", Branch: "swarm/7-k3x9",
			Changes: []run.Change{{Path: "cart.py", Status: "modified", Added: 5, Removed: 2}, {Path: "test_total.py", Status: "added", Added: 20}},
			Threads: []run.Thread{
				thread("t1", "Round totals once\n\nDetails follow.", "Moved the rounding into `total()`.", "cart.py", "test_total.py"),
				{ID: "t2", Task: "It may be add()", Message: "Reject negative quantities\n\nWhy.", Report: "Done.", Files: []string{"cart.py"}, Commit: "c2", Merged: true, OK: true},
			},
			Check: &run.Check{Commands: []run.Command{
				{Stage: "setup", Line: "pip install -e .", Source: "pyproject.toml", Duration: 3200 * time.Millisecond},
				{Stage: "verify", Line: "pytest | tee log", Source: ".github/swarm.yml", Duration: 75 * time.Second},
			},
				Tests: run.TestSummary{Passed: 40, Failed: 2, Known: 2, Skipped: 1, Flaky: []string{"test_net.py::test_slow"}, Rewritten: []string{"test_cart.py::test_sum"}},
				Proof: run.Proof{Verdict: run.Proven, Tests: []string{"a", "b", "c", "d"}, Unnoticed: []run.Place{{Path: "cart.py", Line: 40}}, Untried: 2},
			},
			Script: "await asyncio.gather(*map(async_thread, tasks))\nmerge_threads()", CostUSD: 0.42, Duration: 134 * time.Second,
		},
	}
}

func incomplete() render.Outcome {
	o := verified()
	o.Status, o.Cause, o.Error = run.Incomplete, run.CauseVerify, "pytest exited with status 1"
	o.CanRetry, o.Earlier = true, []render.Branch{o.Link("swarm/7-k3x9-head-c0")}
	o.GuessedPrices = []string{"local/big"}
	o.BaseFailed, o.CostEstimated, o.Plan = true, true, "1. Round once.\n2. Check quantities."
	o.Check.Commands[1].ExitCode, o.Check.Commands[1].Output = 1, "\x1b[31mFAILED\x1b[0m test_total.py\n```\n"
	o.Check.Tests, o.Check.Proof = run.TestSummary{Failed: 2, NewFailures: []string{"test_total"}, OldFailures: []string{"test_net"}}, run.Proof{}
	o.Changes = append(o.Changes, run.Change{Path: "test_old.py", Status: "deleted", Removed: 9, OldTest: true})
	o.Threads = append(o.Threads,
		run.Thread{ID: "t3", Task: "Rename", OK: true, Commit: "c3", Conflicts: []string{"cart.py"}, Branch: "swarm/7-k3x9-t3-c3"},
		run.Thread{ID: "t4", Task: "Document", Error: "stopped after thread_timeout (20m)", Earlier: []run.EarlierWork{{Attempt: 1, Branch: "swarm/7-k3x9-t4-c4"}}},
		run.Thread{ID: "t5", Task: "Try another way", OK: true, Commit: "c5", Discarded: true},
		run.Thread{ID: "t6", Task: "Look around", OK: true, LeftOut: []run.Withheld{{Path: "cart", Reason: "a compiled program"}}})
	o.Withheld = []run.Withheld{{Path: ".github/workflows/ci.yml", Reason: "protected path", Patch: "-a\n+b\n"}, {Path: "a.bin", Reason: "stored in Git LFS"}}
	o.Blocked, o.Warnings = []string{"example.org", "db.example.org:5432"}, []string{"creating the check: the App lacks checks: write"}
	return o
}

func bare(result run.Result) render.Outcome {
	return render.Outcome{Run: render.Run{ID: "k3x9"}, RepoURL: "https://github.com/acme/shop", Number: 7, Result: result}
}

// everywhere returns an outcome with s in each place that holds other people's words.
func everywhere(s string, copies int) render.Outcome {
	o := incomplete()
	o.Summary, o.Error, o.Question, o.Plan, o.Script = s, s, s, s, s
	o.Reply, o.Undone = s, []string{s}
	o.Threads, o.Changes, o.Withheld, o.Check.Commands = nil, nil, nil, nil
	o.Blocked, o.Warnings = []string{s}, []string{s}
	names := []string{s}
	o.Check.Tests = run.TestSummary{NewFailures: names, OldFailures: names, Flaky: names, Rewritten: names, Weakened: []run.Weakened{{Name: s, How: run.Removed}}}
	o.Check.Proof, o.Check.Rewritten = run.Proof{Verdict: run.Proven, Tests: names, Unnoticed: []run.Place{{Path: s}}}, names
	for range copies {
		o.Threads = append(o.Threads, thread("t1", s, s), run.Thread{ID: "t2", Task: s, Error: s, Conflicts: []string{s},
			LeftOut: []run.Withheld{{Path: s[:min(len(s), 200)], Reason: "a compiled program"}}})
		o.Changes = append(o.Changes, run.Change{Path: s[:min(len(s), 200)], Status: "added", OldTest: true})
		o.Withheld = append(o.Withheld, run.Withheld{Path: s[:min(len(s), 200)], Reason: "protected path", Patch: s})
		o.Check.Commands = append(o.Check.Commands, run.Command{Stage: "verify", Line: s, Source: "Makefile", Error: s, Output: s})
	}
	return o
}

func TestGolden(t *testing.T) {
	t.Parallel()
	unverified, cancelled, answer, fork := verified(), verified(), bare(run.Result{Status: run.NoChanges, Summary: "In `cart.py`.", CostUSD: 0.001}), verified()
	unverified.Status, unverified.Check, unverified.Opened = run.Unverified, nil, false
	cancelled.Status, cancelled.Check, cancelled.Pull, cancelled.Summary = run.Cancelled, nil, 0, ""
	cancelled.Reason, cancelled.CanRetry = "the label swarm was removed", true
	answer.Mode = run.ModeAsk
	fork.Fork, fork.Closes = true, false
	pointer, followUp, edited, reworded := verified(), verified(), verified(), bare(run.Result{Status: run.NoChanges, Summary: "New words."})
	pointer.Wording = render.Wording{Pull: 8, Description: render.Written}
	followUp.Opened, followUp.Reply, followUp.Check = false, "Negative quantities are refused now.", nil
	followUp.Status, followUp.Wording = run.Unverified, render.Wording{Pull: 8, Title: render.Written, Description: render.Written}
	edited.Opened, edited.Title, edited.Check, edited.Undone = false, "Round totals once", nil, []string{"The docs."}
	edited.Status, edited.Wording = run.Unverified, render.Wording{Pull: 8, Title: render.Kept, Description: render.Kept}
	reworded.Wording = followUp.Wording
	incompletePointer := incomplete()
	incompletePointer.Wording = pointer.Wording
	question := bare(run.Result{Status: run.NeedsInput, Question: "Round half up, or half to even?"})
	working := render.Progress{Run: writer.Run("k3x9")}.At(run.State{Phase: run.Working, Note: "Waiting for *two* threads", Threads: []run.Thread{
		{ID: "t1", Task: "Round totals once", Started: noon, Finished: noon, OK: true, Commit: "c1", Files: []string{"cart.py"}},
		{ID: "t2", Task: "Reject negative quantities", Started: noon},
		{ID: "t3", Task: "Document"},
	}})
	check := func(o render.Outcome) (string, error) {
		title, summary, err := writer.Check(o)
		return title + "\n\n" + summary, err
	}
	for name, text := range map[string]func(testing.TB) string{
		"queued":                  testutil.Must(writer.Progress(render.Progress{Run: writer.Run("k3x9"), Behind: true})),
		"working":                 testutil.Must(writer.Progress(working)),
		"verified":                testutil.Must(writer.Summary(verified())),
		"pointer":                 testutil.Must(writer.Summary(pointer)),
		"pointer_incomplete":      testutil.Must(writer.Summary(incompletePointer)),
		"follow_up":               testutil.Must(writer.Summary(followUp)),
		"follow_up_edited":        testutil.Must(writer.Summary(edited)),
		"reworded":                testutil.Must(writer.Summary(reworded)),
		"unverified":              testutil.Must(writer.Summary(unverified)),
		"incomplete":              testutil.Must(writer.Summary(incomplete())),
		"cancelled":               testutil.Must(writer.Summary(cancelled)),
		"answer":                  testutil.Must(writer.Summary(answer)),
		"backticks":               testutil.Must(writer.Summary(everywhere("``` `a` | </details> @maintainer fixes #1\n````", 1))),
		"needs_input":             testutil.Must(writer.Summary(question)),
		"question":                testutil.Must(writer.Question(question)),
		"plan":                    testutil.Must(writer.Plan(bare(run.Result{Summary: "1. Round once.\n2. Check quantities."}))),
		"plan_fork":               testutil.Must(writer.Plan(render.Outcome{Run: fork.Run, Fork: true, Result: run.Result{Base: fork.Base}})),
		"pull_request":            testutil.Must(writer.PullRequest(verified())),
		"pull_request_fork":       testutil.Must(writer.PullRequest(fork)),
		"pull_request_incomplete": testutil.Must(writer.PullRequest(incomplete())),
		"check":                   testutil.Must(check(verified())),
		"check_incomplete":        testutil.Must(check(incomplete())),
	} {
		testutil.Golden(t, name+".md", text(t)+"\n")
	}
}

func TestFirstLineOfEachVerdict(t *testing.T) {
	t.Parallel()
	var all strings.Builder
	for _, c := range []struct {
		status run.Status
		check  run.Check
		failed run.Command
	}{
		{status: run.Verified, check: run.Check{Proof: run.Proof{Verdict: run.Weak, Tests: []string{"TestNew"}}}},
		{status: run.Verified, check: run.Check{Proof: run.Proof{Verdict: run.Untested}}},
		{status: run.Verified, check: run.Check{Proof: run.Proof{Verdict: run.NotNeeded}}},
		{status: run.Verified, check: run.Check{Proof: run.Proof{Verdict: run.NotNeeded, CommentsOnly: true}}},
		{status: run.Unverified, check: run.Check{Tests: run.TestSummary{Weakened: []run.Weakened{{Name: "a", How: run.Removed}, {Name: "b", How: run.Skipped}}}}},
		{status: run.Unverified, check: run.Check{Tests: run.TestSummary{None: true}}},
		{status: run.Unverified, check: run.Check{Tests: run.TestSummary{Ignored: []string{"a"}}}},
		{status: run.Unverified, check: run.Check{Unsettled: []string{"stamp.go"}}},
		{status: run.Incomplete, check: run.Check{Tests: run.TestSummary{NewFailures: []string{"a"}}}, failed: run.Command{ExitCode: 1}},
		{status: run.Incomplete, failed: run.Command{Error: "stopped", TimedOut: true}},
	} {
		o := verified()
		c.failed.Stage = "verify"
		o.Status, o.Check, c.check.Commands = c.status, &c.check, []run.Command{c.failed}
		title, summary, err := writer.Check(o)
		testutil.OK(t, err)
		line, _, _ := strings.Cut(summary, "\n")
		opening, _, _ := strings.Cut(testutil.Must(writer.PullRequest(o))(t), "\n")
		testutil.Contains(t, opening, line)
		fmt.Fprintf(&all, "%s | %s\n", title, line)
	}
	testutil.Golden(t, "verdicts.md", all.String())
}

func TestEveryCauseHasItsOwnWords(t *testing.T) {
	t.Parallel()
	var all strings.Builder
	for _, cause := range []run.Cause{
		run.CauseConfig, run.CauseSetup, run.CauseModelKey, run.CauseModelSpend, run.CauseModel, run.CauseBudget, run.CauseDailyBudget,
		run.CauseLimit, run.CauseScript, run.CauseVerify, run.CauseThreads, run.CauseWithheld, run.CauseInternal,
		render.CauseEmpty, render.CauseClosed, render.CausePermission, render.CauseUnsigned, render.CauseNoSigning,
		render.CauseRejected, render.CauseMoved, render.CauseOutage, run.CauseDisk, render.CauseCrashes,
		render.CauseRewritten, render.CauseRule, render.CauseWorkflows, render.CauseSecret, render.CauseRefused,
	} {
		summary := func(offers render.Offers) string {
			o := bare(run.Result{Status: run.Failed, Cause: cause})
			o.Offers = offers
			return testutil.Must(writer.Summary(o))(t)
		}
		testutil.Lacks(t, summary(render.Offers{}), "retry", "is kept", "not paid for")
		if closed := summary(render.Offers{CanRetry: true, Closed: true}); strings.Contains(closed, "`/swarm") {
			testutil.Contains(t, strings.ToLower(closed), "reopen")
		}
		parts := strings.Split(summary(render.Offers{CanRetry: true}), "\n\n")
		testutil.Lacks(t, all.String(), parts[1])
		fmt.Fprintf(&all, "%s: %s %s\n", cause, parts[1], parts[2])
	}
	testutil.Golden(t, "causes.md", all.String())
}

func TestReplies(t *testing.T) {
	t.Parallel()
	var all []string
	for _, reply := range []render.Reply{
		render.NoAccess, render.OtherOwner, render.Closed, render.NothingToCancel, render.NothingToApprove,
		render.NothingToRetry, render.RetryKeepsModel, render.NotRerun("abcdef012345"), render.NoMoreBotTurns(3), render.Help, render.Mistake(errors.New("unknown option --`@all")),
		render.Lacking(errors.New("the App lacks a permission (pull_requests: read)")), render.NeedsPullRequest("review"), render.Status(nil),
		render.Status([]render.StatusLine{
			{Run: writer.Run("b"), Status: run.AwaitingApproval, Recipe: "sweep"},
			{Run: writer.Run("a"), Status: run.Verified, CostUSD: 1.5, Pull: 8},
		}),
	} {
		all = append(all, testutil.Must(writer.Reply(reply))(t))
	}
	testutil.Golden(t, "replies.md", strings.Join(all, "\n\n---\n\n")+"\n")
}

func TestOversizedTextsFitAndStayValid(t *testing.T) {
	t.Parallel()
	huge := everywhere(strings.Repeat("é `code` <img src=x>\n```\n", 2000), 8)
	page := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe()))
	_, check, err := writer.Check(huge)
	testutil.OK(t, err)
	for _, body := range []string{testutil.Must(writer.Summary(huge))(t), testutil.Must(writer.PullRequest(huge))(t), check} {
		if len(body) > 60_000 || len(body) < 50_000 {
			t.Errorf("the text has %d bytes", len(body))
		}
		var out strings.Builder
		testutil.OK(t, page.Convert([]byte(body), &out))
		testutil.Lacks(t, out.String(), "<img")
		testutil.Equal(t, strings.Count(out.String(), "</details>"), strings.Count(out.String(), "<details"))
		testutil.Contains(t, out.String(), `<a href="https://swarm.example.com/runs/k3x9">The run's page</a> has the rest.</p>`)
	}
}

func TestSecretsAreRedactedBeforeTheyAreEscapedOrCut(t *testing.T) {
	t.Parallel()
	body := testutil.Must(writer.Summary(everywhere(strings.Repeat("a", 80)+" "+key, 1)))(t)
	testutil.Contains(t, body, "redacted")
	testutil.Lacks(t, body, "private")
}
