package web

import (
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"swarmbot/internal/run"
	"swarmbot/internal/testutil"
)

func TestAPI(t *testing.T) {
	s := newSite(t)
	script := s.script()
	ids := func(query string) (found []string) {
		var list struct{ Runs []run.Report }
		testutil.OK(t, json.Unmarshal([]byte(script.get("/api/runs"+query).Body), &list))
		for _, run := range list.Runs {
			found = append(found, run.ID)
		}
		return found
	}
	testutil.Equal(t, script.get("/api/runs").Body, `{"runs":[]}`+"\n")

	w := s.start(s.shop, run.Request{})
	thread := run.Thread{ID: "t1", Task: "Keep the cart"}
	w.record(run.Event{Thread: &thread})
	testutil.Contains(t, script.get("/api/runs/"+w.id).Body, `"status":"running"`, `"task":"Keep the cart"`)
	w.spend("t1", 0.5)
	thread.OK, thread.Merged, thread.Files = true, true, []string{"cart.py"}
	w.end(run.Result{Status: run.Verified, Branch: "swarm/1", Summary: "Kept.", Threads: []run.Thread{thread}})
	testutil.Equal(t, regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z`).ReplaceAllString(strings.TrimSpace(script.get("/api/runs/"+w.id).Body), "TIME"),
		`{"id":"`+w.id+`","status":"verified","branch":"swarm/1","summary":"Kept.","error":"","cost_usd":0.5,"base_failed":false,`+
			`"threads":[{"id":"t1","task":"Keep the cart","ok":true,"merged":true,"discarded":false,"files_changed":["cart.py"],"branch":""}],"commands":[],"notes":[],"blocked_hosts":[],`+
			`"tests":{"passed":0,"failed":0,"skipped":0,"known_failures":0,"flaky":[],"weakened":[],"rewritten":[],"new_failures":[],"old_failures":[]},`+
			`"proof":{"verdict":"","tests":[],"unnoticed":[],"untried":0,"comments_only":false},"rewritten_files":[],"cost_estimated":false,"findings":[],`+
			`"repo":"acme/shop","number":1,"created_at":"TIME","url":""}`)

	newer := s.queue(s.vault, run.Request{})
	testutil.Equal(t, ids(""), []string{newer, w.id})
	testutil.Equal(t, ids("?limit=1"), []string{newer})
	for _, query := range []string{"?before=" + newer, "?status=verified", "?repo=ACME/shop"} {
		testutil.Equal(t, ids(query), []string{w.id})
	}

	missing := script.get("/api/runs/nosuchrun")
	testutil.Equal(t, []any{missing.Status, missing.Body}, []any{http.StatusNotFound, `{"error":"not found"}` + "\n"})
	testutil.Contains(t, script.get("/api/runs?limit=0").Body, `{"error":"limit must be`)
	testutil.Equal(t, script.get("/metrics").Status, http.StatusOK)
	testutil.Equal(t, s.admin().get("/metrics").Status, http.StatusUnauthorized)
}
