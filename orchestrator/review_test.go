package orchestrator

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"swarmbot/internal/config"
	"swarmbot/internal/run"
	modelsim "swarmbot/internal/sim/model"
	"swarmbot/internal/testutil"
)

// review begins the review, by a recipe, of a change to the repository.
func (g *fixture) review(change files, recipe string) *fixture {
	base := testutil.Git(g.t, g.dir, "rev-parse", "HEAD")
	testutil.Commit(g.t, g.dir, change)
	g.start(run.Request{Mode: run.ModeReview, Script: recipe})
	g.job.Trusted, g.job.Target = base, base
	return g
}

func TestExplorerIsJournalledAndLeavesNothing(t *testing.T) {
	t.Parallel()
	g := newFixture(t, files{".github/swarm.yml": "setup: echo ready > /home/swarm/state\n", "a": "old\n"}, modelsim.Route(
		modelsim.When("Go on for ever", modelsim.Turns(modelsim.Call("shell", map[string]any{"command": "date +%N"}))),
		modelsim.Otherwise(func(r modelsim.Request) modelsim.Reply {
			if r.Turn() == 0 {
				return modelsim.Call("shell", map[string]any{"command": "cat /home/swarm/state a; echo spoilt > a"})
			}
			return modelsim.Say(r.Last())
		}),
	), func(c *config.Server) { c.Limits.LLMQueries = 3 })
	first := testutil.Git(t, g.dir, "rev-parse", "HEAD")
	testutil.Commit(t, g.dir, files{"a": "new\n"})
	g.start(run.Request{Mode: run.ModeAsk, Script: `
said = [explore("What is in a?", context="Some material.")]
said += await asyncio.gather(async_explore("And now?"), async_explore("Go on for ever", steps=2), return_exceptions=True)
try: explore("One too many")
except HostError as error: said.append(error)
said += [call_tool("run_command", {"command": "cat a", "commit": "` + first[:10] + `"})]
said += [call_tools([{"name": "run_command", "args": {"command": "true", "commit": "--all"}}])[0].error]
FINAL("|".join(map(str, [said[0].id, *said])))`})

	// The worker dies with the first answer in hand, and the next does not pay for it again.
	_, err := g.stopWhen(errors.New("crash"), func(e run.Event) bool { return e.Exploration != nil && e.Exploration.ID == "e2" }).attempt()
	testutil.Equal(t, err != nil, true)
	g.job.Observe = nil
	result := g.execute()
	expect(t, result, run.NoChanges, run.CauseLimit)
	testutil.Contains(t, result.Summary, "e1|ready\nnew|ready\nnew|", "agent_steps", "llm_queries (3)", "exit status 0\nold", `"--all"`)
	g.expectCalls(map[string]int{"Some material.": 2, "Go on for ever": 2, "One too many": 0})
	explored := g.run.journal.State().Explorations
	testutil.Equal(t, []any{len(result.Threads), result.Head, len(explored), explored[0].CostUSD > 0, result.CostUSD > explored[0].CostUSD}, []any{0, "", 3, true, true})
}

const cartTest = `import os, unittest
import cart
class Cart(unittest.TestCase):
    def test_it(self):
        `

func TestTheHostDecidesWhatIsReproduced(t *testing.T) {
	t.Parallel()
	type finding struct {
		Title      string       `json:"title"`
		Suggestion string       `json:"suggestion"`
		Test       run.TestFile `json:"test"`
	}
	unit := func(body string) run.TestFile {
		return run.TestFile{Path: "test_new.py", Content: cartTest + body + "\n", Command: "python3 -m unittest test_new"}
	}
	script := func(content, command string) run.TestFile {
		return run.TestFile{Path: "test_a.sh", Content: content + "\n", Command: command}
	}
	shows, oldTest := unit("self.assertEqual(cart.total([]), 0)"), cartTest+"self.assertEqual(cart.total([]), 0)\n"
	with := func(change func(*run.TestFile)) run.TestFile { test := shows; change(&test); return test }
	reports := []finding{
		{"shows", "def total(items):\n    return sum(items)", shows},
		{"bad fix", "    return 2", shows},
		{"passes", "", unit("self.assertEqual(cart.total([1]), 2)")},
		{"always fails", "", unit("self.fail()")},
		{"new code", "", unit("self.assertEqual(cart.half(4), 2)")},
		{"unbuilt", "", unit("import missing")},
		{"flaky", "", unit("os.mkdir('/tmp/once') if not os.path.exists('/tmp/once') else self.fail()")},
		{"other test", "", with(func(f *run.TestFile) { f.Command = "python3 -m unittest test_old" })},
		{"one is skipped", "", unit("pass\n    def test_more(self): self.skipTest('no database')")},
		{"never called", "", with(func(f *run.TestFile) { f.Command = "python3 test_new.py" })},
		{"status is lost", "", script("exit 1", "sh test_a.sh | cat")},
		{"the command decides", "", script("true", "sh test_a.sh; ! grep -q half cart.py")},
		{"the command needs new code", "", script("true", "python3 -c 'from cart import half; assert half(4) == 2' test_a.sh")},
		{"a script passes", "", script("true", "sh test_a.sh")},
		{"a script needs new code", "", script("python3 -c 'from cart import half; assert half(4) == 2'", "sh test_a.sh")},
		{"source", "", with(func(f *run.TestFile) { f.Path = "cart.py" })},
		{"through a file", "", with(func(f *run.TestFile) { f.Path = "cart.py/test_a.py" })},
		{"edits a test", "", with(func(f *run.TestFile) { f.Path, f.Content = "test_old.py", "# new\n"+oldTest })},
		{"outside", "", with(func(f *run.TestFile) { f.Path = "../test_a.py" })},
		{"absolute", "", with(func(f *run.TestFile) { f.Path = "/tmp/test_a.py" })},
		{"in .git", "", with(func(f *run.TestFile) { f.Path = ".git/test_a.py" })},
		{"workflow", "", with(func(f *run.TestFile) { f.Path = ".github/workflows/test.yml" })},
		{"hidden", "", with(func(f *run.TestFile) { f.Content += "# \u202e\n" })},
		{"large", "", with(func(f *run.TestFile) { f.Content += strings.Repeat("#", 20_000) })},
		{"loud", "", run.TestFile{Path: "loud.sh", Content: "#!/bin/sh\nseq 100000\n! grep -q half cart.py\n", Command: "./loud.sh"}},
	}
	g := newFixture(t, files{"cart.py": "def total(items):\n    return sum(items)\n", "test_old.py": oldTest, ".github/swarm.yml": "{setup: [], verify: []}"}, nil)
	g.review(files{"cart.py": "def total(items):\n    return sum(items) + 1\ndef half(n):\n    return n\n"}, `
calls = [{"name": "report_finding", "args": {"path": "cart.py", "line": 2, "severity": "high", **f}} for f in request["reports"]]
FINAL("\n".join(result.text.split(":")[0] for result in call_tools(calls)))`)
	g.job.Extra = map[string]any{"reports": reports}
	result := g.execute()
	expect(t, result, run.NoChanges, "")

	said, kept := map[string]string{}, map[string]run.Finding{}
	for i, state := range strings.Split(result.Summary, "\n") {
		said[reports[i].Title] = state
	}
	for _, f := range result.Findings {
		kept[f.Title] = f
	}
	testutil.Equal(t, said, map[string]string{
		"shows": "reproduced", "bad fix": "reproduced", "passes": "passes", "always fails": "fails_on_base", "new code": "head_only",
		"unbuilt": "unbuilt", "flaky": "flaky", "other test": "other_failure", "loud": "reproduced",
		"one is skipped": "no_test", "never called": "no_test", "a script passes": "passes", "a script needs new code": "head_only",
		"status is lost": "ignored", "the command decides": "ignored", "the command needs new code": "ignored",
		"source": "refused", "through a file": "refused", "edits a test": "refused", "outside": "refused", "absolute": "refused",
		"in .git": "refused", "workflow": "refused", "hidden": "refused", "large": "refused",
	})
	testutil.Equal(t, []any{len(kept), kept["passes"].Title}, []any{len(reports) - 2, ""})
	testutil.Equal(t, []string{kept["shows"].Suggestion, kept["bad fix"].Suggestion}, []string{"    return sum(items)", ""})
	testutil.Equal(t, kept["shows"].Test.Failing, []string{"test_new.py::Cart::test_it"})
	testutil.Contains(t, kept["shows"].Test.Output, "1 != 0")
	testutil.Equal(t, len(kept["loud"].Test.Output) < 4100, true)
}

func TestATestIsRunAgainAsItWasStored(t *testing.T) {
	t.Parallel()
	g := newFixture(t, files{"a": "good\n", ".github/swarm.yml": "{setup: [cp a built], limits: {verify_timeout: 20s}}", ".gitignore": "built\n"}, nil)
	stored := func(path, content string) run.Reproduction {
		return run.Reproduction{State: run.Reproduced, Base: "an earlier base", TestFile: run.TestFile{Path: path, Content: content, Command: "sh " + path}}
	}
	g.review(files{"a": "bad\n", "test_a.sh": "true\n", "tool.sh": "true\n"}, `FINAL(json.dumps(request["review"]))`)
	g.job.Review = Review{
		Tests: map[string]run.Reproduction{
			"the head has emptied it":    stored("test_a.sh", "grep -q good built"), // and what setup built is of the head
			"source has taken its place": stored("tool.sh", "exit 0"),
			"fixed":                      stored("test_b.sh", "test -e a"),
			"the base has the fault":     stored("test_c.sh", "test -e b"),
		},
		Request: func(retests map[string]run.Reproduction) any { return retests },
	}
	result := g.execute()
	var told map[string]run.Reproduction
	testutil.OK(t, json.Unmarshal([]byte(result.Summary), &told))
	testutil.Equal(t, told, result.Retests)
	states := map[string]run.ReproductionState{}
	for name, r := range told {
		states[name] = r.State
	}
	testutil.Equal(t, states, map[string]run.ReproductionState{
		"the head has emptied it": run.Reproduced, "source has taken its place": run.TestRefused, "fixed": run.PassesOnHead, "the base has the fault": run.FailsOnBase,
	})
}

func TestAForkGetsNoPrivateRegistryAndLeavesNoCache(t *testing.T) {
	t.Parallel()
	const setup = `setup: 'echo "${SWARM_REGISTRY_CORP:+private}:$(cat who)" >> /cache/log # requirements.txt'`
	g := newFixture(t, files{".github/swarm.yml": setup, "who": "trusted\n"}, nil, func(c *config.Server) {
		c.Sandbox.Registries = []config.Registry{{Name: "corp", URL: "https://registry.invalid/", Repos: []string{"acme/*"}}}
	})
	const show = `FINAL(call_tool("run_command", {"command": "echo ${SWARM_REGISTRY_CORP:+reachable}; cat /cache/log"}))`
	trusted := testutil.Git(t, g.dir, "rev-parse", "HEAD")
	testutil.Contains(t, g.recipe(show).Summary, "reachable", "private:trusted")

	g.review(files{"who": "fork\n", "requirements.txt": ""}, show).job.Fork = true
	seen := g.execute().Summary
	testutil.Contains(t, seen, ":fork")
	testutil.Lacks(t, seen, "reachable", "private")

	for _, fork := range []bool{true, false} {
		testutil.Git(t, g.dir, "reset", "-q", "--hard", trusted)
		g.review(files{"who": "next\n", "requirements.txt": "\n"}, show).job.Fork = fork
		seen := g.execute().Summary
		testutil.Contains(t, seen, ":next")
		testutil.Lacks(t, seen, ":fork")
	}
}

func TestRegressionTestsComeOnlyWithAFix(t *testing.T) {
	t.Parallel()
	g := newFixture(t, files{"test_taken.sh": "theirs\n"}, nil)
	tests := []run.TestFile{{Path: "test_a.sh", Content: "test -e a\n"}, {Path: "test_taken.sh", Content: "ours\n"}}
	expect(t, g.start(run.Request{Tests: tests, Script: `thread("true")`}).execute(), run.NoChanges, "")
	result := g.start(run.Request{Tests: tests, Script: `thread("test -e test_a.sh && touch a")`}).execute()
	testutil.Equal(t, changed(result), []string{"a", "test_a.sh"})
}

func TestATestThatHangsProvesNothing(t *testing.T) {
	t.Parallel()
	g := newFixture(t, files{".github/swarm.yml": "limits: {verify_timeout: 500ms}"}, nil)
	result := g.review(files{"a": ""}, `call_tool("report_finding", {"path": "a", "line": 1, "severity": "high", "title": "Hangs",
    "test": {"path": "test_a.sh", "content": "sleep 600", "command": "sh test_a.sh"}})`).execute()
	expect(t, result, run.NoChanges, "")
	testutil.Equal(t, result.Findings[0].Test.State, run.TestTimedOut)
}

func TestAProofThatIsCutOffIsNotReported(t *testing.T) {
	t.Parallel()
	g := newFixture(t, files{".github/swarm.yml": "verify: sleep 600"}, nil)
	result := g.review(files{"a": ""}, `1 / 0`).execute()
	testutil.Equal(t, result.Cause, run.CauseScript)
	testutil.Equal(t, g.run.gate.Assessed().Head, nil)
}

func TestAnExplorationThatIsNotAskedForAgainEnds(t *testing.T) {
	t.Parallel()
	g := newFixture(t, files{}, modelsim.Turns(modelsim.Call("shell", map[string]any{"command": "true"}), modelsim.Say("Because.")))
	g.start(run.Request{Mode: run.ModeAsk, Script: `explore("Why?")`})
	_, err := g.stopWhen(errors.New("crash"), func(e run.Event) bool { return e.Step != nil }).attempt()
	testutil.Equal(t, err != nil, true)
	g.job.Observe, g.job.Attempt, g.job.Request.Script = nil, 2, `FINAL("No need.")`
	g.execute()
	testutil.Equal(t, g.run.journal.State().Explorations[0].Error, "interrupted before it finished")
}

func TestAPlanCanExplore(t *testing.T) {
	t.Parallel()
	g := newFixture(t, files{}, modelsim.Route(
		modelsim.When(isPlanner, cells(`FINAL(explore("Why is it slow?"))`)), modelsim.When("The whole request.", modelsim.Turns(modelsim.Say("It sorts twice.")))))
	testutil.Equal(t, g.start(run.Request{Mode: run.ModePlan, Body: "The whole request."}).execute().Summary, "It sorts twice.")
}
