package workspace

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	"swarmbot/internal/project"
	"swarmbot/internal/run"
)

// Verify runs the verify commands on commit, beside its services, and throws away
// what they write. Commands that fail make a Check that is not OK, except for an
// added check that does not pass on the base commit either.
//
// The gate takes no setup over from another commit: it starts from a clean
// checkout and the repository's caches, so nothing built or generated is stale.
// It repeats a command whose tests fail, and finds the files that were rewritten.
func (w *Workspace) Verify(ctx context.Context, commit string, gate bool) (run.Check, error) {
	check, err := w.verify(ctx, verification{commit: commit, commands: w.opts.Plan.Verify, gate: gate, repeat: gate, findRewrites: gate})
	if err != nil {
		return run.Check{}, w.m.explain(fmt.Errorf("verifying: %w", err))
	}
	var base run.Check
	if baseCommit := cmp.Or(w.opts.Base, w.opts.Trusted); commit != baseCommit && slices.ContainsFunc(check.Commands, w.isFailedAddition) {
		if base, err = w.VerifyBase(ctx, baseCommit); err != nil {
			return run.Check{}, err
		}
	}
	w.leaveOut(&check, func(line string) bool {
		return !slices.ContainsFunc(base.Commands, func(c run.Command) bool { return c.Line == line && c.OK() })
	})
	check.Notes = w.allNotes()
	return check, nil
}

// RunTests is the gate without the checks that follow the tests, and with no second
// try. Runners that can be told so go on after a failure, and run only the tests of
// files, if there are any. A timeout of 0, or above verify_timeout, stands for that.
func (w *Workspace) RunTests(ctx context.Context, commit string, files []string, timeout time.Duration) (run.Check, error) {
	var commands []project.Command
	last := 0
	for i, c := range w.opts.Plan.Verify {
		c.Select, c.KeepGoing = files, true
		if commands = append(commands, c); c.MayTest() {
			last = i + 1
		}
	}
	check, err := w.verify(ctx, verification{commit: commit, commands: commands[:last], gate: true, timeout: timeout})
	if err != nil {
		return run.Check{}, w.m.explain(fmt.Errorf("running the tests: %w", err))
	}
	w.leaveOut(&check, func(string) bool { return true })
	return check, nil
}

// cannotRun matches how the shell and make report a missing program.
var cannotRun = regexp.MustCompile(`command not found|: not found|Error 127`)

func (w *Workspace) isFailedAddition(c run.Command) bool {
	return c.Stage == stageVerify && !c.OK() &&
		slices.ContainsFunc(w.opts.Plan.Verify, func(planned project.Command) bool {
			return planned.Added && planned.Line == c.Line && (!planned.MayBeTests || cannotRun.MatchString(c.Output) || lookupFailed.MatchString(c.Output))
		})
}

// leaveOut marks the added checks that failed and that fail on the base too.
func (w *Workspace) leaveOut(check *run.Check, failsOnBase func(line string) bool) {
	for i, c := range check.Commands {
		check.Commands[i].LeftOut = w.isFailedAddition(c) && failsOnBase(c.Line)
	}
}

// A verification is one run of the verify commands.
type verification struct {
	commit       string
	commands     []project.Command
	timeout      time.Duration
	gate         bool // setup runs first
	repeat       bool // a command whose tests fail gets a second try
	findRewrites bool
	unplanned    bool // a script or a model chose the commands, so no cache of theirs is kept

	keepCaches bool
	overlays   bool
}

func (w *Workspace) verify(ctx context.Context, v verification) (run.Check, error) {
	commit, gate := v.commit, v.gate
	if len(v.commands) == 0 && (!gate || len(w.opts.Plan.Setup) == 0) {
		return run.Check{Commit: commit}, nil
	}
	if err := w.provide(ctx); err != nil || w.env.problem != nil {
		return run.Check{}, cmp.Or(err, w.env.problem)
	}
	s, err := w.nearest(ctx, commit, gate)
	if err != nil || !s.check().OK() {
		return run.Check{Commit: commit, Commands: s.check().Commands}, err
	}
	if most := w.opts.Limits.VerifyTimeout; v.timeout == 0 || v.timeout > most {
		v.timeout = most
	}
	v.overlays = w.m.overlays
	v.keepCaches = gate && commit == w.opts.Trusted && !w.opts.Proposed && !v.unplanned && w.hasSetup() && len(s.Stacks[cacheVolume]) == 0
	check, _, err := w.verifyOn(ctx, s, v)
	if err == nil && v.overlays && crossedDevices(check) {
		w.m.log.Info("repeating verify in a copy, since an overlay cannot rename a directory", "commit", commit)
		v.overlays = false
		check, _, err = w.verifyOn(ctx, s, v)
	}
	return check, err
}

// verifyOn carries v out in a jail on s. It returns s with the caches that were kept, if any.
func (w *Workspace) verifyOn(ctx context.Context, s snapshot, v verification) (check run.Check, _ snapshot, err error) {
	wt, err := w.enter(ctx, s, w.spec(), v.overlays)
	if err != nil {
		return check, s, err
	}
	defer wt.Close()
	if err := wt.checkout(ctx, v.commit, ""); err != nil {
		return check, s, err
	}
	if v.findRewrites {
		if err := wt.saveIndex(ctx); err != nil {
			return check, s, err
		}
	}
	check, err = wt.runAll(ctx, v)
	if check.Commit = v.commit; err == nil && v.findRewrites && wt.Jail.Err() == nil {
		check.Rewritten, check.Tree, err = wt.rewrites(ctx)
	}
	if err == nil && v.keepCaches && slices.ContainsFunc(check.Commands, run.Command.Verifies) {
		s, err = wt.sealCaches(ctx)
	}
	return check, s, err
}

// runAll runs the stages, up to the first that fails.
func (wt *Worktree) runAll(ctx context.Context, v verification) (check run.Check, err error) {
	if v.gate {
		check, err = wt.runSetup(ctx)
	}
	if err != nil || !check.OK() || len(v.commands) == 0 {
		return check, err
	}
	started, err := wt.startServices(ctx)
	if check.Commands = append(check.Commands, started...); err != nil || !check.OK() {
		return check, err
	}
	verified, err := wt.runTests(ctx, v)
	check.Commands = append(check.Commands, verified...)
	return check, err
}

// nearest returns a snapshot that a checkout turns into one of commit: before
// setup for the gate, and after it otherwise. What is used once needs no layer.
func (w *Workspace) nearest(ctx context.Context, commit string, gate bool) (snapshot, error) {
	if gate || !w.hasSetup() {
		if w.canAdvance(ctx, w.opts.Trusted, commit, nil) {
			commit = w.opts.Trusted
		}
		return w.clean(ctx, commit)
	}
	if s, ok := w.known(snapshotName{w.setupKind(), commit}); ok {
		return s, nil
	}
	if commit != w.opts.Trusted {
		if s, ok := w.reusable(ctx, commit); ok {
			return s, nil
		}
	}
	return w.prepared(ctx, commit)
}
