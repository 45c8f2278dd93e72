package web

import (
	"strings"
	"testing"

	"swarmbot/internal/app/record"
	"swarmbot/internal/app/review/findings"
	"swarmbot/internal/run"
	"swarmbot/internal/store"
	"swarmbot/internal/testutil"
)

func TestAReviewShowsWhatItFound(t *testing.T) {
	s := newSite(t)
	b, review := s.script(), run.Request{Mode: run.ModeReview}
	found := []run.Finding{
		{Path: "cart.py", Line: 3, Severity: "low", Title: "A typo"},
		{Path: "cart.py", Line: 7, Severity: "high", Title: "The total is wrong", Test: &run.Reproduction{State: run.Reproduced}},
	}
	w := s.start(s.shop, review)
	w.record(run.Event{Check: &run.Check{Subject: "setup"}}, run.Event{Check: &run.Check{Subject: "gate", Commands: []run.Command{{Stage: "verify", Line: "make test"}}}})
	id := w.end(run.Result{Status: run.NoChanges, Findings: found})

	shown := wording(b.get("/runs/" + id).Body)
	testutil.Contains(t, shown, "Status: 2 findings, 1 high", "1 reproduced by a test", "Tests of the reviewed commit", "Setup on the reviewed commit")
	testutil.Lacks(t, shown, "no changes", "Verify", "to be published", "base commit")
	testutil.Contains(t, b.get("/runs").Body, `class="badge high"><span>2 findings, 1 high<`)
	for _, path := range []string{"/api/runs", "/api/runs/" + id} {
		testutil.Contains(t, b.get(path).Body, `"status":"no_changes"`, `"mode":"review"`, `"severity":"high","title":"The total is wrong"`, `"reproduced":true`)
	}

	// The findings of an earlier review may still fail the check.
	w = s.start(s.shop, review)
	testutil.OK(t, w.SaveState(t.Context(), record.State{Known: []findings.Finding{{}, {DismissedBy: "maintainer"}}}))
	testutil.Contains(t, wording(b.get("/runs/"+w.end(run.Result{Status: run.NoChanges})).Body), "Status: no new findings", "1 open finding of earlier reviews")

	id = s.start(s.shop, review).end(run.Result{Status: run.Incomplete, Findings: found[:1]})
	testutil.Contains(t, wording(b.get("/runs/"+id).Body), "Status: incomplete", "1 finding, 1 low")
	testutil.Contains(t, b.get("/runs?status=incomplete").Body, "1 finding, 1 low")
}

func TestATurnIsLabelledByItsRound(t *testing.T) {
	s := newSite(t)
	w := s.start(s.shop, run.Request{})
	for _, turn := range []run.Turn{{}, {Repair: true}, {Repair: true, Round: run.RoundWeakened}, {Round: run.RoundUntested}} {
		w.record(run.Event{Turn: &turn})
	}
	testutil.Contains(t, wording(s.script().get("/runs/"+w.end(run.Result{Status: run.Verified})).Body), "Turn 1 what the planner was told", "Turn 2 repair after a failed verify",
		"Turn 3 asked to restore weakened tests", "Turn 4 asked to add a test")
}

func TestHintsFitAScheduledRun(t *testing.T) {
	s := newSite(t)
	b := s.admin()
	_, _, err := s.worker.CreateRun(t.Context(), store.Run{
		ID: "timed", Installation: s.shop.InstallationID(), RepoID: s.shop.ID, Root: -1, Origin: []byte(`{"quiet":true}`),
		Request: run.Request{Kind: run.KindSchedule, Mode: run.ModeChange, Repo: "acme/shop"},
	})
	testutil.OK(t, err)
	queued := b.get("/runs/timed").Body
	testutil.Contains(t, queued, "the same schedule", "may quote it")
	testutil.Lacks(t, queued, "the same issue", "comment on GitHub")

	// A schedule that has been removed keeps no issue.
	testutil.OK(t, testutil.Must(s.worker.Acquire(t.Context(), "timed"))(t).Finish(t.Context(), run.Result{Status: run.NeedsInput, Question: "Which?"}))
	asked := b.get("/runs/timed").Body
	testutil.Contains(t, asked, "Answer it in the schedule’s instructions")
	testutil.Lacks(t, asked, "on GitHub")
}

func TestARunsPageSaysWhereASecretWas(t *testing.T) {
	s := newSite(t)
	b := s.script()
	shown := func(id string) string { return wording(b.get("/runs/" + id).Body) }
	const request, files = "in the request or its discussion", "in the repository’s files"

	w := s.start(s.shop, run.Request{})
	testutil.Lacks(t, shown(w.id), "Replace a secret")
	w.record(run.Event{Leak: run.LeakFiles})
	testutil.Contains(t, shown(w.id), "Replace a secret.", files)
	ended := shown(w.end(run.Result{Status: run.Verified, Leaks: []run.Leak{run.LeakTool, run.LeakFiles}}))
	testutil.Equal(t, strings.Count(ended, files), 1)
	testutil.Contains(t, ended, "and in an issue, a log or a file that the run looked up")
	testutil.Lacks(t, ended, request)

	testutil.Contains(t, shown(s.queue(s.shop, run.Request{Redacted: true})), request)
}

func TestCostlyMarkdownIsShownAsText(t *testing.T) {
	s := newSite(t)
	nested := strings.Repeat("- ", 3250) + "a" + strings.Repeat("\n", 6500) + "/swarm"
	b := s.script()
	for _, id := range []string{s.queue(s.shop, run.Request{Body: nested}), everywhere(s, nested)} {
		// A parser without limits makes 3,250 lists of it.
		shown := b.get("/runs/" + id).Body
		testutil.Equal(t, strings.Count(shown, "<ul>"), 0)
		testutil.Equal(t, strings.Contains(shown, `<code class="language-text">`+nested), true)
	}
}
