//go:build full

package main

import (
	"io"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"swarmbot/internal/run"
	modelsim "swarmbot/internal/sim/model"
	"swarmbot/internal/testutil"
)

const (
	goal        = `"Do what the request asks."`
	description = "It was wrong in the cases that the issue names, and now handles them."
	finish      = `FINAL("` + description + `", title="Handle the missing cases")`
	readAll     = `for path in call_tool("list_files").splitlines():
    print(path, call_tool("read_file", {"path": path}))`
)

// plans are the planner's cells in each way. The way with none is one agent alone.
var plans = []struct {
	way
	cells []string
}{
	{way: ways[1]},
	{way{name: "hand-over"}, []string{"hand_over(" + goal + ")"}},
	{way{name: "look-first"}, []string{readAll, "print(thread(" + goal + "))", finish}},
}

// idealAgent solves t in five calls: it lists the files, reads them, writes the
// known-good files with the hidden tests, runs those, and reports.
func idealAgent(b *testing.B, t task) modelsim.Script {
	calls := func(reply modelsim.Reply, tool, part string) modelsim.Reply {
		tree := testutil.Must(fs.Sub(t.files, part))(b)
		testutil.OK(b, fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			args := map[string]any{"path": path}
			if tool == "write_file" {
				args["content"] = string(testutil.Must(fs.ReadFile(tree, path))(b))
			}
			reply = reply.And(tool, args)
			return nil
		}))
		return reply
	}
	work := []modelsim.Reply{
		modelsim.Call("shell", map[string]any{"command": "git ls-files"}),
		calls(modelsim.Reply{}, "read_file", repoDir),
		calls(calls(modelsim.Reply{}, "write_file", "solution"), "write_file", hiddenDir),
		modelsim.Call("shell", map[string]any{"command": t.test}),
	}
	return func(r modelsim.Request) modelsim.Reply {
		if r.Turn() < len(work) {
			return work[r.Turn()]
		}
		report := description
		if strings.Contains(r.Prompt(), "<description>") {
			report = "<description>" + report + "</description>"
		}
		return modelsim.Say(report + "\n<commit>Handle the missing cases</commit>")
	}
}

// BenchmarkWays counts the model calls that the tasks take in each way, and the bytes of those requests.
func BenchmarkWays(b *testing.B) {
	tasks := testutil.Must(loadTasks([]string{"tasks"}))(b)
	scripts := make(chan modelsim.Script, 1) // holds that of the run at work
	swarm, cfg, sim := buildSwarm(b, func(r modelsim.Request) modelsim.Reply {
		script := <-scripts
		scripts <- script
		return script(r)
	})
	e := &evaluation{swarm: swarm, cfg: cfg, scratch: b.TempDir(), progress: io.Discard}
	for _, t := range tasks {
		testutil.OK(b, commitPart(b.Context(), t, repoDir, filepath.Join(e.scratch, t.name)))
	}
	for _, plan := range plans {
		var turns []modelsim.Reply
		for _, cell := range plan.cells {
			turns = append(turns, modelsim.Python(cell))
		}
		b.Run(plan.name, func(b *testing.B) {
			before := len(sim.Requests())
			for b.Loop() {
				for _, t := range tasks {
					scripts <- modelsim.Route(modelsim.When("You are the planner", modelsim.Turns(turns...)), modelsim.Otherwise(idealAgent(b, t)))
					a := testutil.Must(e.runSwarm(b.Context(), t, plan.way, filepath.Join(e.scratch, t.name)))(b)
					<-scripts
					if a.Status != run.Verified {
						b.Fatalf("%s is %s: %s", t.name, a.Status, a.Error)
					}
				}
			}
			requests, bytes := sim.Requests()[before:], 0
			for _, r := range requests {
				bytes += len(r.Body)
			}
			b.ReportMetric(float64(len(requests))/float64(b.N), "calls")
			b.ReportMetric(float64(bytes)/float64(b.N), "request-bytes")
		})
	}
}
