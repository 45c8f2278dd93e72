package web

import (
	"fmt"
	"net/http"
	"testing"

	"swarmbot/internal/run"
	"swarmbot/internal/store"
	"swarmbot/internal/testutil"
)

func TestDismissedFindingsAreListedAndRemoved(t *testing.T) {
	s := newSite(t)
	for name, id := range map[string]int64{"acme/shop": s.shop.ID, "acme/vault": s.vault.ID} {
		testutil.OK(t, s.worker.SaveDismissals(t.Context(), store.Pull{RepoID: id, Number: 7}, []store.Dismissal{
			{ID: "f1", Repo: name, Title: "<b>Leak in " + name, Replies: []string{"ann: <script>" + modelKey}},
		}, nil))
	}
	visitor, landed := s.visitor("maintainer", "/dismissed")
	testutil.Contains(t, landed.Body, "&lt;b&gt;Leak in acme/shop", "ann: &lt;script&gt;")
	testutil.Lacks(t, landed.Body+visitor.get("/dismissed?repo=acme/vault").Body, "Leak in acme/vault", "0123456789")

	form := func(repoID int64) []string { return []string{"repo_id", fmt.Sprint(repoID), "number", "7", "id", "f1"} }
	testutil.Equal(t, visitor.submit("/dismissed/remove", form(s.vault.ID)...).Status, http.StatusNotFound)
	testutil.Equal(t, visitor.post("/dismissed/remove", form(s.shop.ID)...).Status, http.StatusForbidden)
	testutil.Equal(t, visitor.submit("/dismissed/remove", "id", "f1").Status, http.StatusBadRequest)
	testutil.Contains(t, visitor.submit("/dismissed/remove", form(s.shop.ID)...).Body, "No dismissed findings")
	testutil.Contains(t, s.admin().get("/dismissed").Body, "Leak in acme/vault")
}

func TestARunsPageShowsExplorersAndReproductions(t *testing.T) {
	s := newSite(t)
	w := s.start(s.shop, run.Request{Mode: run.ModeReview})
	w.record(
		run.Event{Exploration: &run.Exploration{Thread: run.Thread{ID: "e1", Task: "Look around"}}},
		run.Event{Step: &run.Step{Thread: "e1", Tool: "shell", Text: "grep total"}},
		run.Event{Finding: &run.Finding{Severity: "high", Test: &run.Reproduction{State: run.FailsOnBase, TestFile: run.TestFile{Content: "assert <a>"}}}},
	)
	testutil.Contains(t, s.admin().get("/runs/"+w.end(run.Result{Status: run.NoChanges})).Body, "Look around", "grep total", "assert &lt;a&gt;", "proved nothing")
}
