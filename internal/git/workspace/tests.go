package workspace

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"swarmbot/internal/project"
	"swarmbot/internal/run"
)

// runTests runs the verify commands of v, and judges each by its results per test.
func (wt *Worktree) runTests(ctx context.Context, v verification) ([]run.Command, error) {
	plan, commands := wt.w.opts.Plan, slices.Clone(v.commands)
	for i := range commands {
		// A known failure must not keep the other tests from running.
		commands[i].KeepGoing = commands[i].KeepGoing || len(plan.KnownFailures) > 0
	}
	results, err := wt.runStage(ctx, stageVerify, commands, v.timeout)
	for i := range results {
		first := judge(results[i], plan)
		if results[i] = first; !v.repeat || !mayBeFlaky(first) || wt.Jail.Err() != nil {
			continue
		}
		again, err := wt.runStage(ctx, stageVerify, commands[i:i+1], v.timeout)
		if err != nil {
			return nil, err
		}
		results[i] = afterRepeat(first, judge(again[0], plan))
	}
	return results, err
}

var (
	// foundNoTests matches how the runners that fail for it say so.
	foundNoTests = regexp.MustCompile(`(?i)no tests ran|no tests? (files )?(were )?found`)
	// madeNothing matches all that make prints for a target without a recipe.
	madeNothing = regexp.MustCompile(`\A(make\S*: ((Entering|Leaving) directory .*|Nothing to be done for .*|.* is up to date\.)\n)+\z`)
)

// judge marks a command that ran no test, or in which only known failures failed.
func judge(c run.Command, plan project.Plan) run.Command {
	if c.Error != "" || c.Report.Problem != "" {
		return c
	}
	var passed, known, failed int
	for _, test := range c.Report.Tests {
		switch {
		case test.Outcome == run.TestPassed:
			passed++
		case test.Failed() && plan.IsKnownFailure(test.Name):
			known++
		case test.Failed():
			failed++
		}
	}
	c.Known = !c.OK() && known > 0 && failed == 0
	if len(c.Report.Runners) > 0 {
		c.NoTests = passed+known+failed == 0 && (c.OK() || foundNoTests.MatchString(c.Output))
	} else {
		c.NoTests = c.OK() && !strings.HasPrefix(path.Base(c.Source), "swarm.y") && madeNothing.MatchString(c.Output)
	}
	return c
}

func mayBeFlaky(c run.Command) bool {
	return c.Failed() && c.Error == "" && slices.ContainsFunc(c.Report.Tests, func(t run.Test) bool { return t.Outcome == run.TestFailed })
}

// afterRepeat returns the try that counts, with the tests that passed only the second
// time. A second try that leaves out a test which failed, or is stopped, does not count.
func afterRepeat(first, second run.Command) run.Command {
	outcomes := map[string]run.TestOutcome{}
	for _, test := range second.Report.Tests {
		if outcomes[test.Name] = test.Outcome; test.Outcome == run.TestPassed && outcomes[test.Group] == "" {
			outcomes[test.Group] = run.TestPassed
		}
	}
	for _, test := range first.Report.Tests {
		now := outcomes[test.Name]
		if test.Whole && now == "" {
			now = outcomes[test.Group]
		}
		switch {
		case !test.Failed():
		case second.Error != "" || now == "" || now == run.TestSkipped:
			return first
		case now == run.TestPassed:
			second.Flaky = append(second.Flaky, test.Name)
		}
	}
	return second
}
