package findings

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"swarmbot/internal/config"
	"swarmbot/internal/run"
	"swarmbot/internal/testutil"
)

func TestOnlyWhatACompleteReviewHasSeenIsLeftOut(t *testing.T) {
	p := newProject(t, files{"README": "x\n"})
	first := p.commit(files{"a": "a\n", "b": "b\n"})
	last := Verdict{Commit: first.Head, MergeBase: first.Base, Result: run.Result{Status: run.NoChanges}}
	anew := func(c *Change, change func(*Verdict)) (paths []string) {
		b, v := Brief{Change: c}, last
		change(&v)
		if testutil.OK(t, b.narrow(t.Context(), v)); b.since == "" {
			return []string{"all"}
		}
		for _, f := range b.changed {
			paths = append(paths, f.Path)
		}
		return paths
	}

	// The author rebases on a main that has moved, and edits b.
	p.git("reset", "-q", "--hard", p.main)
	p.main = testutil.Commit(t, p.dir, files{"README": "y\n"})
	second := p.commit(files{"a": "a\n", "b": "B\n"})
	testutil.Equal(t, anew(second, func(*Verdict) {}), []string{"b"})
	for name, change := range map[string]func(*Verdict){
		"was incomplete":         func(v *Verdict) { v.Status = run.Incomplete },
		"skipped a file":         func(v *Verdict) { v.Skipped = Groups{"review.ignore": {"a"}} },
		"is of a lost commit":    func(v *Verdict) { v.Commit = "0123456789012345678901234567890123456789" },
		"had more in its base":   func(v *Verdict) { v.MergeBase = first.Head },
		"is of an older release": func(v *Verdict) { v.MergeBase = "" },
	} {
		if got := anew(second, change); len(got) != 1 || got[0] != "all" {
			t.Errorf("the last review %s, yet only %q is looked at", name, got)
		}
	}
}

func TestIgnoringAPathDoesNotExcuseAMoveThere(t *testing.T) {
	checks := strings.Repeat("check()\n", 20)
	p := newProject(t, files{"auth.py": checks, "docs/a": "a\n"})
	p.config = config.Review{Ignore: []string{"docs/**"}}
	p.git("mv", "auth.py", "docs/auth.py")
	c := p.commit(files{"docs/a": "b\n"})
	testutil.Equal(t, []any{c.Skipped, c.Files[0].Path}, []any{Groups{"review.ignore": {"docs/a"}}, "docs/auth.py"})

	// Nor an edit there, after the move was reviewed.
	b := Brief{Change: p.commit(files{"docs/auth.py": checks + "skip()\n"})}
	testutil.OK(t, b.narrow(t.Context(), Verdict{Commit: c.Head, MergeBase: c.Base, Skipped: c.Skipped, Result: run.Result{Status: run.NoChanges}}))
	testutil.Equal(t, []string{b.Files[0].Path, b.since}, []string{"docs/auth.py", ""})
}

func TestATestWithNoResultLeavesItsFindingToAModel(t *testing.T) {
	t.Parallel()
	test := run.Reproduction{State: run.Reproduced, Head: "old", Base: "base", TestFile: run.TestFile{Path: "t"}}
	b := Brief{Change: &Change{Head: "new", Base: "base"}}
	retests := map[string]run.Reproduction{}
	for _, state := range []run.ReproductionState{run.Reproduced, run.PassesOnHead, run.TestDoesNotLoad} {
		b.known = append(b.known, Finding{ID: string(state), Finding: run.Finding{Test: &test}})
		retests[string(state)] = run.Reproduction{State: state, Head: "new", Base: "base", TestFile: test.TestFile}
	}
	request := b.Request(retests).(map[string]any)
	var known []any
	for _, f := range request["known"].([]map[string]any) {
		known = append(known, f["id"])
		// Copies of the released recipe pass these to a dataclass, so one more would break them.
		testutil.Equal(t, slices.Sorted(maps.Keys(f)), strings.Fields("body dismissed edited id line path severity title"))
	}
	testutil.Equal(t, []any{len(b.Tests()), known, request["reproduced"]}, []any{3, []any{"reproduced", "unbuilt"}, []string{"reproduced"}})
}
