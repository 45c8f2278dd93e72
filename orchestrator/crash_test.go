package orchestrator

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"swarmbot/internal/config"
	"swarmbot/internal/run"
	modelsim "swarmbot/internal/sim/model"
	"swarmbot/internal/testutil"
	"swarmbot/internal/testutil/mcptest"
)

// crashAtEveryEvent runs the job on one worker after another. Each crashes right
// after the first event that is new, and so not one that a resume repeats.
func (g *fixture) crashAtEveryEvent(crashedAt func(run.EventKind)) run.Result {
	g.t.Helper()
	seen, turns := map[string]bool{}, 0
	g.job.Observe = func(e run.Event, _ run.State) {
		var identity any
		switch e.Kind() {
		case run.EventTurn:
			turns++
		case run.EventThread:
			identity = fmt.Sprint(e.Thread.ID, e.Thread.State())
		case run.EventCell:
			identity = fmt.Sprint(e.Cell.Number, e.Cell.Done)
		case run.EventAnswer:
			identity = e.Answer.Key
		case run.EventCall:
			identity = *e.Call
		case run.EventMessage:
			identity = e.Message.Number
		case run.EventExploration:
			identity = e.Exploration.State()
		case run.EventStep:
			identity = *e.Step
		case run.EventCheck:
			identity = e.Check.Subject + e.Check.Commit
		default:
			identity = e.Head + e.Note + string(e.Phase)
		}
		if key := fmt.Sprint(e.Kind(), turns, identity); !seen[key] {
			seen[key] = true
			crashedAt(e.Kind())
			g.crashNow()
		}
	}
	for range 200 {
		if result, err := g.attempt(); !errors.Is(err, errCrash) {
			return testutil.Must(result, err)(g.t)
		}
	}
	g.t.Fatal("the run makes no progress")
	return run.Result{}
}

// crashNow stops the journal at once, as a kill does. Ending the context takes
// a moment, in which a model call could go out.
func (g *fixture) crashNow() {
	if g.run != nil { // nil while Open begins the attempt
		g.run.journal.Stop(errCrash)
	}
	g.cancel(errCrash)
}

func TestResumeAtEveryEvent(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var crashed []run.EventKind
	scenario := func(name string, start func(*testing.T) *fixture, check func(*testing.T, *fixture, run.Result)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := start(t)
			check(t, g, g.crashAtEveryEvent(func(kind run.EventKind) {
				mu.Lock()
				defer mu.Unlock()
				crashed = append(crashed, kind)
			}))
		})
	}
	t.Cleanup(func() {
		for _, kind := range run.EventKinds() {
			// Nothing can observe a tick. TestWorkingTimeAddsUpOverResumes crashes at one.
			if kind != run.EventTick && !slices.Contains(crashed, kind) {
				t.Errorf("no scenario crashes at an event of kind %s", kind)
			}
		}
	})

	scenario("a message", steeredFixture, checkSteered)

	scenario("threads, a conflict and a repair", func(t *testing.T) *fixture {
		return newFixture(t, verifiedBy("test -e fix", files{"f": "old\n"}), cells(`
await asyncio.gather(async_thread("echo a >> f"), async_thread("""sed -i '/^[<=>]/d' f; grep -q b f || echo b >> f"""))
merged = merge_threads().merged
FINAL("first")`, `thread("echo fix >> fix"); FINAL(merged)`)).start(run.Request{Title: "Crash as often as can be"})
	}, func(t *testing.T, g *fixture, result run.Result) {
		expect(t, result, run.Verified, "")
		testutil.Equal(t, g.read(result.Head, "f")+g.read(result.Head, "fix"), "old\na\nb\nfix\n")
		testutil.Equal(t, threadStates(result), []string{"t1 merged", "t2 merged", "t3 merged"})
		testutil.Equal(t, result.Threads[1].Conflicts, []string{"f"})
		testutil.Equal(t, result.Summary, "['t1', 't2']")
		g.expectCalls(map[string]int{isPlanner: 2})
	})

	scenario("an agent's steps and a question", func(t *testing.T) *fixture {
		reply := modelsim.Say("```python\nx = 1\n```\n```python\nthread('make a')\n```\n```python\nASK(f'Is {x} enough?')\n```")
		return newFixture(t, files{}, modelsim.Route(modelsim.When(isPlanner, modelsim.Turns(reply)), touches("a")), builtinAgent).
			start(run.Request{Title: "Vague"})
	}, func(t *testing.T, g *fixture, result run.Result) {
		expect(t, result, run.NeedsInput, "")
		testutil.Equal(t, result.Question, "Is 1 enough?")
		testutil.Equal(t, changed(result), []string{"a"})
		testutil.Equal(t, strings.Count(result.Script, "\n\n"), 2)
		g.expectCalls(map[string]int{isPlanner: 1})
	})

	scenario("a review that reaches a limit", func(t *testing.T) *fixture {
		g := newFixture(t, files{}, modelsim.Turns(modelsim.Say("Leak")), func(c *config.Server) { c.Limits.LLMQueries = 1 })
		return g.start(run.Request{Mode: run.ModeReview, Script: `
call_tool("run_command", {"command": """python3 -c 'import urllib.request as u; u.urlopen("http://blocked.invalid/")'"""})
call_tool("report_finding", {"path": "a", "line": 3, "severity": "high", "title": llm_query("first")})
try: llm_query("second")
except Exception as e: FINAL(e)`})
	}, func(t *testing.T, g *fixture, result run.Result) {
		expect(t, result, run.NoChanges, run.CauseLimit)
		testutil.Contains(t, result.Summary, "llm_queries (1)")
		testutil.Equal(t, result.Findings, []run.Finding{{Path: "a", Line: 3, Severity: "high", Title: "Leak"}})
		testutil.Equal(t, result.Blocked, []string{"blocked.invalid"})
		g.expectCalls(map[string]int{"first": 1, "second": 0})
	})

	scenario("a review that tests again and explores", func(t *testing.T) *fixture {
		g := newFixture(t, files{"a": "good\n"}, modelsim.Turns(modelsim.Say("Fine.")))
		g.review(files{"a": "bad\n"}, `FINAL(explore("Is it right?"))`)
		test := run.TestFile{Path: "test_a.sh", Content: "test -e a", Command: "sh test_a.sh"}
		g.job.Review = Review{
			Tests:   map[string]run.Reproduction{"fixed": {State: run.Reproduced, TestFile: test}},
			Request: func(map[string]run.Reproduction) any { return nil },
		}
		return g
	}, func(t *testing.T, _ *fixture, result run.Result) {
		testutil.Equal(t, result.Summary, "Fine.")
		testutil.Equal(t, result.Retests["fixed"].State, run.PassesOnHead)
	})

	var server *mcptest.Server
	scenario("calls to an MCP server", func(t *testing.T) *fixture {
		server = startTracker(t)
		return newFixture(t, files{}, nil, tracker(server.Config("*"))).
			start(run.Request{Recipe: "test", Script: tries + `FINAL([attempt("tracker.lookup"), attempt("tracker.close")])`})
	}, func(t *testing.T, _ *fixture, result run.Result) {
		// The crash came between the record of the second call and its sending.
		testutil.Contains(t, result.Summary, "ticket-text", "outcome is unknown")
		testutil.Equal(t, server.Calls(), []string{"lookup {}"})
	})

	scenario("a planner that falls back", func(t *testing.T) *fixture {
		return newFixture(t, files{}, downForHours(cells(`FINAL("done")`)), func(c *config.Server) {
			c.Models.Planner, c.Models.Fallback = "sim/down", []string{modelsim.Model}
		}).start(run.Request{Title: "Anything"})
	}, func(t *testing.T, _ *fixture, result run.Result) {
		expect(t, result, run.NoChanges, "")
		testutil.Equal(t, result.Fallbacks, []string{modelsim.Model})
	})

	scenario("a planner that diverges", func(t *testing.T) *fixture {
		return newFixture(t, files{}, modelsim.Route(
			modelsim.When("# Work so far", cells(`FINAL("told")`)),
			modelsim.When(isPlanner, cells(byTheClock)),
			modelsim.Otherwise(modelsim.Turns(modelsim.Say("ok"))),
		)).start(run.Request{Title: "Anything"})
	}, func(t *testing.T, g *fixture, result run.Result) {
		expect(t, result, run.Unverified, "")
		testutil.Equal(t, result.Summary+g.read(result.Head, "a"), "tolda\n")
		g.expectCalls(map[string]int{isPlanner: 2})
	})
}
