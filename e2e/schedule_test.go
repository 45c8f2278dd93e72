package e2e

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"swarmbot/internal/run"
	githubsim "swarmbot/internal/sim/github"
	modelsim "swarmbot/internal/sim/model"
	"swarmbot/internal/store"
	"swarmbot/internal/testutil"
	"swarmbot/internal/testutil/apptest"
)

const configFile = ".github/swarm.yml"

// schedules returns the stored schedules, by their recipes.
func (s *stage) schedules() map[string]store.Schedule {
	all := map[string]store.Schedule{}
	for _, schedule := range testutil.Must(s.Store.Schedules(s.t.Context(), time.Time{}))(s.t) {
		all[schedule.Recipe] = schedule
	}
	return all
}

// miss stops the server for so long that the schedule of a recipe misses many of its times.
func (s *stage) miss(recipe string) {
	s.t.Helper()
	s.startAfterMissing(recipe)
	s.Idle()
}

// startAfterMissing is miss without the wait for the run.
func (s *stage) startAfterMissing(recipe string) {
	s.t.Helper()
	s.Until("the schedule is known", func() bool { return s.schedules()[recipe].Root != 0 })
	s.Idle()
	root, due := s.schedules()[recipe].Root, time.Now().AddDate(-3, 0, len(s.Runs()))
	s.Stop()
	testutil.Must(s.database().Exec(`UPDATE schedules SET next_at = ? WHERE root = ?`, due.UnixMilli(), root))(s.t)
	s.Serve()
	s.Until("its time has moved on", func() bool { next := s.schedules()[recipe].Next; return next.IsZero() || next.After(time.Now()) })
}

// scan starts the server at a time when a search for schedules is due.
func (s *stage) scan() {
	s.t.Helper()
	s.Stop()
	testutil.Must(s.database().Exec(`UPDATE server SET scanned_at = 0`))(s.t)
	s.Serve()
}

func (s *stage) issuesOpened() int { return len(s.GitHub.Requests(`POST .*/issues$`)) }

// These times are half a year away, so that none comes during a test.
var (
	farMonth = time.Now().AddDate(0, 6, 0).Format("Jan")
	farCron  = `cron: "0 6 1 ` + farMonth + ` *"`
)

func TestAScheduleKeepsOnePullRequest(t *testing.T) {
	t.Parallel()
	const verify, work = "verify: test ! -e broken\n", `instructions: "Note it. $ echo x >> log.txt"`
	s := newStage(t, apptest.Options{Files: files{configFile: verify + "schedules: [{" + farCron + ", " + work + "}]"}})
	s.miss("solve")
	first := s.pull()
	testutil.Equal(t, []int{len(s.Runs()), s.issuesOpened(), len(s.Repo.BotComments(first.Number))}, []int{1, 0, 0})
	testutil.Contains(t, first.Body, "Verified", "Opened by a schedule")
	testutil.Contains(t, first.Head, "swarm/schedule-")
	testutil.Lacks(t, first.Body+s.context(), "#0")

	s.push("maintainer", "main", files{configFile: verify + "schedules: [{" + farCron + `, recipe: sweep}, {cron: "5 7 2 ` + farMonth + ` *", ` + work + "}]"})
	s.Handled()
	testutil.Equal(t, s.schedules()["solve"].Next.Format("2 15:04"), "2 07:05")
	s.miss("solve")
	testutil.Equal(t, s.Git("show", s.pull().Head+":log.txt"), "x\nx")
	testutil.Contains(t, s.LastWord(first.Number), "Verified · updated #1")
	testutil.Contains(t, s.context(), "a schedule", "Did 1 things.")

	s.next(`FINAL("Something unrelated.")`)
	s.Say(s.issue(), "/swarm")
	testutil.Contains(t, s.Say(first.Number, "/swarm $ echo b > b.txt"), "updated #1")
	testutil.Contains(t, s.context(), "a schedule, where this work began", "Note it.")
	testutil.Lacks(t, s.context(), "unrelated")
	testutil.Equal(t, s.Runs()[3].Lane, s.Runs()[0].Lane)

	s.Repo.Close("maintainer", first.Number)
	s.miss("solve")
	testutil.Equal(t, s.Git("show", s.Repo.Pull(3).Head+":log.txt"), "x")

	s.Repo.Configure(githubsim.Settings{Archived: true})
	s.miss("solve")
	testutil.Equal(t, []int{len(s.Runs()), len(s.schedules()), len(s.Repo.Pulls()), s.issuesOpened()}, []int{5, 0, 2, 0})
}

func TestAnOldScheduleReadsItsLatestRunsAndKeepsItsPullRequest(t *testing.T) {
	t.Parallel()
	s := newStage(t, apptest.Options{Files: files{configFile: "schedules: [{" + farCron + `, instructions: "$ echo x >> log.txt"}]`}})
	s.miss("solve")
	first := s.Runs()[0]

	// Thirty runs follow that open nothing. The oldest of them cannot be read.
	s.Stop()
	testutil.Must(s.database().Exec(`
		CREATE TEMP TABLE later AS WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < 30) SELECT n FROM c;
		CREATE TEMP TABLE copies AS SELECT runs.* FROM runs, later;
		UPDATE copies SET id = 'copy' || rowid, key = key || rowid, serial = serial + rowid, pull = 0;
		INSERT INTO runs SELECT * FROM copies;
		INSERT INTO contents (run_id, state, origin, request) SELECT 'copy' || n, CAST(iif(n = 1, '[]', '{}') AS BLOB), origin, request FROM contents, later;
		INSERT INTO attempts (run_id, number, reason) SELECT 'copy' || n, 1, reason FROM attempts, later;
		UPDATE schedules SET next_at = 1`))(t)
	s.Serve()
	s.Until("it has run again", func() bool {
		last := s.schedules()["solve"]
		return last.LastRun != first.ID && last.LastStatus.Finished()
	})
	testutil.Equal(t, len(s.Repo.Pulls()), 1)
	testutil.Equal(t, s.Git("show", s.pull().Head+":log.txt"), "x\nx")
}

func TestAScheduleWithoutAChangeOrABudgetOpensNoPullRequest(t *testing.T) {
	t.Parallel()
	listed := "schedules: [{" + farCron + `, instructions: "$ touch a.txt"}]` + "\n"
	s := newStage(t, apptest.Options{Files: files{configFile: listed}})
	s.next(`FINAL("")`)
	s.miss("solve")
	testutil.Equal(t, s.Runs()[0].Status, run.NoChanges)
	testutil.Contains(t, s.Model.Requests()[0].Prompt(), "started by a schedule", "$ touch a.txt")
	testutil.Equal(t, len(s.GitHub.Requests(`(POST|PATCH) /.*repos/`)), 0)

	// The day's budget is what that run has spent.
	s.push("maintainer", "main", files{configFile: listed + fmt.Sprintf("limits: {daily_budget_usd: %f}", s.Runs()[0].CostUSD)})
	s.miss("solve")
	s.push("maintainer", "main", files{configFile: listed + "limits: {run_budget_usd: 0.00001}"})
	s.miss("solve")
	testutil.Equal(t, []run.Cause{s.Runs()[1].Result.Cause, s.Runs()[2].Result.Cause}, []run.Cause{run.CauseDailyBudget, run.CauseBudget})
	testutil.Contains(t, s.Repo.Issue(1).Body, "The run reached its budget")
	testutil.Equal(t, []int{len(s.Model.Requests()), len(s.Repo.Pulls())}, []int{1, 0})

	// A cancelled run keeps its work on a branch, and the check there runs it again.
	s.push("maintainer", "main", files{configFile: listed})
	s.hold(func() { s.startAfterMissing("solve") })
	s.Say(1, "/swarm cancel")
	testutil.Equal(t, len(s.Repo.Pulls()), 0)
	check := s.Repo.LatestCheck(s.Repo.Branches()[s.onlyBranch()], "swarm/verify").ID
	s.Repo.Rerun("outsider", check)
	s.Idle()
	testutil.Equal(t, s.Runs()[3].Status, run.Cancelled)
	s.Repo.Rerun("maintainer", check)
	s.Idle()
	testutil.Equal(t, s.changed(s.pull().Head), []string{"a.txt"})
	testutil.Equal(t, s.Repo.Issue(1).Open, false)
}

func TestAScheduleKeepsOneIssue(t *testing.T) {
	t.Parallel()
	const recipe, issue = ".github/swarm/watch.py", 1
	listed := "schedules: [{" + farCron + ", recipe: watch}]\n"
	s := newStage(t, apptest.Options{Files: files{configFile: listed, recipe: `raise ValueError("no feed")`}})
	state := func(open bool, words ...string) {
		t.Helper()
		testutil.Equal(t, s.Repo.Issue(issue).Open, open)
		testutil.Contains(t, s.Repo.Issue(issue).Body, words...)
	}
	s.miss("watch")
	testutil.Equal(t, s.issuesOpened(), 0)
	s.miss("watch")
	state(true, "the recipe `watch`", "no feed", "/swarm retry")

	s.push("maintainer", "main", files{recipe: `FINAL("Two alerts, from " + request["kind"])`})
	s.Say(issue, "/swarm retry")
	state(true, "Two alerts, from schedule")
	s.Repo.Close("maintainer", issue)
	s.miss("watch")
	state(false, "Two alerts")

	// A mistake leaves the schedule in place, and its runs tell of it.
	s.push("maintainer", "main", files{configFile: "schedules:\n  - {cron: '* * * * *', recipe: watch}"})
	s.miss("watch")
	s.miss("watch")
	state(true, "line 2", "at most hourly")

	s.push("maintainer", "main", files{configFile: listed + "approval: true", recipe: "pass"})
	s.miss("watch")
	state(true, "/swarm approve")
	s.miss("watch") // skipped
	s.Say(issue, "/swarm approve")
	state(false, "No changes")
	testutil.Equal(t, []int{len(s.Runs()), s.issuesOpened(), len(s.Repo.Pulls()), len(s.Model.Requests())}, []int{6, 1, 0, 0})

	s.miss("watch")
	s.Repo.Close("maintainer", issue)
	s.push("maintainer", "main", files{configFile: "schedules: []"})
	s.Idle()
	testutil.Equal(t, s.Runs()[6].Status, run.Cancelled)
	testutil.Equal(t, len(s.schedules()), 0)
}

func TestDefaultsComeFromTheOwner(t *testing.T) {
	t.Parallel()
	s := newStage(t, apptest.Options{Files: files{configFile: "extends: true\nsetup: touch /tmp/own\nprotected_paths: [own.txt]\nlimits: {run_budget_usd: 5}"}})
	owners := testutil.Must(s.GitHub.CreateRepo("acme/.github", files{
		"swarm.yml": "verify: test -e a.txt\nlabels: {chore: tidy}\nprotected_paths: [owners.txt]\nlimits: {run_budget_usd: 2}\n" +
			"schedules: [{" + farCron + ", recipe: tidy}]",
		"swarm/tidy.py": `thread("touch a.txt own.txt owners.txt"); merge_threads(); llm_query("Wait.", "Read this."); FINAL("Tidied.")`,
	}))(t)
	owners.Configure(githubsim.Settings{Private: true})
	s.Repo.Configure(githubsim.Settings{Private: true})
	s.hold(func() { s.issue("chore") })

	// The attempt keeps what it has read, and a scan finds the owner's schedule.
	s.Stop()
	testutil.Must(owners.Push("maintainer", githubsim.Change{
		Files: files{"swarm.yml": "verify: exit 1\nschedules: [{" + farCron + ", recipe: other}]"}, Delete: []string{"swarm/tidy.py"},
	}))(t)
	s.scan()
	s.Idle()
	testutil.Equal(t, s.changed(s.pull().Head), []string{"a.txt"})
	testutil.Contains(t, s.pull().Body, "Tidied.", "`test -e a.txt` | acme/.github/swarm.yml", "`touch /tmp/own` | .github/swarm.yml")
	testutil.Equal(t, s.Runs()[0].Current.Settings.Limits.RunBudgetUSD, 2)
	s.Until("the owner's schedule is known", func() bool { return slices.Equal(slices.Collect(maps.Keys(s.schedules())), []string{"other"}) })

	testutil.Must(owners.Push("maintainer", githubsim.Change{Files: files{"swarm.yml": "\nverfy: make"}}))(t)
	testutil.Contains(t, s.Say(s.issue(), "/swarm"), `acme/.github/swarm.yml: line 2: unknown key "verfy"`)

	owners.OpenIssue("maintainer", "Loosen it", "$ touch a.txt; echo > swarm.yml", "swarm")
	s.Idle()
	testutil.Equal(t, testutil.Must(owners.Git("diff", "--name-only", "main..."+owners.Pull(2).Head))(t), "a.txt")

	s.Repo.Deselect()
	s.scan()
	s.Until("the schedule is gone", func() bool { return len(s.schedules()) == 0 })
}

func TestPrivateDefaultsReachNoPublicRepository(t *testing.T) {
	t.Parallel()
	s := newStage(t, apptest.Options{Files: files{configFile: "extends: true"}})
	owners := testutil.Must(s.GitHub.CreateRepo("acme/.github", files{
		"swarm.yml":     "verify: echo unpublished\nschedules: [{" + farCron + ", recipe: tidy, instructions: Unpublished.}]",
		"swarm/tidy.py": `raise ValueError("unpublished")`,
	}))(t)
	owners.Configure(githubsim.Settings{Private: true})
	s.Repo.Configure(githubsim.Settings{Private: true})
	s.scan()
	s.miss("tidy")
	testutil.Contains(t, s.Runs()[0].Result.Error, "unpublished")

	// A second failure would open an issue, whether in a retry or at the next time.
	s.Repo.Configure(githubsim.Settings{})
	testutil.OK(t, s.Store.Requeue(t.Context(), s.Runs()[0], store.Requeue{Reason: run.ReasonRetry, By: "admin"}))
	s.miss("tidy")
	testutil.Equal(t, []int{len(s.Runs()), s.Runs()[0].Attempt, len(s.schedules()), s.issuesOpened()}, []int{1, 2, 0, 0})

	issue := s.issue("swarm:tidy")
	s.Idle()
	testutil.Contains(t, s.LastWord(issue), "has a mistake", "acme/.github: cannot be extended", "a public repository")
	for _, r := range s.GitHub.Requests(".") {
		testutil.Lacks(t, string(r.Body), "npublished")
	}
	testutil.Equal(t, len(s.Model.Requests()), 0)
}

func TestASecretInAScheduleIsReported(t *testing.T) {
	t.Parallel()
	s := newStage(t, apptest.Options{Files: files{configFile: "schedules: [{" + farCron + `, instructions: "Use ` + modelsim.Key + `. $ touch a"}]`}})
	s.miss("solve")
	issue := s.Repo.Issue(s.schedules()["solve"].Issue)
	testutil.Equal(t, issue.Open, true)
	testutil.Contains(t, issue.Body, "Replace a secret")
	testutil.Lacks(t, s.context()+issue.Title+issue.Body, modelsim.Key)
}
