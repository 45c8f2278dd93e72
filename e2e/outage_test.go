package e2e

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"swarmbot/internal/config"
	"swarmbot/internal/run"
	modelsim "swarmbot/internal/sim/model"
	"swarmbot/internal/testutil"
	"swarmbot/internal/testutil/apptest"
)

func TestRateLimitFailsNoneOfTwelveQueuedIssues(t *testing.T) {
	t.Parallel()
	var limited atomic.Bool
	limited.Store(true)
	w := apptest.Start(t, apptest.Options{Files: files{"a": ""}, Model: func(modelsim.Request) modelsim.Reply {
		if limited.Load() {
			return modelsim.Fail(http.StatusTooManyRequests)
		}
		return modelsim.Python(`FINAL("Nothing to do.")`)
	}, Configure: func(c *config.Server) { c.Limits.Runs = 1 }})
	var issues []int
	for range 12 {
		issues = append(issues, w.Repo.OpenIssue("maintainer", "Anything", "", "swarm"))
	}
	w.Until("a comment says what its run waits for, after many refusals", func() bool {
		return len(w.Model.Requests()) >= 10 && slices.ContainsFunc(issues, func(issue int) bool {
			return strings.Contains(w.LastWord(issue), "Waiting for the model")
		})
	})
	limited.Store(false)
	w.Idle()
	var statuses []run.Status
	for _, r := range w.Runs() {
		statuses = append(statuses, r.Status)
	}
	testutil.Equal(t, statuses, slices.Repeat([]run.Status{run.NoChanges}, 12))
}

func TestModelOutageFreesTheWorkerAndLosesNothing(t *testing.T) {
	t.Parallel()
	const cause = "Overloaded <b>@team</b> ```"
	var down atomic.Bool
	down.Store(true)
	w := apptest.Start(t, apptest.Options{Files: files{"a": ""}, Model: modelsim.Route(
		modelsim.When("The other issue", modelsim.Turns(modelsim.Python(`FINAL("Nothing to do.")`))),
		modelsim.When("The first issue", modelsim.Turns(modelsim.Python(`thread("touch b"); FINAL(llm_query("Hello"))`))),
		modelsim.Otherwise(func(modelsim.Request) modelsim.Reply {
			if down.Load() {
				return modelsim.Reply{Status: 529, Error: cause, Header: http.Header{"Retry-After": {"1"}}}
			}
			return modelsim.Say("Done.")
		}),
	), Configure: func(c *config.Server) {
		c.AdminToken, c.Limits.Runs, c.Models.OutageWait = "the-admin-token", 1, 0
		c.Providers["other"], c.Models.Query = c.Providers["sim"], "other/small"
	}})
	issue := w.Repo.OpenIssue("maintainer", "The first issue", "", "swarm")
	w.Until("the run is postponed", func() bool {
		return strings.Contains(w.Log(), "run postponed") && strings.Contains(w.LastWord(issue), "Waiting for the model")
	})
	testutil.Contains(t, w.LastWord(issue), "`other/small` has been unavailable since", "````text\n", "HTTP 529: "+cause)
	testutil.Contains(t, dashboardPage(t, w, "/runs/"+w.Runs()[0].ID), "Waiting for <code>other/small</code>", "Overloaded &lt;b&gt;")

	other := w.Repo.OpenIssue("maintainer", "The other issue", "", "swarm")
	w.Until("the one worker has served another issue", func() bool { return strings.Contains(w.LastWord(other), "Nothing to do.") })

	down.Store(false)
	w.Idle()
	first := w.Runs()[0]
	testutil.Equal(t, []any{first.Status, first.Attempt, len(first.Result.Threads), len(w.Repo.BotComments(issue))}, []any{run.Unverified, 1, 1, 1})
	testutil.Equal(t, len(slices.DeleteFunc(w.Model.Requests(), func(r modelsim.Request) bool { return r.Model == "small" })), 2)
	testutil.Lacks(t, w.LastWord(issue)+dashboardPage(t, w, "/runs/"+first.ID), "unavailable")
}

func TestRetryAfterAModelOutageKeepsItsBase(t *testing.T) {
	t.Parallel()
	var down atomic.Bool
	down.Store(true)
	s := &stage{t: t}
	s.World = apptest.Start(t, apptest.Options{Files: files{"a": ""}, Model: func(r modelsim.Request) modelsim.Reply {
		switch {
		case r.Turn() == 0:
			return modelsim.Python(`print("looked")`)
		case down.Load():
			return modelsim.Fail(529)
		}
		return modelsim.Python(`FINAL("Nothing to do.")`)
	}, Configure: func(c *config.Server) { c.Models.OutageWait = 0 }})
	issue := s.issue("swarm")
	s.Until("the run is postponed", func() bool { return strings.Contains(s.Log(), "run postponed") })
	s.Stop()
	// It has waited as long as a run may.
	testutil.Must(s.database().Exec(`UPDATE contents SET state = CAST(json_set(CAST(state AS TEXT), '$.delays', 1000000) AS BLOB)`))(t)
	s.Serve()
	s.Idle()
	testutil.Equal(t, s.Runs()[0].Result.Cause, run.CauseModel)

	down.Store(false)
	s.push("maintainer", "main", files{"news": ""})
	testutil.Contains(t, s.Say(issue, "/swarm retry"), "Nothing to do.")
	testutil.Equal(t, len(slices.DeleteFunc(s.Model.Requests(), func(r modelsim.Request) bool { return r.Turn() > 0 })), 1)
}

func dashboardPage(t *testing.T, w *apptest.World, path string) string {
	request := testutil.Must(http.NewRequestWithContext(t.Context(), http.MethodGet, w.URL+path, nil))(t)
	request.Header.Set("Authorization", "Bearer "+w.Config.AdminToken)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	testutil.OK(t, err)
	defer response.Body.Close()
	return string(testutil.Must(io.ReadAll(response.Body))(t))
}

func TestSummaryNamesTheFallback(t *testing.T) {
	t.Parallel()
	w := apptest.Start(t, apptest.Options{Files: files{"a": ""}, Model: func(r modelsim.Request) modelsim.Reply {
		if r.Model != "spare" {
			return modelsim.Fail(http.StatusServiceUnavailable)
		}
		return modelsim.Python(`FINAL("Nothing to do.")`)
	}, Configure: func(c *config.Server) { c.Models.Fallback = []string{"sim/spare"} }})
	testutil.Contains(t, w.Say(w.Repo.OpenIssue("maintainer", "Anything", ""), "/swarm"), "Nothing to do.", "part of this was done by `sim/spare`")
}
