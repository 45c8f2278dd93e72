package web

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"swarmbot/internal/app/record"
	"swarmbot/internal/run"
	"swarmbot/internal/server/web/stats"
	githubsim "swarmbot/internal/sim/github"
	"swarmbot/internal/store"
	"swarmbot/internal/testutil"
)

// opened finishes a run that has opened a pull request.
func (s *site) opened(repo *githubsim.Repo, number int, state store.PullState, proof run.ProofVerdict, usd float64) string {
	w := s.start(repo, run.Request{Title: "An issue"})
	w.spend("planner", usd)
	testutil.OK(s.t, w.OpenedPull(s.t.Context(), number, state))
	testutil.OK(s.t, w.SaveState(s.t.Context(), record.State{Titled: fmt.Sprint("Change ", number)}))
	return w.end(run.Result{Status: run.Verified, Check: &run.Check{Commands: []run.Command{{Stage: "verify"}}, Proof: run.Proof{Verdict: proof}}})
}

func decoded[T any](b *browser, address string) (value T) {
	b.t.Helper()
	shown := b.get(address)
	testutil.Equal(b.t, shown.Status, http.StatusOK)
	testutil.OK(b.t, json.Unmarshal([]byte(shown.Body), &value))
	return value
}

func TestStatsAndPullRequestsInTheAPI(t *testing.T) {
	s := newSite(t)
	script := s.script()
	testutil.Equal(t, script.get("/api/stats").Body, `{"runs":0,"statuses":{"awaiting_approval":0,"cancelled":0,"failed":0,"incomplete":0,`+
		`"needs_input":0,"no_changes":0,"queued":0,"running":0,"unverified":0,"verified":0},`+
		`"pull_requests":{"opened":0,"merged":0,"open":0,"closed":0,"unknown":0,"proven":0},`+
		`"cost_usd":0,"cost_estimated":false,"proven_share":null,"cost_per_merged_usd":null,"days":[]}`+"\n")

	yesterday := today().Add(-day).Format(time.DateOnly)
	first := s.opened(s.shop, 2, store.PullMerged, run.Proven, 1)
	s.opened(s.shop, 3, store.PullClosed, run.Weak, 2)
	s.opened(s.vault, 2, store.PullMerged, run.Untested, 4)
	failed := s.start(s.shop, run.Request{})
	failed.spend("planner", 8)
	failed.end(run.Result{Status: run.Failed})

	type figures struct {
		Runs            int
		Pulls           stats.Pulls
		USD             float64
		Share, PerMerge *float64
	}
	for query, want := range map[string]figures{
		"from=" + yesterday: {4, stats.Pulls{Opened: 3, Merged: 2, Closed: 1, Proven: 1}, 15, new(1.0 / 3), new(7.5)},
		"repo=acme/shop":    {3, stats.Pulls{Opened: 2, Merged: 1, Closed: 1, Proven: 1}, 11, new(0.5), new(11.0)},
		"status=failed":     {Runs: 1, USD: 8},
		"to=" + yesterday:   {},
	} {
		got := decoded[stats.Totals](script, "/api/stats?"+query)
		testutil.Equal(t, figures{got.Runs, got.Pulls, got.CostUSD, got.ProvenShare, got.CostPerMergedUSD}, want)
		testutil.Equal(t, len(decoded[struct{ Runs []run.Report }](script, "/api/runs?"+query).Runs), want.Runs)
	}
	var runs int
	for _, day := range decoded[struct{ Days []stats.Day }](script, "/api/stats").Days {
		runs += day.Runs
	}
	testutil.Equal(t, runs, 4)

	testutil.Equal(t, regexp.MustCompile(`\d{4}-[\dT:.-]+Z`).ReplaceAllString(script.get("/api/pulls?repo=acme/shop&state=merged").Body, "TIME"),
		`{"pull_requests":[{"repo":"acme/shop","number":2,"url":"`+s.sim.URL+`/acme/shop/pull/2","title":"Change 2","state":"merged","proof":"proven",`+
			`"run":"`+first+`","created_at":"TIME","runs":1,"cost_usd":1,"cost_estimated":false}]}`+"\n")
	for path, want := range map[string]string{"/api/pulls": "4 2 1", "/api/runs": "8 4 2 1"} {
		type items []struct {
			USD json.Number `json:"cost_usd"`
		}
		var costs []string
		for next, more := "", true; more; more = next != "" {
			page := decoded[struct {
				Runs  items
				Pulls items `json:"pull_requests"`
				Next  string
			}](script, path+"?limit=1&before="+next)
			costs, next = append(costs, append(page.Runs, page.Pulls...)[0].USD.String()), page.Next
		}
		testutil.Equal(t, strings.Join(costs, " "), want)
	}
}

func TestBadFiltersAreNamed(t *testing.T) {
	s := newSite(t)
	for address, want := range map[string]string{
		"/api/stats?from=yesterday":                "from must be a day",
		"/api/runs?to=2026-02-30":                  "to must be a day",
		"/overview?from=0001-01-01":                "from must be a day",
		"/api/pulls?from=2026-03-02&to=2026-03-01": "from must not be later",
		"/api/pulls?state=odd":                     "state must be one of",
		"/api/pulls?before=2":                      "before must be",
		"/api/pulls?limit=1001":                    "limit must be",
	} {
		shown := s.script().get(address)
		testutil.Equal(t, shown.Status, http.StatusBadRequest)
		testutil.Contains(t, shown.Body, want)
	}
	testutil.Contains(t, s.script().get("/overview?from=2026-03-02&to=2026-03-01").Body, "No runs in this period")
}

func TestOverviewShowsAWriterOnlyTheirRepositories(t *testing.T) {
	s := newSite(t)
	s.opened(s.shop, 2, store.PullMerged, run.Proven, 1.25)
	theirs := s.opened(s.vault, 3, store.PullMerged, run.Proven, 7)
	testutil.Contains(t, s.admin().get("/overview").Body, "Change 3", "$8.25")

	b, landed := s.visitor("maintainer", "/overview")
	testutil.Contains(t, landed.Body, "Change 2", "$1.25")
	testutil.Lacks(t, landed.Body, "vault", "Change 3", "$8.25")
	testutil.Lacks(t, b.get("/overview?repo=acme/vault").Body, "Change 3", "$7.00")
	testutil.Equal(t, b.get("/overview?before="+theirs+".3").Status, http.StatusNotFound)
	testutil.Contains(t, s.browser().get("/overview").URL, "/signin")
	for _, path := range []string{"/api/stats", "/api/pulls"} {
		testutil.Equal(t, b.get(path).Status, http.StatusUnauthorized)
	}
}
