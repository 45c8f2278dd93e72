package chaos

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"swarmbot/internal/llm/meter"
	"swarmbot/internal/run"
	githubsim "swarmbot/internal/sim/github"
	"swarmbot/internal/store"
	"swarmbot/internal/testutil"
)

// breaches counts what must never happen.
type breaches struct {
	RunsLost, DuplicateRuns                                                      int
	DuplicateBranches, DuplicatePullRequests, DuplicateChecks, DuplicateComments int
	FinishedCallsRepeated, RunsUndercharged, BudgetsExceeded                     int
	DroppedCommitsPushed                                                         int
	ProcessesLeft, FilesLeft, Panics                                             int
}

// audit ends the cluster, and fails the test for each breach.
func (c *cluster) audit() (b breaches) {
	c.t.Helper()
	breach := func(count *int, n int, format string, args ...any) {
		if n > 0 {
			*count += n
			c.t.Errorf(format, args...)
		}
	}
	var strays, leftFiles []string
	eventually(func() bool { strays, leftFiles = c.strays(), c.leftFiles(); return len(strays)+len(leftFiles) == 0 })
	c.shutDown()
	breach(&b.ProcessesLeft, len(strays), "processes are left: %q", strays)
	breach(&b.FilesLeft, len(leftFiles), "files are left: %q", leftFiles)
	panics := c.log.where(func(e entry) bool {
		return strings.Contains(e.line, "panic") || strings.Contains(e.line, "DATA RACE") || strings.Contains(e.line, "fatal error")
	})
	breach(&b.Panics, len(panics), "Swarm crashed by itself:\n%s", show(panics))
	breach(&b.FinishedCallsRepeated, len(c.model.repeated), "finished calls were repeated: %q", c.model.repeated)

	stored := c.runs()
	for i, j := range c.model.jobs {
		if len(stored[j.issue]) == 0 {
			breach(&b.RunsLost, 1, "#%d has no run", j.issue)
			continue
		}
		run, seen := stored[j.issue][0], c.shown(j.issue)
		breach(&b.DuplicateRuns, len(stored[j.issue])-1, "#%d has several runs", j.issue)
		if lack := c.lack(i, j, run, seen); lack != "" {
			breach(&b.RunsLost, 1, "#%d, run %s: %s", j.issue, run.ID, lack)
		}
		breach(&b.DuplicateBranches, len(seen.branches)-1, "#%d has the branches %q", j.issue, seen.branches)
		breach(&b.DuplicatePullRequests, len(seen.pulls)-1, "#%d has several pull requests", j.issue)
		breach(&b.DuplicateComments, len(seen.comments)-1, "#%d has several comments: %+v", j.issue, seen.comments)
		for _, commit := range j.dropped {
			holders := testutil.Must(c.repo.Git("branch", "--contains", commit, "--list", fmt.Sprintf("swarm/%d-*", j.issue)))(c.t)
			breach(&b.DroppedCommitsPushed, len(strings.Fields(holders)), "%s brings back %s", holders, commit)
		}
		attempts := map[string]bool{}
		for _, check := range seen.checks {
			attempts[check.ExternalID] = true
		}
		breach(&b.DuplicateChecks, len(seen.checks)-len(attempts), "#%d has several checks of one attempt", j.issue)

		charged, budget := meter.Micros(run.CostUSD), meter.Micros(cmp.Or(run.Request.BudgetUSD, runBudget))*int64(run.Attempt)
		if charged < j.billed {
			breach(&b.RunsUndercharged, 1, "#%d was billed %d micro-dollars, and charged %d", j.issue, j.billed, charged)
		}
		if charged > budget {
			breach(&b.BudgetsExceeded, 1, "#%d cost $%g", j.issue, run.CostUSD)
		}
	}
	return b
}

// showing is what Swarm has put on GitHub for one issue.
type showing struct {
	branches []string
	pulls    []githubsim.Pull
	checks   []githubsim.Check
	comments []githubsim.Comment
}

func (c *cluster) shown(issue int) showing {
	foreign := func(branch string) bool { return !strings.HasPrefix(branch, fmt.Sprintf("swarm/%d-", issue)) }
	s := showing{
		branches: slices.DeleteFunc(slices.Collect(maps.Keys(c.repo.Branches())), foreign),
		pulls:    slices.DeleteFunc(c.repo.Pulls(), func(p githubsim.Pull) bool { return foreign(p.Head) }),
		comments: c.repo.BotComments(issue),
	}
	if len(s.comments) > 0 && strings.Contains(s.comments[0].Body, "still has the dropped commits") {
		// The base was force-pushed after the first push, so the work had to move to a branch of another name.
		s.branches = slices.DeleteFunc(s.branches, func(branch string) bool {
			_, dropped := c.repo.Git("merge-base", "--is-ancestor", branch+"~2", "main")
			return dropped != nil && len(s.pulls) > 0 && branch != s.pulls[0].Head
		})
	}
	if len(s.pulls) > 0 {
		s.checks = c.repo.Checks(s.pulls[0].HeadCommit)
	}
	return s
}

// lack says how a run falls short of what it would have given with no fault at all.
func (c *cluster) lack(index int, j *job, stored store.Run, seen showing) string {
	status, headline, conclusion := run.Verified, "Verified", "success"
	if j.greedy {
		status, headline, conclusion = run.Incomplete, "budget", "failure"
	}
	switch {
	case stored.Status != status:
		return fmt.Sprintf("it is %s: %+v", stored.Status, stored.Result)
	case len(seen.pulls) == 0 || seen.pulls[0].Draft != j.greedy:
		return "no fitting pull request"
	case len(seen.checks) == 0 || seen.checks[len(seen.checks)-1].Conclusion != conclusion:
		return "no fitting check"
	case len(seen.comments) == 0 || !strings.Contains(seen.comments[0].Body, headline):
		return fmt.Sprintf("no fitting summary in %+v", seen.comments)
	}
	// One commit for each thread, each with the content that this very job was told.
	got := testutil.Must(c.repo.Git("log", "--format=", "--patch", "--unified=0", "--grep=Swarm-Run: ", "main.."+seen.pulls[0].Head))(c.t)
	if strings.Count(got, "diff --git") != 2 || strings.Count(got+"\n", fmt.Sprintf("\n+%d\n", index)) != 2 {
		return "its commits are\n" + got
	}
	return ""
}

// leftFiles returns what runs have left on the machines' disks.
func (c *cluster) leftFiles() (paths []string) {
	for _, m := range c.machines {
		for _, pattern := range []string{"tmp/*/*", "data/work/runs/*", "data/work/trash/*"} {
			paths = append(paths, testutil.Must(filepath.Glob(filepath.Join(m.dir, pattern)))(c.t)...)
		}
	}
	return paths
}

// strays returns the command lines of the test's descendants, other than the
// machines' present processes and the database.
func (c *cluster) strays() (commands []string) {
	expected := map[int]bool{}
	for _, m := range c.machines {
		if p := c.current(m); p != nil {
			expected[p.cmd.Process.Pid] = true
		}
	}
	children := map[int][]int{}
	for _, path := range testutil.Must(filepath.Glob("/proc/[0-9]*/stat"))(c.t) {
		stat, _ := os.ReadFile(path)
		var pid, parent int
		var state string
		if _, err := fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &parent); err != nil {
			continue // it has just gone
		}
		pid, _ = strconv.Atoi(filepath.Base(filepath.Dir(path)))
		switch {
		case bytes.Contains(stat, []byte("(postgres)")):
		case state != "Z":
			children[parent] = append(children[parent], pid)
		case parent == os.Getpid() && !expected[pid]:
			_, _ = syscall.Wait4(pid, nil, syscall.WNOHANG, nil) // an orphan, which init would have reaped
		}
	}
	for queue := children[os.Getpid()]; len(queue) > 0; queue = append(queue[1:], children[queue[0]]...) {
		if !expected[queue[0]] {
			line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", queue[0]))
			commands = append(commands, fmt.Sprintf("%d %.100s", queue[0], bytes.ReplaceAll(line, []byte{0}, []byte{' '})))
		}
	}
	return commands
}
