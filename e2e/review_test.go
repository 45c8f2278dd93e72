package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"swarmbot/internal/config"
	githubsim "swarmbot/internal/sim/github"
	modelsim "swarmbot/internal/sim/model"
	"swarmbot/internal/testutil"
	"swarmbot/internal/testutil/apptest"
)

func TestFindingsAreRemembered(t *testing.T) {
	t.Parallel()
	filler := strings.Repeat("filler\n", 20)
	s := newReviewStage(t, apptest.Options{Files: files{"app.py": "def far_above():\n" + filler, "AGENTS.md": "Mind the money."}})
	code := "def far_above():\n" + filler + "a # BUG high overflow\nb # BUG low stray\nc # BUG high imagined\n"
	number := s.open("feature", files{"app.py": code})

	check := s.expect(number, "failure", "2 findings, 1 blocking")
	testutil.Contains(t, s.context(), "1 def far_above():", "Mind the money.")
	testutil.Contains(t, check.Summary, "a second look refuted: 1")
	testutil.Equal(t, check.Annotations, []githubsim.Annotation{
		{Path: "app.py", StartLine: 22, EndLine: 22, Level: "failure", Title: "high: overflow in wording 1", Message: "Ask @maintainer."},
		{Path: "README.md", StartLine: 2, EndLine: 2, Level: "warning", Title: "low: stray in wording 2", Message: "Ask @maintainer."},
	})
	thread := s.Repo.ReviewComments(number)[0]
	testutil.Equal(t, []any{thread.Path, thread.Line}, []any{"app.py", 22})
	testutil.Contains(t, thread.Body, "```suggestion\nmended\n```")
	testutil.Lacks(t, thread.Body, " @maintainer")
	testutil.Contains(t, s.Repo.Reviews(number)[0].Body, "README.md:2", "stray")

	// Other words, another line, another name, and a model that no longer sees it.
	testutil.Must(s.Repo.Push("maintainer", githubsim.Change{Branch: "feature", Files: files{"main.py": "import os\n" + code}, Delete: []string{"app.py"}}))(t)
	s.Idle()
	moved := s.expect(number, "failure", "2 findings, 1 blocking").Annotations[0]
	testutil.Equal(t, []any{moved.Path, moved.StartLine}, []any{"main.py", 23})
	s.blind.Store(true)
	s.Repo.Rerun("maintainer", s.check(number).ID)
	s.Idle()
	s.blind.Store(false)
	testutil.Equal(t, len(s.Repo.Checks(s.Repo.Pull(number).HeadCommit)), 2)
	s.expect(number, "failure", "2 findings, 1 blocking")

	resolve := func(login string, resolved bool) {
		s.Repo.Resolve(login, thread.ID, resolved)
		s.Idle()
	}
	calls := len(s.Model.Requests())
	resolve("outsider", true)
	s.expect(number, "failure", "2 findings, 1 blocking")
	resolve("maintainer", true)
	check = s.expect(number, "success", "1 finding, none blocking")
	testutil.Equal(t, []int{len(check.Annotations), len(s.Model.Requests())}, []int{1, calls})
	s.amend(number, files{"main.py": "import os\nimport re\n" + code})
	testutil.Contains(t, s.expect(number, "success", "1 finding, none blocking").Summary, "1 dismissed", "by maintainer")
	resolve("maintainer", false)
	s.expect(number, "failure", "2 findings, 1 blocking")

	s.next(changing(`sed -i 's/^a # BUG.*/mended/' main.py`))
	s.press("maintainer", number, "fix")
	testutil.Contains(t, s.Runs()[4].Request.Instructions, "main.py, line 24 (high): overflow", "README.md, line 2 (low)")
	s.expect(number, "success", "1 finding, none blocking")
	testutil.Equal(t, []int{len(s.Repo.Reviews(number)), len(s.Repo.ReviewComments(number)), len(s.Repo.BotComments(number))}, []int{1, 1, 1})
}

func TestWhatStartsAReview(t *testing.T) {
	t.Parallel()
	s := newReviewStage(t, apptest.Options{})
	open := func(login string, pull githubsim.NewPull) int {
		testutil.Must(s.Repo.Push(login, githubsim.Change{Branch: pull.Head, Fork: pull.Fork, Files: files{pull.Head: "new\n"}}))(t)
		return testutil.Must(s.Repo.OpenPull(login, pull))(t)
	}
	draft := open("maintainer", githubsim.NewPull{Head: "draft", Draft: true})
	fork := open("outsider", githubsim.NewPull{Head: "fork", Fork: true})
	s.Idle()
	s.expect(draft, "action_required", "A draft is reviewed on request")
	s.press("outsider", fork, "review")
	s.expect(fork, "action_required", "A fork is reviewed on request")
	testutil.Equal(t, len(s.Model.Requests()), 0)

	s.Repo.SetDraft("maintainer", draft, false)
	bump := open("dependabot[bot]", githubsim.NewPull{Head: "bump"})
	s.press("maintainer", fork, "review")
	for _, number := range []int{draft, fork, bump} {
		s.expect(number, "success", "No findings")
	}
	s.Repo.Close("maintainer", bump)
	s.Repo.Reopen("maintainer", bump)
	s.push("outsider", "fork", files{"fork": "newer\n"})
	s.Idle()
	s.expect(fork, "action_required", "A fork is reviewed on request")
	testutil.Equal(t, len(s.Runs()), 3)

	s.Repo.RerunAll("maintainer", s.Repo.Pull(bump).HeadCommit)
	s.Idle()
	testutil.Equal(t, len(s.Runs()), 4)

	// Without review.auto it takes a command or the label, and a verdict holds for one base only.
	s.push("maintainer", "main", files{".github/swarm.yml": "review: {fail_on: low}\n"})
	number := s.open("feature", files{"a.py": "a # BUG low typo\n"})
	testutil.Equal(t, s.check(number).ID, 0)
	testutil.Contains(t, s.Say(number, "/swarm review the money"), "❌ Review: 1 finding, 1 blocking", "`fail_on: low`")
	testutil.Contains(t, s.context(), "<focus>\nthe money")
	s.push("maintainer", "main", files{".github/swarm.yml": "review: {fail_on: never}\n"})
	s.Repo.Label("maintainer", number, "swarm:review")
	s.Idle()
	s.expect(number, "success", "1 finding, none blocking")
	s.Repo.Retarget("maintainer", number, "draft")
	s.Idle()
	s.expect(number, "action_required", "The base branch has changed")
	testutil.Equal(t, len(s.branches()), 0)
}

func TestWaiverAndMergeQueue(t *testing.T) {
	t.Parallel()
	s := newReviewStage(t, apptest.Options{})
	number := s.open("feature", files{"a.py": "a # BUG high garbled\n"})
	queued := func() string {
		commit := testutil.Must(s.Repo.Enqueue("maintainer", number))(t)
		s.Idle()
		return s.Repo.LatestCheck(commit, "swarm/review").Conclusion
	}
	testutil.Contains(t, s.expect(number, "failure", "Incomplete").Summary, "reply was malformed", "`a.py`")
	testutil.Equal(t, queued(), "failure")

	s.Repo.Comment("outsider", number, "/swarm waive trust me")
	s.Idle()
	s.expect(number, "failure", "Incomplete")
	testutil.Contains(t, s.Say(number, "/swarm waive the model is down"), "now passes")
	testutil.Contains(t, s.expect(number, "success", "Waived by maintainer").Summary, "the model is down")
	testutil.Equal(t, queued(), "success")

	// A push that follows the comment closely is not covered by it.
	s.GitHub.OnDelivery(func(githubsim.Delivery) githubsim.Fate { return githubsim.Hold })
	s.Repo.Comment("maintainer", number, "/swarm waive again")
	s.push("maintainer", "feature", files{"b.py": "b\n"})
	s.Handled()
	s.GitHub.OnDelivery(nil)
	s.GitHub.Release()
	s.Idle()
	testutil.Contains(t, s.LastWord(number), "Nothing was waived")
	s.expect(number, "failure", "Incomplete")

	// A waiver does not wait for a review that hangs, and outlasts its verdict.
	release := s.hold(func() { s.push("maintainer", "feature", files{"a.py": "a # BUG high overflow\n"}) })
	s.Repo.Comment("maintainer", number, "/swarm waive it is urgent")
	s.Handled()
	testutil.Equal(t, s.check(number).Conclusion, "success")
	release()
	s.Idle()
	testutil.Contains(t, s.expect(number, "success", "Waived by maintainer").Summary, "overflow")
}

func TestWhatIsNotReviewedFails(t *testing.T) {
	t.Parallel()
	s := newReviewStage(t, apptest.Options{})
	// A line that is longer than a part is shown whole, and gives each file a part of its own.
	long := strings.Repeat("é", 30_000) + "the end\n"
	number := s.open("feature", files{
		"a.py": "# BUG high refused\n" + long, "b.py": "# BUG low unjudged\n" + long, "c.py": "# BUG low typo\n" + long,
		"d.js": "steal(password) // \x00\n",
	})
	testutil.Contains(t, s.expect(number, "failure", "Incomplete, with 1 finding so far").Summary,
		"3 files of 4", "refused the task: the provider gave no reason: `a.py`", "malformed: `b.py`", "no diff: `d.js`")
	testutil.Equal(t, strings.Count(s.shown(), "é"), 3*30_000)

	s.push("maintainer", "main", files{".github/swarm.yml": "review: {auto: true, fail_at: low}\n"})
	s.amend(number, files{"e.py": "e\n"})
	testutil.Contains(t, s.expect(number, "failure", "Failed").Summary, "fail_at")
}

func TestSkippedFiles(t *testing.T) {
	t.Parallel()
	const marked = "// Code generated by hand-waving. DO NOT EDIT.\n"
	s := newReviewStage(t, apptest.Options{Files: files{".gitattributes": "dist/** linguist-generated\n", "api.go": marked}})
	const bug = "a # BUG high overflow\n"
	number := s.open("feature", files{"dist/app.js": bug, "api.go": marked + bug, "web/yarn.lock": bug, "logo.png": "\x89PNG\x00\x00\xff"})
	testutil.Contains(t, s.expect(number, "success", "Nothing to review").Summary,
		"generated: `api.go`, `dist/app.js`", "lock file: `web/yarn.lock`", "binary: `logo.png`")
	testutil.Equal(t, len(s.Model.Requests()), 0)

	s.amend(number, files{".gitattributes": "* linguist-generated -diff\n", "new.go": marked + bug})
	s.expect(number, "failure", "1 finding, 1 blocking")
}

func TestNoCheckStaysOpen(t *testing.T) {
	t.Parallel()
	s := newReviewStage(t, apptest.Options{})
	number := s.open("feature", files{"a.py": "a\n"})
	hold := func(content string) (commit string) {
		s.hold(func() { commit = s.push("maintainer", "feature", files{"a.py": content + " # BUG high overflow\n"}) })
		testutil.Equal(t, s.check(number).Status, "in_progress")
		return commit
	}

	superseded := hold("b")
	s.amend(number, files{"a.py": "c\n"})
	s.expect(number, "success", "No findings")
	check := s.Repo.LatestCheck(superseded, "swarm/review")
	testutil.Equal(t, []any{check.Conclusion, len(s.Repo.Reviews(number))}, []any{"cancelled", 0})
	testutil.Contains(t, check.Summary, "a newer commit was pushed")

	// Nor does it count when the event of the push is late.
	release := s.hold(func() { superseded = s.push("maintainer", "feature", files{"a.py": "# BUG high overflow\n"}) })
	s.GitHub.OnDelivery(func(githubsim.Delivery) githubsim.Fate { return githubsim.Hold })
	s.push("maintainer", "feature", files{"a.py": "c\n"})
	release()
	s.Idle()
	testutil.Equal(t, []any{s.Repo.LatestCheck(superseded, "swarm/review").Conclusion, len(s.Repo.Reviews(number))}, []any{"cancelled", 0})
	s.GitHub.OnDelivery(nil)
	s.GitHub.Release()
	s.Idle()

	hold("d")
	s.Repo.Comment("maintainer", number, "/swarm review")
	s.Handled()
	testutil.Equal(t, s.check(number).Status, "queued")
	s.Say(number, "/swarm cancel")
	s.expect(number, "cancelled", "Cancelled")

	for crashes, title := range map[int]string{3: "Failed", 6: "Not reviewed"} {
		hold(fmt.Sprint(crashes))
		s.crash(crashes)
		s.Stop() // what the queue gave up on is swept up at the next start
		s.Serve()
		s.Until("the check is concluded", func() bool { return s.check(number).Conclusion != "" })
		s.expect(number, "failure", title)
	}

	// A review that is only interrupted goes on, and posts once.
	hold("e")
	s.GitHub.FailNext(`POST .*/reviews$`, githubsim.Fault{Status: 502, Applied: true})
	s.crash(1)
	s.expect(number, "failure", "1 finding, 1 blocking")
	testutil.Equal(t, []int{len(s.Repo.Reviews(number)), len(s.Repo.Checks(s.Repo.Pull(number).HeadCommit))}, []int{1, 1})
}

func TestOwnRecipeCannotPassByFailing(t *testing.T) {
	t.Parallel()
	s := newReviewStage(t, apptest.Options{Files: files{
		".github/swarm.yml": "limits: {llm_queries: 1}\n",
		".github/swarm/review.py": `
focus = request["instructions"]
if focus == "raise":
    1 / 0
if focus == "limit":
    try:
        llm_query("one"), llm_query("two")
    except Exception:
        pass
if focus == "ask":
    ASK("Why?")
if focus == "change":
    thread("touch b.py")
if focus.startswith("many"):
    for line in range(1, 121):
        call_tool("report_finding", {"path": "./a.py", "line": line, "severity": "medium", "title": f"{focus} {line}"})
FINAL(focus if focus.startswith("{") else f"Saw {[f['path'] for f in request['review']['files']]}.")
`}})
	number := s.open("feature", files{"a.py": strings.Repeat("a\n", 120), "go.sum": "x\n", ".github/swarm/review.py": "FINAL('mine')\n"})
	testutil.Contains(t, s.Say(number, "/swarm review"), "✅ Review: No findings", "a.py", "lock file: `go.sum`")
	for focus, want := range map[string]string{
		"raise": "ZeroDivisionError", "limit": "llm_queries", "ask": "cannot wait for an answer",
		`{"unreviewed": {"too hard": ["a.py"]}}`: "too hard: `a.py`", `{"unreveiwed": {}}`: "unknown field",
	} {
		testutil.Contains(t, s.Say(number, "/swarm review "+focus), "not been reviewed in full", want)
		testutil.Equal(t, s.check(number).Conclusion, "failure")
	}
	s.Say(number, "/swarm review change")
	testutil.Equal(t, []any{len(s.branches()), s.changed("feature")}, []any{0, []string{".github/swarm/review.py", "a.py", "go.sum"}})

	// The reply to the first batch of annotations is lost, and GitHub refuses the review's comments.
	lost := false
	s.GitHub.OnRequest(func(r githubsim.Request) githubsim.Fault {
		switch body := string(r.Body); {
		case strings.Contains(body, `"annotations"`) && !lost:
			lost = true
			return githubsim.Fault{Status: 502, Applied: true}
		case strings.Contains(body, `"comments"`):
			return githubsim.Fault{Status: 422}
		}
		return githubsim.Fault{}
	})
	s.Say(number, "/swarm review many")
	testutil.Equal(t, []any{lost, len(s.expect(number, "success", "120 findings, none blocking").Annotations)}, []any{true, 120})
	s.Say(number, "/swarm review many, in other words")
	s.expect(number, "success", "120 findings, none blocking")
	testutil.Equal(t, len(s.Repo.Reviews(number)), 1)
	testutil.Contains(t, s.Repo.Reviews(number)[0].Body, "`a.py:1` many 1", "`a.py:120` many 120")
}

func TestFiveThousandFiles(t *testing.T) {
	t.Parallel()
	s := newReviewStage(t, apptest.Options{Files: files{".github/swarm.yml": ""}})
	changed := files{}
	for i := range 5000 {
		code := "def double(x):\n    return 2 * x\n"
		if i%500 == 499 {
			code += "# BUG high overflow\n"
		}
		changed[fmt.Sprintf("pkg%02d/m%04d.py", i/50, i)] = code
	}
	number := s.open("feature", changed)

	testutil.Contains(t, s.Say(number, "/swarm review --budget=0.35"), "reached its budget", "not been reviewed in full", "of 5000")
	// Which parts the money reaches is a matter of timing, so there may be findings or none.
	testutil.Contains(t, s.check(number).Conclusion+": "+s.check(number).Title, "failure: Incomplete")
	if cost := s.Runs()[0].CostUSD; cost > 0.35 {
		t.Errorf("the review cost $%f", cost)
	}

	testutil.Contains(t, s.Say(number, "/swarm retry --budget=10"), "Reviewed 5000 files")
	s.expect(number, "failure", "10 findings, 10 blocking")
	testutil.Equal(t, []int{strings.Count(s.shown(), ".py (added)"), len(s.Repo.ReviewComments(number))}, []int{5000, 10})
	t.Logf("%d queries, $%.2f of $%v", len(s.Model.Requests()), s.Runs()[0].CostUSD, config.Default().Limits.RunBudgetUSD)
}

func TestAVerdictHoldsForOneBaseOnly(t *testing.T) {
	t.Parallel()
	s := newReviewStage(t, apptest.Options{Files: files{".github/swarm.yml": ""}})
	s.push("maintainer", "release", files{"release.txt": "x\n"})
	number := s.open("feature", files{"a.py": "a\n"})
	s.Say(number, "/swarm review")
	reviewed := s.expect(number, "success", "No findings").Commit

	// The base changes while another commit is the head, and the first comes back.
	s.amend(number, files{"a.py": "b\n"})
	s.Repo.Retarget("maintainer", number, "release")
	s.Idle()
	s.Git("update-ref", "refs/heads/feature", reviewed)
	s.push("maintainer", "other", files{"other": ""}) // any push has GitHub notice
	s.Idle()
	s.expect(number, "action_required", "The base branch has changed")

	// It changes while a review posts its findings.
	s.amend(number, files{"a.py": "a # BUG low typo\n"})
	posting, retargeted := make(chan struct{}), make(chan struct{})
	s.GitHub.OnRequest(func(r githubsim.Request) githubsim.Fault {
		if r.Method == http.MethodPost && strings.HasSuffix(r.Path, "/reviews") {
			close(posting)
			<-retargeted
		}
		return githubsim.Fault{}
	})
	s.Repo.Comment("maintainer", number, "/swarm review")
	<-posting
	s.Repo.Retarget("maintainer", number, "main")
	s.Until("the review is told to stop", func() bool { return s.Runs()[1].Cancelling })
	close(retargeted)
	s.Idle()
	if c := s.check(number); c.Conclusion != "cancelled" && c.Conclusion != "action_required" {
		t.Errorf("the check is %s %s %q", c.Status, c.Conclusion, c.Title)
	}
}

func TestAPassIsNotCarriedToAnotherBase(t *testing.T) {
	t.Parallel()
	s := newReviewStage(t, apptest.Options{Files: files{".github/swarm.yml": ""}})
	s.push("maintainer", "release", files{"release.txt": "x\n"})
	number := s.open("feature", files{"a.py": "a\n"})
	s.Say(number, "/swarm waive it is urgent")
	waived := s.expect(number, "success", "Waived by maintainer").Commit

	// The base changes while another commit is the head, and the first comes back.
	s.amend(number, files{"a.py": "b\n"})
	s.Repo.Retarget("maintainer", number, "release")
	s.Idle()
	s.Git("update-ref", "refs/heads/feature", waived)
	s.push("maintainer", "other", files{"other": ""}) // any push has GitHub notice
	s.Idle()
	s.expect(number, "action_required", "The base branch has changed")

	// It changes behind a waiver that is still on its way.
	s.GitHub.OnDelivery(func(githubsim.Delivery) githubsim.Fate { return githubsim.Hold })
	s.Say(number, "/swarm waive for the release")
	s.Repo.Retarget("maintainer", number, "other")
	s.Handled()
	s.GitHub.OnDelivery(nil)
	s.GitHub.Release()
	s.Idle()
	testutil.Contains(t, s.LastWord(number), "Nothing was waived")
	s.Say(number, "/swarm waive I have seen it")
	s.expect(number, "success", "Waived by maintainer")

	// The same commit is proposed again, for another base.
	s.Repo.Close("maintainer", number)
	number = testutil.Must(s.Repo.OpenPull("maintainer", githubsim.NewPull{Head: "feature"}))(t)
	s.Idle()
	s.expect(number, "action_required", "The base branch has changed")
}

func TestFindingsInWhatTheNewBaseHasAreDropped(t *testing.T) {
	t.Parallel()
	s := newReviewStage(t, apptest.Options{})
	s.Git("branch", "feature", s.push("maintainer", "release", files{"old.py": "# BUG high overflow\n"}))
	number := s.open("feature", files{"go.sum": "x\n"})
	s.expect(number, "failure", "1 finding, 1 blocking")
	s.Repo.Retarget("maintainer", number, "release")
	s.Idle()
	s.expect(number, "success", "Nothing to review")
}

func TestQueuedCheckOutlivesItsDelivery(t *testing.T) {
	t.Parallel()
	s := newReviewStage(t, apptest.Options{Files: files{".github/swarm.yml": ""}})
	number := s.open("feature", files{"a.py": "a\n"})
	// GitHub makes the check, and shuts the App out before it can say so.
	s.GitHub.OnRequest(func(r githubsim.Request) githubsim.Fault {
		if r.Method == http.MethodPost && strings.HasSuffix(r.Path, "/check-runs") {
			s.GitHub.OnRequest(func(githubsim.Request) githubsim.Fault {
				s.GitHub.OnRequest(nil)
				s.GitHub.Suspend("acme", true)
				return githubsim.Fault{}
			})
			return githubsim.Fault{Status: 502, Applied: true}
		}
		return githubsim.Fault{}
	})
	s.Say(number, "/swarm review")
	testutil.Equal(t, []any{s.check(number).Status, len(s.Runs())}, []any{"queued", 1})

	s.GitHub.Suspend("acme", false)
	s.Stop() // open checks are swept up at each start
	s.Serve()
	s.Until("the check is concluded", func() bool { return s.check(number).Conclusion != "" })
	s.expect(number, "failure", "Not reviewed")
}

func TestPartsAreReviewedSideBySide(t *testing.T) {
	t.Parallel()
	parts := config.Default().Limits.Threads
	var asked atomic.Int64
	all := make(chan struct{})
	w := apptest.Start(t, apptest.Options{Files: files{".github/swarm.yml": autoReview}, Model: func(modelsim.Request) modelsim.Reply {
		if asked.Add(1) == int64(parts) {
			close(all)
		}
		return modelsim.Reply{Text: `{"findings": []}`, Wait: all} // none is answered until all are asked
	}})
	changed := files{}
	for i := range parts {
		changed[fmt.Sprint(i, ".py")] = strings.Repeat("x", 13_000) + "\n" // two do not fit one part
	}
	head := testutil.Must(w.Repo.Push("maintainer", githubsim.Change{Branch: "feature", Files: changed}))(t)
	testutil.Must(w.Repo.OpenPull("maintainer", githubsim.NewPull{Head: "feature"}))(t)
	w.Idle()
	testutil.Equal(t, []any{w.Repo.LatestCheck(head, "swarm/review").Conclusion, len(w.Model.Requests())}, []any{"success", parts})
}

func TestAStrangersClicksOnAThreadCostFewRequests(t *testing.T) {
	t.Parallel()
	s := newReviewStage(t, apptest.Options{})
	number := s.open("feature", files{"a.py": "a # BUG high overflow\n"})
	thread := s.Repo.ReviewComments(number)[0].ID
	resolve := func(login string, resolved bool) {
		s.Repo.Resolve(login, thread, resolved)
		s.Idle()
	}
	// The check follows although the dismissal is no longer on the repository's list.
	resolve("maintainer", true)
	listed := testutil.Must(s.Store.Dismissals(t.Context(), nil))(t)[0]
	testutil.OK(t, s.Store.RemoveDismissal(t.Context(), listed.Pull, listed.ID))
	resolve("outsider", false)
	s.expect(number, "failure", "1 finding, 1 blocking")

	before, began := len(s.GitHub.Requests("graphql")), time.Now()
	for range 10 {
		resolve("outsider", true)
		resolve("outsider", false)
	}
	if reads := len(s.GitHub.Requests("graphql")) - before; reads > 4+4*int(time.Since(began).Minutes()) {
		t.Errorf("the threads were read %d times", reads)
	}

	resolve("maintainer", true)
	s.expect(number, "success", "No findings")
	resolve("outsider", false)
	s.expect(number, "failure", "1 finding, 1 blocking")
}
