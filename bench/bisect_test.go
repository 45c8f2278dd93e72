//go:build bench

package bench

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"swarmbot/internal/testutil"
)

// BenchmarkBisect compares the recipe with `git bisect run`, over 1,000 commits and with a
// test that waits two seconds. The fault is at another place in each round.
func BenchmarkBisect(b *testing.B) {
	const commits = 1000
	repo, dir := testutil.Repo(b, map[string]string{"number": "0"}), b.TempDir()
	testutil.WriteFiles(b, dir, map[string]string{"server.yml": "data_dir: data"})
	testutil.Git(b, repo, "tag", "start")
	var history strings.Builder
	from := "from refs/tags/start\n"
	for i := 1; i <= commits; i, from = i+1, "" {
		fmt.Fprintf(&history, "commit refs/heads/main\ncommitter Test <test@example.com> %d +0000\ndata <<END\nCommit %d.\nEND\n%s", 1_000_000_000+i, i, from)
		fmt.Fprintf(&history, "M 644 inline number\ndata <<END\n%d\nEND\n", i)
	}
	load := exec.Command("git", "-C", repo, "fast-import", "--quiet")
	load.Stdin = strings.NewReader(history.String())
	testutil.OK(b, load.Run())
	testutil.Git(b, repo, "reset", "-q", "--hard")

	var recipe, git time.Duration
	for fault := 137; b.Loop(); fault = fault*7%commits + 1 {
		test, want := fmt.Sprintf("sleep 2; test $(cat number) -lt %d", fault), fmt.Sprintf("Commit %d.", fault)
		settle()
		began := time.Now()
		out := testutil.Must(swarm(b, dir, "run", "--repo", repo, "--recipe", "bisect", "good: start\ncommand: "+test).Output())(b)
		recipe += time.Since(began)
		testutil.Contains(b, string(out), want)

		began = time.Now()
		testutil.Git(b, repo, "bisect", "start", "main", "start")
		testutil.Git(b, repo, "bisect", "run", "sh", "-c", test)
		git += time.Since(began)
		testutil.Equal(b, testutil.Git(b, repo, "log", "-1", "--format=%s", "refs/bisect/bad"), want)
		testutil.Git(b, repo, "bisect", "reset")
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(git.Seconds()/float64(b.N), "s-git")
	b.ReportMetric(float64(recipe)/float64(git), "x-git")
}
