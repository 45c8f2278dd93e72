package orchestrator

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"swarmbot/internal/config"
	"swarmbot/internal/git/workspace"
	"swarmbot/internal/run"
	modelsim "swarmbot/internal/sim/model"
	"swarmbot/internal/testutil"
)

// conflictRecipe is a recipe of three threads. The second does work and, called back
// for a conflict with the first, does fix.
func conflictRecipe(first, work, fix string) string {
	second := fmt.Sprintf(`case "$prompt" in "# Resolve"*) %s;; *) %s;; esac`, fix, work)
	return fmt.Sprintf(`
await asyncio.gather(async_thread(%q), async_thread(%q), async_thread("touch other"))
merged = merge_threads()
FINAL(json.dumps([merged.ok, merged.merged, merged.conflicts]) + merged)`, first, second)
}

func TestConflictGoesBackToItsAgent(t *testing.T) {
	bothKinds(t, func(t *testing.T, kind func(*config.Server)) {
		g := newFixture(t, files{"f": "Title\n=======\nold\n"}, nil, kind)
		result := g.recipe(conflictRecipe("sed -i s/old/one/ f", "sed -i s/old/two/ f",
			`grep -q '^<<<<<<<' f && printf 'Title\n=======\nboth\n' > f; echo "$prompt" | grep -v ^= > prompt`))
		expect(t, result, run.Unverified, "")
		testutil.Equal(t, g.read(result.Head, "f"), "Title\n=======\nboth\n")
		testutil.Contains(t, g.read(result.Head, "prompt"), "s/old/one/", "s/old/two/", "f: has conflict markers")
		testutil.Equal(t, len(testutil.Must(g.space.Objects.Between(t.Context(), result.Base, result.Head))(t)), 3)
	})
}

func TestGitJudgesAResolution(t *testing.T) {
	t.Parallel()
	g := newFixture(t, files{"f": "old\n"}, nil)
	for name, c := range map[string]struct{ first, fix, why string }{
		"only words":        {"echo one > f", "echo I resolved it", "f still has conflict markers"},
		"some markers left": {"echo one > f", "sed -i /^[<>]/d f", "f still has conflict markers"},
		"markers moved":     {"echo one > f", "mv f g", "g still has conflict markers"},
		"the agent fails":   {"echo one > f", "echo both > f; exit 1", "status 1"},
		"no decision":       {"rm f", "echo fine", "no decision about f"},
	} {
		t.Log(name)
		result := g.recipe(conflictRecipe(c.first, "echo two > f", strings.ReplaceAll(c.fix, "/^[<>]/d", "'/^[<>]/d'")))
		expect(t, result, run.Incomplete, run.CauseThreads)
		testutil.Contains(t, result.Summary, `[false, ["t1", "t3"], {"t2": ["f"]}]`, c.why)
		testutil.Equal(t, threadStates(result), []string{"t1 merged", "t2 kept", "t3 merged"})
		testutil.Equal(t, g.read(result.Threads[1].Commit, "f"), "two\n")
	}
}

func TestConflictIsTriedAgainOnlyByName(t *testing.T) {
	t.Parallel()
	g := newFixture(t, files{"f": "old\n"}, nil)
	g.start(run.Request{Script: conflictRecipe("echo one > f", "echo two > f", "true") + `; merge_threads(); merge_threads(["t2"])`})
	tries := 0
	g.job.Observe = func(e run.Event, _ run.State) {
		if strings.HasPrefix(e.Note, "Resolving a conflict") {
			tries++
		}
	}
	expect(t, g.execute(), run.Incomplete, run.CauseThreads)
	testutil.Equal(t, tries, 2)
}

func TestDiscardingMergedWorkIsRefused(t *testing.T) {
	t.Parallel()
	result := newFixture(t, files{}, nil).recipe(`a = thread("touch a"); merge_threads(); discard(thread("touch b"), a)`)
	testutil.Contains(t, result.Error, "thread t1 is already merged")
	testutil.Equal(t, threadStates(result), []string{"t1 merged", "t2 merged"})
}

func TestLinesThatLookLikeMarkersHideNone(t *testing.T) {
	t.Parallel()
	const lookalikes = "Title\n=======\n<<<<<<< a\n>>>>>>> b\n\n"
	g := newFixture(t, files{"f": lookalikes + "old\n"}, nil)
	for fix, want := range map[string]run.Status{
		`sed -i '6,${/^[<>]/d}' f`:  run.Incomplete,
		`sed -i '6,${/^[<=]/d}' f`:  run.Incomplete,
		`sed -i '6,${/^[<=>]/d}' f`: run.Unverified,
	} {
		result := g.recipe(conflictRecipe("sed -i s/old/one/ f", "sed -i s/old/two/ f", fix))
		if result.Status != want {
			t.Errorf("%s: got %s, want %s", fix, result.Status, want)
		}
	}
}

func TestConflictWithoutMarkersNeedsADecision(t *testing.T) {
	t.Parallel()
	g := newFixture(t, files{"f": "old\n"}, nil)
	for fix, want := range map[string]string{
		`echo "$prompt" | grep -q '^- f: has no markers.*deleted' && echo KEEP: f`: "two\n",
		"rm f": "(absent)",
	} {
		result := g.recipe(conflictRecipe("rm f", "echo two > f", fix))
		expect(t, result, run.Unverified, "")
		testutil.Equal(t, g.read(result.Head, "f"), want)
	}
}

func TestConflictsOfNames(t *testing.T) {
	t.Parallel()
	g := newFixture(t, files{"d/f": "old\n"}, nil)
	const keepAll = `ls -d n~* .github/*.yml | sed 's/^/KEEP: /'`
	for name, c := range map[string]struct {
		first, work, fix string
		cause            run.Cause
		changed          string
	}{
		"renamed twice":          {"mv d/f d/g", "mv d/f d/h", "rm d/h", "", "d/f d/g other"},
		"stand-in renamed":       {"touch n", "mkdir n; touch n/a", "mv n~* m", "", "m n/a other"},
		"stand-in kept":          {"touch n", "ln -s d n", keepAll, run.CauseThreads, "n other"},
		"moved to a guarded one": {"mv d .github", "echo x > d/swarm.yml", keepAll, run.CauseWithheld, ".github/f d/f other"},
	} {
		t.Log(name)
		result := g.recipe(conflictRecipe(c.first, c.work, c.fix))
		testutil.Equal(t, result.Cause, c.cause)
		testutil.Equal(t, strings.Join(changed(result), " "), c.changed)
	}
}

func TestThreadsThatUndoEachOtherLeaveNoChange(t *testing.T) {
	t.Parallel()
	expect(t, newFixture(t, files{"a": "a"}, nil).recipe(`thread("touch b"); merge_threads(); thread("rm b")`), run.NoChanges, "")
}

// Threads write lines of their own into a few shared files, fail, and are
// merged or discarded at random. No line may vanish unless it was given up.
func TestEveryChangeIsMergedDiscardedOrKept(t *testing.T) {
	t.Parallel()
	g := newFixture(t, files{"f0": "start\n", "f1": "start\n", "f2": "start\n"}, nil)
	seen := map[string]int{}
	for seed := range uint64(5) {
		random := rand.New(rand.NewPCG(seed, 4))
		pick := func(options ...string) string { return options[random.IntN(len(options))] }
		var script strings.Builder
		var targets []string
		for range 2 {
			script.WriteString("wave = await asyncio.gather(\n")
			for range 3 {
				targets = append(targets, pick("f0", "f1", "f2", "f0", fmt.Sprint("new", len(targets))))
				fmt.Fprintf(&script, "  async_thread(%q),\n", fmt.Sprintf(
					`case "$prompt" in "# Resolve"*) %s;; *) echo line-t%d >> %s; exit %s;; esac`,
					pick("true", "sed -i '/^[<=>]/d' f?"), len(targets), targets[len(targets)-1], pick("0", "0", "0", "1")))
			}
			script.WriteString(")\n" + pick("pass", "discard(wave[1])") + "\n" + pick("pass", "merge_threads()", "merge_threads([wave[2]])") + "\n")
		}
		script.WriteString(pick("FINAL('done')", "raise KeyError", "ASK('well?')"))

		result := g.recipe(script.String())
		testutil.Equal(t, len(result.Threads), len(targets))
		for i, thread := range result.Threads {
			line, state := "line-"+thread.ID, strings.Fields(threadStates(result)[i])[1]
			inHead := result.Head != "" && strings.Contains(g.read(result.Head, targets[i]), line)
			aside := thread.Stranded() && strings.Contains(g.read(thread.Commit, targets[i]), line)
			if seen[state]++; inHead != (state == "merged") || aside != (state == "kept") || !inHead && !aside && state != "discarded" {
				t.Errorf("seed %d: %s is %s, in the head: %t, aside: %t\n%s", seed, thread.ID, state, inHead, aside, &script)
			}
			if state == "kept" && result.Status.Good() {
				t.Errorf("seed %d: %s with work left over", seed, result.Status)
			}
		}
	}
	if seen["merged"] == 0 || seen["discarded"] == 0 || seen["kept"] == 0 {
		t.Errorf("the seeds miss a state: %v", seen)
	}
}

func TestGuardWithholdsAndPublishesTheRest(t *testing.T) {
	t.Parallel()
	g := newFixture(t, files{
		".github/swarm.yml": "protected_paths: [deploy/**]\nverify: test ! -e leak",
		".gitattributes":    "*.psd filter=lfs\n",
		"tests/test_old.py": "assert False",
	}, nil)
	half := len(modelsim.Key) / 2
	result := g.recipe(fmt.Sprintf(`thread("""
mkdir -p .github/workflows deploy
echo 'on: push' > .github/workflows/ci.yml; touch deploy/prod art.psd fine new.mp4; rm tests/test_old.py
echo '*.mp4 filter=lfs' >> .gitattributes
truncate -s 51M big
echo %s''%s > leak""")`, modelsim.Key[:half], modelsim.Key[half:]))

	expect(t, result, run.Incomplete, run.CauseWithheld)
	reasons := map[string]string{}
	for _, w := range result.Withheld {
		reasons[w.Path] = w.Reason
		testutil.Equal(t, g.read(result.Head, w.Path), "(absent)")
	}
	testutil.Equal(t, reasons, map[string]string{
		".github/workflows/ci.yml": "protected path", "deploy/prod": "protected path",
		"art.psd": "tracked by Git LFS", "new.mp4": "tracked by Git LFS", "big": "larger than 50 MB", "leak": "contains one of this server's secrets",
	})
	testutil.Contains(t, result.Withheld[0].Patch, "+on: push")
	testutil.Equal(t, result.Changes, []run.Change{
		{Path: ".gitattributes", Status: "modified", Added: 1},
		{Path: "fine", Status: "added"},
		{Path: "tests/test_old.py", Status: "deleted", Removed: 1, OldTest: true},
	})
	testutil.Equal(t, result.Check.OK(), true)
}

func TestChangesThatGitCannotTakeAreNamed(t *testing.T) {
	t.Parallel()
	g := newFixture(t, files{".github/swarm.yml": "setup: echo old > generated"}, nil)
	result := g.recipe(`FINAL(thread("touch a; echo new > generated; cp /bin/true built"))`)
	expect(t, result, run.Unverified, "")
	testutil.Equal(t, changed(result), []string{"a"})
	testutil.Equal(t, result.LeftOut(), []run.Withheld{{Path: "generated", Reason: workspace.MadeBySetup}, {Path: "built", Reason: workspace.Compiled}})
	testutil.Contains(t, result.Summary, "Left out: built (a compiled program)")

	testutil.Git(t, g.dir, "update-index", "--add", "--cacheinfo", "160000,"+result.Base+",lib")
	testutil.Git(t, g.dir, "commit", "-m", "Add a submodule")
	result = g.recipe(`thread("for i in $(seq 10 34); do echo fix > lib/$i; done")`)
	expect(t, result, run.Incomplete, run.CauseWithheld)
	testutil.Equal(t, result.Withheld[19], run.Withheld{Path: "lib/29", Reason: "inside a submodule; 5 more not listed"})
}

func TestCommitMessagesAreHarmless(t *testing.T) {
	t.Parallel()
	g := newFixture(t, files{}, nil)
	result := g.recipe(fmt.Sprintf(`thread("touch a # fixes #1 for @maintainer with %s")`, modelsim.Key))
	message := testutil.Must(g.space.Objects.Show(result.Head))(t).Message
	testutil.Contains(t, message, "touch a", " `@maintainer` ", "Swarm-Run: "+g.job.ID)
	testutil.Lacks(t, message, "fixes #1", modelsim.Key)
}

func TestAbsorbingAPush(t *testing.T) {
	t.Parallel()
	g := newFixture(t, verifiedBy("test ! -e poison", files{"f": "old\n"}), nil)
	expect(t, g.recipe(`thread("echo ours > f"); FINAL("done")`), run.Verified, "")

	result := testutil.Must(g.absorb(files{"theirs": "x"}))(t)
	expect(t, result, run.Verified, "")
	testutil.Equal(t, len(testutil.Must(g.space.Objects.Show(result.Head))(t).Parents), 2)
	testutil.Equal(t, []string{result.Summary, result.Check.Commit}, []string{"done", result.Head})
	testutil.Equal(t, changed(result), []string{"f"})

	expect(t, testutil.Must(g.absorb(files{"poison": "x"}))(t), run.Incomplete, run.CauseVerify)
	if _, err := g.absorb(files{"f": "theirs\n"}); !errors.Is(err, ErrConflict) {
		t.Errorf("got %v, want ErrConflict", err)
	}
}

func TestChangeThatIsWithheldWhileAbsorbingIsReported(t *testing.T) {
	t.Parallel()
	g := newFixture(t, files{"f": "old\n"}, nil, func(c *config.Server) {
		c.Agent, c.Agents["resolver"] = "resolver", config.Agent{Command: []string{"sh", "-c",
			"echo both > f; mkdir -p .github/workflows; echo 'on: push' > .github/workflows/ci.yml; cp /bin/true built"}}
	})
	expect(t, g.recipe(`thread("echo ours > f", agent="sh")`), run.Unverified, "")

	result := testutil.Must(g.absorb(files{"f": "theirs\n"}))(t)
	expect(t, result, run.Incomplete, run.CauseWithheld)
	testutil.Contains(t, result.Error, ".github/workflows/ci.yml")
	testutil.Contains(t, result.Withheld[0].Patch, "+on: push")
	testutil.Equal(t, result.LeftOut(), []run.Withheld{{Path: "built", Reason: workspace.Compiled}})
	testutil.Equal(t, g.read(result.Head, "f"), "both\n")
	testutil.Equal(t, g.read(result.Head, ".github/workflows/ci.yml"), "(absent)")
}

func TestFollowUpTrustsOnlyTheDefaultBranch(t *testing.T) {
	t.Parallel()
	g := newFixture(t, verifiedBy("grep -q both f", files{"f": "old\n", "AGENTS.md": "trusted advice"}),
		modelsim.Turns(modelsim.Call("shell", map[string]any{"command": "echo both > f"}), modelsim.Say("done")),
		func(c *config.Server) { c.Agent = "builtin" })
	testutil.Git(t, g.dir, "switch", "-qc", "topic")
	topic := testutil.Commit(t, g.dir, files{
		"f": "topic\n", "AGENTS.md": "planted advice", ".github/swarm.yml": "verify: 'false'", ".github/swarm/sync.py": "raise KeyError",
	})
	testutil.Git(t, g.dir, "switch", "-q", "main")
	main := testutil.Commit(t, g.dir, files{"f": "main\n", ".github/swarm/sync.py": "raise KeyError"})
	trusted := testutil.Commit(t, g.dir, files{".github/swarm/sync.py": `
assert "+topic" in context.split("# Diff")[1] and "planted" not in context.split("# Diff")[0]
FINAL(call_tool("merge_base"))`})

	g.start(run.Request{Kind: run.KindPullRequest, Recipe: "sync"})
	g.job.Trusted, g.job.Base, g.job.Target = trusted, topic, main
	result := g.execute()
	expect(t, result, run.Verified, "")
	testutil.Equal(t, testutil.Must(g.space.Objects.Show(result.Head))(t).Parents, []string{topic, main})
	g.expectCalls(map[string]int{"trusted advice": 2, "planted advice": 0})
}
