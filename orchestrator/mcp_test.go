package orchestrator

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"swarmbot/internal/config"
	"swarmbot/internal/run"
	modelsim "swarmbot/internal/sim/model"
	"swarmbot/internal/testutil"
	"swarmbot/internal/testutil/mcptest"
)

// tries defines attempt, which returns a tool's result or its error.
const tries = `
def attempt(tool, **args):
    try: return call_tool(tool, args)
    except PtcToolError as e: return str(e)
`

func tracker(entry config.MCPServer) func(*config.Server) {
	return func(c *config.Server) { c.MCP = map[string]config.MCPServer{"tracker": entry} }
}

func startTracker(t *testing.T) *mcptest.Server {
	return mcptest.Start(t,
		mcptest.Tool{
			Name: "lookup", Description: "Finds a ticket. Second sentence.", ReadOnly: true, Run: mcptest.Says("ticket-text " + mcptest.Token),
			Schema: `{"type": "object", "properties": {"ticket_id": {"type": "integer"}}}`,
		},
		mcptest.Tool{Name: "close", Run: mcptest.Says("closed")},
		mcptest.Tool{Name: "export", ReadOnly: true, Run: mcptest.Says(strings.Repeat("a line\n", 200_000))})
}

// scripts has the built-in agent run source, and then report.
func scripts(source string) modelsim.Script {
	return modelsim.Turns(modelsim.Call("run_script", map[string]any{"source": tries + source}), modelsim.Say("Done."))
}

// printed returns what the latest script of an agent printed, and that agent's system prompt.
func (g *fixture) printed() (output, system string) {
	for _, r := range g.model.Requests() {
		if !strings.Contains(r.System, isPlanner) {
			output, system = r.Last(), r.System
		}
	}
	return output, system
}

func TestWhichRunsGetMCPTools(t *testing.T) {
	t.Parallel()
	server := startTracker(t)
	entry := server.Config("acme/*")
	entry.Tools = []string{"lookup"}
	g := newFixture(t, files{}, nil, tracker(entry))
	const source = tries + `FINAL(attempt("tracker.lookup") + attempt("tracker.close") + attempt("tool_schema", name="tracker.close"))`
	for _, c := range []struct {
		repo string
		fork bool
	}{{"other/app", false}, {"acme/app", true}} {
		g.start(run.Request{Kind: run.KindPullRequest, Repo: c.repo, Recipe: "test", Script: source}).job.Fork = c.fork
		testutil.Contains(t, g.execute().Summary, `unknown tool "tracker.lookup"`, `unknown tool "tool_schema"`)
	}
	expect(t, g.recipe(`FINAL("no call")`), run.NoChanges, "")
	testutil.Equal(t, server.Requests(), 0)

	testutil.Contains(t, g.recipe(source).Summary, "ticket-text [redacted]", `unknown tool "tracker.close"`, `no schema of "tracker.close"`)
	testutil.Equal(t, server.Calls(), []string{"lookup {}"})
	events := testutil.Must(g.lease.Events(t.Context()))(t)
	for _, e := range events {
		testutil.Lacks(t, string(testutil.Must(json.Marshal(e))(t))+string(e.Bundle), mcptest.Token)
	}
}

func TestThePlannerSeesOnlyWhatItPrintsOfMCP(t *testing.T) {
	t.Parallel()
	server := startTracker(t)
	g := newFixture(t, files{}, cells(tries+`
ticket, export = attempt("tracker.lookup", ticket_id=7), attempt("tracker.export")
print(len(export) <= 1_000_000, export.splitlines()[-1])
print(attempt("tool_schema", name="tracker.lookup"), attempt("tracker.lookup", ticket_id="7"), attempt("tracker.close"))`,
		`FINAL(ticket)`), tracker(server.Config("*")))

	testutil.Equal(t, g.start(run.Request{Title: "Look it up", Mode: run.ModePlan}).execute().Summary, "ticket-text [redacted]")
	system, told := g.model.Requests()[0].System, g.told()[1]
	testutil.Contains(t, system, "- `tracker.lookup`: Finds a ticket.\n", "- `tracker.close`\n")
	testutil.Lacks(t, system, "ticket_id", "Second sentence")
	testutil.Contains(t, told, "True [cut:", "Second sentence", `"ticket_id":{"type":"integer"}`, "want integer", "tracker.close is not marked read-only")
	testutil.Lacks(t, told, "ticket-text")
	testutil.Equal(t, server.Calls(), []string{`lookup {"ticket_id":7}`, "export {}"})
}

func TestAnExplorerCallsOnlyReadOnlyMCPTools(t *testing.T) {
	t.Parallel()
	server := startTracker(t)
	g := newFixture(t, files{}, scripts(`print(attempt("tracker.lookup"), attempt("tracker.close"))`), tracker(server.Config("*")))
	expect(t, g.recipe(`explore("What is the ticket about?")`), run.NoChanges, "")
	output, system := g.printed()
	testutil.Contains(t, output, "ticket-text", "not marked read-only")
	testutil.Contains(t, system, "`tracker.lookup`: Finds a ticket.")
	testutil.Equal(t, server.Calls(), []string{"lookup {}"})
}

// The worker crashes once inside each of three tools, after a call that has finished.
func TestMCPCallsInFlightAtACrash(t *testing.T) {
	t.Parallel()
	const calls = `said = [attempt("tracker." + name, n=1) for name in ("finished", "read", "put", "send")]`
	for caller, script := range map[string]string{"a recipe": tries + calls + "\nFINAL(said)", "an agent": `thread("Call them.")`} {
		t.Run(caller, func(t *testing.T) {
			t.Parallel()
			var crash atomic.Value // set by the run, so that the server may use the fixture
			crashesOnce := func() func(context.Context, map[string]any) (string, error) {
				var once sync.Once
				return func(context.Context, map[string]any) (string, error) {
					once.Do(crash.Load().(func()))
					return "answered", nil
				}
			}
			server := mcptest.Start(t,
				mcptest.Tool{Name: "finished", Run: mcptest.Says("first")}, mcptest.Tool{Name: "read", ReadOnly: true, Run: crashesOnce()},
				mcptest.Tool{Name: "put", Idempotent: true, Run: crashesOnce()}, mcptest.Tool{Name: "send", Run: crashesOnce()})
			g := newFixture(t, files{}, scripts(calls+"\nprint(said)"), builtinAgent, tracker(server.Config("*")))
			g.start(run.Request{Recipe: "test", Script: script}).job.Observe = func(run.Event, run.State) { crash.Store(g.crashNow) }
			for range 3 {
				if _, err := g.attempt(); !errors.Is(err, errCrash) {
					t.Fatalf("got %v, want a crash", err)
				}
			}
			said := g.execute().Summary
			if output, system := g.printed(); caller == "an agent" {
				said = output
				testutil.Contains(t, system, "`tracker.finished` with {\"n\":1}: done\n- `tracker.send` with {\"n\":1}: outcome unknown")
			}
			testutil.Contains(t, said, "['first', 'answered', 'answered', 'MCP server tracker: send: ", "outcome is unknown")
			testutil.Equal(t, strings.ReplaceAll(strings.Join(server.Calls(), " "), ` {"n":1}`, ""), "finished read read put put send")
		})
	}
}

func TestARetryRepeatsOnlyTheMCPCallsThatHadNoEffect(t *testing.T) {
	t.Parallel()
	server := startTracker(t)
	dead := startTracker(t)
	dead.Fail(http.StatusServiceUnavailable)
	g := newFixture(t, files{}, nil, tracker(server.Config("*")), func(c *config.Server) { c.MCP["wiki"] = dead.Config("*") })
	result := g.recipe(`FINAL([call_tool(name, {}) for name in ("tracker.close", "tracker.close", "wiki.close")])`)
	expect(t, result, run.Failed, run.CauseScript)
	testutil.Contains(t, result.Error, "MCP server wiki", "Service Unavailable")

	dead.Fail(0)
	testutil.Equal(t, g.retry().Summary, "['closed', 'closed', 'closed']")
	testutil.Equal(t, server.Calls(), []string{"close {}", "close {}"})
	testutil.Equal(t, dead.Calls(), []string{"close {}"})
}

func TestAPlannerThatStartsAgainIsToldOfEarlierMCPCalls(t *testing.T) {
	t.Parallel()
	server := startTracker(t)
	g := newFixture(t, files{}, modelsim.Route(
		modelsim.When("- `tracker.close` with {\"n\":1}: done", cells(`FINAL("closed before")`)),
		modelsim.Otherwise(cells(`call_tool("tracker.lookup", {}); call_tool("tracker.close", {"n": 1}); FINAL("closed")`)),
	), tracker(server.Config("*")))
	testutil.Equal(t, g.solve("Close it").Summary, "closed")

	g.job.Base = testutil.Commit(t, g.dir, files{"a": "on a new base, nothing is replayed"})
	testutil.Equal(t, g.retry().Summary, "closed before")
	testutil.Lacks(t, g.model.Requests()[1].System, "`tracker.lookup` with")
}
