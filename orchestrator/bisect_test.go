package orchestrator

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"swarmbot/internal/config"
	"swarmbot/internal/run"
	"swarmbot/internal/testutil"
)

func TestBisectNamesTheCommitWithNoModel(t *testing.T) {
	t.Parallel()
	g := newFixture(t, files{"price.sh": "echo 1"}, nil)
	commit := func(name, content string) string { return testutil.Commit(t, g.dir, files{name: content}) }
	testutil.Git(t, g.dir, "tag", "v1", commit("notes", "1"))
	testutil.Git(t, g.dir, "switch", "-qc", "side")
	commit("price.sh", "if")
	beforeFault := commit("price.sh", "echo 1 # again")
	fault := commit("price.sh", "echo 2")
	commit("side", "1")
	testutil.Git(t, g.dir, "switch", "-q", "main")
	for i := range 4 {
		commit("notes", fmt.Sprint("main ", i))
	}
	testutil.Git(t, g.dir, "merge", "-q", "--no-edit", "side")
	testutil.Git(t, g.dir, "tag", "v2", commit("notes", "2"))
	commit("notes", "3")
	bisect := func(lines string) run.Result {
		return g.start(run.Request{Kind: run.KindLocal, Repo: "shop", Recipe: "bisect", Instructions: lines}).execute()
	}
	const command = "command: `test \"$(sh price.sh)\" = 1`\r\n"

	result := bisect(command)
	expect(t, result, run.NoChanges, "")
	testutil.Contains(t, result.Summary, "came with this commit:\n\n- "+fault)

	result = bisect("good: v1\ncommand: if grep -q again price.sh; then exit 125; fi; test \"$(sh price.sh)\" = 1")
	testutil.Contains(t, result.Summary, "one of 3 commits", fault, beforeFault)

	testutil.Contains(t, bisect("good: v2\n"+command).Summary, "does not pass at `v2`")
	testutil.Contains(t, bisect("good: v1\ncommand: true").Question, "shows no fault")
	testutil.Contains(t, bisect("good: v9\n"+command).Error, `"v9"`)
	testutil.Equal(t, len(g.model.Requests()), 0)
}

func TestBisectInUnusualHistories(t *testing.T) {
	t.Parallel()
	g := newFixture(t, files{"notes": "1"}, nil, func(c *config.Server) { c.Agents["sh"] = config.Agent{Command: []string{"true"}} })
	testutil.Git(t, g.dir, "tag", "v1")
	testutil.Git(t, g.dir, "switch", "-q", "--orphan", "library")
	testutil.Commit(t, g.dir, files{"fault": "1"})
	testutil.Git(t, g.dir, "switch", "-q", "main")
	testutil.Git(t, g.dir, "merge", "-q", "--no-edit", "--allow-unrelated-histories", "library")
	merge := testutil.Git(t, g.dir, "rev-parse", "HEAD")
	testutil.Git(t, g.dir, "switch", "-qc", "release")
	testutil.Commit(t, g.dir, files{"fault": ""})
	testutil.Git(t, g.dir, "switch", "-q", "main")
	bisect := func(lines string) run.Result {
		return g.start(run.Request{Recipe: "bisect", Instructions: lines}).execute()
	}
	const command = "\ncommand: test ! -s fault"

	testutil.Contains(t, bisect("good: v1"+command).Summary, "this commit:\n\n- "+merge, "not fixed yet")
	testutil.Contains(t, bisect("good: release"+command).Summary, "passes at `release`, but not where its branch began")

	// With no tag and an empty first commit, there is no older commit to try.
	testutil.Git(t, g.dir, "switch", "-q", "--orphan", "empty")
	testutil.Git(t, g.dir, "commit", "-q", "--allow-empty", "-m", "Begin")
	testutil.Commit(t, g.dir, files{"notes": "2"})
	testutil.Contains(t, bisect("command: exit 125").Question, "gives no result")
}

func TestBisectGoesFromAnIssueToAProvenFix(t *testing.T) {
	t.Parallel()
	e := ecosystems["python"]
	g := newFixture(t, e.project(e.runner, nil), nil)
	commit := func(pairs ...any) string { return testutil.Commit(t, g.dir, files{e.code: e.functions(pairs...)}) }
	testutil.Git(t, g.dir, "tag", "v1", commit("price", 1, "tax", 1, "fee", 3))
	testutil.Commit(t, g.dir, files{e.code: "def ("})
	commit("price", 1, "tax", 1, "fee", 3, "tip", 1)
	fault := commit("price", 1, "tax", 1, "fee", 4, "tip", 1)
	commit("price", 1, "tax", 1, "fee", 4, "tip", 2)
	writeTest := func(fee int) string {
		return shellThatWrites(files{"test_fee.py": e.suite(e.expects("fee", fee))}) + "\necho 'command: python3 -m unittest test_fee'"
	}
	g.engine.config.Agents["sh"] = config.Agent{Command: []string{"sh", "-c", fmt.Sprintf(
		"case $(cat) in\n*%s*) %s\necho '<commit>\nCharge a fee of 3 again\n</commit>';;\n*'An earlier test'*) %s;;\n*) %s;;\nesac",
		fault, shellThatWrites(files{e.code: e.functions("price", 1, "tax", 1, "fee", 3, "tip", 2)}), writeTest(3), writeTest(4))}}

	result := g.start(run.Request{Recipe: "bisect", Title: "The fee is wrong"}).execute()
	expect(t, result, run.Verified, "")
	testutil.Equal(t, threadStates(result), []string{"t1 discarded", "t2 merged", "t3 merged"})
	testutil.Equal(t, result.Proof().Verdict, run.Proven)
	testutil.Equal(t, result.Title, "Charge a fee of 3 again")
	testutil.Contains(t, result.Summary, "- "+fault, "It passes with this change.")
}

func TestDeflakeShowsTheRateBeforeAndAfter(t *testing.T) {
	t.Parallel()
	const everySecondRunFails = "if [ -e /tmp/ran ]; then rm /tmp/ran; echo left over; exit 1; fi; touch /tmp/ran"
	g := newFixture(t, verifiedBy("sh check.sh", files{"check.sh": everySecondRunFails}), nil, func(c *config.Server) {
		c.Agents["sh"] = config.Agent{Command: []string{"sh", "-c", `grep -q 'left over' && echo 'test -d /tmp' > check.sh`}}
	})
	deflake := func(lines string) run.Result {
		return g.start(run.Request{Recipe: "deflake", Instructions: lines}).execute()
	}
	testutil.Contains(t, deflake("command: sh check.sh\nruns: 16").Summary, "no longer fails", "| Before | 8 of 16 (50%) | 0 |", "| After | 0 of 16 (0%) | 0 |")
	testutil.Contains(t, deflake("command: true\nruns: 8").Summary, "passed all 8 runs")
	testutil.Contains(t, deflake("command: true\nruns: many").Question, "from 1 to 800")
}

func TestDeflakeDoesNotTakeChanceForAFix(t *testing.T) {
	t.Parallel()
	source := testutil.Must(os.ReadFile("../templates/recipes/deflake.py"))(t)
	g := newFixture(t, files{}, nil)
	summary := g.recipe(strings.TrimSuffix(string(source), "main()\n") + `
rare, clean = ["failed"] + ["passed"] * 39, ["passed"] * 40
FINAL([verdict(rare, clean, True), verdict(["failed"] * 40, clean, False)])`).Summary
	testutil.Contains(t, summary, "36% of the time with no change", "was not mended")
	testutil.Lacks(t, summary, "no longer fails")
}

func TestUpgradeRepairsWhatBreaks(t *testing.T) {
	t.Parallel()
	g := newFixture(t, verifiedBy("cmp version code", files{"version": "1\n", "code": "1\n"}), nil, func(c *config.Server) {
		c.Agents["sh"] = config.Agent{Command: []string{"sh", "-c", `case $(cat) in
			*'is named: left-pad'*) echo 2 > version; printf '<commit>\nRaise left-pad from 1 to 2\n</commit>\n';;
			*'is named: right-pad'*) echo 3 > version; echo 3 > lock;;
			*'Adapt the code'*'Upgrade right-pad'*) echo 1 > version;;
			*'is named: top-pad'*) echo 4 > version;;
			*'Adapt the code'*'Upgrade top-pad'*) echo 4 > code; exit 1;;
			*'Adapt the code'*differ*) echo 2 > code;; esac`}}
	})
	result := g.start(run.Request{Recipe: "upgrade", Instructions: "left-pad"}).execute()
	expect(t, result, run.Verified, "")
	testutil.Equal(t, []string{result.Title, strings.Join(changed(result), " ")}, []string{"Raise left-pad from 1 to 2", "code version"})
	expect(t, g.start(run.Request{Recipe: "upgrade", Instructions: "up-to-date"}).execute(), run.NoChanges, "")
	testutil.Contains(t, g.start(run.Request{Recipe: "upgrade", Instructions: "right-pad"}).execute().Summary, "a repair changed `version` again")
	testutil.Contains(t, g.start(run.Request{Recipe: "upgrade", Instructions: "top-pad"}).execute().Summary, "No code was adapted")
}
