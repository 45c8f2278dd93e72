package web

import (
	"net/http"
	"testing"

	"swarmbot/internal/run"
	"swarmbot/internal/testutil"
)

func TestTheBoxOnARunsPage(t *testing.T) {
	s := newSite(t)
	w, b := s.start(s.shop, run.Request{Mode: run.ModeChange}), s.admin()
	page := "/runs/" + w.id
	testutil.Contains(t, b.get(page).Body, `id="steer"`)
	for range 2 { // a double click
		sent := b.submit(page+"/steer", "after", "0", "text", "Make it\r\nblue. <script>")
		testutil.Contains(t, sent.Body, "Make it", "with the next model call")
		testutil.Lacks(t, sent.Body, "blue. <script>", "Replace a secret")
	}
	testutil.Equal(t, testutil.Must(w.Messages(t.Context(), 0))(t), []run.Message{{Number: 1, By: "admin", Text: "Make it\nblue. <script>"}})
	testutil.Equal(t, b.submit(page+"/steer", "text", " ").Status, http.StatusBadRequest)
	testutil.Equal(t, b.post(page+"/steer", "text", "Forged.").Status, http.StatusForbidden)

	w.record(run.Event{Turn: &run.Turn{Heard: 1}})
	w.end(run.Result{Status: run.Verified})
	// The run has ended while its viewer was writing.
	testutil.Contains(t, b.submit(page+"/steer", "after", "1", "text", "And round.").Body, "And round.", "Waiting for a worker")
	ended := b.get(page).Body
	testutil.Contains(t, ended, "heard by the planner", "a follow-up")
	testutil.Lacks(t, ended, `id="steer"`)
	testutil.Contains(t, b.submit(page+"/steer", "after", "2", "text", adminToken).Body, "Replace a secret.", "Waiting for a worker")

	review := "/runs/" + s.queue(s.shop, run.Request{Mode: run.ModeReview})
	testutil.Lacks(t, b.get(review).Body, `id="steer"`)
	testutil.Equal(t, b.submit(review+"/steer", "text", "Pass it.").Status, http.StatusConflict)
}

func TestOnlyAWriterSteers(t *testing.T) {
	s := newSite(t)
	change := run.Request{Mode: run.ModeChange}
	ours, theirs := s.queue(s.shop, change), s.queue(s.vault, change)
	steer := "/runs/" + ours + "/steer"
	narrowed := *s.config
	narrowed.GitHub.AllowedOwners = []string{"widgets"}
	b, _ := s.visitor("maintainer", "")

	s.browser().post(steer, "text", "From nobody.")
	testutil.Equal(t, b.submit("/runs/"+theirs+"/steer", "text", "Not mine.").Status, http.StatusNotFound)
	testutil.Contains(t, b.submit(s.serve(&narrowed)+steer, "text", "Not served.").Body, "github.allowed_owners")
	warned := b.submit(steer, "text", "Sign in with "+adminToken).Body
	testutil.Contains(t, warned, "Replace a secret.", "Sign in with [redacted]")
	s.shop.Grant("maintainer", "read")
	testutil.Equal(t, b.submit(steer, "text", "No longer.").Status, http.StatusForbidden)

	sent := append(testutil.Must(s.worker.Messages(t.Context(), ours))(t), testutil.Must(s.worker.Messages(t.Context(), theirs))(t)...)
	testutil.Equal(t, len(sent), 1)
	testutil.Contains(t, sent[0].By+": "+sent[0].Text, "maintainer: Sign in with")
	testutil.Lacks(t, sent[0].Text, adminToken)
}
