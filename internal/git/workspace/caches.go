package workspace

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"swarmbot/internal/git/repo"
	"swarmbot/internal/run"
	"swarmbot/sandbox"
)

// warmTimeout bounds the run of the tests that fills the build caches, which the
// first run on a repository waits for. Compiling comes first, so a cut loses little.
const warmTimeout = 5 * time.Minute

func (w *Workspace) cacheRecord() string {
	return w.recordPath(snapshotName{w.kind("cache"), anyCommit})
}

// withCaches returns s with the caches that earlier runs left.
func (w *Workspace) withCaches(s snapshot) snapshot {
	caches, _ := w.loadKept(w.cacheRecord())
	s.Stacks[cacheVolume], s.Built = caches.Stacks[cacheVolume], caches.Built
	return s
}

// keepCaches leaves the caches of s to later runs. Only the trusted commit's code
// may have written them.
func (w *Workspace) keepCaches(s snapshot) error {
	caches := snapshot{Built: s.Built}
	caches.Stacks[cacheVolume] = s.Stacks[cacheVolume]
	return w.keep(w.cacheRecord(), caches)
}

// warm runs the gate on s, a clean snapshot of the trusted commit, and returns s
// with the caches that this filled. Only running the tests builds what they need,
// with their own flags. If setup fails, the result has its log.
func (w *Workspace) warm(ctx context.Context, s snapshot) (snapshot, error) {
	s.Built = "" // build directories start empty, so that all they hold is of one commit
	check, warmed, err := w.verifyOn(ctx, s, verification{
		commit: s.Commit, commands: w.opts.Plan.Verify, timeout: min(w.opts.Limits.VerifyTimeout, warmTimeout),
		gate: true, keepCaches: true, overlays: w.m.overlays,
	})
	if err != nil || crossedDevices(check) {
		return s, err
	}
	if slices.ContainsFunc(check.Commands, func(c run.Command) bool { return c.Stage == stageSetup && !c.OK() }) {
		s.Setup = check.Commands
		return s, nil
	}
	return warmed, w.remember(&check)
}

// linkCaches points the usual places for caches into the cache volume, and makes
// sure that nothing in it passes for a build of this checkout.
func (wt *Worktree) linkCaches(ctx context.Context) error {
	var dirs []string
	mode, paths := "none", strings.Builder{}
	if plan := wt.w.opts.Plan; plan.Compiles && len(plan.BuildDirs) > 0 {
		mode, dirs = "drop", plan.BuildDirs
	}
	if built := wt.snapshot.Built; built != "" && dirs != nil {
		// After a force-push, the mirror may have lost that commit.
		if changes, err := wt.w.Objects.Compare(ctx, built, wt.snapshot.Commit); err == nil {
			mode = "none"
			for _, c := range changes {
				paths.WriteString("./" + c.Path + "\x00")
				if editsRust := c.Status == repo.Modified && c.Mode == repo.ModeFile && path.Ext(c.Path) == ".rs"; editsRust && mode != "others" {
					mode = "sources"
				} else {
					mode = "others"
				}
			}
		}
	}
	return wt.script(ctx, "caches", paths.String(), nil, append([]string{mode}, dirs...)...)
}

// sealCaches ends the jail, and keeps what it added to the caches.
func (wt *Worktree) sealCaches(ctx context.Context) (s snapshot, err error) {
	if wt.Jail.Err() != nil {
		return wt.snapshot, nil //nolint:nilerr // a limit ended it, perhaps in the middle of a write
	}
	// Go caches the results of tests too, and the gate must run every test.
	if _, err := wt.Jail.Run(ctx, sandbox.Cmd{Args: []string{"/bin/sh", "-c", "go clean -testcache"}, Dir: "/"}); err != nil {
		return s, err
	}
	s = wt.snapshot
	s.Built = s.Commit
	if s.Stacks[cacheVolume], err = wt.seal(ctx, cacheVolume, wt.w.repo); err != nil {
		return s, err
	}
	return s, wt.w.keepCaches(s)
}
