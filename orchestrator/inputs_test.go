package orchestrator

import (
	"fmt"
	"strings"
	"testing"

	"swarmbot/internal/config"
	"swarmbot/internal/run"
	modelsim "swarmbot/internal/sim/model"
	"swarmbot/internal/store"
	"swarmbot/internal/testutil"
)

// send gives the run a message through the database, as any other process would. A model's script may call it.
func (g *fixture) send(text string) {
	m := store.Message{Message: run.Message{By: "ann", Text: text}, Intent: text, Origin: []byte("{}")}
	if _, err := g.db.AddMessage(g.t.Context(), g.job.ID, m); err != nil {
		g.t.Error(err)
	}
}

func TestAMessageReachesTheAgentAndThenThePlanner(t *testing.T) {
	t.Parallel()
	var g *fixture
	planner := cells(`thread("Write f."); FINAL("Red.")`, `FINAL("Blue.")`)
	g = newFixture(t, verifiedBy("true", files{}), func(r modelsim.Request) modelsim.Reply {
		switch {
		case strings.Contains(r.System, isPlanner):
			return planner(r)
		case r.Turn() == 0:
			g.send("Make it blue.")
			return modelsim.Call("write_file", map[string]any{"path": "f.md", "content": "red"})
		case strings.Contains(r.Last(), "Make it blue."):
			return modelsim.Call("write_file", map[string]any{"path": "f.md", "content": "blue"})
		}
		return modelsim.Say("Done.")
	}, func(c *config.Server) { c.Agent = "builtin" })
	result := g.start(run.Request{Mode: run.ModeChange, Title: "A colour"}).execute()
	expect(t, result, run.Verified, "")
	testutil.Equal(t, g.read(result.Head, "f.md")+" "+result.Summary, "blue Blue.")
	testutil.Contains(t, g.told()[1], "not final yet", "A message from ann", "Make it blue.")
	testutil.Equal(t, testutil.Must(g.db.Messages(t.Context(), g.job.ID))(t)[0].Heard, true)
}

// steeredFixture has a planner that is sent a message while it writes its first reply, and whose conversation then outgrows its window.
func steeredFixture(t *testing.T) *fixture {
	var g *fixture
	g = newFixture(t, verifiedBy("true", files{}), func(r modelsim.Request) modelsim.Reply {
		switch {
		case r.Turn() == 0:
			g.send("Make it blue.")
		case r.Turn() == 3:
			return modelsim.Reply{ContextFull: true}
		case strings.Contains(r.Last(), "step 2"):
			return modelsim.Python(`FINAL("Done.")`)
		}
		return modelsim.Python(fmt.Sprintf(`print("step", %d)`, r.Turn()))
	})
	return g.start(run.Request{Mode: run.ModeChange, Title: "A colour"})
}

// checkSteered expects each call after the first to have the message once, where it first stood unless that turn was dropped.
func checkSteered(t *testing.T, g *fixture, result run.Result) {
	expect(t, result, run.NoChanges, "")
	var places []int
	for _, r := range g.model.Requests()[1:] {
		for i, m := range r.Messages {
			for range strings.Count(m.Text, "Make it blue.") {
				places = append(places, i)
			}
		}
	}
	testutil.Equal(t, places, []int{2, 2, 2, 0})
}

func TestThePlannerSeesAnImageThatItReads(t *testing.T) {
	t.Parallel()
	g := newFixture(t, verifiedBy("true", files{"app/[id]/logo.png": testutil.PNG(t, 12, 5)}),
		cells(`call_tool("read_file", {"path": "app/[id]/logo.png"})`, `FINAL("Black.")`))
	g.solve("What colour is the logo?")
	seen := g.model.Requests()[1]
	testutil.Equal(t, len(seen.Messages[2].Images), 1)
	testutil.Contains(t, seen.Last(), "The image app/[id]/logo.png:")
}
