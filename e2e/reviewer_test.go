package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	githubsim "swarmbot/internal/sim/github"
	modelsim "swarmbot/internal/sim/model"
	"swarmbot/internal/testutil"
	"swarmbot/internal/testutil/apptest"
)

const autoReview = "verify: test ! -e broken\nreview: {auto: true}\n"

// reviewStage is a stage whose model also plays the reviewer. That finds each
// added line that says "BUG SEVERITY WHAT", and never words it the same way
// twice. Some values of WHAT have it misbehave:
//
//	imagined  the second look refutes it
//	stray     it is reported in README.md
//	garbled   the reply is not JSON
//	refused   the model declines to answer
//	unjudged  the second look gives no verdict on it
type reviewStage struct {
	*stage
	wordings atomic.Int64
	blind    atomic.Bool // the first pass finds nothing
}

func newReviewStage(t *testing.T, options apptest.Options) *reviewStage {
	t.Helper()
	s := &reviewStage{stage: &stage{t: t}}
	all := files{"README.md": "one\ntwo\nthree\n", ".github/swarm.yml": autoReview}
	maps.Copy(all, options.Files)
	options.Files = all
	options.Model = modelsim.Route(
		modelsim.When("You are reviewing one part", s.find), modelsim.When("try to refute", s.refute), modelsim.Otherwise(s.model))
	s.World = apptest.Start(t, options)
	return s
}

var (
	diffRow = regexp.MustCompile(`(?m)^## (.+) \(\w+\)$|^(\d+) \+.*BUG (\w+) (\w+)`)
	claim   = regexp.MustCompile(`^(\d+)\. .+:(\d+) (\w+)`)
)

func (s *reviewStage) find(r modelsim.Request) modelsim.Reply {
	path, findings := "", []map[string]any{}
	for _, m := range diffRow.FindAllStringSubmatch(r.Prompt(), -1) {
		if path = cmp.Or(m[1], path); m[1] != "" || s.blind.Load() {
			continue
		}
		f := map[string]any{
			"path": path, "line": m[2], "severity": m[3], "title": fmt.Sprint(m[4], " in wording ", s.wordings.Add(1)),
			"body": "Ask @maintainer.",
		}
		switch m[4] {
		case "garbled":
			return modelsim.Say("Looks good to me!")
		case "refused":
			return modelsim.Reply{Refused: true}
		case "stray":
			f["path"], f["line"] = "README.md", 2
		}
		findings = append(findings, f)
	}
	reply := s.say("findings", findings)
	r.System = ""
	reply.Wait = s.model(r).Wait // so that hold and context work
	return reply
}

func (s *reviewStage) refute(r modelsim.Request) modelsim.Reply {
	verdicts := []map[string]any{}
	for _, evidence := range strings.Split(r.Prompt(), "<claim>\n")[1:] {
		m := claim.FindStringSubmatch(evidence)
		number, _ := strconv.Atoi(m[1]) // digits
		mended := regexp.MustCompile(`(?m)^` + m[2] + ` \+mended`).MatchString(r.Prompt())
		if m[3] != "unjudged" {
			verdicts = append(verdicts, map[string]any{"claim": number, "stands": m[3] != "imagined" && !mended, "suggestion": "mended"})
		}
	}
	return s.say("verdicts", verdicts)
}

func (s *reviewStage) say(key string, list []map[string]any) modelsim.Reply {
	data, _ := json.Marshal(map[string]any{key: list}) // strings and numbers
	return modelsim.Say("Here you are:\n```json\n" + string(data) + "\n```")
}

// shown returns all that the first passes were given.
func (s *reviewStage) shown() string {
	var all strings.Builder
	for _, r := range s.Model.Requests() {
		if strings.Contains(r.Prompt(), "You are reviewing one part") {
			all.WriteString(r.Prompt())
		}
	}
	return all.String()
}

// open opens the maintainer's pull request from a new branch, and waits for what follows.
func (s *reviewStage) open(branch string, changed files) int {
	s.t.Helper()
	s.push("maintainer", branch, changed)
	number := testutil.Must(s.Repo.OpenPull("maintainer", githubsim.NewPull{Head: branch, Title: "A change"}))(s.t)
	s.Idle()
	return number
}

// amend pushes to a pull request, and waits for what follows.
func (s *reviewStage) amend(number int, changed files) {
	s.t.Helper()
	s.push("maintainer", s.Repo.Pull(number).Head, changed)
	s.Idle()
}

// check returns swarm/review on a pull request's head.
func (s *reviewStage) check(number int) githubsim.Check {
	return s.Repo.LatestCheck(s.Repo.Pull(number).HeadCommit, "swarm/review")
}

// expect ends the test unless that check has this conclusion and title, and no check is left open.
func (s *reviewStage) expect(number int, conclusion, title string) githubsim.Check {
	s.t.Helper()
	c := s.check(number)
	if c.Conclusion != conclusion || c.Title != title {
		s.t.Fatalf("the check is %s %s %q, not %s %q:\n%s", c.Status, c.Conclusion, c.Title, conclusion, title, c.Summary)
	}
	for _, other := range s.Repo.Checks("") {
		if other.Name == c.Name && other.Status != "completed" {
			s.t.Fatalf("the check %s is still %s", other.ExternalID, other.Status)
		}
	}
	return c
}

func (s *reviewStage) press(login string, number int, button string) {
	s.t.Helper()
	testutil.OK(s.t, s.Repo.Press(login, s.check(number).ID, button))
	s.Idle()
}

// crash has the newest run lose so many workers, and waits until the next has done with it.
func (s *reviewStage) crash(times int) {
	s.t.Helper()
	all := s.Runs()
	s.Stop()
	for range times {
		s.interrupt(all[len(all)-1].ID)
	}
	s.Serve()
	s.Idle()
}

// failCI reports a failed Actions job on a commit.
func (s *stage) failCI(commit, name string) {
	s.Repo.ReportCheck(githubsim.Check{
		Name: name, Commit: commit, Conclusion: "failure", Title: "1 failed", Log: "collecting\nAssertionError in " + name + "\n",
		Annotations: []githubsim.Annotation{{Path: "a.txt", StartLine: 1, EndLine: 1, Level: "failure", Message: "expected b"}},
	})
}
