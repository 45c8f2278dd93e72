package orchestrator

import (
	"os"
	"strings"
	"testing"

	"swarmbot/internal/config"
	"swarmbot/internal/run"
	modelsim "swarmbot/internal/sim/model"
	"swarmbot/internal/testutil"
	"swarmbot/orchestrator/internal/planner"
)

var textkit = files{
	"AGENTS.md":          "Keep functions short.",
	"CLAUDE.md":          "Keep functions short.",
	"README.md":          "# textkit\n",
	"textkit/slug.py":    "def slugify(text):\n    return text.lower()  # TODO\n",
	"tests/test_slug.py": "",
	".github/swarm.yml":  "verify: 'true'",
}

func TestPrompts(t *testing.T) {
	t.Parallel()
	g := newFixture(t, textkit, cells(`FINAL(context)`), func(c *config.Server) { c.Sandbox.ReadOnlyPaths = nil })
	request := run.Request{
		Title: "Slugs end in a hyphen", Body: "See:\n```\nslugify('a b!')\n```", Author: "reporter", Labels: []string{"bug"},
		Instructions: "Add a test too.", Discussion: []run.Comment{{Author: "maintainer", Body: strings.Repeat("Me too. ", 3)}},
	}
	testutil.Golden(t, "context.md", g.start(request).execute().Summary)
	request.Mode = run.ModePlan
	g.start(request).execute()
	request.Mode, request.Pull = run.ModeChange, &run.Pull{Number: 8, Ours: true, Title: "Strip hyphens", Description: "Slugs had one."}
	target := g.job.Base
	testutil.Commit(t, g.dir, files{"README.md": "# textkit\n\nSlugs.\n"})
	g.start(request).job.Target = target
	g.execute()
	seen := g.model.Requests()
	testutil.Golden(t, "opening.md", seen[0].Prompt())
	testutil.Golden(t, "opening-follow-up.md", seen[2].Prompt())
	for i, name := range []string{"planner.md", "planner-plan.md", "planner-follow-up.md"} {
		system, _, _ := strings.Cut(seen[i].System, " Agents you may name") // those installed on this machine
		testutil.Golden(t, name, system)
	}
}

// runExamples runs each Python block of a document as a recipe of its own.
func runExamples(t *testing.T, g *fixture, document string, atLeast int) {
	blocks := planner.CodeBlocks(document)
	if len(blocks) < atLeast {
		t.Fatalf("found only %d examples", len(blocks))
	}
	for _, code := range blocks {
		result := g.start(run.Request{Title: "Slugs end in a hyphen", Body: "They should not.", Script: code}).execute()
		if !result.Status.Good() && result.Status != run.NeedsInput {
			t.Errorf("%s: %s\n%s", result.Status, result.Error, code)
		}
	}
}

// exampleFixture has an agent that leaves a new file, whatever its task.
func exampleFixture(t *testing.T) *fixture {
	return newFixture(t, textkit, modelsim.Turns(modelsim.Say("yes")), func(c *config.Server) {
		c.Agents["sh"] = config.Agent{Command: []string{"sh", "-c", `cp "$SWARM_TASK_FILE" "$(mktemp -p .)"`}}
	})
}

func TestExamplesInThePromptRun(t *testing.T) {
	t.Parallel()
	runExamples(t, exampleFixture(t), string(testutil.Must(os.ReadFile("../templates/prompts/planner.md"))(t)), 7)
}

func TestExamplesInTheManualRun(t *testing.T) {
	t.Parallel()
	runExamples(t, exampleFixture(t), string(testutil.Must(os.ReadFile("../docs/guides/scripting.md"))(t)), 7)
}

func TestPlannerLearnsFromEachReply(t *testing.T) {
	t.Parallel()
	g := newFixture(t, files{}, modelsim.Turns(
		modelsim.Say("I will now look at the code."),
		modelsim.Reply{Text: "```python\nFINAL('half a thou", Truncated: true},
		modelsim.Say("```python\nx = 41\n```\n```python\nprint(x)\nraise KeyError(x)\n```\n```python\nFINAL('skipped')\n```"),
		modelsim.Python("print('a' + '.' * 50_000 + 'z')"),
		modelsim.Python("y = bytearray(2 << 30)"),
		modelsim.Python("FINAL('x' in dir())"),
	), func(c *config.Server) { c.Limits.PlannerTurns = 6 })
	result := g.solve("Anything")
	expect(t, result, run.NoChanges, "")
	testutil.Equal(t, result.Summary, "False")

	told := g.told()
	testutil.Golden(t, "feedback.md", strings.Join(told[1:4], "\n-----\n"))
	if testutil.Contains(t, told[4], "a...", "characters cut", "...z"); len(told[4]) > 20_500 {
		t.Errorf("showed %d characters", len(told[4]))
	}
	testutil.Contains(t, told[5], "script_memory_mb", "your variables are gone", "Replies left: 1")
}

func TestPlannerFailures(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		reply modelsim.Reply
		cause run.Cause
		says  string
	}{
		"never ends":   {modelsim.Python("print(1)"), run.CauseLimit, "planner_turns (3)"},
		"refuses":      {modelsim.Reply{Refused: true, Text: "```python\nFINAL('no')\n```"}, run.CauseModel, "refused"},
		"says why":     {modelsim.Reply{Refused: true, Reason: "It could enable an attack."}, run.CauseModel, "refused the request: It could enable an attack."},
		"no credit":    {modelsim.Reply{Status: 429, Error: "enforced_spend_limit_reached"}, run.CauseModelSpend, "spend limit"},
		"rejected key": {modelsim.Fail(401), run.CauseModelKey, modelsim.KeyEnv},
		"tiny window":  {modelsim.Reply{ContextFull: true}, run.CauseModel, "asking the planner"},
		"fails late":   {modelsim.Python("FINAL('done'); 1 / 0"), run.CauseScript, "ZeroDivisionError"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			result := newFixture(t, files{}, modelsim.Turns(c.reply), func(c *config.Server) { c.Limits.PlannerTurns = 3 }).solve("Anything")
			expect(t, result, run.Failed, c.cause)
			testutil.Contains(t, result.Error, c.says)
		})
	}
}

func TestPlannerOutgrowsItsWindow(t *testing.T) {
	t.Parallel()
	for _, overflow := range []modelsim.Reply{{ContextFull: true}, {Text: "I will", Truncated: true}} {
		g := newFixture(t, files{}, func(r modelsim.Request) modelsim.Reply {
			if len(r.Messages) > 5 {
				return overflow
			}
			testutil.Contains(t, r.Prompt(), "Count to six")
			return modelsim.Python("n = n + 1 if 'n' in dir() else 1\nprint(n)\nif n == 6: FINAL(n)")
		})
		testutil.Equal(t, g.solve("Count to six").Summary, "6")
	}
}

func TestPlannerWithASmallWindowGetsAShorterOpening(t *testing.T) {
	t.Parallel()
	g := newFixture(t, files{}, func(r modelsim.Request) modelsim.Reply {
		if len(r.Prompt()) > 3000 {
			return modelsim.Reply{ContextFull: true}
		}
		return modelsim.Python(`FINAL(len(request["body"]))`)
	})
	testutil.Equal(t, g.start(run.Request{Title: "Long", Body: strings.Repeat("word ", 2000)}).execute().Summary, "10000")
}
