package gate

import (
	"context"
	"errors"

	"swarmbot/internal/run"
	"swarmbot/internal/text/message"
)

// Assess runs setup on the commit under review, and makes the proof of its change
// since base. That only informs, so what goes wrong is recorded in the check.
func (g Gate) Assess(ctx context.Context, base string) {
	if g.Assessed().Head != nil {
		return
	}
	switch setup, err := g.SetUp(ctx); {
	case err != nil && ctx.Err() == nil:
		g.record(subjectSetup, run.Check{Commit: g.Base, Commands: []run.Command{{Stage: subjectSetup, Error: err.Error()}}})
		return
	case err == nil && !setup.OK():
		return
	case len(g.Tester.Plan.Verify) == 0:
		g.record(subjectGate, run.Check{Commit: g.Base, Notes: []string{message.Render("prompts/proof-no-command", nil)}})
		return
	}
	g.Tester.Amend, g.Tester.HunkTime = nil, 0
	check, err := g.Tester.Test(ctx, base, g.Base)
	if err == nil {
		check.Tests.Dropped, err = g.Tester.Dropped(ctx, base, check)
	}
	if errors.Is(ctx.Err(), context.Canceled) { // the review has ended or is put off, and a resume tries again
		return
	}
	if ctx.Err() != nil && err != nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		check.Commit, check.Notes = g.Base, append(check.Notes, err.Error())
	}
	g.record(subjectGate, check)
}

// Assessed returns what Assess has found in this attempt.
func (g Gate) Assessed() Verdict { return Verdict{Head: find(g.Journal.State(), subjectGate, g.Base)} }
