package e2e

import (
	"net/url"
	"regexp"
	"testing"

	"swarmbot/internal/config"
	modelsim "swarmbot/internal/sim/model"
	"swarmbot/internal/testutil"
	"swarmbot/internal/testutil/apptest"
)

func useBuiltinAgent(cfg *config.Server) { cfg.Agent = "builtin" }

func proposes(content string) modelsim.Script {
	return modelsim.Turns(modelsim.Call("write_file", map[string]any{"path": "swarm-proposal.yml", "content": content}), modelsim.Say("Written."))
}

func TestInitPostsAConfigThatPassed(t *testing.T) {
	t.Parallel()
	const proposal = "verify: sh run-tests.sh && echo '`#1 @all`'\n"
	w := apptest.Start(t, apptest.Options{
		Files:     files{"run-tests.sh": "test -e run-tests.sh\n"},
		Configure: useBuiltinAgent,
		Model: modelsim.Route(
			modelsim.When("This proposal failed", proposes(proposal)),
			modelsim.When("No verify command is known", proposes("verify: sh tests.sh")),
		),
	})
	summary := w.Say(w.Repo.OpenIssue("maintainer", "Set Swarm up", ""), "/swarm init")
	testutil.Contains(t, summary, "Proposed config", "```yaml\n"+proposal+"```")
	testutil.Lacks(t, summary, "sh tests.sh")

	link := testutil.Must(url.Parse(regexp.MustCompile(`\[open it in the editor\]\((\S+)\)`).FindStringSubmatch(summary)[1]))(t)
	testutil.Contains(t, link.Path, "/new/main")
	testutil.Equal(t, link.Query(), url.Values{"filename": {".github/swarm.yml"}, "value": {proposal}})
}

func TestInitOffersNothingThatFails(t *testing.T) {
	t.Parallel()
	w := apptest.Start(t, apptest.Options{
		Files:     files{".github/swarm.yml": "setup: echo no compiler; false\n"},
		Configure: useBuiltinAgent,
		Model:     proposes("verify: make"),
	})
	issue := w.Repo.OpenIssue("maintainer", "Anything", "")
	testutil.Contains(t, w.Say(issue, "/swarm init the counters"), "Setup fails before any change", "`/swarm init` works out")
	testutil.Equal(t, len(w.Model.Requests()), 0)

	summary := w.Say(issue, "/swarm init")
	testutil.Contains(t, summary, "❌ Failed", "No config was found that passes", "no compiler")
	testutil.Lacks(t, summary, "editor")
	testutil.Equal(t, len(w.Model.Requests()), 3*2)
}

func TestSummaryNamesWhatWasLeftOut(t *testing.T) {
	t.Parallel()
	s := newStage(t, apptest.Options{Files: files{
		".github/swarm.yml":         "",
		"Makefile":                  "test:\n\ttest -e a.txt\nlint:\n\tfalse\n",
		".github/workflows/ci.yml":  "on: push\njobs: {a: {runs-on: ubuntu-latest, steps: [run: make lint]}}\n",
		".github/workflows/<b>.yml": "jobs: [",
	}})
	s.Say(s.issue(), "/swarm")
	testutil.Contains(t, s.pull().Body, "✅ Verified", "left out: it fails without this change too | `make lint`", "cannot be read")
	testutil.Lacks(t, s.pull().Body, "/<b>")
}
