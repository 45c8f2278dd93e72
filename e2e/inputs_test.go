package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"swarmbot/internal/config"
	"swarmbot/internal/run"
	githubsim "swarmbot/internal/sim/github"
	modelsim "swarmbot/internal/sim/model"
	"swarmbot/internal/testutil"
	"swarmbot/internal/testutil/apptest"
)

func imageWidths(r modelsim.Request) (widths []int) {
	for _, image := range r.Images() {
		widths = append(widths, image.Width)
	}
	return widths
}

// plannerCalls returns what the planner has been sent.
func (s *stage) plannerCalls() (calls []modelsim.Request) {
	for _, r := range s.Model.Requests() {
		if strings.Contains(r.System, "You are the planner") {
			calls = append(calls, r)
		}
	}
	return calls
}

func TestScreenshotsOfAPrivateRepository(t *testing.T) {
	s := parallelStage(t)
	s.Repo.Configure(githubsim.Settings{Private: true})
	image := func(width int) string { return s.Repo.AttachImage(testutil.PNG(t, width, 10)) }
	log := s.Repo.AttachFile("build.log", "KeyError")
	issue := s.Repo.OpenIssue("maintainer", "Add a",
		fmt.Sprintf("![shot](%s) <!-- ![](%s) --> [build.log](%s)\n\n$ ls /tmp/attachments > a.txt", image(3136), image(1), log))
	s.Repo.Comment("maintainer", issue, fmt.Sprintf(`<img width="9" src="%s" />`, image(20)))
	s.Repo.Comment("stranger", issue, fmt.Sprintf("![](%s)", image(2)))

	summary := s.Say(issue, "/swarm")
	testutil.Contains(t, summary, "opened #2", "No model has seen", log, "HTTP 404")
	testutil.Equal(t, imageWidths(s.plannerCalls()[0]), []int{1568, 20})
	pr := s.pull()
	testutil.Equal(t, strings.Count(s.Git("show", pr.Head+":a.txt"), "-image.png"), 2)

	// A follow-up has its own and those of the issue.
	s.Say(pr.Number, fmt.Sprintf("/swarm like ![](%s)\n$ touch b.txt", image(30)))
	calls := s.plannerCalls()
	testutil.Equal(t, imageWidths(calls[len(calls)-1]), []int{30, 1568, 20})
}

func TestAttachedLogsLimitsAndAModelWithoutVision(t *testing.T) {
	t.Parallel()
	w := apptest.Start(t, apptest.Options{
		Files:     files{"README.md": "A shop.\n"},
		Configure: func(c *config.Server) { c.AdminToken = "the-admin-token-0123" },
		Model: func(r modelsim.Request) modelsim.Reply {
			if len(r.Images()) > 0 {
				return modelsim.Reply{Status: http.StatusBadRequest, Error: "this model does not support image input"}
			}
			_, call, _ := strings.Cut(r.Prompt(), "read it with `")
			call, _, _ = strings.Cut(call, "`")
			return modelsim.Python(`FINAL("The log says " + ` + call + `[::-1])`)
		},
	})
	links := []string{w.Repo.AttachFile("build.log", "eulb the-admin-token-0123"), w.Repo.AttachFile("logs.zip", "PK\x03\x04\x00")}
	for range 20 {
		links = append(links, w.Repo.AttachImage(testutil.PNG(t, 5, 5)))
	}
	summary := w.Say(w.Repo.OpenIssue("maintainer", "It fails", strings.Join(links, " ")), "/swarm")
	testutil.Contains(t, summary, "detcader", "blue", "worked without them", "application/zip", "at most 10 images", "at most 20 attachments, so 1 more")
	testutil.Equal(t, len(w.Model.Requests()[0].Images()), 10)
	testutil.Equal(t, w.Runs()[0].Result.Leaks, []run.Leak{run.LeakRequest})
}

func TestAQuestionSeesTheAttachments(t *testing.T) {
	s := parallelStage(t)
	body := fmt.Sprintf("![](%s) [a.log](%s)", s.Repo.AttachImage(testutil.PNG(t, 9, 9)), s.Repo.AttachFile("a.log", "KeyError: cart"))
	s.Say(s.Repo.OpenIssue("maintainer", "It fails", body), "/swarm ask Why?")
	queries := s.Model.Requests()
	testutil.Equal(t, imageWidths(queries[len(queries)-1]), []int{9})
	testutil.Contains(t, s.context(), "KeyError: cart")
}

func TestSteering(t *testing.T) {
	s := parallelStage(t)
	issue := s.issue()

	// With no run at work, --now starts one.
	release := s.holdOn(issue, "/swarm --now $ echo a > a.txt")
	s.Repo.Comment("stranger", issue, "/swarm --now Make it red.")
	s.Repo.Comment("maintainer", issue, fmt.Sprintf("/swarm --now Make it blue, as in ![](%s)", s.Repo.AttachImage(testutil.PNG(t, 7, 7))))
	s.Handled()
	testutil.Equal(t, len(s.Runs()), 1)
	s.Repo.Comment("maintainer", issue, "/swarm $ touch queued.txt")
	s.Handled()
	testutil.Contains(t, s.LastWord(issue), "Queued", "/swarm --now TEXT")
	release()
	s.Idle()

	heard := s.plannerCalls()[1]
	testutil.Contains(t, heard.Last(), "A message from maintainer", "Make it blue")
	testutil.Lacks(t, heard.Last(), "Make it red")
	testutil.Equal(t, len(heard.Messages[2].Images), 1)
	testutil.Contains(t, s.Repo.BotComments(issue)[0].Body, "Heard, from `maintainer`: Make it blue")
	testutil.Equal(t, len(s.Runs()), 2)
}

func TestAMessageThatNoPlannerHearsBecomesAFollowUp(t *testing.T) {
	t.Parallel()
	s := newStage(t, apptest.Options{
		Files:     files{".github/swarm/mine.py": obedient},
		Configure: func(c *config.Server) { c.Limits.PlannerTurns = 1 },
	})
	issue := s.issue()
	for i, command := range []string{"/swarm", "/swarm recipe mine $ touch b.txt"} {
		release := s.holdOn(issue, command)
		s.Repo.Comment("maintainer", issue, fmt.Sprintf("/swarm --now $ touch late%d.txt", i))
		s.Handled()
		release()
		s.Idle()
	}
	testutil.Equal(t, len(s.Runs()), 4)
	testutil.Equal(t, s.changed(s.pull().Head), []string{"a.txt", "b.txt", "late0.txt", "late1.txt"})
	testutil.Contains(t, s.Repo.BotComments(issue)[0].Body, "Not heard in time")
}

func TestAMessageInAReviewBringsItsThreads(t *testing.T) {
	s := secretStage(t, files{})
	number := s.theirPull("maintainer")
	review := func(body string, comments ...githubsim.Inline) {
		testutil.Must(s.Repo.Review("maintainer", number, githubsim.NewReview{Body: body, Comments: comments}))(t)
	}
	release := s.holdOn(number, "/swarm $ touch b.txt")
	review("", githubsim.Inline{Path: "feature.txt", Line: 1, Body: "Use digits."}, githubsim.Inline{Path: "feature.txt", Line: 2, Body: "Another matter."})
	s.Repo.Reply("maintainer", s.Repo.ReviewComments(number)[0].ID, "/swarm --now Do this too.")
	s.Handled()
	review("/swarm --now See below, and sign in with "+adminToken, githubsim.Inline{Path: "feature.txt", Line: 3, Body: "/swarm Shout."})
	s.Handled()
	release()
	s.Idle()

	testutil.Equal(t, len(s.Runs()), 1)
	heard := s.plannerCalls()[1].Last()
	testutil.Contains(t, heard, "Do this too.", "Use digits.", "See below", "line 3", "Shout.")
	testutil.Lacks(t, heard, "Another matter.", adminToken)
	testutil.Contains(t, s.LastWord(number), "Replace a secret")
}

func TestAMessageThatComesAfterAPlanOnlyPlans(t *testing.T) {
	s := parallelStage(t)
	issue := s.issue()
	s.Say(issue, "/swarm plan")
	s.Say(issue, "/swarm --now $ touch b.txt")
	late := s.Runs()[1]
	testutil.Equal(t, []any{late.Request.Mode, late.Status}, []any{run.ModePlan, run.AwaitingApproval})
}
