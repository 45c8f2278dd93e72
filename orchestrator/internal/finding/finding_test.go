package finding

import (
	"slices"
	"testing"

	"swarmbot/internal/run"
	"swarmbot/internal/testutil"
)

var goTest = run.TestFile{Path: "cart/empty_test.go", Content: "// As in TestOld.\nfunc TestEmpty(t *testing.T) {}\nfunc TestNil(t *testing.T) {}", Command: "go test ./..."}

func ran(exitCode int, tests ...run.Test) run.Command {
	return run.Command{Stage: "verify", ExitCode: exitCode, Report: run.TestReport{Runners: []string{"any"}, Tests: tests}}
}

func inCart(name string, outcome run.TestOutcome) run.Test {
	return run.Test{Name: "cart::" + name, Group: "cart", Outcome: outcome}
}

func judged(test run.TestFile, commands ...run.Command) result {
	return judge(test, run.Check{Commands: commands})
}

func TestOnlyTheFilesOwnTestsCount(t *testing.T) {
	t.Parallel()
	python := run.TestFile{Path: "tests/test_empty.py", Content: "def test_empty(): ..."}
	java := run.TestFile{Path: "src/test/java/EmptyTest.java", Content: "class EmptyTest { void empty() {} }"}
	script := run.TestFile{Path: "empty.sh", Command: "sh empty.sh"}
	exits := func(code int, output string) run.Command {
		return run.Command{Stage: "verify", ExitCode: code, Output: output}
	}
	for name, c := range map[string]struct {
		test run.TestFile
		ran  run.Command
		want run.ReproductionState
	}{
		"its subtest fails":         {goTest, ran(1, inCart("TestEmpty/a::b", run.TestFailed)), failed},
		"it passes beside a fault":  {goTest, ran(1, inCart("TestEmpty", run.TestPassed), inCart("TestOld", run.TestFailed)), run.PassesOnHead},
		"another test fails":        {goTest, ran(1, inCart("TestEmp", run.TestFailed)), run.OtherFailure},
		"its namesake fails":        {goTest, ran(1, run.Test{Name: "api::TestEmpty", Group: "api", Outcome: run.TestFailed}), run.OtherFailure},
		"nothing is selected":       {goTest, ran(0), run.TestNotSelected},
		"it is skipped":             {goTest, ran(0, inCart("TestEmpty", run.TestSkipped)), run.TestNotSelected},
		"its package is not built":  {goTest, ran(1, run.Test{Name: "x/cart", Group: "cart", Outcome: run.TestUnbuilt, Whole: true}), run.TestDoesNotLoad},
		"the runner ends early":     {goTest, ran(0, inCart("TestEmpty", run.TestPassed), run.Test{Name: "did not finish", Outcome: run.TestFailed, Whole: true}), run.OtherFailure},
		"a namesake in other files": {python, ran(1, run.Test{Name: "tests/test_a.py::test_empty", Group: "tests/test_a.py", Outcome: run.TestFailed}), run.OtherFailure},
		"by its class":              {java, ran(1, run.Test{Name: "com.acme.EmptyTest::empty", Group: "com.acme.EmptyTest", Outcome: run.TestFailed}), failed},
		"a test that it mentions":   {goTest, ran(1, inCart("TestOld", run.TestFailed)), run.OtherFailure},
		"in another class":          {java, ran(1, run.Test{Name: "com.acme.CartTest::empty", Group: "com.acme.CartTest", Outcome: run.TestFailed}), run.OtherFailure},
		"a script fails":            {script, exits(1, "expected 2"), failed},
		"its program is missing":    {script, exits(127, ""), run.TestDoesNotLoad},
		"it has a syntax error":     {script, exits(2, "empty.sh: 1: Syntax error"), run.TestDoesNotLoad},
		"it is never started":       {run.TestFile{Path: "empty.sh", Command: "false"}, exits(1, ""), run.TestNotSelected},
		"it hangs":                  {script, run.Command{Stage: "verify", Error: "stopped", TimedOut: true}, run.TestTimedOut},
		"it uses up the memory":     {script, run.Command{Stage: "verify", Error: "limits.thread_memory_mb"}, run.OtherFailure},
		"setup fails":               {script, run.Command{Stage: "setup", ExitCode: 1}, run.TestLacksSetup},
	} {
		if got := judged(c.test, c.ran).state; got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestWhatTheBaseMustShow(t *testing.T) {
	t.Parallel()
	head := judged(goTest, ran(1, inCart("TestEmpty", run.TestFailed), inCart("TestNil", run.TestPassed)))
	unbuilt := ran(1, run.Test{Name: "x/cart", Group: "cart", Outcome: run.TestUnbuilt, Whole: true})
	clash, passing := unbuilt, ran(0, inCart("TestEmpty/sub", run.TestPassed))
	clash.Output = "TestEmpty redeclared in this block"
	for name, c := range map[string]struct {
		base []run.Command
		want run.ReproductionState
	}{
		"passes":                 {[]run.Command{passing, passing}, run.Reproduced},
		"passes only at first":   {[]run.Command{passing, ran(1, inCart("TestEmpty", run.TestFailed))}, run.UndecidedForBase},
		"fails":                  {[]run.Command{ran(1, inCart("TestEmpty", run.TestFailed))}, run.FailsOnBase},
		"skips the one":          {[]run.Command{ran(0, inCart("TestEmpty", run.TestSkipped), inCart("TestNil", run.TestPassed))}, run.UndecidedForBase},
		"lacks the code":         {[]run.Command{unbuilt}, run.ReproducedOnHead},
		"has a test of its name": {[]run.Command{clash}, run.UndecidedForBase},
		"cannot be set up":       {[]run.Command{{Stage: "setup", ExitCode: 1}}, run.UndecidedForBase},
	} {
		got, failing := compare(head, judged(goTest, c.base...))
		if shows := (run.Reproduction{State: got}).Shows(); got != c.want || shows != slices.Equal(failing, []string{"cart::TestEmpty"}) {
			t.Errorf("the base %s: got %s with %q, want %s", name, got, failing, c.want)
		}
	}
}

func TestOnlyThePassOfWhatFailedCloses(t *testing.T) {
	t.Parallel()
	now := judged(goTest, ran(0, inCart("TestEmpty", run.TestSkipped), inCart("TestNil", run.TestPassed)))
	testutil.Equal(t, now.against([]string{"cart::TestEmpty"}), run.TestNotSelected)
	testutil.Equal(t, now.against([]string{"cart::TestNil"}), run.PassesOnHead)
	testutil.Equal(t, judged(run.TestFile{Path: "a", Command: "sh a"}, run.Command{Stage: "verify"}).against([]string{"a::x"}), run.TestNotSelected)
}

func TestSuggestionsApplyCleanly(t *testing.T) {
	t.Parallel()
	const source = "func f() {\n\ta()\n\tb()\n\tc()\n}\n"
	for name, c := range map[string]struct {
		source                string
		first, last           int
		given, mended, result string
	}{
		"as it is":               {source, 3, 3, "\tB()\n", "\tB()", "func f() {\n\ta()\n\tB()\n\tc()\n}\n"},
		"repeats the line above": {source, 3, 3, "\ta()\n\tB()", "\tB()", "func f() {\n\ta()\n\tB()\n\tc()\n}\n"},
		"repeats all around":     {source, 3, 3, "func f() {\n\ta()\n\tB()\n\tc()\n}", "\tB()", "func f() {\n\ta()\n\tB()\n\tc()\n}\n"},
		"a range":                {source, 2, 4, "\tall()", "\tall()", "func f() {\n\tall()\n}\n"},
		"closes its own block":   {source, 4, 4, "\tif x {\n\t\tc()\n\t}", "\tif x {\n\t\tc()\n\t}", "func f() {\n\ta()\n\tb()\n\tif x {\n\t\tc()\n\t}\n}\n"},
		"the code has it twice":  {"a\na\n", 2, 2, "a\nb", "a\nb", "a\na\nb\n"},
		"CRLF":                   {"a\r\nb\r\n", 2, 2, "a\nB\nC", "B\nC", "a\r\nB\r\nC\r\n"},
		"repeats, unindented":    {source: source, first: 3, last: 3, given: "a()\n\tB()"},
		"only repeats":           {source: source, first: 3, last: 3, given: "\ta()"},
		"changes nothing":        {source: source, first: 3, last: 3, given: "\ta()\n\tb()"},
		"beyond the file":        {source: source, first: 5, last: 6, given: "x"},
	} {
		if mended, result := apply(c.source, c.first, c.last, c.given); mended != c.mended || result != c.result {
			t.Errorf("%s: got %q, which makes %q", name, mended, result)
		}
	}
}
