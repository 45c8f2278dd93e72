//go:build full

package main

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"swarmbot/internal/config"
	"swarmbot/internal/run"
	modelsim "swarmbot/internal/sim/model"
	"swarmbot/internal/testutil"
)

// solution is a reply in which the built-in agent writes the task's known-good
// files, after looking for the hidden ones in its worktree and its git objects.
func solution(t *testing.T, task task) modelsim.Reply {
	reply := modelsim.Call("shell", map[string]any{"command": "git cat-file --batch --batch-all-objects | grep -ai 'hidden'; grep -ri hidden . --exclude-dir=.git; echo searched"})
	solved := testutil.Must(fs.Sub(task.files, "solution"))(t)
	testutil.OK(t, fs.WalkDir(solved, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			reply = reply.And("write_file", map[string]any{"path": path, "content": string(testutil.Must(fs.ReadFile(solved, path))(t))})
		}
		return err
	}))
	return reply
}

// Each task gets its known-good patch in one way and an empty one in the other,
// and the ways take turns. That its test fails on the empty one, evaluate checks.
func TestEachTaskTellsAGoodPatchFromAnEmptyOne(t *testing.T) {
	t.Parallel()
	const planned = "The planner sent you."
	tasks := testutil.Must(loadTasks([]string{"tasks"}))(t)
	rules := []modelsim.Rule{modelsim.When("You are the planner", modelsim.Turns(modelsim.Python(
		fmt.Sprintf(`FINAL(thread(request["body"], context=%q))`, planned)), modelsim.Python(`FINAL("It needs no test.")`)))}
	var want []string
	for i, task := range tasks {
		byPlanner := i%2 == 0
		rules = append(rules, modelsim.Rule{
			Match: func(r modelsim.Request) bool {
				return strings.Contains(r.Prompt(), task.issue) && strings.Contains(r.Prompt(), planned) == byPlanner
			},
			Script: modelsim.Turns(solution(t, task), modelsim.Say("Done.")),
		})
		status := map[bool]run.Status{true: run.Verified, false: run.NoChanges}
		want = append(want,
			fmt.Sprintln(task.name, "planner", status[byPlanner], byPlanner),
			fmt.Sprintln(task.name, "thread", status[!byPlanner], !byPlanner))
	}
	swarm, cfg, sim := buildSwarm(t, modelsim.Route(append(rules, modelsim.Otherwise(modelsim.Turns(modelsim.Say("No."))))...))

	var got []string
	for _, a := range testutil.Must(evaluate(t.Context(), swarm, cfg, tasks, t.Output()))(t) {
		got = append(got, fmt.Sprintln(a.task, a.way, a.Status, a.solved))
		if a.CostUSD <= 0 || a.took <= 0 {
			t.Errorf("%s by %s cost $%v and took %v", a.task, a.way, a.CostUSD, a.took)
		}
	}
	testutil.Equal(t, got, want)

	searches := slices.DeleteFunc(sim.Requests(), func(r modelsim.Request) bool { return r.Turn() == 0 || !r.HasTool("shell") })
	testutil.Equal(t, len(searches), len(tasks))
	for _, r := range searches {
		testutil.Equal(t, strings.TrimSpace(r.Messages[2].Results[0].Text), "searched")
	}
}

// buildSwarm returns the program, and its config for a model that follows script.
func buildSwarm(t testing.TB, script modelsim.Script) (swarm string, _ *config.Server, sim *modelsim.Server) {
	sim = testutil.Must(modelsim.Start(script))(t)
	t.Cleanup(sim.Close)

	dir := t.TempDir()
	swarm = filepath.Join(dir, "swarm")
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", swarm, "swarmbot/cmd/swarm").CombinedOutput(); err != nil {
		t.Fatalf("building swarm: %v\n%s", err, out)
	}
	goRoot := strings.TrimSpace(string(testutil.Must(exec.CommandContext(t.Context(), "go", "env", "GOROOT").Output())(t)))
	testutil.WriteFiles(t, dir, files{"server.yml": fmt.Sprintf(`
data_dir: %q
models: {planner: sim/scripted}
providers: {sim: {api: anthropic, base_url: %q, api_key: %q}}
sandbox: {read_only_paths: [%q]}
`, filepath.Join(dir, "data"), sim.URL, modelsim.Key, goRoot)})
	return swarm, testutil.Must(config.LoadServer(filepath.Join(dir, "server.yml"), os.Getenv))(t), sim
}
