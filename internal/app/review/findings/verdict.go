package findings

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"swarmbot/internal/app/render"
	"swarmbot/internal/github"
	"swarmbot/internal/run"
	"swarmbot/internal/store"
)

// CauseUnreviewed is the cause of a review that ran to its end and left a part out.
const CauseUnreviewed run.Cause = "unreviewed"

// Verdict is what a review made of one commit. Its JSON is stored, so a field
// may be added but never renamed.
type Verdict struct {
	render.Run
	run.Result
	render.Offers

	Commit    string `json:"commit"`
	MergeBase string `json:"merge_base,omitempty"`
	FailOn    string `json:"fail_on,omitempty"`
	Reason    string `json:"reason,omitempty"` // why it was cancelled

	Files      int          `json:"files,omitempty"` // how many needed a review
	Skipped    Groups       `json:"skipped,omitempty"`
	Unreviewed Groups       `json:"unreviewed,omitempty"`
	All        []Finding    `json:"all,omitempty"`    // most severe first, the dismissed among them
	Closed     []Finding    `json:"closed,omitempty"` // by their own tests, on this commit
	Waiver     store.Waiver `json:"waiver,omitzero"`
}

// answer is what a recipe may give FINAL, as JSON, in place of plain words.
type answer struct {
	Summary    string   `json:"summary"`
	Unreviewed Groups   `json:"unreviewed"`
	Fixed      []string `json:"fixed"` // the ids of known findings that no longer hold
}

// Judge returns the verdict on a change that has no pull request, and so no earlier review.
func Judge(c *Change, result run.Result) Verdict {
	v := Verdict{Commit: c.Head, FailOn: c.config.FailOn, All: c.pinAll(result.Findings)}
	v.judge(c, result)
	return v
}

// judge completes v with the result of the recipe. Only a result without any
// problem counts as a review; a script that met a limit and went on has one.
func (v *Verdict) judge(c *Change, result run.Result) (fixed []string) {
	said := answer{Summary: result.Summary}
	v.MergeBase = c.Base
	v.Result, v.Files, v.Skipped, v.Unreviewed = result, len(c.Files)+c.Unreviewed.Count(), c.Skipped, maps.Clone(c.Unreviewed)
	if strings.HasPrefix(strings.TrimSpace(result.Summary), "{") {
		said = answer{}
		decoder := json.NewDecoder(strings.NewReader(result.Summary))
		decoder.DisallowUnknownFields() // a misspelt "unreviewed" must not pass for none
		if err := decoder.Decode(&said); err != nil {
			v.addProblem(run.CauseScript, "reading the recipe's answer: "+err.Error())
		}
	}
	v.Summary = said.Summary
	for reason, paths := range said.Unreviewed {
		if len(paths) > 0 {
			v.Unreviewed.add(reason, paths...)
		}
	}
	if len(v.Unreviewed) > 0 {
		v.addProblem(CauseUnreviewed, fmt.Sprintf("%d of %d files were not reviewed", v.Unreviewed.Count(), v.Files))
	}
	if v.Question != "" {
		v.addProblem(run.CauseScript, "a review cannot wait for an answer, but the recipe asked: "+v.Question)
		v.Question = ""
	}
	if v.Status != run.Cancelled && !v.Complete() && (v.Status != run.Failed || len(v.Unreviewed) > 0) {
		v.Status = run.Incomplete
	}
	return said.Fixed
}

// addProblem records a problem, unless an earlier one explains it.
func (v *Verdict) addProblem(cause run.Cause, message string) {
	if v.Cause == "" && v.Status != run.Cancelled {
		v.Cause, v.Error = cause, message
	}
}

// Complete reports whether everything that needed a review got one.
func (v Verdict) Complete() bool { return v.Status == run.NoChanges && v.Cause == "" && v.Error == "" }

// FailedSetup returns the command that kept the review from running any test, or nil.
func (v Verdict) FailedSetup() *run.Command {
	if v.Check == nil {
		return nil
	}
	if c, failed := v.Check.FirstFailure(); failed && !c.Verifies() {
		return &c
	}
	return nil
}

// Open returns the findings that no writer has dismissed.
func (v Verdict) Open() []Finding {
	return slices.DeleteFunc(slices.Clone(v.All), func(f Finding) bool { return f.DismissedBy != "" })
}

// Dismissed returns the other findings.
func (v Verdict) Dismissed() []Finding {
	return slices.DeleteFunc(slices.Clone(v.All), func(f Finding) bool { return f.DismissedBy == "" })
}

// Blocking returns the open findings that fail the check.
func (v Verdict) Blocking() []Finding {
	return slices.DeleteFunc(v.Open(), func(f Finding) bool { return !v.blocks(f) })
}

func (v Verdict) blocks(f Finding) bool { return rank(f.Severity) >= rank(v.FailOn) }

// State returns the conclusion of the check. It is never neutral or skipped,
// which GitHub takes for a pass.
func (v Verdict) State() github.CheckState {
	switch {
	case v.Waiver.By != "":
		return github.Success
	case v.Status == run.Cancelled:
		return github.Cancelled
	case !v.Complete(), len(v.Blocking()) > 0:
		return github.Failure
	}
	return github.Success
}

// Count returns how many different paths there are.
func (g Groups) Count() int {
	return len(slices.Compact(slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(g))...)))))
}

// Listed returns the start of each group.
func (g Groups) Listed() map[string]render.Some[string] {
	const most = 100
	listed := map[string]render.Some[string]{}
	for reason, paths := range g {
		listed[reason] = render.Some[string]{Shown: paths[:min(len(paths), most)], More: max(len(paths)-most, 0)}
	}
	return listed
}
