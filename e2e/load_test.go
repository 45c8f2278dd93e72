package e2e

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"swarmbot/internal/config"
	githubsim "swarmbot/internal/sim/github"
	modelsim "swarmbot/internal/sim/model"
	"swarmbot/internal/testutil"
	"swarmbot/internal/testutil/apptest"
)

var nestedLists = strings.Repeat("- ", 3250) + "a" + strings.Repeat("\n", 6500)

func TestAStrangersFloodCostsFewRequests(t *testing.T) {
	s := parallelStage(t)
	flooded, other, began := s.issue(), s.issue(), time.Now()
	for range 18 {
		s.Repo.Comment("outsider", flooded, nestedLists+"/swarm")
	}
	testutil.Contains(t, s.Say(other, "/swarm help"), "`/swarm plan")
	testutil.Equal(t, len(s.Repo.BotComments(flooded)), 1)
	testutil.Contains(t, s.LastWord(flooded), "write access")
	// Three in each minute, and those under way together.
	if lookups := len(s.GitHub.Requests("/outsider/permission")); lookups > 9+3*int(time.Since(began).Minutes()) {
		t.Errorf("%d permission requests", lookups)
	}
}

func TestRefusalsAreFewInAnHour(t *testing.T) {
	s := parallelStage(t)
	for i := range 22 {
		s.Repo.Comment(fmt.Sprint("outsider", i), s.issue(), "/swarm")
		s.Handled()
	}
	testutil.Equal(t, len(s.GitHub.Requests("POST .*/comments")), 20)
}

func TestMarkdownIsParsedOnlyForWriters(t *testing.T) {
	s := parallelStage(t)
	issue := s.Repo.OpenIssue("outsider", "Deep", nestedLists+"Shown <!-- unseen --> too.")
	const quote = "> A quote.\n\n"
	s.Repo.Comment("outsider", issue, quote+"/swarm")
	s.Idle()
	testutil.Equal(t, s.LastWord(issue), "") // it took a parser to tell that this is a command

	testutil.Contains(t, s.Say(issue, quote+nestedLists+"/swarm"), "Nothing was started", "nested more than 32 deep", "first line")
	s.Say(issue, quote+"/swarm")
	testutil.Contains(t, s.context(), "Read as plain text", "Shown  too.")
	testutil.Lacks(t, s.context(), "unseen")
}

func TestEachOfABurstShowsItsPlace(t *testing.T) {
	t.Parallel()
	s := newStage(t, apptest.Options{Configure: func(c *config.Server) { c.Limits.Runs = 1 }})
	first := s.Repo.OpenIssue("maintainer", "First", "")
	s.holdOn(first, "/swarm")
	s.Handled()
	s.Until("the first run has its comment", func() bool { return len(s.Repo.BotComments(first)) == 1 })
	const writes = "^(POST|PATCH|PUT|DELETE) /(repos/|repositories/|graphql)"
	before := len(s.GitHub.Requests(writes))
	var issues, want []int
	for i := range 30 {
		issues, want = append(issues, s.issue("swarm")), append(want, i+1)
	}
	s.Handled()

	// The places are those in which the runs will be taken, and each cost one write.
	var places []int
	for _, r := range s.Runs()[1:] {
		shown := regexp.MustCompile(`⏳ Queued\s+.* at place (\d+)`).FindStringSubmatch(s.LastWord(r.Number))
		if shown == nil {
			t.Fatalf("#%d shows %q", r.Number, s.LastWord(r.Number))
		}
		places = append(places, testutil.Must(strconv.Atoi(shown[1]))(t))
	}
	testutil.Equal(t, places, want)
	for _, number := range issues {
		testutil.Equal(t, len(s.GitHub.Requests(fmt.Sprintf("POST .*/issues/%d/", number))), 1)
	}

	// Pacing gives each write a second, so the last issue waits for as many as come before its comment.
	// It is off here, so that it holds none back. The first run's progress has the lowest priority under it.
	progress := fmt.Sprint("/comments/", s.Repo.BotComments(first)[0].ID)
	var others []string
	comments := 0
	for _, r := range s.GitHub.Requests(writes)[before:] {
		switch {
		case r.Method == http.MethodPost && strings.HasSuffix(r.Path, "/comments"):
			comments++
		case strings.HasSuffix(r.Path, progress), r.Path == "/graphql" && !strings.Contains(string(r.Body), "mutation"):
		case comments < len(issues):
			others = append(others, r.Method+" "+r.Path)
		}
	}
	testutil.Equal(t, comments, len(issues))
	testutil.Equal(t, others, nil)

	testutil.Contains(t, s.LastWord(issues[0]), "Queued")
	s.Repo.Unlabel("maintainer", issues[0], "swarm")
	s.Until("its comment says that it has left the queue", func() bool { return strings.Contains(s.LastWord(issues[0]), "Cancelled") })
}

const adminToken = "an-admin-token-that-is-long-and-random-0123456789"

func secretStage(t *testing.T, repo files) *stage {
	t.Helper()
	t.Parallel()
	return newStage(t, apptest.Options{Files: repo, Configure: func(c *config.Server) { c.AdminToken = adminToken }})
}

// keptFromModel checks every request that the model has had.
func (s *stage) keptFromModel(secrets ...string) {
	s.t.Helper()
	for _, r := range s.Model.Requests() {
		testutil.Lacks(s.t, string(r.Body), secrets...)
	}
}

// backwards reverses what a script has reversed in its jail, where no later redaction would recognise it.
func backwards(s string) string {
	runes := []rune(s)
	slices.Reverse(runes)
	return string(runes)
}

func TestPastedSecretsReachNoJailAndNoModel(t *testing.T) {
	s := secretStage(t, nil)
	encoded := base64.StdEncoding.EncodeToString([]byte(adminToken))
	split := adminToken[:9] + "<!-- -->" + adminToken[9:]
	issue := s.Repo.OpenIssue("reporter", "Rejected: "+adminToken, "The key "+modelsim.Key+" fails, and so does "+split)
	s.Repo.Comment("reporter", issue, "Authorization: Basic "+encoded)
	s.next(`llm_query((context + str(request))[::-1]); FINAL("Done.")`)
	summary := s.Say(issue, "/swarm is it "+adminToken+"?")

	inJail := backwards(s.context())
	testutil.Contains(t, inJail, "Rejected: [redacted]", "The key [redacted] fails, and so does [redacted]", "Basic [redacted]", "is it [redacted]?")
	testutil.Lacks(t, inJail+fmt.Sprint(s.Runs()[0].Request), adminToken, modelsim.Key, encoded)
	s.keptFromModel(adminToken, modelsim.Key, encoded)
	testutil.Contains(t, summary, "**Replace a secret.**", "the text or the discussion here")

	testutil.Lacks(t, s.Say(s.Repo.OpenIssue("reporter", "Harmless", ""), "/swarm"), "Replace a secret")
}

func TestSecretsInLogsAndFilesAreRedactedToo(t *testing.T) {
	s := secretStage(t, files{"AGENTS.md": "Sign in with " + adminToken + ".\n"})
	number := s.theirPull("maintainer")
	s.Repo.ReportCheck(githubsim.Check{Name: "unit", Commit: s.Repo.Pull(number).HeadCommit, Conclusion: "failure", Log: "KEY=" + modelsim.Key})
	// The script can put a secret together, as an agent can read one from the worktree.
	s.next(fmt.Sprintf(`llm_query((context + request["guidance"] + call_tool("failed_checks", {}))[::-1] + " read: " + %q[::-1]); FINAL("Done.")`, backwards(adminToken)))
	summary := s.Say(number, "/swarm")

	testutil.Contains(t, backwards(s.context()), "KEY=[redacted]", "Sign in with [redacted].")
	testutil.Contains(t, s.context(), "read: [redacted]")
	s.keptFromModel(adminToken, modelsim.Key)
	testutil.Contains(t, summary, "**Replace a secret.**", "a log or a file that the run looked up", "the repository's files")
	testutil.Lacks(t, summary, "the discussion here")
}

func TestSecretInAReviewedDiffReachesNoJail(t *testing.T) {
	s := secretStage(t, files{".github/swarm/review.py": `llm_query(str(request["review"])[::-1]); FINAL("Read.")`})
	s.push("maintainer", "feature", files{"settings": "TOKEN=" + adminToken + "\n"})
	s.Say(testutil.Must(s.Repo.OpenPull("maintainer", githubsim.NewPull{Head: "feature", Title: "Settings"}))(t), "/swarm review")
	testutil.Contains(t, backwards(s.context()), "TOKEN=[redacted]")
}
