package finding

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"swarmbot/internal/project/proof"
	"swarmbot/internal/run"
)

// failed is the state of a result in which a test of the file ran and failed. What
// that shows depends on the base.
const failed run.ReproductionState = "failed"

// A result is how a test ended on one commit. Its state is failed, PassesOnHead
// whichever commit that is, or one that proves nothing.
type result struct {
	state            run.ReproductionState
	failing, passing []string // of the file's tests, if a runner names them
	exitedZero       bool
	skipped          bool // some test of the file was
	traced           bool // a runner has placed its tests in the file, so the result is surely that file's
	output           string
}

// passes reports whether a test passed. A runner lists a test that has subtests only if it fails outside them.
func (r result) passes(name string) bool {
	return slices.ContainsFunc(r.passing, func(passed string) bool { return passed == name || strings.HasPrefix(passed, name+"/") })
}

// against returns the state of r for a test in which the named tests failed earlier.
// One of those that is skipped or missing now has not passed.
func (r result) against(earlier []string) run.ReproductionState {
	if r.state == run.PassesOnHead && slices.ContainsFunc(earlier, func(name string) bool { return !r.passes(name) }) {
		return run.TestNotSelected
	}
	return r.state
}

// repeats reports whether r, the result with the test's file broken, is just what came with the file whole.
func (r result) repeats(whole result) bool {
	if r.state != whole.state || r.exitedZero != whole.exitedZero || !slices.Equal(r.failing, whole.failing) {
		return false
	}
	return r.state != failed || len(r.failing) > 0 || r.output == whole.output // a broken file fails too, in other words
}

// judge returns the result on which all the runs of a check agree.
func judge(test run.TestFile, check run.Check) result {
	var all []result
	for _, c := range check.Commands {
		if c.Verifies() {
			all = append(all, judgeOne(test, c))
		} else if !c.OK() {
			return result{state: run.TestLacksSetup, output: c.Failure() + "\n" + c.Output}
		}
	}
	if len(all) == 0 {
		return result{state: run.TestLacksSetup}
	}
	first := all[0]
	for _, next := range all[1:] {
		switch {
		case next.state == run.TestTimedOut:
			return next
		case next.state != first.state || !slices.Equal(next.failing, first.failing):
			return result{state: run.TestIsFlaky, output: first.output + "\n" + next.output}
		}
	}
	return first
}

// cannotParse matches what proof.CannotBuild leaves out: a mistake in the test's own syntax, and a script that is missing.
var cannotParse = regexp.MustCompile(`(?m)SyntaxError|IndentationError|[Ss]yntax error|^\S+:\d+(:\d+)?: (fatal )?error|^error(\[E\d+\])?: could not compile|No such file`)

func doesNotLoad(output string) bool {
	return proof.CannotBuild(output) || cannotParse.MatchString(output)
}

func judgeOne(test run.TestFile, c run.Command) result {
	r := result{exitedZero: c.OK(), output: strings.TrimSpace(c.Output + "\n" + cmp.Or(c.Error, c.Report.Problem))}
	stem := strings.TrimSuffix(path.Base(test.Path), path.Ext(test.Path))
	switch {
	case c.TimedOut:
		r.state, r.output = run.TestTimedOut, c.Output
	case c.Error != "" || c.Report.Problem != "":
		r.state = run.OtherFailure
	case len(c.Report.Runners) > 0:
		r.judgeTests(test, c.Report.Tests)
	case !strings.Contains(test.Command, stem): // the exit status is of something else
		r.state = run.TestNotSelected
	case c.OK() && r.output == "" && onlyDefinesTests(test):
		r.state = run.TestNotSelected
	case c.OK():
		r.state = run.PassesOnHead
	case c.ExitCode == 126 || c.ExitCode == 127 || doesNotLoad(c.Output):
		r.state = run.TestDoesNotLoad
	default:
		r.state = failed
	}
	return r
}

var testFunction = regexp.MustCompile(`\bdef (test\w*)`)

// onlyDefinesTests reports whether a file has a test that only a runner would call, as
// `python test_cart.py` does not.
func onlyDefinesTests(test run.TestFile) bool {
	return slices.ContainsFunc(testFunction.FindAllStringSubmatch(test.Content, -1), func(match []string) bool {
		return strings.Count(test.Content, match[1]) == 1
	})
}

// judgeTests goes by the tests of the file alone, whatever else the command ran.
func (r *result) judgeTests(test run.TestFile, tests []run.Test) {
	var unbuilt, crashed, others bool
	for _, t := range tests {
		r.traced = r.traced || t.Group == test.Path || path.Ext(test.Path) == ".go"
		covers := t.Whole && slices.Contains([]string{"", test.Path, path.Dir(test.Path)}, t.Group)
		switch own := !t.Whole && belongs(t, test); {
		case t.Outcome == run.TestUnbuilt && (own || covers):
			unbuilt = true
		case own && t.Outcome == run.TestFailed:
			r.failing = append(r.failing, t.Name)
		case own && t.Outcome == run.TestPassed:
			r.passing = append(r.passing, t.Name)
		case own && t.Outcome == run.TestSkipped:
			r.skipped = true
		case t.Failed():
			crashed, others = crashed || covers, true
		}
	}
	switch {
	case len(r.failing) > 0:
		r.state = failed
	case unbuilt:
		r.state = run.TestDoesNotLoad
	case len(r.passing) > 0 && !crashed:
		r.state = run.PassesOnHead
	case others:
		r.state = run.OtherFailure
	default:
		r.state = run.TestNotSelected
	}
}

var identifier = regexp.MustCompile(`[\pL\pN_]+`)

// belongs reports whether t is a test of the file. Where a runner groups by package
// or class, the file must have the test's name.
func belongs(t run.Test, test run.TestFile) bool {
	ext := path.Ext(test.Path)
	name, _, _ := strings.Cut(strings.TrimPrefix(t.Name, t.Group+"::"), "/")
	if i := strings.LastIndex(name, "::"); i >= 0 {
		name = name[i+len("::"):]
	}
	name = identifier.FindString(name)
	words := identifier.FindAllString(test.Content, -1)
	switch {
	case t.Group == test.Path:
		return true
	case ext == ".go":
		return t.Group == path.Dir(test.Path) && strings.Contains("\n"+test.Content, "\nfunc "+name+"(")
	case ext != "" && path.Ext(t.Group) == ext:
		return false
	case slices.Contains([]string{".java", ".kt", ".scala", ".groovy"}, ext):
		class := t.Group[strings.LastIndexAny(t.Group, ".:")+1:]
		return slices.Contains(words, identifier.FindString(class)) && slices.Contains(words, name)
	}
	return slices.Contains(words, name)
}
