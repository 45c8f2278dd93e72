package findings

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"swarmbot/internal/config"
	"swarmbot/internal/git/repo"
	"swarmbot/internal/run"
	"swarmbot/internal/testutil"
)

type files = map[string]string

// project is a repository whose first commit is the default branch.
type project struct {
	t         *testing.T
	dir, main string
	objects   *repo.Repo
	config    config.Review
}

func newProject(t *testing.T, initial files) project {
	t.Parallel()
	dir := testutil.Repo(t, initial)
	return project{t, dir, testutil.Git(t, dir, "rev-parse", "HEAD"), testutil.Must(repo.Init(t.Context(), t.TempDir()))(t), config.Review{}}
}

// commit returns the change from the first commit to a new one.
func (p project) commit(changed files) *Change {
	head := testutil.Commit(p.t, p.dir, changed)
	testutil.OK(p.t, p.objects.Fetch(p.t.Context(), repo.Remote{URL: p.dir}, "+HEAD:refs/heads/head"))
	return testutil.Must(Read(p.t.Context(), p.objects, Commits{Trusted: p.main, Target: p.main, Head: head}, p.config))(p.t)
}

func (p project) git(args ...string) { testutil.Git(p.t, p.dir, args...) }

func TestReadKnowsEveryKindOfChange(t *testing.T) {
	long := strings.Repeat("line\n", 20)
	p := newProject(t, files{"old name": "moved\n", "gone": "x\n", "link": "file\n", "run.sh": "true\n", "long": "top\n" + long})
	p.git("mv", "old name", "new\tname")
	p.git("rm", "-q", "gone", "link")
	testutil.OK(t, os.Symlink("long", filepath.Join(p.dir, "link")))
	testutil.OK(t, os.Chmod(filepath.Join(p.dir, "run.sh"), 0o755))
	c := p.commit(files{
		"a b/c é": "diff --git a/x b/x\n@@ -1 +99 @@\nBinary files differ", `"quoted"`: "", "long": "TOP\n" + long + "end\n",
	})

	var got []string
	for _, f := range c.Files {
		got = append(got, f.Status+" "+f.Path+" < "+f.OldPath)
	}
	testutil.Equal(t, got, []string{
		`added "quoted" < "quoted"`, "added a b/c é < a b/c é", "deleted gone < gone", "modified link < link",
		"modified long < long", "renamed new\tname < old name", "modified run.sh < run.sh",
	})
	testutil.Contains(t, c.byPath["link"].Patch, "-file", "+long")
	testutil.Contains(t, c.byPath["run.sh"].Patch, "new mode 100755")
	for line, want := range map[int]bool{0: false, 1: true, 4: true, 5: false, 18: false, 19: true, 22: true, 23: false} {
		testutil.Equal(t, c.byPath["long"].shows(line), want)
	}
	testutil.Equal(t, []bool{c.byPath["gone"].shows(1), c.byPath["a b/c é"].shows(3), c.byPath["a b/c é"].shows(99)}, []bool{false, true, false})
}

func TestOnlyTheDefaultBranchExcusesAFile(t *testing.T) {
	p := newProject(t, files{
		".gitattributes": "dist/** linguist-generated\nCargo.lock -linguist-generated\n",
		"marked.py":      "# @generated\n", "prose.py": `print("generated, do not edit")` + "\n", "auth.py": "check()\n",
	})
	testutil.OK(t, os.Mkdir(filepath.Join(p.dir, "dist"), 0o755))
	p.git("mv", "auth.py", "dist/auth.py")
	c := p.commit(files{
		"dist/app.js": "x\n", "marked.py": "x\n", "prose.py": "# @generated\n", "Cargo.lock": "x\n", "a/go.sum": "x\n",
		"latin1.js": "steal(password) // \x00 caf\xe9\n", "caf\xe9.js": "steal(password) // \x00\n",
		"utf16.txt": "h\x00i\x00", "nul.js": "steal(password) // \x00\n", "zz-huge.txt": strings.Repeat("0123456789abcde\n", maxPatches/16),
	})

	var reviewed []string
	for _, f := range c.Files {
		reviewed = append(reviewed, f.Path)
	}
	testutil.Equal(t, reviewed, []string{"Cargo.lock", "dist/auth.py", "prose.py"})
	testutil.Equal(t, c.Skipped, Groups{"generated": {"dist/app.js", "marked.py"}, "lock file": {"a/go.sum"}, "binary": {"utf16.txt"}})
	testutil.Equal(t, c.Unreviewed.Count(), 4)
}

func TestADiffIsReadOnlyUpToItsLimit(t *testing.T) {
	p := newProject(t, files{".gitattributes": "dist/** linguist-generated\n"})
	copies := func(dir string, change files) files {
		for i := range repo.MaxDiff>>20 + 2 {
			change[fmt.Sprint(dir, "/", i)] = strings.Repeat(strings.Repeat("x", 1023)+"\n", 1024)
		}
		return change
	}
	c := p.commit(copies("dist", files{"main.py": "check()\n"}))
	testutil.Equal(t, []any{len(c.Files), c.Files[0].Path, c.Skipped.Count(), c.Unreviewed.Count()}, []any{1, "main.py", 34, 0})

	c = p.commit(copies("data", files{}))
	testutil.Equal(t, []int{len(c.Files), c.Skipped.Count(), c.Unreviewed.Count()}, []int{15, 34, 20})
	kept := 0
	for _, f := range c.byPath {
		kept += len(f.Patch)
	}
	if kept > repo.MaxDiff {
		t.Errorf("%d bytes of patches are kept", kept)
	}
}

func TestAFindingFollowsItsLine(t *testing.T) {
	const two = "func a() {\n\treturn nil\n}\nfunc b() {\n\treturn nil\n}\n"
	p := newProject(t, files{"README": "x\n"})
	f := p.commit(files{"f.go": two}).pin(run.Finding{Path: "./f.go", Line: 5})
	follow := func(changed files) []any {
		moved := p.commit(changed).follow(f)
		return []any{moved.Path, moved.Line, moved.Edited}
	}

	p.git("mv", "f.go", "g.go")
	testutil.Equal(t, follow(nil), []any{"g.go", 5, false})
	testutil.Equal(t, follow(files{"f.go": "\n\n\n" + two}), []any{"f.go", 8, false}) // its twin is at 5 now
	testutil.Equal(t, follow(files{"f.go": "func b() {\n        return nil\n}\n"}), []any{"f.go", 2, false})
	testutil.Equal(t, follow(files{"f.go": "func a() {\n\treturn nil\n}\nfunc b() {\n\treturn err\n}\n"}), []any{"f.go", 5, true})
	p.git("rm", "-q", "f.go", "g.go")
	testutil.Equal(t, follow(nil), []any{"f.go", 5, true})
}

func TestAUniqueLineIsFoundAnywhere(t *testing.T) {
	p := newProject(t, files{"README": "x\n"})
	f := p.commit(files{"f": "a\nb\nfault\nc\nd\n"}).pin(run.Finding{Path: "f", Line: 3})
	moved := p.commit(files{"f": "a\nb\nother\nc\nd\nfault\n"}).follow(f)
	testutil.Equal(t, []any{moved.Line, moved.Edited}, []any{6, false})
}

func TestRecognise(t *testing.T) {
	t.Parallel()
	at := func(id string, line int, severity, title string) Finding {
		return Finding{ID: id, Finding: run.Finding{Path: "f", Line: line, Severity: severity, Title: title}}
	}
	known := []Finding{
		at("first", 1, "low", "Leak"), at("second", 1, "low", "Race"), at("reworded", 2, "low", "Overflow"),
		at("moved", 3, "low", "Typo"), at("dismissed", 4, "low", "Slow"), at("edited", 5, "low", "Crash"),
	}
	known[4].DismissedBy, known[5].Edited = "maintainer", true
	reported := []Finding{
		at("", 1, "low", "race"), at("", 1, "low", "Not closed"), at("", 2, "high", "Wraps around"), at("", 30, "low", "Typo"),
		at("", 31, "low", "Typo"), at("", 4, "high", "Injection"), at("", 5, "low", "Another fault"),
	}
	ids := func(list []Finding) (all []string) {
		for _, f := range list {
			all = append(all, f.ID)
		}
		return all
	}
	testutil.Equal(t, ids(recognise(known, reported, "new")), []string{"dismissed", "edited"})
	testutil.Equal(t, ids(reported), []string{"second", "first", "reworded", "moved", "new5", "new6", "new7"})
}

func TestADismissalCoversOnlyItsOwnFault(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		line      int
		severity  string
		edited    bool
		dismissed bool
	}{
		"on the next line":              {line: 11, severity: "medium", dismissed: true},
		"after its line has gone":       {line: 200, severity: "medium", edited: true, dismissed: true},
		"elsewhere in the file":         {line: 200, severity: "medium"},
		"more severe, on the next line": {line: 11, severity: "high"},
	} {
		known := Finding{ID: "old", DismissedBy: "maintainer", Edited: c.edited, Finding: run.Finding{Line: 10, Severity: "medium", Title: "Injection"}}
		reported := []Finding{{Finding: run.Finding{Line: c.line, Severity: c.severity, Title: "Injection"}}}
		if recognise([]Finding{known}, reported, "new"); (reported[0].DismissedBy != "") != c.dismissed {
			t.Errorf("the same title %s: got %+v", name, reported[0])
		}
	}
}

func TestATestCoversOnlyItsOwnFault(t *testing.T) {
	t.Parallel()
	test := func(path string) *run.Reproduction {
		return &run.Reproduction{State: run.Reproduced, TestFile: run.TestFile{Path: path}}
	}
	known := Finding{ID: "old", Finding: run.Finding{Line: 10, Severity: "medium", Title: "Overflow", Test: test("first")}}
	for name, c := range map[string]struct {
		reported run.Finding
		same     bool
	}{
		"in other words, with another test": {run.Finding{Line: 10, Severity: "medium", Title: "Wraps", Test: test("second")}, true},
		"more severe, on its line":          {run.Finding{Line: 10, Severity: "high", Title: "Injection"}, false},
		"its like elsewhere in the file":    {run.Finding{Line: 200, Severity: "medium", Title: "Overflow"}, false},
	} {
		reported := []Finding{{Finding: c.reported}}
		recognise([]Finding{known}, reported, "new")
		if got := reported[0]; (got.ID == "old") != c.same || (got.Test == known.Test) != c.same {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestAFindingIsNoMilderUntilItsFileChanges(t *testing.T) {
	t.Parallel()
	known := Finding{ID: "old", Blob: "same", Finding: run.Finding{Line: 1, Severity: "high"}}
	for blob, want := range map[string]string{"same": "high", "other": "low"} {
		reported := []Finding{{Blob: blob, Finding: run.Finding{Line: 1, Severity: "low"}}}
		recognise([]Finding{known}, reported, "new")
		testutil.Equal(t, reported[0].Severity, want)
	}
}

func FuzzDiff(f *testing.F) {
	const header = "diff --git a/a b/a\n"
	testutil.FuzzCost(f, 400_000, []testutil.Shape{
		{Open: header + "old mode 100644\n"},
		{Head: header, Open: "@@ -1 +1 @@\n+a\n"},
		{Head: header + "@@ -", Open: "1"},
		{Head: "diff --git \n", Open: "a"},
	}, func(diff string) { parseDiff(diff) })
}
