package main

import (
	"strings"
	"testing"
	"time"

	"swarmbot/internal/app/review/findings"
	"swarmbot/internal/config"
	"swarmbot/internal/run"
	"swarmbot/internal/testutil"
)

func TestScoresOfReviews(t *testing.T) {
	t.Parallel()
	faulty := task{name: "faulty", faults: []fault{{{"a", 10, 12}, {"b", 1, 1}}, {{"a", 30, 30}}}}
	at := func(path string, first, last int) run.FindingReport {
		return run.FindingReport{Path: path, Line: first, EndLine: last, Reproduced: first == 8}
	}
	scores := []score{
		// A hit by its last line, the same fault again, and a miss by one line.
		scoreOf(faulty, findings.Report{
			Report: run.Report{ID: "r1", CostUSD: 0.25}, Conclusion: "failure", Findings: []run.FindingReport{at("a", 8, 10), at("b", 1, 1), at("a", 31, 31)},
		}),
		scoreOf(task{name: "clean"}, findings.Report{Report: run.Report{ID: "r2", CostUSD: 0.1}, Conclusion: "success", Findings: []run.FindingReport{at("a", 8, 10)}}),
		scoreOf(faulty, findings.Report{Report: run.Report{ID: "r3", Status: run.Incomplete, Error: "budget"}, Conclusion: "failure"}),
	}
	scores[0].Took = time.Minute
	var out strings.Builder
	testutil.OK(t, printScores(&out, &config.Server{Models: config.Models{Thread: "a/small"}}, scores))
	testutil.Contains(t, out.String(), "Recall 25%, precision 25%, cost $0.3500")
	testutil.Golden(t, "reviews.txt", out.String())
}

func TestBadReviewTasksAreRefused(t *testing.T) {
	t.Parallel()
	const good = "-- change.md --\nEdit a\n-- repo/a --\nx\n-- change/a --\ny\n-- faults.txt --\n"
	for want, archive := range map[string]string{
		"no files under change/": strings.Replace(good, "change/", "", 1),
		"change.md is empty":     strings.Replace(good, "Edit a", "", 1),
		"expected a place":       good + "a:1\n",
		"no lines a:1-2":         good + "a:1-2\n",
		"no lines b:1-1":         good + "a:1-1 b:1-1\n",
	} {
		dir := t.TempDir()
		testutil.WriteFiles(t, dir, files{"a.txtar": archive})
		if _, err := loadTasks([]string{dir}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
