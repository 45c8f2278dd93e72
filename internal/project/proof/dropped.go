package proof

import (
	"context"
	"slices"

	"swarmbot/internal/project/sides"
	"swarmbot/internal/run"
	"swarmbot/internal/text"
)

// Dropped returns the tests that pass on base and that head, a check from Test, skips
// or lacks. Unlike a weakened test, such a one may still pass on the new code.
// If no runner names its tests, it returns the test files that were deleted.
func (t Tester) Dropped(ctx context.Context, base string, head run.Check) (dropped []run.Weakened, err error) {
	change, err := t.split(ctx, base, head.Commit)
	if err != nil || !change.ChangesTests() && !change.ChangesBuild() {
		return nil, err
	}
	onBase, err := t.Workspace.VerifyBase(ctx, base)
	if err != nil {
		return nil, err
	}
	named := false
	for _, c := range onBase.Commands {
		named = named || len(c.Report.Tests) > 0
		dropped = append(dropped, droppedFrom(resultsOf(onBase, c.Line), resultsOf(head, c.Line))...)
	}
	if !named {
		dropped = slices.DeleteFunc(weakenedFiles(change), func(w run.Weakened) bool { return w.How != run.Removed || !sides.IsTest(w.Name) })
	}
	return dropped[:min(len(dropped), maxNames)], nil
}

func droppedFrom(base, head results) (dropped []run.Weakened) {
	// A command that fails may stop before it has run every test.
	complete := !head.Failed() && head.Report.Problem == ""
	for _, test := range base.passed() {
		name := text.Middle(test.Name, maxNameLen)
		switch now := head.outcome(test); {
		case now == run.TestSkipped:
			dropped = append(dropped, run.Weakened{Name: name, How: run.Skipped})
		case now == "" && complete:
			dropped = append(dropped, run.Weakened{Name: name, How: run.Removed})
		}
	}
	return dropped
}

// CannotBuild reports whether the output of a command that failed speaks of a name that does not exist.
func CannotBuild(output string) bool { return cannotBuild.MatchString(output) }
