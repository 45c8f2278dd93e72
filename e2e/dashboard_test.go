package e2e

import (
	"fmt"
	"strings"
	"testing"

	"swarmbot/internal/testutil"
)

// shown returns the page of the latest run.
func (s *stage) shown() string {
	s.t.Helper()
	runs := s.Runs()
	return dashboardPage(s.t, s.World, "/runs/"+runs[len(runs)-1].ID)
}

func TestTheDashboardLeadsToASchedulesQuestion(t *testing.T) {
	s := secretStage(t, files{configFile: "schedules: [{" + farCron + ", instructions: Tidy up.}]"})
	s.next(`ASK("Which?")`)
	s.miss("solve")
	issue := s.schedules()["solve"].Issue
	testutil.Contains(t, s.LastWord(issue), "Which?")
	testutil.Contains(t, s.shown(), "scheduled change", fmt.Sprintf(`/issues/%d">#%[1]d</a>`, issue))
	testutil.Contains(t, dashboardPage(t, s.World, "/runs"), "scheduled change")
	testutil.Contains(t, dashboardPage(t, s.World, "/api/runs"), `"kind":"schedule"`)
}

func TestTheDashboardSaysWhatWasReworded(t *testing.T) {
	s := secretStage(t, nil)
	_, pr := s.solved()
	reword := func(script string) string {
		s.next(script)
		s.Say(pr.Number, "/swarm reword it")
		return s.shown()
	}
	both := reword(`FINAL("New words.", title="A new title")`)
	testutil.Contains(t, both, "replaced the title and the description of")
	testutil.Lacks(t, both, "no changes")
	testutil.Contains(t, dashboardPage(t, s.World, "/runs"), "<span>reworded<")
	testutil.Contains(t, reword(`FINAL("Newer words.", title="A new title")`), "replaced the description of")

	s.Repo.Edit("maintainer", pr.Number, "My title", strings.Replace(s.pull().Body, "Newer words.", "My words.", 1))
	kept := reword(`FINAL("Other words.", title="Another title")`)
	testutil.Contains(t, kept, "no changes")
	testutil.Lacks(t, kept, "replaced the")
}
