package orchestrator

import (
	"cmp"
	"slices"

	"swarmbot/internal/run"
	"swarmbot/internal/text/message"
	"swarmbot/orchestrator/internal/gate"
	"swarmbot/orchestrator/internal/outcome"
)

// keepCheckpoint records the work so far as the result to return to, if it is verified.
// A repair of CI gets no optional work: the check that failed is its test.
func (r *Run) keepCheckpoint(verdict gate.Verdict, answer string) bool {
	state := r.journal.State()
	if r.job.Request.Repair || outcome.Decide(outcome.Facts{State: state, Verdict: verdict, Changed: true}).Status != run.Verified {
		return false
	}
	r.journal.Add(run.Event{Phase: run.Planning, Checkpoint: &run.Checkpoint{
		Head: state.Head, Summary: r.engine.secrets.Redact(answer), Threads: len(state.Threads), Cells: len(state.Cells),
	}})
	return true
}

// returnIfWorse returns to the attempt's checkpoint, if it has one and facts lead to a worse
// result. So the round in which the planner may add a test never costs a pull request.
func (r *Run) returnIfWorse(facts outcome.Facts, summary string) (outcome.Facts, string) {
	to := facts.State.Checkpoint
	if to == nil || facts.Cancelled {
		return facts, summary
	}
	facts.Changed = true
	worse := outcome.Decide(facts)
	if worse.Status == run.Verified {
		return facts, summary
	}
	r.merger.Return(*to)
	facts.State = r.journal.State()
	facts.Verdict = gate.Recorded(facts.State, to.Head)
	why := cmp.Or(worse.Error, string(worse.Status))
	facts.Verdict.Head.Notes = append(slices.Clip(facts.Verdict.Head.Notes), message.Render("project/set-aside", why))
	return facts, to.Summary
}
