package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"swarmbot/internal/config"
	"swarmbot/internal/run"
	githubsim "swarmbot/internal/sim/github"
	"swarmbot/internal/testutil"
	"swarmbot/internal/testutil/apptest"
)

const repoConfig = ".github/swarm.yml"

func TestRetryTakesTheSettingsOfTheDefaultBranch(t *testing.T) {
	t.Parallel()
	s := newStage(t, apptest.Options{Files: files{repoConfig: "verify: 'true'\nlimits: {threads_per_run: 1, llm_queries: 1}\n"}})
	issue := s.issue()
	s.next("llm_query('first')\nthread('touch a')\nif thread('touch b').ok:\n    llm_query('second')\nmerge_threads()\nFINAL('Both.')")
	testutil.Contains(t, s.Say(issue, "/swarm"), "⚠️ Incomplete", "threads_per_run", "`/swarm retry`")
	first := s.Runs()[0].Current

	s.push("maintainer", "main", files{repoConfig: "verfy: 'true'\n"})
	testutil.Contains(t, s.Say(issue, "/swarm retry"), "❌ Failed", "verfy", "`/swarm retry`", "kept on [`"+s.onlyBranch())

	main := s.push("maintainer", "main", files{repoConfig: "verify: test -e b\nlimits: {threads_per_run: 10, llm_queries: 1}\n"})
	testutil.Contains(t, s.Say(issue, "/swarm retry"), "✅ Verified")
	testutil.Contains(t, s.pull().Body, "test -e b")
	testutil.Equal(t, s.changed(s.pull().Head), []string{"a", "b"})
	last := s.Runs()[0].Current
	testutil.Equal(t, last.Settings.Limits.ThreadsPerRun, 10)
	last.Settings = nil
	testutil.Equal(t, last, run.Attempt{Number: 3, Reason: run.ReasonRetry, By: "maintainer", Trusted: main, Start: first.Start})
}

func TestResumeKeepsTheSettingsOfItsAttempt(t *testing.T) {
	s := parallelStage(t)
	issue := s.issue()
	s.holdOn(issue, "/swarm")
	before := s.Runs()[0].Current
	s.Stop()
	s.push("maintainer", "main", files{repoConfig: "verfy: 'false'\n"})
	s.Config.Limits.ThreadsPerRun++
	s.Serve()
	s.Idle()
	s.once(issue)
	testutil.Equal(t, s.Runs()[0].Current, before)
}

func TestRetryOfAnApprovedPlanStartsFromTheFixedCommit(t *testing.T) {
	t.Parallel()
	s := newStage(t, apptest.Options{Files: files{repoConfig: "approval: true\nsetup: test -e compiler\nverify: test -e a.txt\n"}})
	issue := s.issue()
	s.next(planned)
	testutil.Contains(t, s.Say(issue, "/swarm"), "📋 Plan")
	testutil.Contains(t, s.Say(issue, "/swarm approve"), "Setup fails before any change", "`/swarm retry`")

	fixed := s.push("maintainer", "main", files{"compiler": ""})
	testutil.Contains(t, s.Say(issue, "/swarm retry"), "✅ Verified", "Approved plan")
	testutil.Equal(t, s.Git("rev-parse", s.pull().Head+"^"), fixed)
}

func TestWorkCarriesOverToTheAnswer(t *testing.T) {
	t.Parallel()
	const asks = `thread("touch begun"); merge_threads(); ASK("Which way?")`
	for name, c := range map[string]struct {
		onPull    bool
		meanwhile func(*stage)
		answer    string
		want      []string
	}{
		"on an issue":      {answer: "$ cp begun copy", want: []string{"begun", "copy"}},
		"nothing is added": {answer: "Leave it so.", want: []string{"begun"}},
		"main has moved":   {meanwhile: func(s *stage) { s.push("maintainer", "main", files{"news": ""}) }, answer: "$ touch more", want: []string{"begun", "more"}},
		"its branch is deleted": {
			meanwhile: func(s *stage) { s.Git("update-ref", "-d", "refs/heads/"+s.onlyBranch()) }, answer: "$ touch more", want: []string{"more"},
		},
		"on a pull request that is pushed to": {
			onPull: true, meanwhile: func(s *stage) { s.push("maintainer", "feature", files{"theirs": ""}) },
			answer: "$ cp begun copy", want: []string{"begun", "copy", "feature.txt", "theirs"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := parallelStage(t)
			number := s.Repo.OpenIssue("maintainer", "Begin", "")
			if c.onPull {
				number = s.theirPull("maintainer")
			}
			s.next(asks)
			testutil.Contains(t, s.Say(number, "/swarm"), "Which way?", "goes on from the work on [`"+s.onlyBranch())
			if c.meanwhile != nil {
				c.meanwhile(s)
			}
			testutil.Contains(t, s.Say(number, "/swarm "+c.answer), "✅ Verified")
			testutil.Equal(t, s.changed(s.Repo.Pulls()[0].Head), c.want)
			testutil.Equal(t, s.Runs()[1].Current.Reason == run.ReasonAnswer, c.want[0] == "begun")
		})
	}
}

// newSwitch returns the path of a file outside the repository that jails can
// see, a function that creates it, and the config that lets them.
func newSwitch(t *testing.T) (path string, turnOn func(), configure func(*config.Server)) {
	t.Helper()
	dir := t.TempDir()
	testutil.OK(t, os.Chmod(filepath.Dir(dir), 0o755))
	testutil.OK(t, os.Chmod(dir, 0o755))
	return dir + "/on", func() { testutil.WriteFiles(t, dir, files{"on": ""}) }, func(c *config.Server) { c.Sandbox.ReadOnlyPaths = []string{dir} }
}

func TestWorkOfEveryAttemptIsNamed(t *testing.T) {
	t.Parallel()
	on, turnOn, configure := newSwitch(t)
	s := newStage(t, apptest.Options{Configure: configure})
	issue := s.issue()
	first := s.Say(issue, "/swarm $ test -e "+on+" || touch half; exit 1")
	kept := s.onlyBranch()
	testutil.Contains(t, first, kept)

	turnOn()
	testutil.Contains(t, s.Say(issue, "/swarm retry"), "**failed**; an earlier attempt's work is kept on [`"+kept)
	testutil.Equal(t, s.changed(s.onlyBranch()), []string{"half"})
}

func TestRecipeResumesInARenamedRepository(t *testing.T) {
	t.Parallel()
	s := newStage(t, apptest.Options{Files: files{".github/swarm/echo.py": `
thread("echo a > a.txt", context=context + request["repo"])
merge_threads()
llm_query("Wait here.")
FINAL("Done.")
`}, Configure: func(c *config.Server) {
		c.Agents["shell"] = config.Agent{Command: []string{"sh", "-c", "echo a > a.txt"}}
	}})
	issue := s.issue()
	s.holdOn(issue, "/swarm recipe echo")
	s.Stop()
	s.Repo.Rename("store")
	s.Serve()
	s.Idle()
	s.once(issue)
	testutil.Equal(t, len(s.Runs()[0].Result.Threads), 1)
}

func TestWorkingTimeAddsUpOverResumes(t *testing.T) {
	s := parallelStage(t)
	issue := s.issue()
	s.holdOn(issue, "/swarm")
	id, limit := s.Runs()[0].ID, s.Runs()[0].Current.Settings.Limits.RunTimeout
	s.Stop()
	// As if that worker had been at it for all the time that the run has.
	s.interrupt(id, run.Event{At: time.Now(), Worked: limit})
	s.Serve()
	s.Idle()
	testutil.Contains(t, s.LastWord(issue), "⚠️ Incomplete", "run_timeout")
	testutil.Contains(t, s.Say(issue, "/swarm retry"), "✅ Verified")
}

func TestRetryOfAFailedReview(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		sabotage, restore func(*reviewStage)
		closesAtOnce      bool
	}{
		"the verdict may not be written": {
			sabotage: func(s *reviewStage) { s.GitHub.SetPermission("acme", "checks", "read") },
			restore:  func(s *reviewStage) { s.GitHub.SetPermission("acme", "checks", "write") },
		},
		"the verdict is refused": {
			sabotage: func(s *reviewStage) {
				s.GitHub.FailNext(`PATCH .*/check-runs/`, githubsim.Fault{Status: http.StatusUnprocessableEntity})
			},
			restore: func(*reviewStage) {}, closesAtOnce: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newReviewStage(t, apptest.Options{Files: files{repoConfig: "", ".github/swarm/ask.py": `FINAL("Because.")`}})
			number := s.open("feature", files{"a.py": "a\n"})
			release := s.holdOn(number, "/swarm review")
			c.sabotage(s)
			s.GitHub.ExpireTokens()
			release()
			s.Idle()
			testutil.Contains(t, s.LastWord(number), "❌ Review: Failed", "`/swarm retry`")
			testutil.Equal(t, s.check(number).Status == "completed", c.closesAtOnce)

			c.restore(s)
			s.GitHub.ExpireTokens()
			s.Say(number, "/swarm ask Why?")
			s.Say(number, "/swarm retry")
			testutil.Contains(t, s.Repo.BotComments(number)[0].Body, "✅ Review: No findings")
			s.expect(number, "success", "No findings")
		})
	}
}

func TestWithheldChangeOfAConflictAgentIsReported(t *testing.T) {
	t.Parallel()
	s := newStage(t, apptest.Options{Configure: func(c *config.Server) {
		c.Agents["shell"] = config.Agent{Command: []string{"sh", "-c",
			`if grep -q '^<<<<' feature.txt; then echo both > feature.txt; echo '# mine' >> ` + repoConfig + `; else echo ours > feature.txt; fi`}}
	}})
	number := s.theirPull("maintainer")
	release := s.holdOn(number, "/swarm $ change it")
	s.push("maintainer", "feature", files{"feature.txt": "theirs\n"})
	release()
	s.Idle()
	testutil.Contains(t, s.LastWord(number), "⚠️ Incomplete", "**Withheld**", "`"+repoConfig+"`", "+# mine")
	testutil.Equal(t, s.changed("feature"), []string{"feature.txt"})
	testutil.Equal(t, s.Git("show", "feature:feature.txt"), "both")
}

func TestSummaryOffersARetryOnlyIfItWouldBeAccepted(t *testing.T) {
	s := parallelStage(t)
	issue := s.issue()
	s.holdOn(issue, "/swarm")
	s.Repo.Comment("maintainer", issue, "/swarm $ touch later")
	s.Handled()
	s.Repo.Close("maintainer", issue)
	s.Idle()
	var said []string
	for _, c := range s.Repo.BotComments(issue) {
		said = append(said, c.Body)
	}
	testutil.Contains(t, strings.Join(said, "\n"), "A later run has taken its place.", "Reopen this and comment `/swarm retry`")
	testutil.Equal(t, strings.Count(strings.Join(said, "\n"), "/swarm retry"), 1)

	s.Repo.Reopen("maintainer", issue)
	s.Say(issue, "/swarm retry")
	testutil.Equal(t, s.changed(s.pull().Head), []string{"later"})
}

func TestDeliveryThatIsHandledTwiceRetriesOnce(t *testing.T) {
	s := parallelStage(t)
	issue := s.issue()
	s.Say(issue, "/swarm $ exit 1")
	// The retry is carried out, but its delivery cannot be marked as handled until the attempt has failed too.
	db := s.database()
	testutil.Must(db.Exec(`CREATE TRIGGER refuse BEFORE UPDATE OF handled_at ON deliveries BEGIN SELECT RAISE(ABORT, 'not now'); END`))(t)
	s.Repo.Comment("maintainer", issue, "/swarm retry")
	s.Until("the second attempt has ended", func() bool { r := s.Runs()[0]; return r.Attempt > 1 && r.Stage == run.StageEnded })
	testutil.Must(db.Exec(`DROP TRIGGER refuse`))(t)
	s.Idle()
	testutil.Equal(t, s.Runs()[0].Attempt, 2)
	testutil.Equal(t, len(s.Repo.BotComments(issue)), 1)
}

func TestRetryAfterCrashesKeepsItsBaseUnlessMoreHasChanged(t *testing.T) {
	t.Parallel()
	const script = `llm_query("Hold here, before the first commit."); thread("echo z > a.txt"); FINAL("Done.")`
	push := func(change files) func(*stage) { return func(s *stage) { s.push("maintainer", "main", change) } }
	for name, c := range map[string]struct {
		followUp   bool
		meanwhile  func(*stage)
		plansAgain bool
		want       string
	}{
		"main has moved": {meanwhile: push(files{"news": ""}), want: "✅ Verified"},
		"the config needs a new file": {
			meanwhile: push(files{repoConfig: "verify: sh check.sh\n", "check.sh": ""}), plansAgain: true, want: "✅ Verified",
		},
		"the config asks for approval": {meanwhile: push(files{repoConfig: "approval: true\n"}), plansAgain: true, want: "📋 Plan"},
		"its pull request is pushed to": {
			followUp: true, meanwhile: func(s *stage) { s.push("maintainer", s.pull().Head, files{"theirs": ""}) }, plansAgain: true, want: "✅ Verified",
		},
		"its pull request is closed": {
			followUp: true, meanwhile: func(s *stage) { s.Repo.Close("maintainer", s.pull().Number) }, plansAgain: true, want: "✅ Verified",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := parallelStage(t)
			issue := s.issue()
			if c.followUp {
				s.Say(issue, "/swarm")
			}
			s.next(script)
			s.holdOn(issue, "/swarm go on")
			runs := s.Runs()
			s.Stop()
			for range 3 {
				s.interrupt(runs[len(runs)-1].ID)
			}
			s.Serve()
			s.Idle()
			testutil.Contains(t, s.LastWord(issue), "died three times")

			c.meanwhile(s)
			s.Idle()
			s.next(script)
			before := len(s.Model.Requests())
			testutil.Contains(t, s.Say(issue, "/swarm retry"), c.want)
			testutil.Equal(t, s.Model.Requests()[before].System != "", c.plansAgain) // the query has no system prompt
			if !c.plansAgain {
				s.once(issue)
				testutil.Equal(t, len(s.Model.Requests()), 3) // the planner, and the query that was in flight twice
			}
		})
	}
}
