package orchestrator

import (
	"fmt"
	"strings"
	"testing"

	"swarmbot/internal/config"
	"swarmbot/internal/run"
	modelsim "swarmbot/internal/sim/model"
	"swarmbot/internal/testutil"
)

func TestFindingRecipes(t *testing.T) {
	t.Parallel()
	g := newFixture(t, files{
		".github/swarm/Windows.py": "\ufeffif True:\r\n    FINAL('''a\r\nb''')\r\n",
		".github/swarm/race.py":    "FINAL('ours')",
		".github/swarm/quiet.py":   "",
		".github/swarm/huge.py":    strings.Repeat("#", config.MaxFileSize+1),
	}, nil)
	named := func(name string) run.Result { return g.start(run.Request{Recipe: name}).execute() }

	testutil.Equal(t, named("windows").Summary, "a\nb")
	testutil.Equal(t, named("race").Summary, "ours")
	expect(t, named("quiet"), run.NoChanges, "")
	testutil.Contains(t, named("huge").Error, "huge.py", "larger than 1 MB")
	unknown := named("../swarm/race")
	expect(t, unknown, run.Failed, run.CauseConfig)
	testutil.Contains(t, unknown.Error, "Windows, ask, bisect, deflake, huge, quiet, race", "solve, sweep")

	plan := g.start(run.Request{Recipe: "race", Mode: run.ModePlan}).execute()
	testutil.Equal(t, plan.Summary, "Run the recipe `race`:\n\n```python\nFINAL('ours')\n```")
}

func TestAskLinksToLines(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("filler\n", 2000) + "def refresh_token():\n    pass\n"
	g := newFixture(t, files{"auth/my token.py": long, "README.md": "Hello\n"}, modelsim.Route(
		modelsim.When("JSON alone", modelsim.Turns(modelsim.Say(`Sure: {"words": ["Refresh_Token("], "files": ["missing.py"]}`))),
		modelsim.When("2001: def refresh_token():", modelsim.Turns(modelsim.Say("Defined at [[auth/my token.py:2001-2002]]"))),
		modelsim.When("Defined at", modelsim.Turns(modelsim.Say("In [[auth/my token.py:2001-2002]], not [[made/up.py:1]]."))),
	))
	result := g.start(run.Request{Mode: run.ModeAsk, Instructions: "Where are tokens refreshed?", RepoURL: "https://github.example/acme/app"}).execute()
	expect(t, result, run.NoChanges, "")
	testutil.Equal(t, result.Summary, fmt.Sprintf(
		"In [`auth/my token.py:2001-2002`](https://github.example/acme/app/blob/%s/auth/my%%20token.py#L2001-L2002), not `made/up.py:1`.", result.Base))

	testutil.Contains(t, g.start(run.Request{Mode: run.ModeAsk}).execute().Error, "needs a question")
	testutil.Equal(t, len(g.model.Requests()), 3)
}

func TestSweepSplitsAlongFiles(t *testing.T) {
	t.Parallel()
	repo := files{"other.txt": "old_name", "src/untouched.py": "nothing here"}
	for i := range 9 {
		repo[fmt.Sprintf("src/m%d.py", i)] = "old_name()\n"
	}
	g := newFixture(t, verifiedBy("! grep -r old_name src", repo), modelsim.Turns(modelsim.Say(`{"glob": "*.py", "pattern": "old_name"}`)), func(c *config.Server) {
		c.Agents["sh"] = config.Agent{Command: []string{"sh", "-c", `grep ^src/ "$SWARM_TASK_FILE" | xargs sed -i s/old_name/new_name/`}}
	})
	for i, instructions := range []string{"glob: `src/*.py` \r\npattern: old_name\\(\r\n", "Rename old_name."} {
		result := g.start(run.Request{Recipe: "sweep", Title: "Rename it", Instructions: instructions}).execute()
		expect(t, result, run.Verified, "")
		var all []string
		for _, thread := range result.Threads {
			all = append(all, thread.Files...)
		}
		testutil.Equal(t, all, changed(result))
		testutil.Equal(t, []int{len(result.Threads), len(all), len(g.model.Requests())}, []int{4, 9, i})
	}
}

func TestRaceKeepsTheSmallestThatPasses(t *testing.T) {
	t.Parallel()
	g := newFixture(t, verifiedBy("grep -q right f", files{}), nil, func(c *config.Server) {
		for name, line := range map[string]string{"wrong": "echo no > f", "wordy": "echo right at length > f", "terse": "echo right > f", "crash": "exit 1"} {
			c.Agents[name] = config.Agent{Command: []string{"sh", "-c", line}}
		}
	})
	race := func(agents string) run.Result {
		return g.start(run.Request{Recipe: "race", Title: "Write f", Instructions: "agents: " + agents}).execute()
	}
	result := race("wrong, wordy, terse, crash")
	expect(t, result, run.Verified, "")
	testutil.Equal(t, threadStates(result), []string{"t1 discarded", "t2 discarded", "t3 merged", "t4 discarded"})

	expect(t, race("wrong, crash"), run.Incomplete, run.CauseVerify)
}

func TestRaceGoesByTestsThenProofThenSize(t *testing.T) {
	t.Parallel()
	e := ecosystems["python"]
	base := e.project(e.runner, nil)
	half, whole := e.functions("price", 1, "tax", 1, "fee", 3), e.functions("price", 1, "tax", 1, "fee", 3, "tip", 5)
	g := newFixture(t, base, nil, func(c *config.Server) {
		for name, change := range map[string]files{
			"cheat":    {e.code: e.functions("price", 2, "tax", 1), e.tests: e.suite(e.expects("tax", 1))},
			"half":     {e.code: half, e.tests: base[e.tests] + e.expects("fee", 3)},
			"untested": {e.code: whole},
			"whole":    {e.code: whole, e.tests: base[e.tests] + e.expects("fee", 3) + e.expects("tip", 5)},
		} {
			c.Agents[name] = config.Agent{Command: []string{"sh", "-c", shellThatWrites(change)}}
		}
	})
	result := g.start(run.Request{Recipe: "race", Title: "Fees and tips", Instructions: "agents: cheat, half, untested, whole"}).execute()
	expect(t, result, run.Verified, "")
	testutil.Equal(t, threadStates(result), []string{"t1 discarded", "t2 discarded", "t3 discarded", "t4 merged"})
	testutil.Contains(t, result.Summary, "Of 4 tries, 3 pass")
}
