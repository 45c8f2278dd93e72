package web

import (
	"encoding/json"
	"html"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"swarmbot/internal/app/record"
	"swarmbot/internal/run"
	"swarmbot/internal/store"
	"swarmbot/internal/testutil"
)

// everywhere finishes a run that has words in each place where people or models put any.
func everywhere(s *site, words string) string {
	w := s.start(s.shop, run.Request{
		Title: words, Body: words, Instructions: words, Author: words, Plan: words, Recipe: words,
		Discussion: []run.Comment{{Author: words, Where: words, Body: words}},
	})
	diff := "diff --git a/" + words + " b/" + words + "\n@@ -1 +1 @@\n+" + words + "\n"
	thread := run.Thread{
		ID: "t1", Task: words, Agent: words, Model: words, Started: time.Now(), Finished: time.Now(), Error: words, Report: words + ".",
		Files: []string{words}, Diff: diff, Conflicts: []string{words}, Branch: words,
		Withheld: []run.Withheld{{Path: words, Reason: words, Patch: diff}},
	}
	w.record(
		run.Event{Turn: &run.Turn{Prompt: words, Text: words}, Note: words, Blocked: words},
		run.Event{Cell: &run.Cell{Number: 1, Code: words, Output: words, Done: true}},
		run.Event{Thread: &thread, Step: &run.Step{Thread: "t1", Text: words}},
		run.Event{Step: &run.Step{Thread: "t1", Tool: words, Text: words, Output: words}},
		run.Event{Step: &run.Step{Thread: "t1", Tool: "shell", Text: string(testutil.Must(json.Marshal(map[string]string{words: words}))(s.t))}},
		run.Event{Check: &run.Check{Subject: "gate", Commands: []run.Command{{Line: words, Source: words, Error: words, Output: words}}}},
		run.Event{Finding: &run.Finding{Path: words, Severity: words, Title: words, Body: words, Suggestion: words}},
	)
	testutil.OK(s.t, w.OpenedPull(s.t.Context(), 2, store.PullOpen))
	testutil.OK(s.t, w.SaveState(s.t.Context(), record.State{Opened: 2}))
	return w.end(run.Result{
		Status: run.Incomplete, Error: words, Summary: words, Question: words, Branch: words,
		Changes: []run.Change{{Path: words}}, Threads: []run.Thread{thread},
	})
}

func TestOtherPeoplesWordsStayText(t *testing.T) {
	s := newSite(t)
	id := everywhere(s, `"'></pre><script>x</script><img src=x onerror=y> [a](javascript:z) ![b](https://elsewhere.example/b.png) `+"\u202e\x1b[31m")
	b := s.admin()
	for _, path := range []string{"/runs", "/runs/" + id, "/runs?repo=%22%3E%3Cscript%3Ex", "/overview"} {
		shown := b.get(path)
		testutil.Equal(t, shown.Status, http.StatusOK)
		testutil.Contains(t, shown.Body, "&lt;script&gt;x")
		testutil.Lacks(t, shown.Body, "<script>", "<img src=x", `href="javascript`, `src="http`, "\u202e", "\x1b")
	}
	testutil.Contains(t, b.get("/runs/"+id).Body, "‹U&#43;202E›")
}

func TestSecretsAreRedacted(t *testing.T) {
	s := newSite(t)
	token := "ghs_" + strings.Repeat("a1B2", 9)
	id := everywhere(s, "key "+modelKey+" and "+token)
	for _, path := range []string{"/runs", "/runs/" + id, "/api/runs", "/api/runs/" + id, "/overview", "/api/pulls"} {
		shown := s.script().get(path).Body
		testutil.Contains(t, shown, "[redacted]")
		testutil.Lacks(t, shown, "0123456789", token)
	}
}

func TestPagesLoadOnlyOurOwnFiles(t *testing.T) {
	s := newSite(t)
	b := s.admin()
	inline := regexp.MustCompile(`<style|\s(style|on\w+)=|<script[^>]*>[^<]`)
	for _, path := range []string{"/signin", "/runs", "/runs/" + everywhere(s, "words"), "/overview", "/runs/nosuchrun", "/setup", "/install", "/installed"} {
		shown := b.get(path)
		policy := shown.Header.Get("Content-Security-Policy")
		testutil.Contains(t, policy, "default-src 'none'", "script-src 'self';", "frame-ancestors 'none'", "form-action 'self'")
		testutil.Lacks(t, policy, "unsafe", "http", "*")
		testutil.Equal(t, shown.Header.Get("Cache-Control"), "no-store")
		testutil.Equal(t, inline.FindString(shown.Body), "")
		for _, file := range regexp.MustCompile(`(?:<link [^>]*href|src)="([^"]*)"`).FindAllStringSubmatch(shown.Body, -1) {
			if !strings.HasPrefix(file[1], "/assets/") || b.get(file[1]).Status != http.StatusOK {
				t.Errorf("%s loads %s", path, file[1])
			}
		}
	}
	testutil.Equal(t, b.get("/assets/..%2Flayout.html").Status, http.StatusNotFound)
}

var (
	markup  = regexp.MustCompile(`(?s)^.*<main[^>]*>|<svg.*?</svg>|<[^>]*>`)
	lengths = regexp.MustCompile(`\b(\d+m )?\d+(\.\d)?s\b`)
)

// wording returns what a page says, without what differs from run to run.
func wording(body string) string {
	var said strings.Builder
	body = strings.NewReplacer("</dt>", ": ", "</td>", " ").Replace(body)
	for line := range strings.Lines(lengths.ReplaceAllString(html.UnescapeString(markup.ReplaceAllString(body, "")), "TIME")) {
		if words := strings.Fields(line); len(words) > 0 {
			said.WriteString(strings.Join(words, " ") + "\n")
		}
	}
	return regexp.MustCompile(`\d+ minutes? ago`).ReplaceAllString(said.String(), "just now")
}

func TestWording(t *testing.T) {
	s := newSite(t)
	w := s.start(s.shop, run.Request{Title: "The cart forgets", Body: "It is *empty* after a reload.", Author: "reporter"})
	thread := run.Thread{
		ID: "t1", Task: "Keep the cart", Agent: "builtin", Started: time.Now(), Finished: time.Now().Add(time.Second), OK: true, Merged: true,
		Report: "It is saved now.", Diff: "diff --git a/cart.py b/cart.py\n--- a/cart.py\n+++ b/cart.py\n@@ -7 +7 @@\n-drop()\n+save()\n",
	}
	w.record(
		run.Event{Turn: &run.Turn{Prompt: "The request.", Text: "One thread will do.\n```python\nthread('Keep the cart')\n```"}},
		run.Event{Cell: &run.Cell{Number: 1, Code: "thread('Keep the cart')", Done: true, Output: "t1 is done"}},
		run.Event{Thread: &thread, Step: &run.Step{Thread: "t1", Tool: "shell", Text: "ls", Output: "cart.py"}},
		run.Event{Check: &run.Check{Subject: "gate", Commit: "0123456789", Commands: []run.Command{
			{Stage: "verify", Line: "make test", Source: "Makefile", ExitCode: 2, Output: "1 test failed"},
		}}},
	)
	w.spend("planner", 0.25)
	w.spend("t1", 1.5)
	testutil.OK(t, w.SaveState(t.Context(), record.State{Opened: 2}))
	id := w.end(run.Result{
		Status: run.Incomplete, Error: "verify failed: make test", Summary: "The cart is kept.", Head: "0123456789", Branch: "swarm/1",
		Changes: []run.Change{{Path: "cart.py", Added: 1, Removed: 1}},
	})
	b := s.admin()
	for name, path := range map[string]string{
		"run": "/runs/" + id, "runs": "/runs", "signin": "/signin", "install": "/install", "installed": "/installed", "closed": "/setup",
	} {
		testutil.Golden(t, name+".txt", strings.ReplaceAll(wording(b.get(path).Body), id, "ID"))
	}
}

func TestPageFollowsAnotherProcess(t *testing.T) {
	s := newSite(t)
	w := s.start(s.shop, run.Request{})
	b := s.admin()
	look := func() answer {
		shown := b.get("/runs/" + w.id)
		if version := regexp.MustCompile(`data-version="(.*?)"`).FindStringSubmatch(shown.Body); version != nil {
			b.header.Set("If-None-Match", html.UnescapeString(version[1]))
		}
		return shown
	}
	look()
	w.record(run.Event{Note: "Reading the code"})
	testutil.Contains(t, look().Body, "Reading the code")
	w.spend("planner", 2)
	testutil.Contains(t, look().Body, "$2.00")
	w.end(run.Result{Status: run.Failed})
	testutil.Contains(t, look().Body, "Retry")
	testutil.Equal(t, look().Status, http.StatusNotModified)
	testutil.OK(t, s.worker.Requeue(t.Context(), testutil.Must(s.worker.Run(t.Context(), w.id))(t), store.Requeue{Reason: run.ReasonRetry}))
	testutil.Contains(t, look().Body, "attempt 2", "Cancel run")
}

func TestRetry(t *testing.T) {
	s := newSite(t)
	id := s.start(s.shop, run.Request{BudgetUSD: 1}).end(run.Result{Status: run.Incomplete, Cause: run.CauseBudget, Error: "out of money"})
	b, retry := s.admin(), "/runs/"+id+"/retry"
	testutil.Contains(t, b.get("/runs/"+id).Body, `name="budget"`, "out of money")
	for _, budget := range []string{"10.01", "0", "-1", "NaN", "much"} {
		testutil.Contains(t, b.submit(retry, "budget", budget).Body, "at most 10 dollars")
	}
	testutil.Lacks(t, b.submit(retry, "budget", "4").Body, "out of money")
	stored := testutil.Must(s.worker.Run(t.Context(), id))(t)
	testutil.Equal(t, []any{stored.Status, stored.Attempt, stored.Request.BudgetUSD}, []any{run.Queued, 2, 4.0})
	testutil.Equal(t, b.submit(retry).Status, http.StatusConflict)
}

func TestApprove(t *testing.T) {
	s := newSite(t)
	w := s.start(s.shop, run.Request{Mode: run.ModePlan})
	testutil.OK(t, w.Prepared(t.Context(), run.Attempt{Trusted: "main", Start: run.Start{Base: "abcdef012345", Fork: true}}, nil))
	id := w.end(run.Result{Status: run.AwaitingApproval, Summary: "The plan."})
	b, approve := s.admin(), "/runs/"+id+"/approve"
	testutil.Contains(t, b.get("/runs/"+id).Body, `name="attempt" value="1"`, "abcdef0", "secrets")
	testutil.Equal(t, b.submit(approve, "attempt", "2").Status, http.StatusConflict)
	testutil.Equal(t, s.browser().post(approve, "attempt", "1").Status, http.StatusForbidden)

	testutil.Lacks(t, b.submit(approve, "attempt", "1").Body, "Approve<")
	stored := testutil.Must(s.worker.Run(t.Context(), id))(t)
	testutil.Equal(t, stored.Request.Plan, "The plan.")
	testutil.Equal(t, testutil.Must(s.worker.Approval(t.Context(), id))(t), &store.Approval{By: "admin", ForkCommit: "abcdef012345"})
	testutil.Equal(t, b.submit(approve, "attempt", "2").Status, http.StatusConflict)
}

func TestPageSaysWhatTheResultDoesNot(t *testing.T) {
	s := newSite(t)
	b, asks := s.admin(), run.Result{Status: run.NeedsInput, Question: "Which currency?"}
	testutil.Contains(t, b.get("/runs/"+s.start(s.shop, run.Request{}).end(asks)).Body, "Answer it on GitHub")

	_, _, err := s.worker.CreateRun(t.Context(), store.Run{ID: "local", Repo: "shop"})
	testutil.OK(t, err)
	testutil.OK(t, testutil.Must(s.worker.Acquire(t.Context(), "local"))(t).Finish(t.Context(), asks))
	testutil.Contains(t, b.get("/runs/local").Body, "another <code>swarm run</code>")
	testutil.Contains(t, b.get("/runs?repo=shop").Body, "<option selected>shop<")

	for path, want := range map[string]string{"//elsewhere.example/": "no page at this address", "/odd": "no page at this address", "/api/odd": `{"error":`} {
		shown := s.script().get(path)
		testutil.Equal(t, shown.Status, http.StatusNotFound)
		testutil.Contains(t, shown.Body, want)
	}
}

func TestListFiltersAndPages(t *testing.T) {
	s := newSite(t)
	failed := s.start(s.vault, run.Request{Title: "The oldest"}).end(run.Result{Status: run.Failed})
	for range pageSize {
		s.queue(s.shop, run.Request{Title: "A newer one"})
	}
	b := s.admin()
	first := b.get("/runs").Body
	testutil.Lacks(t, first, failed)
	older := html.UnescapeString(regexp.MustCompile(`rel="next" href="(.*?)"`).FindStringSubmatch(first)[1])
	for _, path := range []string{older, "/runs?status=failed", "/runs?repo=acme/vault"} {
		shown := b.get(path).Body
		testutil.Contains(t, shown, "The oldest")
		testutil.Lacks(t, shown, "A newer one", `rel="next"`)
	}
	for _, path := range []string{"/runs?repo=acme/shop&status=failed", "/runs?repo=%00", "/runs?repo=%FF"} {
		testutil.Contains(t, b.get(path).Body, "No run matches")
	}
	testutil.Equal(t, b.get("/runs?status=odd").Status, http.StatusBadRequest)
}
