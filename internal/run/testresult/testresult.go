// Package testresult has the result of one test. It imports nothing, so that the
// wrapper of test runners, which needs it, starts before the rest of the program.
package testresult

// Test is the result of one test, or of a file or package that did not load.
type Test struct {
	// Name is unique in its report, and the same for the same test at another commit.
	Name string `json:"name"`
	// Group is the test's file, or its package, class or target where the runner
	// names no file. Paths start at the repository's root.
	Group   string  `json:"group"`
	Outcome Outcome `json:"outcome"`
	// Whole means that this entry stands for all of Group, which was not built or
	// loaded. With an empty Group, it stands for every test that the report lacks.
	Whole bool `json:"whole,omitempty"`
}

// Outcome is how a test ended.
type Outcome string

// The outcomes of a test.
const (
	Passed  Outcome = "passed"
	Failed  Outcome = "failed"
	Skipped Outcome = "skipped" // also one that is expected to fail, or is still to be written
	Unbuilt Outcome = "unbuilt" // failed because something could not be compiled or imported
)

// Failed reports whether the test failed, for any reason.
func (t Test) Failed() bool { return t.Outcome == Failed || t.Outcome == Unbuilt }
