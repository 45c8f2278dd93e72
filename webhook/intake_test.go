package webhook

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"swarmbot/internal/testutil"
)

var command = event("created", anIssue, aComment(1, "/swarm fix it"))

func TestBadInputStoresNothing(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	header := func(name, value string) func(*http.Request) {
		return func(r *http.Request) { r.Header.Set(name, value) }
	}
	body := func(length int64, from io.Reader) func(*http.Request) {
		return func(r *http.Request) { r.ContentLength, r.Body = length, io.NopCloser(from) }
	}
	// GitHub's published example: the signature is right, and the body is not JSON.
	const example = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
	for name, c := range map[string]struct {
		body   string
		change func(*http.Request)
		want   int
	}{
		"another body's signature": {command, header("X-Hub-Signature-256", example), 401},
		"GitHub's example":         {"Hello, World!", header("X-Hub-Signature-256", example), 400},
		"an empty digest":          {command, header("X-Hub-Signature-256", "sha256="), 401},
		"a digest that is not hex": {command, header("X-Hub-Signature-256", "sha256=zz"), 401},
		"only the legacy header": {command, func(r *http.Request) {
			r.Header["X-Hub-Signature"] = r.Header["X-Hub-Signature-256"]
			r.Header.Del("X-Hub-Signature-256")
		}, 401},
		"no delivery id":           {command, header("X-GitHub-Delivery", ""), 400},
		"a huge delivery id":       {command, header("X-GitHub-Delivery", strings.Repeat("x", 5000)), 400},
		"no event":                 {command, header("X-GitHub-Event", ""), 400},
		"no body":                  {"", nil, 400},
		"broken JSON":              {command[:len(command)-1], nil, 400},
		"broken, of a new event":   {"{", header("X-GitHub-Event", "novelty"), 400},
		"null":                     {"null", nil, 400},
		"an array":                 {"[]", nil, 400},
		"bottomless JSON":          {`{"a":` + strings.Repeat("[", 1<<20), nil, 400},
		"a form with no payload":   {"other=1", header("Content-Type", "application/x-www-form-urlencoded"), 400},
		"a body that breaks off":   {command, body(99, iotest.ErrReader(io.ErrUnexpectedEOF)), 400},
		"too large, and says so":   {command, body(maxBody+1, iotest.ErrReader(io.ErrClosedPipe)), 413},
		"too large, and is silent": {command, body(-1, strings.NewReader(strings.Repeat(" ", maxBody+1))), 413},
	} {
		r := request("/webhook", "id", "issue_comment", c.body)
		if c.change != nil {
			c.change(r)
		}
		if got := s.send(r); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
	testutil.Equal(t, s.stored(t), 0)
	testutil.Equal(t, s.post("id", "issue_comment", command+strings.Repeat(" ", 1<<20)), 202)
}

func TestFormIsStoredAsJSON(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	r := request("/webhook", "id", "issue_comment", url.Values{"payload": {command}}.Encode())
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded; charset=utf-8")
	testutil.Equal(t, s.send(r), 202)
	d := testutil.Must(s.store.PendingDelivery(t.Context(), "id"))(t)
	testutil.Equal(t, []any{d.Event, d.Installation, d.Subject, string(d.Payload)},
		[]any{"issue_comment", int64(5), "9007199254740993#7", command})
}

func TestDeliveryThatCannotBeStoredIsNotAcknowledged(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	testutil.OK(t, s.store.Close())
	testutil.Equal(t, s.post("id", "issue_comment", command), 503)
}

func TestSecretIsRequired(t *testing.T) {
	t.Parallel()
	_, err := NewIntake(nil, Options{})
	testutil.Contains(t, fmt.Sprint(err), "github.webhook_secret")
}

func TestWhatIsStored(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	label := func(name string) string { return fmt.Sprintf(`"label": {"name": %q}`, name) }
	later := strings.Replace(anIssue, "03:04:05", "03:09:00", 1)
	resolved := event("resolved", aPull, `"thread": {"comments": [{"id": 3}]}`)
	button := `"requested_action": {"identifier": "fix"}`
	for i, c := range []struct {
		why, event, body string
		stored           bool
	}{
		{"a command", "issue_comment", command, true},
		{"the same under another id", "issue_comment", command, false},
		{"the same after the issue changed", "issue_comment", event("created", later, aComment(1, "/swarm fix it")), false},
		{"the same words again", "issue_comment", event("created", anIssue, aComment(2, "/swarm fix it")), true},
		{"a mistyped command", "issue_comment", event("created", anIssue, aComment(3, "/swarm --budgt=1")), true},
		{"an edit", "issue_comment", event("edited", anIssue, aComment(4, "/swarm")), false},
		{"talk", "issue_comment", event("created", anIssue, aComment(5, "> /swarm\n\nThanks")), false},
		{"a bot's comment", "issue_comment", event("created", anIssue, aComment(7, "/swarm"), `"sender": {"login": "ci[bot]"}`), true},
		{"no installation", "issue_comment", event("created", anIssue, aComment(8, "/swarm"), `"installation": {"id": 0}`), false},

		{"an issue opened with labels", "issues", event("opened", anIssue), false},
		{"its first label", "issues", event("labeled", anIssue, label("swarm")), true},
		{"its second label", "issues", event("labeled", anIssue, label("ai-fix")), true},
		{"the first again", "issues", event("labeled", anIssue, label("swarm")), false},
		{"removed", "issues", event("unlabeled", anIssue, label("swarm")), true},
		{"put back", "issues", event("labeled", later, label("swarm")), true},

		{"a push", "pull_request", event("synchronize", aPull), true},
		{"another in that second", "pull_request", event("synchronize", strings.Replace(aPull, "aaa", "ccc", 1)), true},
		{"a new title", "pull_request", event("edited", aPull, `"changes": {"title": {"from": "Old"}}`), false},
		{"a new base", "pull_request", event("edited", aPull, `"changes": {"base": {"ref": {"from": "next"}}}`), true},
		{"an approval", "pull_request_review", event("submitted", aPull, `"review": {"id": 1, "state": "approved", "body": null}`), false},
		{"a resolved thread", "pull_request_review_thread", resolved, true},
		{"resolved once more", "pull_request_review_thread", resolved, true},

		{"a green check", "check_run", event("completed", aCheck(1, "success")), false},
		{"our own red check", "check_run", event("completed", aCheck(ourAppID, "failure")), false},
		{"a red check on our push", "check_run", event("completed", aCheck(1, "failure"), fromUs), true},
		{"a reader's click", "check_run", event("requested_action", aCheck(ourAppID, ""), button, `"sender": {"login": "reader"}`), true},
		{"a writer's click", "check_run", event("requested_action", aCheck(ourAppID, ""), button), true},
		{"a double click", "check_run", event("requested_action", aCheck(ourAppID, ""), button), false},
		{"a push to another branch", "check_suite", event("requested", `"check_suite": {"head_sha": "aaa", "head_branch": "topic"}`), false},
		{"a suite for a push", "check_suite", event("requested", `"check_suite": {"head_sha": "aaa"}`), false},
		{"a ping", "ping", `{"zen": "Be brief."}`, false},
		{"an event of the future", "novelty", event("created", anIssue), false},
	} {
		before, want := s.stored(t), map[bool]int{true: 202, false: 200}[c.stored]
		if got := s.post(fmt.Sprint(i), c.event, c.body); got != want || (s.stored(t) > before) != c.stored {
			t.Errorf("%s: got %d, want %d", c.why, got, want)
		}
		testutil.Equal(t, s.post(fmt.Sprint(i), c.event, c.body), 200)
	}
}

func TestRecoveredDeliveryIsTakenInOnce(t *testing.T) {
	t.Parallel()
	s, ctx := newServer(t), t.Context()
	for _, c := range []struct {
		id, body       string
		handled, fails bool
	}{
		{"missed", command, true, false},
		{"missed", command, false, false},
		{"same intent", command, false, false},
		{"talk", event("created", anIssue, aComment(2, "Thanks")), false, false},
		{"broken", "null", false, true},
	} {
		handled, err := s.intake.Recover(ctx, c.id, "issue_comment", []byte(c.body))
		known := testutil.Must(s.store.HasDelivery(ctx, c.id))(t)
		testutil.Equal(t, []any{c.id, handled, err != nil, known}, []any{c.id, c.handled, c.fails, true})
	}
	testutil.Equal(t, s.post("missed", "issue_comment", command), 200)
	testutil.Equal(t, s.stored(t), 1)
}

// SWARM_WEBHOOK_EXAMPLES may name a directory of further payloads, as EVENT/NAME.json.
func TestEveryExampleIsAccepted(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	accept := func(id, event, body string) {
		if status := s.post(id, event, body); status/100 != 2 {
			t.Errorf("%s: status %d", id, status)
		}
	}
	for name, c := range samples {
		accept(name, c.event, c.body)
	}
	if dir := os.Getenv("SWARM_WEBHOOK_EXAMPLES"); dir != "" {
		files := testutil.Must(filepath.Glob(filepath.Join(dir, "*", "*.json")))(t)
		if len(files) == 0 {
			t.Fatalf("no examples in %s", dir)
		}
		for i, file := range files {
			accept(fmt.Sprint(i, filepath.Base(file)), filepath.Base(filepath.Dir(file)), string(testutil.Must(os.ReadFile(file))(t)))
		}
		t.Logf("%d files; %d deliveries stored in all", len(files), s.stored(t))
	}
}
