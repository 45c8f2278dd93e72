package orchestrator

import (
	"slices"
	"strings"
	"testing"

	"swarmbot/internal/git/repo"
	"swarmbot/internal/run"
	modelsim "swarmbot/internal/sim/model"
	"swarmbot/internal/testutil"
)

// messages returns those of a result's commits, oldest first, with ID for the run's.
func (g *fixture) messages(result run.Result) (all []string) {
	g.t.Helper()
	for _, c := range testutil.Must(g.space.Objects.Between(g.t.Context(), result.Base, result.Head))(g.t) {
		all = append(all, strings.ReplaceAll(strings.TrimSpace(c.Message), g.job.ID, "ID"))
	}
	return all
}

func TestCommitMessagesAreAboutTheChange(t *testing.T) {
	t.Parallel()
	const guess = "node.routes() in tree.go skips a whole node when Mount() left a stub on it, which hides its handlers"
	builtin := func(command, report string) modelsim.Script {
		return modelsim.Turns(modelsim.Call("shell", map[string]any{"command": command}), modelsim.Say(report))
	}
	g := newFixture(t, files{".github/swarm.yml": "sign_off: true\n"}, modelsim.Route(
		modelsim.When("writes one", builtin("touch a", "Done.\n\n<commit>\nmux: walk mounted routes\n\nFixes #1.\n\nCo-authored-by: Someone <a@example.com>\n</commit>")),
		modelsim.When("commits itself", builtin(`touch b; git add b; git commit -qsm "mux: add b"`, "Done.")),
		modelsim.When("gives none", builtin("touch c", "Done."))))
	testutil.Git(t, g.dir, "commit", "--allow-empty", "-m", "mux: keep the method (#12)\n\nA body.")
	testutil.Git(t, g.dir, "commit", "--allow-empty", "--author", "renovate[bot] <r@example.com>", "-m", "Bump a library")
	g.start(run.Request{Recipe: "test", Script: `
await asyncio.gather(
    async_thread("` + guess + `. It writes one.", agent="builtin"),
    async_thread("It commits itself.", agent="builtin"),
    async_thread("` + guess + `. It gives none.", agent="builtin"),
    async_thread("for f in d e; do touch $f; git add $f; git commit -qm \"mux: add $f\"; done"),
    async_thread("git checkout -qb theirs; touch g; git add g; git commit -qm 'Their work'; git checkout -q -; git merge -q --no-ff -m Merged theirs; touch h; git add h; git commit -qm 'mux: add h'"),
    async_thread("touch f; echo '<commit>Not this</commit>'", message="group-by: use @cache of @acme/ui"),
)`})
	g.job.Author = repo.Identity{Name: "swarm[bot]", Email: "bot@example.com"}
	result := g.execute()

	expect(t, result, run.Unverified, "")
	const trailers = "\n\nSwarm-Run: ID\nSigned-off-by: swarm[bot] <bot@example.com>"
	testutil.Equal(t, g.messages(result), []string{
		"mux: walk mounted routes\n\nFixes issue #1." + trailers, "mux: add b" + trailers, guess + trailers,
		"mux: add d\n\nmux: add e" + trailers, "mux: add h" + trailers, "group-by: use `@cache` of @acme/ui" + trailers,
	})
	testutil.Equal(t, result.Threads[0].Report, "Done.")
	testutil.Equal(t, len(g.model.Requests()), 6)
	prompt := g.model.Requests()[0].Prompt()
	testutil.Contains(t, prompt, "```text\nmux: keep the method\n")
	testutil.Lacks(t, prompt, "Bump a library", "## The request")
}

const template = "## Why\n\n<!-- Say why. -->\n\n- [ ] Tests added"

// describingAgent runs command, and then writes all that a hand-over asks for.
func describingAgent(command string) modelsim.Script {
	return modelsim.Turns(modelsim.Call("shell", map[string]any{"command": command}),
		modelsim.Say("Perfect!\n<description>\nNotes were missing.\n\nNot done: the index.\n</description>\n<commit>\ndocs: add notes\n</commit>"))
}

func TestHandOverTakesOneTurnOfThePlanner(t *testing.T) {
	t.Parallel()
	g := newFixture(t, verifiedBy("test ! -e broken", files{".github/pull_request_template.md": template}), modelsim.Route(
		modelsim.When(isPlanner, cells(`hand_over("Add notes.", agent="builtin")`)),
		modelsim.Otherwise(describingAgent("touch notes.md"))))
	testutil.Git(t, g.dir, "commit", "--allow-empty", "-m", "docs: say how to install")
	result := g.start(run.Request{
		Title: "No notes", Body: "We need some.", Instructions: "Keep them short.",
		Discussion: slices.Concat([]run.Comment{{Author: "reporter", Body: "In Markdown, please."}},
			slices.Repeat([]run.Comment{{Author: "maintainer", Body: "Any news?"}}, 40), []run.Comment{{Author: "reporter", Body: "Not yet."}}),
	}).execute()

	expect(t, result, run.Verified, "")
	testutil.Equal(t, result.Title, "docs: add notes")
	testutil.Equal(t, result.Summary, "Notes were missing.\n\nNot done: the index.")
	testutil.Equal(t, len(result.Undone), 0)
	requests := g.model.Requests()
	testutil.Equal(t, len(g.told()), 1)
	testutil.Equal(t, len(requests), 3)
	testutil.Contains(t, requests[0].System, template, "docs: say how to install", "hand_over(")
	testutil.Contains(t, requests[1].Prompt(), "No notes", "We need some.", "Keep them short.", "In Markdown, please.", "12 comments are left out", "Not yet.", template)
	_, ours, _ := strings.Cut(requests[1].Prompt(), "## When you finish")
	testutil.Golden(t, "closing.md", ours)
}

func TestHandOverComesBackToThePlanner(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ command, next, told, title string }{
		"if the gate fails":  {"touch notes.md broken", `thread("rm broken"); FINAL("Mended.")`, "so your change is the cause", "docs: add notes"},
		"if nothing changed": {"true", `FINAL("Mended.")`, "Files changed: none", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := newFixture(t, verifiedBy("test ! -e broken", files{}), modelsim.Route(
				modelsim.When(isPlanner, cells(`hand_over("Add notes.", agent="builtin")`, c.next)),
				modelsim.Otherwise(describingAgent(c.command))))
			result := g.solve("No notes")
			testutil.Equal(t, result.Status.Good(), true)
			testutil.Equal(t, result.Summary, "Mended.")
			testutil.Equal(t, result.Title, c.title)
			testutil.Contains(t, g.told()[1], c.told, "Notes were missing.")
		})
	}
}

func TestWhatAnAgentDidNotDoIsNeverLost(t *testing.T) {
	t.Parallel()
	g := newFixture(t, files{"a": ""}, cells(
		`print(thread("touch b.md; seq 1500; echo I could not run it.; seq 1500"))`,
		`t = thread("touch c.md; seq 9000; echo Not done: the index.; echo '# More'; seq 9000")`,
		`thread("touch d.md; echo Not done: the glossary."); FINAL("All is done.")`))
	result := g.solve("Write")
	testutil.Contains(t, g.told()[1], "I could not run it.")
	testutil.Contains(t, g.told()[2], "t2 says that this is not done", "the index.")
	testutil.Equal(t, result.Undone, []string{"the glossary."})
}

func TestEveryAgentOfAPlannerGetsTheRequest(t *testing.T) {
	t.Parallel()
	g := newFixture(t, files{"a.md": "old\n"}, cells(`
task = 'echo "$prompt" | grep -q "Say h[e]llo" || exit 1; if grep -q "<<<" a.md; then echo both; else echo %s; fi > /tmp/a; cp /tmp/a a.md'
await asyncio.gather(async_thread(task % "one"), async_thread(task % "two"))
FINAL("Done.")`))
	result := g.solve("Say hello")
	expect(t, result, run.Unverified, "")
	testutil.Equal(t, g.read(result.Head, "a.md"), "both\n")
}
