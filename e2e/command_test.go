package e2e

import (
	"fmt"
	"strings"
	"testing"

	"swarmbot/internal/config"
	"swarmbot/internal/llm/meter"
	"swarmbot/internal/run"
	githubsim "swarmbot/internal/sim/github"
	modelsim "swarmbot/internal/sim/model"
	"swarmbot/internal/testutil"
	"swarmbot/internal/testutil/apptest"
)

func TestShortReplies(t *testing.T) {
	s := parallelStage(t)
	issue := s.issue()
	for comment, want := range map[string]string{
		"/swarm help":               "| `/swarm ask QUESTION` |",
		"/swarm status":             "has not run here yet",
		"/swarm cancel":             "nothing to cancel",
		"/swarm approve":            "Nothing is waiting for approval",
		"/swarm retry":              "nothing to retry",
		"/swarm retry --model=a/b":  "keeps its run's model",
		"/swarm review":             "`/swarm review` works only on a pull request",
		"/swarm waive it is fine":   "`/swarm waive` works only on a pull request",
		"/swarm --budgt=3 go":       "--budget=USD",
		"/swarm --budget=11":        "run_budget_usd",
		"/swarm --model=sim/secret": "sim/secret",
		"/swarm --agent=nobody":     "nobody",
		"/swarm ask":                "needs a question",
	} {
		testutil.Contains(t, s.Say(issue, comment), want)
	}
	s.Repo.Close("maintainer", issue)
	testutil.Contains(t, s.Say(issue, "/swarm"), "Reopen it")
	testutil.Equal(t, []int{len(s.Repo.BotComments(issue)), len(s.Runs())}, []int{14, 0})
}

func TestOptionsReachTheRun(t *testing.T) {
	t.Parallel()
	s := newStage(t, apptest.Options{Configure: func(c *config.Server) {
		c.Models.Allowed = []string{"sim/other"}
		c.Agents["toucher"] = config.Agent{Command: []string{"touch", "touched"}}
	}})
	issue := s.issue()
	testutil.Contains(t, s.Say(issue, "/swarm --model=sim/other --agent=toucher --budget=9 --effort=LOW"), "✅ Verified", "the price of `sim/other` is a guess")
	testutil.Equal(t, s.changed(s.pull().Head), []string{"touched"})
	testutil.Equal(t, []any{s.Model.Requests()[0].Model, s.Runs()[0].Request.BudgetUSD}, []any{"other", 9.0})
	testutil.Equal(t, s.Model.Requests()[0].Effort, "low")
	testutil.Contains(t, s.Say(s.pull().Number, "/swarm status"), "Run "+s.Runs()[0].ID+": **verified**", "#2")
}

func TestPlanWaitsAcrossARestartAndIsCarriedOut(t *testing.T) {
	apptest.OnBoth(t, func(t *testing.T, copies bool) {
		s := newStage(t, apptest.Options{Copies: copies, Configure: func(c *config.Server) { c.Limits.Runs = 1 }})
		issue := s.issue()
		s.next(planned)
		testutil.Contains(t, s.Say(issue, "/swarm plan carefully"), "📋 Plan", "1. Write the file.", "`/swarm approve`")
		testutil.Equal(t, []any{s.Runs()[0].Status, len(s.branches())}, []any{run.AwaitingApproval, 0})

		// It holds neither the only worker nor its issue.
		s.next(`FINAL("Nothing to do.")`)
		testutil.Contains(t, s.Say(issue, "/swarm"), "Nothing to do.")
		s.Stop()
		s.Serve()

		s.Repo.Edit("maintainer", issue, "Swapped", "$ touch swapped")
		s.Repo.Comment("outsider", issue, "/swarm approve")
		s.Idle()
		testutil.Equal(t, len(s.branches()), 0)
		s.Say(issue, "/swarm approve")
		testutil.Equal(t, s.changed(s.pull().Head), []string{"a.txt"})
		testutil.Contains(t, s.context(), "carefully", "1. Write the file.")
		testutil.Contains(t, s.Repo.BotComments(issue)[0].Body, "✅ Verified", "Approved plan")
	})
}

func TestApprovalSettingCannotBeBypassedByRetry(t *testing.T) {
	t.Parallel()
	s := newStage(t, apptest.Options{Files: files{".github/swarm.yml": "approval: true"}})
	s.next(planned)
	issue := s.issue("swarm")
	s.Idle()
	testutil.Contains(t, s.LastWord(issue), "📋 Plan")
	testutil.Contains(t, s.Say(issue, "/swarm cancel"), "Cancelled")
	testutil.Contains(t, s.Say(issue, "/swarm retry"), "📋 Plan", "1. Write the file.")
	testutil.Equal(t, len(s.branches()), 0)
	testutil.Contains(t, s.Say(issue, "/swarm approve"), "opened #2")
}

func TestStoppingKeepsFinishedWork(t *testing.T) {
	t.Parallel()
	for reason, stop := range map[string]func(*stage, int){
		"maintainer cancelled it":     func(s *stage, issue int) { s.Repo.Comment("maintainer", issue, "/swarm cancel") },
		"#1 was closed":               func(s *stage, issue int) { s.Repo.Close("maintainer", issue) },
		"the label swarm was removed": func(s *stage, issue int) { s.Repo.Unlabel("maintainer", issue, "swarm") },
	} {
		t.Run(reason, func(t *testing.T) {
			s := parallelStage(t)
			var issue int
			s.hold(func() { issue = s.issue("swarm", "bug") })
			s.Repo.Unlabel("maintainer", issue, "bug")
			s.Repo.Comment("outsider", issue, "/swarm cancel")
			s.Handled()
			testutil.Equal(t, s.Runs()[0].Cancelling, false)

			stop(s, issue)
			s.Idle()
			testutil.Equal(t, s.changed(s.onlyBranch()), []string{"a.txt"})
			testutil.Equal(t, []any{len(s.Repo.Pulls()), s.verdict(s.Repo.Branches()[s.onlyBranch()])}, []any{0, "cancelled"})
			for _, c := range s.Repo.BotComments(issue) {
				if !strings.Contains(c.Body, "write access") {
					testutil.Contains(t, c.Body, "Cancelled", reason, s.onlyBranch())
				}
			}
		})
	}
}

func TestCancelStopsAThreadAtWork(t *testing.T) {
	s := parallelStage(t)
	issue := s.issue()
	s.Repo.Comment("maintainer", issue, "/swarm\n$ touch quick\n$ sleep 3600")
	s.Until("one thread is done and the other at work", func() bool {
		comment := s.LastWord(issue)
		return strings.Contains(comment, "- [x] **t1**") && strings.Contains(comment, "sleep 3600 · working")
	})
	testutil.Contains(t, s.Say(issue, "/swarm cancel"), "Cancelled", "- [ ] **t2**", s.onlyBranch())
	testutil.Equal(t, s.changed(s.onlyBranch()), []string{"quick"})
}

func TestALateStopSparesTheRetryThatFollowedIt(t *testing.T) {
	t.Parallel()
	for name, stop := range map[string]func(s *stage, issue int){
		"cancel": func(s *stage, issue int) { s.Repo.Comment("maintainer", issue, "/swarm cancel") },
		"close": func(s *stage, issue int) {
			s.Repo.Close("maintainer", issue)
			s.Repo.Reopen("maintainer", issue)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := parallelStage(t)
			issue := s.issue()
			s.holdOn(issue, "/swarm $ touch a.txt")
			s.Say(issue, "/swarm cancel")
			s.GitHub.OnDelivery(func(githubsim.Delivery) githubsim.Fate { return githubsim.Hold })
			stop(s, issue)
			s.Handled()
			s.GitHub.OnDelivery(nil)

			defer s.holdOn(issue, "/swarm retry")()
			s.GitHub.Release()
			s.Handled()
			retried := s.Runs()[0]
			testutil.Equal(t, []any{retried.Attempt, retried.Status, retried.Cancelling}, []any{2, run.Running, false})

			stop(s, issue)
			s.Idle()
			testutil.Equal(t, s.Runs()[0].Status, run.Cancelled)
		})
	}
}

func TestRetryGoesOnAfterACancel(t *testing.T) {
	s := parallelStage(t)
	issue := s.issue()
	s.holdOn(issue, "/swarm $ date +%N > a.txt")
	s.Repo.Comment("maintainer", issue, "/swarm cancel")
	testutil.Contains(t, s.Say(issue, "/swarm retry"), "✅ Verified")

	checks := s.Repo.Checks(s.pull().HeadCommit)
	testutil.Equal(t, []any{checks[0].Conclusion, checks[1].Conclusion, len(s.Repo.BotComments(issue))}, []any{"cancelled", "success", 1})
	testutil.Contains(t, s.Say(issue, "/swarm retry"), "nothing to retry")
}

func TestBudgetEndsInADraftThatRetryCompletes(t *testing.T) {
	t.Parallel()
	w := apptest.Start(t, apptest.Options{Files: files{".github/swarm.yml": "verify: 'true'"}, Model: modelsim.Route(
		modelsim.When("costly", func(r modelsim.Request) modelsim.Reply {
			return modelsim.Reply{Text: "ok", Usage: &meter.Usage{Output: r.MaxTokens}}
		}),
		modelsim.Otherwise(modelsim.Turns(modelsim.Python(`
thread("touch a"); merge_threads()
for n in range(4):
    llm_query(f"costly {n}")
thread("touch b"); merge_threads()
FINAL("Both.")`))))})
	issue := w.Repo.OpenIssue("maintainer", "Two files", "")
	testutil.Contains(t, w.Say(issue, "/swarm --budget=0.40"), "⚠️ Incomplete", "reached its budget", "/swarm retry --budget=USD")
	testutil.Equal(t, w.Repo.Pull(2).Draft, true)

	w.Say(2, "/swarm retry --budget=5")
	pr := w.Repo.Pull(2)
	testutil.Equal(t, []any{pr.Draft, w.Git("diff", "--name-only", "main..."+pr.Head)}, []any{false, "a\nb"})
	testutil.Contains(t, w.LastWord(issue), fmt.Sprintf("✅ Verified · opened #%d", pr.Number))
	testutil.Lacks(t, pr.Body, "budget")
}

func TestRerunOfTheVerifyCheckRetries(t *testing.T) {
	t.Parallel()
	// The test depends on something outside the repository, as a flaky one does.
	on, turnOn, configure := newSwitch(t)
	s := newStage(t, apptest.Options{Files: files{repoConfig: "verify: test -e " + on + "\n"}, Configure: configure})
	issue, pr := s.solved()
	rerun := func(login string) string {
		s.Repo.Rerun(login, s.Repo.LatestCheck(pr.HeadCommit, "swarm/verify").ID)
		s.Idle()
		return s.verdict(pr.HeadCommit)
	}
	s.Repo.RerunAll("maintainer", pr.HeadCommit)
	s.Idle()
	testutil.Equal(t, []any{len(s.Repo.Checks(pr.HeadCommit)), s.verdict(pr.HeadCommit)}, []any{2, "failure"})
	s.Repo.Edit("maintainer", pr.Number, pr.Title, s.pull().Body+"\n\nMind the migration.")
	s.next(`FINAL("It is flaky.")`)
	s.failCI(pr.HeadCommit, "test")
	s.Idle()
	testutil.Contains(t, s.LastWord(pr.Number), "It is flaky.")

	calls := len(s.Model.Requests())
	turnOn()
	testutil.Equal(t, []string{rerun("outsider"), rerun("maintainer")}, []string{"failure", "success"})
	testutil.Equal(t, []any{s.pull().Draft, len(s.Model.Requests())}, []any{false, calls})
	testutil.Contains(t, s.LastWord(issue), "✅ Verified")
	testutil.Contains(t, s.pull().Body, "**✅ Verified.**", "Mind the migration.")

	rerun("maintainer")
	testutil.Contains(t, s.LastWord(pr.Number), "was not run again", "`/swarm")
	testutil.Equal(t, s.Runs()[0].Attempt, 3)
}
