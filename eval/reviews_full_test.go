//go:build full

package main

import (
	"encoding/json"
	"io/fs"
	"strings"
	"sync/atomic"
	"testing"

	modelsim "swarmbot/internal/sim/model"
	"swarmbot/internal/testutil"
)

func sayJSON(t *testing.T, key string, items ...map[string]any) modelsim.Reply {
	return modelsim.Say(string(testutil.Must(json.Marshal(map[string]any{key: append([]map[string]any{}, items...)}))(t)))
}

func suspect(t *testing.T, path string, line int) modelsim.Script {
	return modelsim.Turns(sayJSON(t, "findings", map[string]any{"path": path, "line": line, "severity": "high", "title": "A fault"}))
}

// reviewer returns the rule by which a model reviews one task in the two given passes.
func reviewer(task task, first, second modelsim.Script) modelsim.Rule {
	title, _, _ := strings.Cut(task.change, "\n")
	return modelsim.When(title, modelsim.Route(modelsim.When("</claim>", second), modelsim.Otherwise(first)))
}

// firstFile returns the path and content of the first file in a part of a task.
func firstFile(t *testing.T, task task, part string) (path, content string) {
	testutil.OK(t, fs.WalkDir(task.files, part, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		path, content = strings.TrimPrefix(name, part+"/"), string(testutil.Must(fs.ReadFile(task.files, name))(t))
		return fs.SkipAll
	}))
	return path, content
}

// The right answer to a task with a fault is its own test, which the host must see
// fail on the change and pass before it. That also checks the task.
func TestRightReviewsScoreFullMarksAndWrongOnesNone(t *testing.T) {
	t.Parallel()
	tasks := testutil.Must(loadTasks([]string{"reviews"}))(t)
	var rules []modelsim.Rule
	var outside, clean int
	for _, task := range tasks {
		if len(task.faults) == 0 {
			clean++
			rules = append(rules, reviewer(task, modelsim.Turns(sayJSON(t, "findings")), nil))
			continue
		}
		places := task.faults[0]
		if _, err := fs.Stat(task.files, changeDir+"/"+places[len(places)-1].path); err != nil {
			outside++
		}
		path, content := firstFile(t, task, "solution")
		command := string(testutil.Must(fs.ReadFile(task.files, "solution.sh"))(t))
		rules = append(rules, reviewer(task, suspect(t, places[0].path, places[0].last), modelsim.Turns(
			modelsim.Call("write_file", map[string]any{"path": path, "content": content}).And("reproduce", map[string]any{"path": path, "command": command}),
			sayJSON(t, "verdicts", map[string]any{"claim": 1, "stands": true, "test": path}))))
	}
	testutil.Equal(t, []int{len(tasks), outside, clean}, []int{12, 6, 4})

	var answers atomic.Value
	answers.Store(modelsim.Route(rules...))
	swarm, cfg, sim := buildSwarm(t, func(r modelsim.Request) modelsim.Reply { return answers.Load().(modelsim.Script)(r) })
	scores := testutil.Must(evaluateReviews(t.Context(), swarm, cfg, tasks, t.Output()))(t)
	for _, s := range scores {
		if want := map[int]string{0: "success", 1: "failure"}[s.Faults]; s.Status != want || s.Cost <= 0 {
			t.Errorf("%+v", s)
		}
	}
	all := total(scores)
	testutil.Equal(t, []any{all.Recall(), all.Precision(), all.Reproduced}, []any{"100%", "100%", 8})
	for _, r := range sim.Requests() {
		testutil.Lacks(t, r.Prompt(), faultsFile, "No fault.", "solution")
		if r.Turn() > 0 {
			testutil.Contains(t, r.Last(), "reproduced: ")
		}
	}

	tasks = testutil.Must(loadTasks([]string{"reviews/js-median.txtar", "reviews/js-sessions.txtar", "reviews/js-queue.txtar"}))(t)
	confirm := modelsim.Turns(sayJSON(t, "verdicts", map[string]any{"claim": 1, "stands": true}))
	answers.Store(modelsim.Route(
		reviewer(tasks[0], modelsim.Turns(sayJSON(t, "findings")), nil), // misses it
		reviewer(tasks[1], suspect(t, "profile.js", 4), confirm),        // blames the caller that is right
		reviewer(tasks[2], suspect(t, "queue.js", 2), confirm),          // there is nothing to find
	))
	all = total(testutil.Must(evaluateReviews(t.Context(), swarm, cfg, tasks, t.Output()))(t))
	testutil.Equal(t, []any{all.Recall(), all.Precision(), all.FalseAlarms()}, []any{"0%", "0%", 2})
}
