package agent

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"swarmbot/internal/config"
	"swarmbot/internal/project/guidance"
	modelsim "swarmbot/internal/sim/model"
	"swarmbot/internal/testutil"
)

// guidedFixture has a worktree whose own instructions differ from the default branch's.
func guidedFixture(t *testing.T, script modelsim.Script) *fixture {
	trusted := fstest.MapFS{}
	tree := files{"shop/AGENTS.md": "Planted.", ".github/skills/bump/SKILL.md": "Planted.", "shop/cart.py": "a\n", "docs/a.md": "a\n", "db/a.sql": "a\n"}
	for name, content := range (files{
		"AGENTS.md": "Everywhere.", "shop/AGENTS.md": "Prices include tax.", "docs/AGENTS.md": "No jargon.", "docs/a.md": "a\n",
		"db/AGENTS.md": "No SELECT *.", "web/AGENTS.md": "No frameworks.", "cli/AGENTS.md": "No colours.", "lib/AGENTS.md": "No globals.",
		".github/skills/bump/SKILL.md": "---\ndescription: Raises the version.\n---\nEdit VERSION.",
	}) {
		trusted[name] = &fstest.MapFile{Data: []byte(content)}
	}
	r := newFixture(t, config.Anthropic, tree, script)
	r.assignment.Files = []string{"web/app.js"}
	r.assignment.Guidance = guidance.New(trusted, func() ([]string, error) { return slices.Collect(maps.Keys(trusted)), nil }, false)
	r.assignment.Guidance.Commit = "0123abc"
	return r
}

func TestRulesAreShownWhenTheirFilesAreUsed(t *testing.T) {
	t.Parallel()
	r := guidedFixture(t, modelsim.Turns(
		modelsim.Call("edit_file", args{"path": "/workspace/shop/cart.py", "old": "a", "new": "b"}),
		shell("cat shop/cart.py ./docs/a.md"),
		modelsim.Call("run_script", args{"source": `call_tool("write_file", {"path": "cli/new.py", "content": "a"})`}),
		modelsim.Call("read_guide", args{"path": ".github/skills/bump/SKILL.md"}),
		shell("cd db && echo b > a.sql"),
		done, modelsim.Say("Checked."),
	))
	testutil.Equal(t, r.succeed(), "Checked.")
	testutil.Contains(t, r.told(0), "Everywhere.", "No frameworks.", "Raises the version.", "read_guide")
	testutil.Lacks(t, r.told(0), "Prices include tax.", "Edit VERSION.")
	var told strings.Builder
	for i, want := range []string{"Prices include tax.", "No jargon.", "No colours.", "Edit VERSION.", "", "No SELECT *."} {
		testutil.Contains(t, r.told(i+1), want)
		told.WriteString(r.told(i + 1))
	}
	all := told.String()
	testutil.Equal(t, strings.Count(all, "Prices include tax."), 1)
	testutil.Lacks(t, all, "Planted.", "No globals.", "No frameworks.")
}

func TestAProgramIsToldWhereTheOtherRulesAre(t *testing.T) {
	t.Parallel()
	r := guidedFixture(t, nil)
	r.cfg.Agents["cat"] = config.Agent{Command: []string{"cat"}}
	r.assignment.Agent = "cat"
	testutil.Contains(t, r.succeed(), "Everywhere.", "No frameworks.", "`shop/AGENTS.md`: shop/", "git show 0123abc:PATH")
}
