// Package outcome derives a run's result from facts. No model has a part in it.
package outcome

import (
	"fmt"
	"slices"
	"strings"

	"swarmbot/internal/run"
	"swarmbot/internal/text"
	"swarmbot/orchestrator/internal/gate"
	"swarmbot/orchestrator/internal/problem"
)

// Facts are all that the outcome depends on.
type Facts struct {
	State     run.State
	Verdict   gate.Verdict
	Changed   bool // see the function of that name
	Finished  bool // the script ran to its end
	Cancelled bool
}

// Decide returns the result that facts lead to. The caller adds what has no
// part in the decision: the script's words, the list of changes, cost and time.
func Decide(f Facts) run.Result {
	result := describe(f)
	if p := mainProblem(result, f.State.Problems); p != nil && !f.Cancelled {
		result.Cause, result.Error = p.Cause, p.Message
	}
	hasWork := result.Head != "" || len(result.Withheld) > 0 || slices.ContainsFunc(result.Threads, run.Thread.Stranded)
	// A script without threads can reach a limit and still give its answer.
	answered := f.Finished && result.Cause == run.CauseLimit && len(result.Threads) == 0

	switch {
	case f.Cancelled:
		result.Status = run.Cancelled
	case f.State.Question != "":
		result.Status = run.NeedsInput
	case !hasWork && (result.Cause == "" || answered):
		result.Status = run.NoChanges
	case !hasWork:
		result.Status = run.Failed
	case result.Cause != "":
		result.Status = run.Incomplete
	case result.Check.Doubt() == "" && result.Check.Commit == result.Head:
		result.Status = run.Verified
	default:
		result.Status = run.Unverified
	}
	return result
}

// describe returns a result without its status and cause.
func describe(f Facts) run.Result {
	state := f.State
	result := run.Result{
		Base: state.Base, Threads: state.Threads, Check: f.Verdict.Head, BaseFailed: f.Verdict.BaseFailed(),
		Blocked: state.Blocked, Findings: state.Findings, Retests: state.Retests, MergeLeftOut: state.LeftOut,
	}
	if f.Changed {
		result.Head = state.Head
	}
	switch setup := gate.Setup(state); {
	case setup == nil || result.Check != nil:
	case !setup.OK():
		result.Check, result.BaseFailed = setup, true
	case len(setup.Notes) > 0: // they may explain why there was no gate
		result.Check = &run.Check{Commit: setup.Commit, Subject: setup.Subject, Notes: setup.Notes}
	}
	for _, t := range state.Threads {
		if !t.Discarded && !t.SetAside {
			result.Withheld = append(result.Withheld, t.Withheld...)
		}
	}
	result.Withheld = append(result.Withheld, state.Withheld...)
	var cells []string
	for _, c := range state.Cells {
		cells = append(cells, strings.TrimSpace(c.Code))
	}
	result.Script = strings.Join(cells, "\n\n")
	return result
}

// mainProblem returns what best explains why a result is not good, or nil.
func mainProblem(result run.Result, problems []run.Problem) *run.Problem {
	// In a race between providers, the rejected key of a discarded thread does not affect the winner.
	problems = slices.DeleteFunc(slices.Clone(problems), func(p run.Problem) bool {
		return problem.OfProvider(p.Cause) && result.Head != "" &&
			slices.ContainsFunc(result.Threads, func(t run.Thread) bool { return t.ID == p.Thread && t.Discarded })
	})
	if i := slices.IndexFunc(problems, func(p run.Problem) bool { return problem.Fatal(p.Cause) }); i >= 0 {
		return &problems[i]
	}
	if len(problems) > 0 {
		return &problems[len(problems)-1]
	}
	if result.Head != "" && result.Check != nil && !result.Check.OK() {
		return &run.Problem{Cause: run.CauseVerify, Message: gate.FirstFailure(*result.Check)}
	}
	for _, t := range result.Threads {
		switch t.State() {
		case run.ThreadMerged, run.ThreadDiscarded, run.ThreadSetAside:
		case run.ThreadFinished, run.ThreadConflicted:
			return &run.Problem{Cause: run.CauseThreads, Message: fmt.Sprintf("thread %s is not merged: it clashes in %s", t.ID, strings.Join(t.Conflicts, ", "))}
		default:
			return &run.Problem{Cause: run.CauseThreads, Message: fmt.Sprintf("thread %s failed: %s", t.ID, text.Middle(t.Error, 2000))}
		}
	}
	if len(result.Withheld) > 0 {
		w := result.Withheld[0]
		return &run.Problem{Cause: run.CauseWithheld, Message: fmt.Sprintf("the change to %s was withheld (%s)", w.Path, w.Reason)}
	}
	return nil
}
