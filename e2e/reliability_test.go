package e2e

import (
	"io/fs"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"swarmbot/internal/run"
	githubsim "swarmbot/internal/sim/github"
	"swarmbot/internal/testutil"
	"swarmbot/sandbox"
)

// once asserts that the issue was solved, with one of everything.
func (s *stage) once(issue int) {
	s.t.Helper()
	testutil.Contains(s.t, s.LastWord(issue), "✅ Verified")
	testutil.Equal(s.t, s.changed(s.onlyBranch()), []string{"a.txt"})
	testutil.Equal(s.t, []int{len(s.Runs()), len(s.Repo.Pulls()), len(s.Repo.BotComments(issue)), len(s.Repo.Checks(""))}, []int{1, 1, 1, 1})
}

func TestStoppedWorkerHandsOver(t *testing.T) {
	s := parallelStage(t)
	issue := s.issue()
	s.holdOn(issue, "/swarm")
	s.Stop()
	s.Serve()
	s.Idle()
	s.once(issue)
	testutil.Equal(t, len(s.Model.Requests()), 3) // the planner, and the query that was in flight twice
}

func TestOutageAtAnyStepDelaysAndLosesNothing(t *testing.T) {
	t.Parallel()
	for _, step := range []string{"git-receive-pack", "/pulls", "/check-runs"} {
		t.Run(strings.Trim(step, "/"), func(t *testing.T) {
			s := parallelStage(t)
			// The step takes effect, but GitHub goes down before it can say so.
			s.GitHub.OnRequest(func(r githubsim.Request) githubsim.Fault {
				if r.Method != http.MethodPost || !strings.HasSuffix(r.Path, step) {
					return githubsim.Fault{}
				}
				s.GitHub.OnRequest(nil)
				s.GitHub.SetOutage(true)
				return githubsim.Fault{Status: 502, Applied: true}
			})
			issue := s.issue("swarm")
			s.Until("the run is postponed", func() bool { return strings.Contains(s.Log(), "run postponed") })
			s.GitHub.ExpireTokens()
			s.GitHub.SetOutage(false)
			s.Idle()
			s.once(issue)
			testutil.Equal(t, len(s.Model.Requests()), 2)
		})
	}
}

func TestWorkerThatLostItsRunPublishesNothing(t *testing.T) {
	s := parallelStage(t)
	release := s.holdOn(s.issue(), "/swarm")
	db := s.database()
	// Another worker takes the run between this one's last read and its push.
	s.GitHub.OnRequest(func(r githubsim.Request) githubsim.Fault {
		// The heartbeat would cut a slow push off, so the branches alone do not show whether one began.
		if r.Query == "service=git-receive-pack" {
			t.Error("it began to push")
		}
		if r.Path == "/installation/repositories" {
			if _, err := db.Exec(`UPDATE runs SET epoch = epoch + 1, due_at = due_at + 3600000`); err != nil {
				t.Error(err)
			}
		}
		return githubsim.Fault{}
	})
	release()
	s.Until("the worker gives up", func() bool { return strings.Contains(s.Log(), "lease was lost") })
	testutil.Equal(t, []int{len(s.branches()), len(s.Repo.Pulls()), len(s.Repo.Checks(""))}, []int{0, 0, 0})
	testutil.Lacks(t, s.LastWord(1), "Verified", "Failed")
}

func TestPassingFaultOfUnknownCauseIsTriedAgain(t *testing.T) {
	s := parallelStage(t)
	db := s.database()
	testutil.Must(db.Exec(`CREATE TRIGGER refuse BEFORE UPDATE ON attempts BEGIN SELECT RAISE(ABORT, 'not now'); END`))(t)
	issue := s.issue("swarm")
	s.Until("the run has met the fault", func() bool { return strings.Contains(s.Log(), "not now") })
	testutil.Must(db.Exec(`DROP TRIGGER refuse`))(t)
	s.Idle()
	s.once(issue)
}

func TestMissedDeliveriesAreTakenInOnce(t *testing.T) {
	s := parallelStage(t)
	s.Stop()
	issue := s.issue("swarm")
	testutil.OK(t, s.GitHub.Flush(t.Context()))
	s.Serve()
	s.Until("the run exists", func() bool { return len(s.Runs()) > 0 })
	for _, d := range s.GitHub.Deliveries() {
		s.GitHub.Redeliver(d)
	}
	s.Idle()
	s.once(issue)
}

func TestDeletedCommentIsPostedAgain(t *testing.T) {
	s := parallelStage(t)
	issue := s.issue()
	release := s.holdOn(issue, "/swarm")
	s.Until("the comment is there", func() bool { return s.LastWord(issue) != "" })
	s.Repo.DeleteComment("maintainer", s.Repo.BotComments(issue)[0].ID)
	release()
	s.Idle()
	s.once(issue)
}

func TestRenamedRepositoryIsFollowed(t *testing.T) {
	s := parallelStage(t)
	issue := s.issue()
	release := s.holdOn(issue, "/swarm")
	s.Repo.Rename("store")
	successor := testutil.Must(s.GitHub.CreateRepo("acme/shop", files{"other": ""}))(t)
	release()
	s.Idle()
	s.once(issue)
	testutil.Equal(t, len(successor.Branches()), 1)
}

func TestLosingAccessStopsRuns(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		withdraw    func(*stage)
		keepsMirror bool
	}{
		"suspended":   {func(s *stage) { s.GitHub.Suspend("acme", true) }, true},
		"uninstalled": {func(s *stage) { s.GitHub.Uninstall("acme") }, false},
		"deselected":  {func(s *stage) { s.Repo.Deselect() }, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := parallelStage(t)
			s.holdOn(s.issue(), "/swarm")
			c.withdraw(s)
			s.Idle()
			testutil.Equal(t, []any{s.Runs()[0].Status, len(s.branches())}, []any{run.Cancelled, 0})
			s.Stop()
			mirrored := false
			testutil.OK(t, filepath.WalkDir(s.Config.DataDir, func(_ string, entry fs.DirEntry, _ error) error {
				mirrored = mirrored || entry.Name() == "HEAD"
				return nil
			}))
			testutil.Equal(t, mirrored, c.keepsMirror)
		})
	}
}

func TestRunThatKeepsCrashingIsGivenUp(t *testing.T) {
	t.Parallel()
	for crashes, want := range map[int]string{2: "✅ Verified", 3: "died three times"} {
		t.Run(want, func(t *testing.T) {
			s := parallelStage(t)
			issue := s.issue()
			s.holdOn(issue, "/swarm")
			id := s.Runs()[0].ID
			s.Stop()
			for range crashes {
				s.interrupt(id)
			}
			s.Serve()
			s.Idle()
			testutil.Contains(t, s.LastWord(issue), want)
			testutil.Equal(t, strings.Contains(s.Runs()[0].Result.Error, "died on this run"), crashes == 3)
			s.Say(issue, "/swarm retry")
			testutil.Equal(t, s.changed(s.pull().Head), []string{"a.txt"})
		})
	}
}

func TestRunResumesOnAnEmptyDiskAfterItsBaseWasRewritten(t *testing.T) {
	s := parallelStage(t)
	root, issue := s.Git("rev-parse", "main"), s.issue()
	s.push("maintainer", "main", files{"mistake.txt": "oops\n"})
	s.holdOn(issue, "/swarm")
	s.Stop()
	s.Git("update-ref", "refs/heads/main", root)
	testutil.OK(t, sandbox.RemoveAll(filepath.Join(s.Config.DataDir, "work")))
	s.Serve()
	s.Idle()
	testutil.Contains(t, s.LastWord(issue), "✅ Verified")
	testutil.Equal(t, s.Git("rev-parse", s.onlyBranch()+"^"), root)
	testutil.Equal(t, len(s.Model.Requests()), 3)
}

func TestUninstallRemovesTheMirrorWhateverTheOrderOfItsRuns(t *testing.T) {
	s := parallelStage(t)
	s.issue("swarm")
	s.issue("swarm")
	s.Idle()
	// On PostgreSQL, runs that are made at once can be listed against the order of their times.
	db := s.database()
	testutil.Must(db.Exec(`UPDATE runs SET created_at = created_at - serial * 3600000`))(t)
	mirrors := func() int {
		return len(testutil.Must(filepath.Glob(filepath.Join(s.Config.DataDir, "work/repos/*")))(t))
	}
	testutil.Equal(t, mirrors(), 1)
	s.GitHub.Uninstall("acme")
	s.Idle()
	s.Stop()
	testutil.Equal(t, mirrors(), 0)
}

func TestWhatShowsAsQueuedGetsItsRun(t *testing.T) {
	s := parallelStage(t)
	number := s.theirPull("maintainer")
	s.holdOn(number, "/swarm")
	db := s.database()
	// Neither run can be stored at first, and by the next try neither is wanted.
	testutil.Must(db.Exec(`CREATE TRIGGER refuse BEFORE INSERT ON runs BEGIN SELECT RAISE(ABORT, 'not now'); END`))(t)
	s.Repo.Grant("colleague", "write")
	s.Repo.Comment("colleague", number, "/swarm review")
	s.Repo.Comment("colleague", number, "/swarm")
	s.Until("both show as queued", func() bool { return len(s.Repo.Checks("")) == 1 && strings.Contains(s.LastWord(number), "Queued") })
	s.Repo.Grant("colleague", "read")
	testutil.Must(db.Exec(`DROP TRIGGER refuse`))(t)
	s.Handled()
	s.Say(number, "/swarm cancel")

	testutil.Equal(t, s.Repo.Checks("")[0].Status, "completed")
	for _, c := range s.Repo.BotComments(number) {
		testutil.Lacks(t, c.Body, "⏳")
	}
}
