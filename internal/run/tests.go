package run

import "swarmbot/internal/run/testresult"

// TestReport is what the test runners behind one command said of each test.
type TestReport struct {
	Runners []string `json:"runners,omitempty"` // the known runners that started, such as "pytest"
	Tests   []Test   `json:"tests,omitempty"`
	// Problem says why a report could not be read. Tests is then empty.
	Problem string `json:"problem,omitempty"`
}

// Test is the result of one test.
type Test = testresult.Test

// TestOutcome is how a test ended.
type TestOutcome = testresult.Outcome

// The outcomes of a test.
const (
	TestPassed  = testresult.Passed
	TestFailed  = testresult.Failed
	TestSkipped = testresult.Skipped
	TestUnbuilt = testresult.Unbuilt
)
