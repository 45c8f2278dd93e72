package findings

import (
	"slices"

	"swarmbot/internal/run"
)

// Tests returns, by the ids of the known findings, the tests that have yet to run on
// this diff. They come from the database, never from a comment, which people can edit.
func (b Brief) Tests() map[string]run.Reproduction {
	tests := map[string]run.Reproduction{}
	for _, f := range b.known {
		if f.Reproduced() && !b.stillFails(f) {
			tests[f.ID] = *f.Test
		}
	}
	return tests
}

// applyRetests closes the findings whose tests pass, and notes how the others ended.
func (m *lastReview) applyRetests(retests map[string]run.Reproduction) {
	var open []Finding
	for _, f := range m.Findings {
		switch now, ran := retests[f.ID]; {
		case !ran || !f.Reproduced() || now.TestFile != f.Test.TestFile:
		case now.State == run.PassesOnHead:
			f.ClosedAt = now.Head
			m.Closed = append(m.Closed, f)
			continue
		case now.Shows():
			f.Test, f.Undecided = &now, ""
		default:
			f.Undecided = now.State
		}
		open = append(open, f)
	}
	m.Findings = open
}

// proven reports whether the latest run of f's test showed the fault.
func (f Finding) proven() bool { return f.Reproduced() && f.Undecided == "" }

// stillFails reports whether that run was on this very diff.
func (c *Change) stillFails(f Finding) bool {
	return f.proven() && f.Test.Head == c.Head && f.Test.Base == c.Base
}

// RegressionTests returns the tests that show the open findings.
func (v Verdict) RegressionTests() (tests []run.TestFile) {
	for _, f := range v.Open() {
		if f.proven() && !slices.Contains(tests, f.Test.TestFile) {
			tests = append(tests, f.Test.TestFile)
		}
	}
	return tests
}

// LostTests returns the tests that the change removes, skips or loosens.
func (v Verdict) LostTests() []run.Weakened {
	tests := v.Tests()
	return append(slices.Clone(tests.Weakened), slices.DeleteFunc(slices.Clone(tests.Dropped), func(dropped run.Weakened) bool {
		return slices.Contains(tests.WeakenedNames(), dropped.Name)
	})...)
}
