package e2e

import (
	"cmp"
	"database/sql"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"swarmbot/internal/run"
	githubsim "swarmbot/internal/sim/github"
	modelsim "swarmbot/internal/sim/model"
	"swarmbot/internal/store"
	"swarmbot/internal/testutil"
	"swarmbot/internal/testutil/apptest"
)

func TestMain(m *testing.M) { apptest.Main(m) }

type files = map[string]string

// obedient is the planner's script in most scenarios. Each "$ command" in the
// instructions, or else in the body, becomes a thread, so a scenario's comments
// say what changes. Then it shows its context to the model, where a test can
// read it, and can hold the run with its work merged but not published.
const obedient = `
import re
tasks = re.findall(r"\$ (.+)", request["instructions"]) or re.findall(r"\$ (.+)", request["body"])
if tasks:
    await asyncio.gather(*map(async_thread, tasks))
    merge_threads()
llm_query(context, "Read this.")
FINAL(f"Did {len(tasks)} things.")
`

const planned = `FINAL("1. Write the file.")`

// stage is a World with an obedient planner.
type stage struct {
	*apptest.World
	t *testing.T

	mu       sync.Mutex
	scripts  []string // for the next planner calls, in place of obedient
	contexts []string
	gate     chan struct{} // holds the next run that shows its context
}

// newStage starts with a repository whose verify passes unless the file "broken" exists.
func newStage(t *testing.T, options apptest.Options) *stage {
	t.Helper()
	s := &stage{t: t}
	all := files{"README.md": "one\ntwo\nthree\n", ".github/swarm.yml": "verify: test ! -e broken\n"}
	maps.Copy(all, options.Files)
	options.Files, options.Model = all, s.model
	s.World = apptest.Start(t, options)
	return s
}

// parallelStage is the stage of a test that needs nothing special.
func parallelStage(t *testing.T) *stage {
	t.Helper()
	t.Parallel()
	return newStage(t, apptest.Options{})
}

func (s *stage) model(r modelsim.Request) modelsim.Reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case r.System == "", strings.Contains(r.Prompt(), "You are reviewing one part"):
		s.contexts = append(s.contexts, r.Prompt())
		gate := s.gate
		s.gate = nil
		return modelsim.Reply{Text: "Noted.", Wait: gate}
	case r.Turn() > 0:
		return modelsim.Python(`FINAL("I cannot repair it.")`)
	case len(s.scripts) > 0:
		script := s.scripts[0]
		s.scripts = s.scripts[1:]
		return modelsim.Python(script)
	}
	return modelsim.Python(obedient)
}

// next has the planner open its next conversation with script.
func (s *stage) next(script string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scripts = append(s.scripts, script)
}

// hold calls start, waits until the run that it starts has merged its threads,
// and keeps it there until release is called.
func (s *stage) hold(start func()) (release func()) {
	s.t.Helper()
	gate := make(chan struct{})
	s.mu.Lock()
	s.gate = gate
	s.mu.Unlock()
	start()
	s.Until("the run is held", func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.gate == nil
	})
	return func() { close(gate) }
}

// holdOn is hold for a run that the maintainer asks for.
func (s *stage) holdOn(number int, comment string) (release func()) {
	s.t.Helper()
	return s.hold(func() { s.Repo.Comment("maintainer", number, comment) })
}

// interrupt has a worker take a run of the stopped server, add events to its journal, and crash.
func (s *stage) interrupt(id string, events ...run.Event) {
	s.t.Helper()
	db := testutil.Must(store.Open(s.t.Context(), s.Config.DataDir, ""))(s.t)
	defer db.Close()
	lease := testutil.Must(db.Acquire(s.t.Context(), id))(s.t)
	testutil.OK(s.t, lease.Append(s.t.Context(), events...))
	testutil.OK(s.t, lease.Abandon(s.t.Context()))
}

// database opens the server's database behind its back.
func (s *stage) database() *sql.DB {
	s.t.Helper()
	db := testutil.Must(sql.Open("sqlite", "file:"+filepath.Join(s.Config.DataDir, "swarm.db")+"?_pragma=busy_timeout(60000)"))(s.t)
	s.t.Cleanup(func() { db.Close() })
	return db
}

// context returns what the latest script had as its context.
func (s *stage) context() string {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.contexts) == 0 {
		s.t.Fatal("no script has shown its context")
	}
	return s.contexts[len(s.contexts)-1]
}

// issue opens an issue that asks for a.txt.
func (s *stage) issue(labels ...string) int {
	return s.Repo.OpenIssue("maintainer", "Add a", "We need it.\n\n$ echo a > a.txt", labels...)
}

// solved returns an issue and the pull request that Swarm has opened for it.
func (s *stage) solved() (int, githubsim.Pull) {
	s.t.Helper()
	issue := s.issue("swarm")
	s.Idle()
	return issue, s.pull()
}

// pull returns the only pull request that Swarm has opened.
func (s *stage) pull() githubsim.Pull {
	s.t.Helper()
	ours := slices.DeleteFunc(s.Repo.Pulls(), func(p githubsim.Pull) bool { return p.Author != s.GitHub.Bot() })
	if len(ours) != 1 {
		s.t.Fatalf("Swarm has opened %d pull requests", len(ours))
	}
	return ours[0]
}

// push commits files as login. A login other than the maintainer's pushes to a fork.
func (s *stage) push(login, branch string, changed files) string {
	s.t.Helper()
	return testutil.Must(s.Repo.Push(login, githubsim.Change{Branch: branch, Files: changed, Fork: login != "maintainer"}))(s.t)
}

// theirPull opens a pull request by login from the branch "feature".
func (s *stage) theirPull(login string) int {
	s.t.Helper()
	s.push(login, "feature", files{"feature.txt": "one\ntwo\nthree\n"})
	return testutil.Must(s.Repo.OpenPull(login, githubsim.NewPull{Head: "feature", Title: "A feature", Fork: login != "maintainer"}))(s.t)
}

// changed returns the files in which rev differs from main.
func (s *stage) changed(rev string) []string {
	s.t.Helper()
	return strings.Fields(s.Git("diff", "--name-only", "main..."+rev))
}

// branches returns Swarm's branches.
func (s *stage) branches() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.Repo.Branches())), func(name string) bool { return !strings.HasPrefix(name, "swarm/") })
}

// onlyBranch returns Swarm's one branch.
func (s *stage) onlyBranch() string {
	s.t.Helper()
	branches := s.branches()
	if len(branches) != 1 {
		s.t.Fatalf("Swarm's branches are %q", branches)
	}
	return branches[0]
}

// verdict returns the conclusion of swarm/verify on a commit.
func (s *stage) verdict(commit string) string {
	return cmp.Or(s.Repo.LatestCheck(commit, "swarm/verify").Conclusion, "none")
}
