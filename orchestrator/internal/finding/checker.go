// Package finding checks what a reviewer reports, with no model: it runs a
// finding's test on the head and on the base, and applies its suggestion.
package finding

import (
	"context"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"swarmbot/internal/git/repo"
	"swarmbot/internal/run"
	"swarmbot/internal/text"
)

const (
	runs      = 3               // of a test on each commit, which must all end alike
	timeout   = 3 * time.Minute // for those together; limits.verify_timeout if that is less
	maxOutput = 4000            // characters
	maxNames  = 50
)

// Workspace runs a command, after setup, in a new jail.
type Workspace interface {
	Repeat(ctx context.Context, commit, line string, times int, timeout time.Duration) (run.Check, error)
}

// Checker checks the findings of one review. It is safe for concurrent use.
// Its methods fail only if their context ends.
type Checker struct {
	Workspace  Workspace
	Objects    *repo.Repo
	Base, Head string // the merge base, and the commit under review
	Protected  func(path string) bool
	Redact     func(string) string
	Slots      *semaphore.Weighted // one for each jail that may run at once

	decided sync.Map // of run.Reproduction by run.TestFile, since a test is tried before it is reported
}

// Reproduce runs a new test on the head and, if it fails there, on the base.
func (c *Checker) Reproduce(ctx context.Context, test run.TestFile) (run.Reproduction, error) {
	test = normalize(test)
	if known, ok := c.decided.Load(test); ok {
		return known.(run.Reproduction), nil
	}
	r := run.Reproduction{TestFile: test, Head: c.Head, Base: c.Base}
	if err := c.admit(test); err != nil {
		r.State, r.Output = run.TestRefused, err.Error()
		r.Content, r.Command, r.Path = "", "", text.Headline(test.Path, maxPath)
		return r, nil //nolint:nilerr // a refusal is a verdict on the test
	}
	head := c.run(ctx, c.Head, test)
	decisive, commit := head, c.Head
	switch r.State, r.Output = head.state, head.output; {
	case head.state == failed:
		base := c.run(ctx, c.Base, test)
		if r.State, r.Failing = compare(head, base); !r.Shows() {
			r.Output = base.output
		} else if r.State == run.Reproduced {
			decisive, commit = base, c.Base
		}
		r.Failing = r.Failing[:min(len(r.Failing), maxNames)]
	case head.state == run.PassesOnHead && !head.exitedZero:
		r.State = run.OtherFailure
	case head.state == run.PassesOnHead && head.skipped: // that may be the one that shows the fault
		r.State = run.TestNotSelected
	}
	if r.Decides() && !decisive.traced && c.runWith(ctx, commit, test, broken(test), 1).repeats(decisive) {
		r.State, r.Failing = run.TestIsIgnored, nil
	}
	if ctx.Err() != nil {
		return r, context.Cause(ctx)
	}
	if r.Decides() {
		c.decided.Store(test, r)
	}
	return r, nil
}

// Retest runs the test that reproduced a finding on an earlier commit. It is run as
// it was stored, whatever the head has made of its file.
func (c *Checker) Retest(ctx context.Context, was run.Reproduction) (run.Reproduction, error) {
	head := c.run(ctx, c.Head, was.TestFile)
	now := was
	now.State, now.Output, now.Head, now.Base = head.against(was.Failing), head.output, c.Head, c.Base
	if now.State == failed {
		now.State = was.State
		// A new base may have the fault itself.
		if c.Base != was.Base && c.run(ctx, c.Base, was.TestFile).state == failed {
			now.State = run.FailsOnBase
		}
	}
	return now, context.Cause(ctx)
}

// Check returns f with its test, if there is one, run, and with its suggestion
// mended or left out.
func (c *Checker) Check(ctx context.Context, f run.Finding, test *run.TestFile) (run.Finding, error) {
	if test != nil {
		r, err := c.Reproduce(ctx, *test)
		if f.Test = &r; err != nil {
			return f, err
		}
	}
	if f.Suggestion != "" {
		f.Suggestion = c.suggestion(ctx, f)
	}
	return f, context.Cause(ctx)
}

// suggestion returns f's suggestion as it applies to the head, or "". If f is
// reproduced, its test must pass once that is applied.
func (c *Checker) suggestion(ctx context.Context, f run.Finding) string {
	entry, err := c.entry(c.Head, f.Path)
	if err != nil || !isFile(entry) {
		return ""
	}
	source, err := fs.ReadFile(c.Objects.FS(c.Head), f.Path)
	if err != nil {
		return ""
	}
	mended, applied := apply(string(source), f.Line, f.LastLine(), f.Suggestion)
	if mended == "" || !f.Reproduced() {
		return mended
	}
	commit, err := c.commitWith(ctx, c.Head, f.Path, entry.Mode, applied)
	if err != nil || c.run(ctx, commit, f.Test.TestFile).against(f.Test.Failing) != run.PassesOnHead {
		return ""
	}
	return mended
}

// run returns how test ends on commit.
func (c *Checker) run(ctx context.Context, commit string, test run.TestFile) result {
	return c.runWith(ctx, commit, test, test.Content, runs)
}

// broken returns what no language can run, to take the place of a test's content. A
// command that ends no differently with it does not depend on the file.
func broken(test run.TestFile) string {
	const nonsense = ") broken on purpose (\n"
	if first, _, _ := strings.Cut(test.Content, "\n"); strings.HasPrefix(first, "#!") {
		return first + "\n" + nonsense
	}
	return nonsense
}

// runWith is run with the given content in the test's file.
func (c *Checker) runWith(ctx context.Context, commit string, test run.TestFile, content string, times int) (r result) {
	defer func() { r.output = text.Middle(c.Redact(r.output), maxOutput) }()
	commit, err := c.place(ctx, commit, test, content)
	if err != nil {
		return result{state: run.TestRefused, output: err.Error()}
	}
	if err := c.Slots.Acquire(ctx, 1); err != nil {
		return result{state: run.TestLacksSetup}
	}
	defer c.Slots.Release(1)
	check, err := c.Workspace.Repeat(ctx, commit, test.Command, times, timeout)
	if err != nil {
		return result{state: run.TestLacksSetup, output: err.Error()}
	}
	return judge(test, check)
}

// nameClash matches how compilers report that the test declares a name which the base has too.
var nameClash = regexp.MustCompile(`redeclared|defined multiple times|already been declared|redefinition of|duplicate class`)

// compare decides a test that fails on the head, and returns the tests that show the fault.
func compare(head, base result) (run.ReproductionState, []string) {
	changed := slices.DeleteFunc(slices.Clone(head.failing), func(name string) bool { return !base.passes(name) })
	switch {
	case base.state == run.TestDoesNotLoad && !nameClash.MatchString(base.output):
		return run.ReproducedOnHead, head.failing
	case base.state == failed:
		return run.FailsOnBase, nil // also if only some do: the file must pass once the fault is fixed
	case base.state == run.PassesOnHead && (len(changed) > 0 || len(head.failing) == 0 && base.exitedZero):
		return run.Reproduced, changed
	}
	return run.UndecidedForBase, nil
}
