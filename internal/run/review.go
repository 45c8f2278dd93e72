package run

import "slices"

// Finding is a problem that a review reported.
type Finding struct {
	Path       string `json:"path"`
	Line       int    `json:"line"`
	Severity   string `json:"severity"` // high, medium or low
	Title      string `json:"title"`
	Body       string `json:"body,omitempty"`
	Suggestion string `json:"suggestion,omitempty"` // replaces the lines from Line to LastLine

	EndLine int           `json:"end_line,omitempty"` // 0 for one line
	Test    *Reproduction `json:"test,omitempty"`
}

// LastLine returns the last of the finding's lines.
func (f Finding) LastLine() int { return max(f.Line, f.EndLine) }

// Reproduced reports whether the host has seen the finding's test show the fault.
func (f Finding) Reproduced() bool { return f.Test != nil && f.Test.Shows() }

// TestFile is a test, and the command that runs it from the repository's root.
type TestFile struct {
	Path    string `json:"path"`
	Content string `json:"content"`
	Command string `json:"command"`
}

// Reproduction is the test of a finding, with what the host saw when it ran that.
type Reproduction struct {
	TestFile
	State   ReproductionState `json:"state"`
	Failing []string          `json:"failing,omitempty"` // the tests that show the fault, if a runner names them
	Output  string            `json:"output,omitempty"`  // of the run that decided State
	Head    string            `json:"head,omitempty"`
	Base    string            `json:"base,omitempty"`
}

// Shows reports whether the test fails because of the change.
func (r Reproduction) Shows() bool { return r.State == Reproduced || r.State == ReproducedOnHead }

// Decides reports whether the test shows the fault, or that there is none.
func (r Reproduction) Decides() bool { return r.Shows() || r.State == PassesOnHead }

// ReproductionState is what the runs of a finding's test showed.
type ReproductionState string

// The states of a reproduction. Only the first three prove anything.
const (
	Reproduced       ReproductionState = "reproduced" // it fails on the head, and passes on the base
	ReproducedOnHead ReproductionState = "head_only"  // it fails on the head, and needs code that the base lacks
	PassesOnHead     ReproductionState = "passes"

	TestRefused      ReproductionState = "refused" // Output says why
	TestLacksSetup   ReproductionState = "no_setup"
	TestTimedOut     ReproductionState = "timed_out"
	TestDoesNotLoad  ReproductionState = "unbuilt"
	TestNotSelected  ReproductionState = "no_test"
	TestIsIgnored    ReproductionState = "ignored" // the command ends the same with the file broken
	TestIsFlaky      ReproductionState = "flaky"
	OtherFailure     ReproductionState = "other_failure" // the command fails, but not in the file's tests
	FailsOnBase      ReproductionState = "fails_on_base"
	UndecidedForBase ReproductionState = "base_unknown" // it fails on the head, and has no result on the base
)

// Exploration is the built-in agent's work on a question. Nothing that it
// changes is kept, so of Thread it has no commit. Its ids are e1, e2, ...
type Exploration struct {
	Thread
	Tests []TestFile `json:"tests,omitempty"` // in a review, the last that it had the host run from each path
}

// Agents returns the threads, and then the explorations.
func (s State) Agents() []Thread {
	all := slices.Clone(s.Threads)
	for _, e := range s.Explorations {
		all = append(all, e.Thread)
	}
	return all
}

func (s *State) putExploration(e Exploration) {
	if i := slices.IndexFunc(s.Explorations, func(old Exploration) bool { return old.ID == e.ID }); i >= 0 {
		s.Explorations[i] = e
	} else {
		s.Explorations = append(s.Explorations, e)
	}
}

// putFinding adds a finding, unless a resume or a retry reports it again.
func (s *State) putFinding(f Finding) {
	i := slices.IndexFunc(s.Findings, func(old Finding) bool {
		return old.Path == f.Path && old.Line == f.Line && old.Severity == f.Severity && old.Title == f.Title && old.Body == f.Body
	})
	if i < 0 {
		s.Findings = append(s.Findings, f)
	} else if f.Reproduced() {
		s.Findings = slices.Replace(slices.Clone(s.Findings), i, i+1, f)
	}
}
