//go:build bench

package bench

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"swarmbot/internal/run"
	"swarmbot/internal/testutil"
)

// warmProject is a project in testdata, with the commands that Swarm detects for it.
type warmProject struct {
	name, lock, setup, test string
	source                  string // has the number that each round changes
}

// BenchmarkWarmJails compares a thread's first test run, and the whole gate, with
// the same commands in a warm checkout outside Swarm. One file has changed each time.
func BenchmarkWarmJails(b *testing.B) {
	for _, p := range []warmProject{
		{name: "go", lock: "true", setup: "true", test: "make test", source: "store/store.go"},
		{name: "rust", lock: "cargo generate-lockfile", setup: "cargo fetch", test: "cargo test", source: "src/lib.rs"},
		{name: "node", lock: "npm install --package-lock-only", setup: "npm ci", test: "npm test", source: "store.ts"},
	} {
		b.Run(p.name, p.measure)
	}
}

func (p warmProject) measure(b *testing.B) {
	files := map[string]string{}
	for _, f := range testutil.Must(txtar.ParseFile("testdata/" + p.name + ".txtar"))(b).Files {
		files[f.Name] = string(f.Data)
	}
	repo, dir := testutil.Repo(b, files), b.TempDir()
	outside := func(script string) time.Duration {
		cmd, began := exec.Command("bash", "-c", script), time.Now()
		cmd.Dir, cmd.Env = repo, append(os.Environ(), "CGO_ENABLED=1", "CI=true")
		if out, err := cmd.CombinedOutput(); err != nil {
			b.Fatalf("%s: %v\n%s", script, err, out)
		}
		return time.Since(began)
	}
	outside(p.lock + " && " + p.setup + " && " + p.test)
	testutil.Commit(b, repo, nil)

	// Jails get the compiler that ran outside.
	var paths []string
	if p.name == "rust" {
		paths = strings.Fields(string(testutil.Must(exec.Command("rustc", "--print", "sysroot").Output())(b)))
	}
	testutil.WriteFiles(b, dir, map[string]string{
		"server.yml": fmt.Sprintf(`{data_dir: data, sandbox: {read_only_paths: %q}, agent: sh, agents: {sh: {command: [bash, -ec, '. "$SWARM_TASK_FILE"']}}}`, paths),
		"one.py":     "thread(request['instructions'])\nmerge_threads()\nprint('the gate is next')",
	})
	round := time.Now().Unix() // so that no cache on this machine has seen the change
	edit := func() string {
		round++
		return fmt.Sprintf("sed -i -E 's/round [0-9]+/round %d/' %s", round, p.source)
	}
	p.inside(b, dir, repo, edit())

	var thread, gate, test, both time.Duration
	for b.Loop() {
		settle()
		first, whole := p.inside(b, dir, repo, edit())
		thread, gate = thread+first, gate+whole
		settle()
		outside(edit())
		both += outside(p.setup + " && " + p.test)
		outside(edit())
		test += outside(p.test)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(test.Seconds()/float64(b.N), "s-test-outside")
	b.ReportMetric(both.Seconds()/float64(b.N), "s-all-outside")
	b.ReportMetric(float64(thread)/float64(test), "x-thread")
	b.ReportMetric(float64(gate)/float64(both), "x-gate")
}

// inside has one thread make an edit and run the tests. The gate's time is that
// from the script's end to the verdict, which comes before the branch is written.
func (p warmProject) inside(b *testing.B, dir, repo, edit string) (thread, gate time.Duration) {
	task := fmt.Sprintf("%s; began=$(date +%%s%%N); %s; echo $(($(date +%%s%%N) - began)) >took", edit, p.test)
	cmd := swarm(b, dir, "run", "--repo", repo, "--recipe", filepath.Join(dir, "one.py"), "--json", task)
	progress, result := testutil.Must(cmd.StderrPipe())(b), testutil.Must(cmd.StdoutPipe())(b)
	testutil.OK(b, cmd.Start())
	lines := bufio.NewScanner(progress)
	await := func(start string) time.Time {
		for lines.Scan() {
			if strings.HasPrefix(lines.Text(), start) {
				return time.Now()
			}
		}
		b.Fatalf("no line of progress starts with %q", start)
		return time.Time{}
	}
	began := await("the gate is next")
	gate = await("verify (gate) passed").Sub(began)
	var report run.Report
	testutil.OK(b, json.NewDecoder(result).Decode(&report))
	if err := cmd.Wait(); err != nil || report.Status != run.Verified {
		b.Fatalf("%v: %+v", err, report)
	}
	nanoseconds := testutil.Must(strconv.Atoi(testutil.Git(b, repo, "show", report.Branch+":took")))(b)
	return time.Duration(nanoseconds), gate
}
