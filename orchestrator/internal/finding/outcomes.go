package finding

import (
	"slices"
	"strings"

	"swarmbot/internal/run"
)

// Outcome is how one run of a command that tests something ended.
type Outcome string

// The outcomes, as scripts see them.
const (
	Passed  Outcome = "passed"
	Failed  Outcome = "failed"
	Unbuilt Outcome = "unbuilt"
	Unknown Outcome = "unknown"
)

// cannotTell is the exit status with which a command says so to `git bisect run`.
const cannotTell = 125

// Outcomes returns how each run in a check ended, and the output of the first that
// did not pass, or else of the last. If setup failed, there is one, which is Unknown.
func Outcomes(check run.Check) (runs []Outcome, output string) {
	allPassed := true
	for _, c := range check.Commands {
		if !c.Verifies() && !c.OK() {
			return []Outcome{Unknown}, c.Failure() + "\n" + c.Output
		}
		if !c.Verifies() {
			continue
		}
		outcome := outcomeOf(c)
		if runs = append(runs, outcome); allPassed {
			output, allPassed = strings.TrimSpace(c.Output+"\n"+c.Error), outcome == Passed
		}
	}
	return runs, output
}

func outcomeOf(c run.Command) Outcome {
	has := func(outcome run.TestOutcome) bool {
		return slices.ContainsFunc(c.Report.Tests, func(t run.Test) bool { return t.Outcome == outcome })
	}
	switch {
	case c.Error != "" || c.NoTests || c.ExitCode >= cannotTell && c.ExitCode <= 127:
		return Unknown
	case c.OK():
		return Passed
	case has(run.TestFailed):
		return Failed
	case has(run.TestUnbuilt), len(c.Report.Runners) == 0 && doesNotLoad(c.Output):
		return Unbuilt
	}
	return Failed
}
