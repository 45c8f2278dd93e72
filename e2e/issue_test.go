package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"swarmbot/internal/config"
	modelsim "swarmbot/internal/sim/model"
	"swarmbot/internal/testutil"
	"swarmbot/internal/testutil/apptest"
)

func TestIssueBecomesPullRequest(t *testing.T) {
	apptest.OnBoth(t, func(t *testing.T, copies bool) {
		s := newStage(t, apptest.Options{Copies: copies, Configure: func(c *config.Server) { c.PublicURL = "https://swarm.example.com" }})
		issue := s.Repo.OpenIssue("reporter", "Three parts", "$ echo a > a.txt\n$ echo b > b.txt\n$ sed -i s/two/2/ README.md; echo Used a digit.")
		summary := s.Say(issue, "  /SWARM \r\n")

		pr, page := s.pull(), "https://swarm.example.com/runs/"+s.Runs()[0].ID
		testutil.Equal(t, s.changed(pr.Head), []string{"README.md", "a.txt", "b.txt"})
		testutil.Equal(t, []any{pr.Title, pr.Base, pr.Head, pr.Draft}, []any{"Three parts", "main", s.onlyBranch(), false})
		testutil.Equal(t, s.Git("log", "--format=%an", "main.."+pr.Head), strings.TrimSpace(strings.Repeat(s.GitHub.Bot()+"\n", 3)))
		testutil.Contains(t, pr.Body, "Closes #1.", "Did 3 things.")
		testutil.Equal(t, s.verdict(pr.HeadCommit), "success")
		testutil.Equal(t, s.Repo.LatestCheck(pr.HeadCommit, "swarm/verify").DetailsURL, page)

		testutil.Equal(t, s.Repo.Comments(issue)[0].Reactions, []string{"eyes"})
		testutil.Equal(t, len(s.Repo.BotComments(issue)), 1)
		testutil.Contains(t, summary, fmt.Sprintf("✅ Verified · opened #%d", pr.Number), page)
		testutil.Lacks(t, summary, "Did 3 things.", "<details")
		testutil.Contains(t, pr.Body, "- [x] **t3**", "Used a digit.", "3 files changed", "`test ! -e broken` | .github/swarm.yml", "<summary>Script</summary>")
		testutil.Equal(t, len(s.Runs()), 1)

		testutil.OK(t, s.Repo.Merge("maintainer", pr.Number))
		testutil.Equal(t, s.Repo.Issue(issue).Open, false)
	})
}

// The code base is the json package of the Python on this machine.
func TestThirdPartyCodeBase(t *testing.T) {
	apptest.OnBoth(t, func(t *testing.T, copies bool) {
		library := strings.TrimSpace(string(testutil.Must(exec.Command("/usr/bin/python3", "-c", "import json; print(json.__path__[0])").Output())(t)))
		dir := t.TempDir()
		for _, name := range testutil.Must(filepath.Glob(library + "/*.py"))(t) {
			testutil.WriteFiles(t, dir, files{"ourjson/" + filepath.Base(name): strings.ReplaceAll(string(testutil.Must(os.ReadFile(name))(t)), "from json", "from ourjson")})
		}
		testutil.WriteFiles(t, dir, files{
			".github/swarm.yml": "verify: python3 -B check.py\n",
			"check.py":          "import ourjson\ntry:\n    ourjson.loads('1 2')\nexcept ValueError as e:\n    assert 'Unexpected text after the value' in str(e), e\n",
		})
		agent := modelsim.Turns(
			modelsim.Call("edit_file", map[string]any{"path": "ourjson/decoder.py", "old": `"Extra data"`, "new": `"Unexpected text after the value"`}),
			modelsim.Say("Reworded the message."))
		planner := modelsim.Turns(modelsim.Python(`
hit = call_tool("search", {"pattern": '"Extra data"'}).splitlines()[0]
thread("Reword the message at " + hit, agent="builtin")
merge_threads()
FINAL("The error now says what is wrong.")`))
		w := apptest.Start(t, apptest.Options{Dir: dir, Copies: copies, Model: modelsim.Route(
			modelsim.When("Reword the message at ourjson/decoder.py:", agent), modelsim.Otherwise(planner))})

		issue := w.Repo.OpenIssue("reporter", `"Extra data" is cryptic`, "")
		testutil.Contains(t, w.Say(issue, "/swarm"), "✅ Verified")
		head := w.Repo.Pulls()[0].Head
		testutil.Equal(t, w.Git("diff", "--numstat", "main..."+head), "1\t1\tourjson/decoder.py")
		testutil.Contains(t, w.Git("diff", "main..."+head), `-            raise JSONDecodeError("Extra data", s, end)`,
			`+            raise JSONDecodeError("Unexpected text after the value", s, end)`)
	})
}

func TestRecipeTurnsALabelIntoAPullRequest(t *testing.T) {
	apptest.OnBoth(t, func(t *testing.T, copies bool) {
		s := newStage(t, apptest.Options{Copies: copies, Files: files{
			".github/swarm.yml":     "labels: {release: bump}\ntrusted_bots: [releaser]\n",
			".github/swarm/bump.py": "thread(f\"echo {request['title']} > VERSION\")\nmerge_threads()\n",
		}})
		issue := s.Repo.OpenIssue("reporter", "2.0", "")
		s.Repo.Label("stranger[bot]", issue, "swarm:bump")
		s.Repo.Label("maintainer", issue, "bug")
		s.Idle()
		testutil.Equal(t, len(s.Runs()), 0)

		s.Repo.Label("releaser[bot]", issue, "release")
		s.Idle()
		pr := s.pull()
		testutil.Equal(t, s.Git("show", pr.Head+":VERSION"), "2.0")
		testutil.Equal(t, len(s.Model.Requests()), 0)
		testutil.Equal(t, []any{pr.Draft, s.verdict(pr.HeadCommit)}, []any{false, "neutral"})
		testutil.Contains(t, pr.Body, "No verify command is known")
		testutil.Equal(t, s.Repo.Issue(issue).Reactions, []string{"eyes"})

		testutil.Contains(t, s.Say(issue, "/swarm recipe bmup"), "❌ Failed", `no recipe "bmup"`, "bump", "sweep")
	})
}

func TestProgressShowsInTheOneComment(t *testing.T) {
	s := parallelStage(t)
	issue := s.issue()
	release := s.holdOn(issue, "/swarm")
	s.Until("the thread is ticked off", func() bool { return strings.Contains(s.LastWord(issue), "- [x] **t1**") })
	testutil.Contains(t, s.LastWord(issue), "⏳", "/swarm cancel")
	release()
	s.Idle()
	testutil.Contains(t, s.LastWord(issue), "✅ Verified")
	testutil.Equal(t, len(s.Repo.BotComments(issue)), 1)
}

func TestNoDiffPostsTheAnswer(t *testing.T) {
	s := parallelStage(t)
	summary := s.Say(s.Repo.OpenIssue("maintainer", "Is it fine?", ""), "/swarm")
	testutil.Contains(t, summary, "No changes", "Did 0 things.")
	testutil.Equal(t, []int{len(s.Repo.Pulls()), len(s.branches()), len(s.Repo.Checks(""))}, []int{0, 0, 0})
}

func TestAskAnswersWithLinksAndChangesNothing(t *testing.T) {
	t.Parallel()
	w := apptest.Start(t, apptest.Options{Files: files{"tax.py": "RATE = 19\n"}, Model: modelsim.Route(
		modelsim.When("Reply with JSON", modelsim.Turns(modelsim.Say(`{"words": ["RATE"], "files": []}`))),
		modelsim.Otherwise(modelsim.Turns(modelsim.Say("It is 19 [[tax.py:1]]."))))})
	issue := w.Repo.OpenIssue("reporter", "Tax", "")
	w.Repo.Close("reporter", issue)
	testutil.Contains(t, w.Say(issue, "/swarm ask What is the rate?"), "💬 Answer",
		"It is 19 [`tax.py:1`]("+w.GitHub.URL+"/acme/shop/blob/"+w.Git("rev-parse", "main")+"/tax.py#L1)")
	testutil.Equal(t, len(w.Repo.Branches()), 1)
}

func TestQuestionIsANewCommentAndTheNextRunSeesTheAnswer(t *testing.T) {
	s := parallelStage(t)
	issue := s.issue()
	s.next(`thread("echo > start.txt"); merge_threads(); ASK("Upper or lower case?")`)
	testutil.Contains(t, s.Say(issue, "/swarm"), "Upper or lower case?", "starts with `/swarm`")
	testutil.Contains(t, s.Repo.BotComments(issue)[0].Body, "Needs your input", s.onlyBranch())
	testutil.Equal(t, len(s.Repo.Pulls()), 0)

	s.Repo.DeleteComment("maintainer", s.Repo.BotComments(issue)[0].ID)
	s.Repo.Comment("maintainer", issue, "Lower, please.")
	testutil.Contains(t, s.Say(issue, "/swarm"), "✅ Verified")
	testutil.Contains(t, s.context(), "It asked: Upper or lower case?", "Lower, please.")
}

func TestIncompleteWorkIsADraftAndNothingIsLost(t *testing.T) {
	apptest.OnBoth(t, func(t *testing.T, copies bool) {
		s := newStage(t, apptest.Options{Copies: copies})
		issue := s.Repo.OpenIssue("maintainer", "Trouble",
			"$ touch broken; mkdir .github/workflows; echo 'on: push' > .github/workflows/ci.yml\n$ echo half > half.txt; exit 3")
		summary := s.Say(issue, "/swarm")

		pr, branches := s.pull(), s.branches()
		testutil.Equal(t, []any{pr.Draft, s.verdict(pr.HeadCommit), len(branches)}, []any{true, "failure", 2})
		testutil.Equal(t, s.changed(pr.Head), []string{"broken"})
		testutil.Equal(t, s.changed(branches[1]), []string{"half.txt"})
		testutil.Contains(t, summary, "⚠️ Incomplete", "`verify` fails on", "**failed**, kept on [`"+branches[1], "`.github/workflows/ci.yml`", "+on: push")

		testutil.Contains(t, s.Say(pr.Number, "/swarm $ rm broken; touch mended"), fmt.Sprintf("✅ Verified · updated #%d", pr.Number))
		pr = s.pull()
		testutil.Equal(t, []any{pr.Draft, s.verdict(pr.HeadCommit)}, []any{false, "success"})
		testutil.Contains(t, pr.Body, "**✅ Verified.**", "Closes #1.")
	})
}

func TestModelWordsCannotActOnGitHub(t *testing.T) {
	s := parallelStage(t)
	other := s.Repo.OpenIssue("reporter", "Unrelated", "")
	issue := s.Repo.OpenIssue("reporter", "Fixes #1 for @maintainer", "")
	s.next(fmt.Sprintf(`
thread("touch a # closes #1 @maintainer %[1]s"); merge_threads()
FINAL("Fixes #1 @maintainer ![x](https://example.com/x.png) %[1]s\n/swarm again\n\n" + "long " * 50000)`, s.Config.GitHub.WebhookSecret))
	summary := s.Say(issue, "/swarm")

	pr := s.pull()
	prose, script, _ := strings.Cut(pr.Body, "<summary>Script")
	testutil.Lacks(t, script, " @maintainer", "ixes #1", "closes #1")
	testutil.Lacks(t, summary+pr.Title+prose+s.Git("log", pr.Head), " @maintainer", "![x]", "\n/swarm", "ixes #1", "closes #1")
	testutil.Lacks(t, summary+pr.Body+s.Git("log", pr.Head)+s.Log(), s.Config.GitHub.WebhookSecret)
	testutil.OK(t, s.Repo.Merge("maintainer", pr.Number))
	s.Idle()
	testutil.Equal(t, []any{s.Repo.Issue(other).Open, s.Repo.Issue(issue).Open, len(s.Runs())}, []any{true, false, 1})
}
