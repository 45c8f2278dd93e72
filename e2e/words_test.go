package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"swarmbot/internal/app/record"
	githubsim "swarmbot/internal/sim/github"
	modelsim "swarmbot/internal/sim/model"
	"swarmbot/internal/testutil"
	"swarmbot/internal/testutil/apptest"
)

// planner returns the latest request to the planner.
func (s *stage) planner() modelsim.Request {
	requests := slices.DeleteFunc(s.Model.Requests(), func(r modelsim.Request) bool { return r.System == "" })
	return requests[len(requests)-1]
}

func TestTitleAndDescriptionFollowTheWorkUntilAPersonEditsThem(t *testing.T) {
	t.Parallel()
	const template = "## Why\n\n<!-- Say why. -->\n\n- [ ] Docs\n- [ ] Tried on a device"
	s := newStage(t, apptest.Options{Files: files{".github/PULL_REQUEST_TEMPLATE.md": template}})
	issue := s.Repo.OpenIssue("reporter", "It is missing", "")
	s.next(`thread("echo first > a.md")
FINAL("## Why\n\n<!-- Say why. -->\nIt lacked a page.\n\n- [x] Docs\n- [ ] Tried on a device", title="Document @acme/ui")`)
	comment := s.Say(issue, "/swarm")
	pr := s.pull()
	testutil.Contains(t, s.planner().System, template)
	testutil.Equal(t, pr.Title, "Document @acme/ui")
	testutil.Contains(t, pr.Body, "-->\n\n## Why\n\nIt lacked a page.\n\n- [x] Docs\n- [ ] Tried on a device\n\n<!--", "<summary>1 thread</summary>", "<summary>Script</summary>")
	testutil.Equal(t, pr.Reviewers, []string{"maintainer"})
	testutil.Contains(t, comment, fmt.Sprintf("opened #%d", pr.Number))
	testutil.Lacks(t, comment, "It lacked a page", "a.md")

	s.next(`thread("echo second > b.md"); FINAL("Adds two pages.", title="Add two pages", reply="There is a second now.")`)
	testutil.Contains(t, s.Say(pr.Number, "/swarm add another"), "There is a second now.", "The title and the description are up to date.")
	testutil.Contains(t, s.planner().Prompt(), "It lacked a page.", "+++ b/a.md", "+first")
	testutil.Lacks(t, s.planner().Prompt(), "README.md", "<summary>")
	pr = s.pull()
	testutil.Equal(t, pr.Title, "Add two pages")
	testutil.Contains(t, pr.Body, "Adds two pages.", "Closes #1.", "2 files changed")
	testutil.Lacks(t, pr.Body, "It lacked a page", "earlier one")

	s.next(`FINAL("Because one was too few.")`)
	testutil.Contains(t, s.Say(pr.Number, "/swarm why two?"), "Because one was too few.")
	testutil.Equal(t, s.pull().Body, pr.Body)

	s.next(`thread("echo again >> b.md"); FINAL("I added a line.")`)
	testutil.Contains(t, s.Say(pr.Number, "/swarm add a line"), "I added a line.")
	pr = s.pull()
	testutil.Contains(t, pr.Body, "Adds two pages.", "written for an earlier one")

	s.next(`FINAL("Two pages.", title="docs: add two pages")`)
	testutil.Contains(t, s.Say(issue, "/swarm reword it"), fmt.Sprintf("Reworded #%d", pr.Number))
	testutil.Contains(t, s.planner().Prompt(), "Add two pages\n\nAdds two pages.")
	reworded := s.pull()
	testutil.Equal(t, []string{reworded.Title, reworded.HeadCommit}, []string{"docs: add two pages", pr.HeadCommit})
	testutil.Contains(t, reworded.Body, "-->\n\nTwo pages.\n\n", "✅ Verified", "2 files changed")

	s.Repo.Edit("maintainer", pr.Number, "My title", strings.Replace(reworded.Body, "Two pages.", "My words.", 1))
	s.next(`FINAL("My words.", title="My title")`) // repeating them does not make them Swarm's
	s.Say(pr.Number, "/swarm check the wording")
	s.next(`thread("echo third > c.md"); FINAL("Adds three pages.", title="Add three pages")`)
	testutil.Contains(t, s.Say(pr.Number, "/swarm one more"), "edited the title", "Add three pages", "edited the description", "Adds three pages.")
	pr = s.pull()
	testutil.Equal(t, pr.Title, "My title")
	testutil.Contains(t, pr.Body, "-->\n\nMy words.\n\n", "3 files changed", "written for an earlier one")
}

func TestPullRequestOfAnEarlierReleaseIsReworded(t *testing.T) {
	s := parallelStage(t)
	_, pr := s.solved()
	const old = "**✅ Verified.** <!-- swarm:status -->\n\nCloses #1.\n\nOld words."
	s.Repo.Edit(s.GitHub.Bot(), pr.Number, pr.Title, old)
	opener := testutil.Must(record.Decode(s.Runs()[0]))(t)
	opener.Described, opener.Titled, opener.Prefix = record.Digest(old), "", ""
	testutil.Must(s.database().Exec("UPDATE contents SET state = ? WHERE run_id = ?", testutil.Must(json.Marshal(opener.State))(t), opener.ID))(t)

	s.next(`FINAL("New words.", title="A new title")`)
	s.Say(pr.Number, "/swarm reword it")
	pr = s.pull()
	testutil.Equal(t, pr.Title, "A new title")
	testutil.Contains(t, pr.Body, "✅ Verified", "New words.", "Closes #1.", "1 file changed")
	testutil.Lacks(t, pr.Body, "Old words.")
}

func TestBaseSignOffAndPrefix(t *testing.T) {
	t.Parallel()
	const config = "setup: test ! -e rotten\nverify: test ! -e broken\nbase: develop\nsign_off: true\nbranch_prefix: "
	s := newStage(t, apptest.Options{Files: files{".github/swarm.yml": config + "bots/ai/\n", "AGENTS.md": "Use develop, and sign off."}})
	issue := s.issue()
	testutil.Contains(t, s.Say(issue, "/swarm"), "❌ Failed", "no branch develop, which base names in .github/swarm.yml")
	testutil.Contains(t, s.Say(issue, "/swarm --base=relase"), "❌ Failed", "no branch relase, which --base names")
	s.push("maintainer", "develop", files{"rotten": "1"})
	testutil.Contains(t, s.Say(issue, "/swarm"), "❌ Failed", "Setup fails before any change")
	s.dropTip("develop")
	testutil.Equal(t, len(s.Model.Requests()), 0)

	develop := s.push("maintainer", "develop", files{".github/swarm.yml": "verify: 'false'\n", "AGENTS.md": "Rules of develop."})
	testutil.Contains(t, s.Say(issue, "/swarm"), "✅ Verified")
	first := s.pull()
	testutil.Equal(t, []string{first.Base, first.Head, s.Git("rev-parse", first.Head+"^")}, []string{"develop", "bots/ai/1-" + s.Runs()[3].ID, develop})
	testutil.Contains(t, s.Git("log", "-1", "--format=%B", first.Head), s.Git("log", "-1", "--format=Signed-off-by: %an <%ae>", first.Head))
	testutil.Contains(t, s.context(), "Use develop, and sign off.")
	testutil.Lacks(t, s.context(), "Rules of develop.")
	testutil.Contains(t, s.Say(first.Number, "/swarm --base=main"), "is proposed to develop")

	s.push("maintainer", "main", files{".github/swarm.yml": config + "a..b/\n"})
	calls := len(s.Model.Requests())
	testutil.Contains(t, s.Say(first.Number, "/swarm"), "❌ Failed", "branch_prefix", "a..b/")
	testutil.Equal(t, len(s.Model.Requests()), calls)

	// The first pull request is still Swarm's under another prefix, which has a branch in its way.
	s.push("maintainer", "main", files{".github/swarm.yml": config + "develop/\n"})
	s.next(`FINAL("New words.", title="A new title")`)
	s.Say(first.Number, "/swarm reword it")
	testutil.Equal(t, s.pull().Title, "A new title")

	// With --base the issue gets a second pull request, and an answer need not repeat the option.
	s.push("maintainer", "release", files{"VERSION": "1"})
	s.next(`ASK("Really?")`)
	s.Say(issue, "/swarm --base=release")
	s.Say(issue, "/swarm Yes.")
	second := s.Repo.Pulls()[1]
	testutil.Equal(t, []any{second.Base, strings.HasPrefix(second.Head, "develop-1-")}, []any{"release", true})

	testutil.OK(t, s.Repo.Merge("maintainer", second.Number))
	testutil.Contains(t, s.Say(issue, "/swarm $ touch more.md"), fmt.Sprintf("updated #%d", first.Number))
}

func TestRetryDoesNotUndoARewording(t *testing.T) {
	t.Parallel()
	for _, title := range []string{"Better title", "A person's title"} {
		t.Run(title, func(t *testing.T) {
			s := parallelStage(t)
			issue := s.issue()
			s.next(`thread("touch a.md"); thread("false"); FINAL("First words.", title="First title")`)
			s.Say(issue, "/swarm")
			if title != "Better title" {
				s.Repo.Edit("maintainer", s.pull().Number, title, s.pull().Body)
			}
			s.next(`FINAL("Better words.", title="Better title")`)
			s.Say(issue, "/swarm reword it")
			s.Say(issue, "/swarm retry")
			testutil.Equal(t, s.Runs()[0].Attempt, 2)
			testutil.Equal(t, s.pull().Title, title)
			testutil.Contains(t, s.pull().Body, "Better words.")
		})
	}
}

func TestEditWhileAFollowUpIsPublishedStays(t *testing.T) {
	s := parallelStage(t)
	_, pr := s.solved()
	s.GitHub.OnRequest(func(r githubsim.Request) githubsim.Fault {
		if r.Method == http.MethodPost && strings.HasSuffix(r.Path, "/check-runs") {
			s.Repo.Edit("maintainer", pr.Number, "My title", "My words.")
		}
		return githubsim.Fault{}
	})
	s.next(`thread("touch b.md"); FINAL("New words.", title="A new title")`)
	s.Say(pr.Number, "/swarm")
	testutil.Equal(t, []string{s.pull().Title, s.pull().Body}, []string{"My title", "My words."})
}

func TestBodyRewrittenBeforeTheRunResumesStays(t *testing.T) {
	s := parallelStage(t)
	s.GitHub.OnRequest(func(r githubsim.Request) githubsim.Fault {
		if r.Method != http.MethodPost || !strings.HasSuffix(r.Path, "/pulls") {
			return githubsim.Fault{}
		}
		s.GitHub.OnRequest(nil)
		s.GitHub.SetOutage(true)
		return githubsim.Fault{Status: 502, Applied: true}
	})
	s.issue("swarm")
	s.Until("the run is postponed", func() bool { return strings.Contains(s.Log(), "run postponed") })
	s.Repo.Edit("maintainer", s.pull().Number, "My title", "My words.")
	s.GitHub.SetOutage(false)
	s.Idle()
	testutil.Equal(t, []string{s.pull().Title, s.pull().Body}, []string{"My title", "My words."})
}
