package run

import "slices"

// TestSummary is what a check found out about single tests.
type TestSummary struct {
	Passed  int `json:"passed,omitempty"`
	Failed  int `json:"failed,omitempty"`
	Skipped int `json:"skipped,omitempty"`
	Known   int `json:"known,omitempty"` // how many of Failed are in known_failures

	// None means that the commands passed without running a test.
	None bool `json:"none,omitempty"`

	Flaky       []string `json:"flaky,omitempty"`        // failed, and passed when repeated
	NewFailures []string `json:"new_failures,omitempty"` // the base does not have these
	OldFailures []string `json:"old_failures,omitempty"` // the base has these too
	Ignored     []string `json:"ignored,omitempty"`      // failed in a command whose exit status is 0

	// Dropped is set in a review: the tests that pass on the base, and that the change removes or skips.
	Dropped []Weakened `json:"dropped,omitempty"`

	// These are the old tests that do not pass on the new code.
	Weakened  []Weakened `json:"weakened,omitempty"`
	Rewritten []string   `json:"rewritten,omitempty"` // into tests that fail on the old code
	// Unsure means that some were accepted only because the old code cannot build what took their place.
	Unsure bool `json:"unsure,omitempty"`
}

// WeakenedNames returns the names of what was weakened.
func (s TestSummary) WeakenedNames() []string {
	names := []string{}
	for _, w := range s.Weakened {
		names = append(names, w.Name)
	}
	return names
}

// Weakened is a test, or a file of the test side, that no longer checks what it did.
type Weakened struct {
	Name string    `json:"name"`
	How  Weakening `json:"how"`
}

// Weakening says what a change did to a test that it does not pass.
type Weakening string

// The kinds of weakening.
const (
	Removed  Weakening = "removed"
	Skipped  Weakening = "skipped"
	Loosened Weakening = "loosened"
)

// Proof says whether any test tells a change from the code before it.
type Proof struct {
	Verdict ProofVerdict `json:"verdict"`
	Tests   []string     `json:"tests,omitempty"` // that fail on the old code

	CommentsOnly bool `json:"comments_only,omitempty"`
	// Testable means that an untested change is to source code, in a project whose tests run.
	Testable bool `json:"testable,omitempty"`

	Unnoticed []Place `json:"unnoticed,omitempty"` // hunks that can be undone with no test failing
	Untried   int     `json:"untried,omitempty"`   // hunks for which there was no time
}

// ProofVerdict is the result of running a change's tests on the old code.
type ProofVerdict string

// The verdicts of a proof.
const (
	Proven    ProofVerdict = "proven"     // a new or edited test fails there
	Weak      ProofVerdict = "weak"       // it fails only because it cannot be built or imported
	Untested  ProofVerdict = "untested"   // code changed, and no such test fails
	NotNeeded ProofVerdict = "not_needed" // only tests, docs or comments changed
)

// Place is a line of a file.
type Place struct {
	Path string `json:"path"`
	Line int    `json:"line"`
}

// Doubt says why a check in which no command fails does not verify its commit.
type Doubt string

// The reasons for the status Unverified.
const (
	DoubtNoCommand Doubt = "no_command"
	DoubtWeakened  Doubt = "weakened"
	DoubtIgnored   Doubt = "ignored" // a command passed although a test in it failed
	DoubtNoTests   Doubt = "no_tests"
	DoubtRewritten Doubt = "rewritten" // the commands tested other content than the commit's
)

// Doubt returns "" if c being OK verifies its commit. A nil check ran no command.
func (c *Check) Doubt() Doubt {
	switch {
	case c == nil || !slices.ContainsFunc(c.Commands, Command.Verifies):
		return DoubtNoCommand
	case len(c.Tests.Weakened) > 0:
		return DoubtWeakened
	case len(c.Tests.Ignored) > 0:
		return DoubtIgnored
	case c.Tests.None:
		return DoubtNoTests
	case len(c.Unsettled) > 0:
		return DoubtRewritten
	}
	return ""
}
