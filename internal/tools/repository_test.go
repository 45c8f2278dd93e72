package tools

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"swarmbot/internal/git/repo"
	"swarmbot/internal/testutil"
)

// fetched returns a store with the commits of the repository in dir.
func fetched(t *testing.T, dir string) *repo.Repo {
	t.Helper()
	objects := testutil.Must(repo.Init(t.Context(), filepath.Join(t.TempDir(), "store")))(t)
	testutil.OK(t, objects.Fetch(t.Context(), repo.Remote{URL: dir}, "+refs/heads/main:refs/heads/main"))
	return objects
}

func TestRepository(t *testing.T) {
	t.Parallel()
	outside := filepath.Join(t.TempDir(), "secret")
	testutil.OK(t, os.WriteFile(outside, []byte("hidden"), 0o644))
	dir := testutil.Repo(t, map[string]string{"old.txt": "old"})
	for name, target := range map[string]string{"in": "main.py", "out": outside, "up": "../../../../../.." + outside} {
		testutil.OK(t, os.Symlink(target, filepath.Join(dir, name)))
	}
	head := testutil.Commit(t, dir, map[string]string{
		"main.py": "one\ntwo\r\nthree", "src/a/util.py": "x = 2 # Two\fpages\n", "app/[id]/page.ts": "",
		"logo.png": "two\x00", "line\nbreak": "--two\n", "src/caf\xe9": "été\r\n",
	})
	b := NewBroker(100, Repository(fetched(t, dir), func() string { return head })...)

	for _, c := range []struct {
		tool      string
		args      Args
		text, err string
	}{
		{"list_files", nil, "app/[id]/page.ts\nin\n\"line\\nbreak\"\nlogo.png\nmain.py\nold.txt\nout\nsrc/a/util.py\n\"src/caf\\xe9\"\nup", ""},
		{"list_files", Args{"glob": "*.py"}, "main.py\nsrc/a/util.py", ""},
		{"list_files", Args{"glob": "./*.py"}, "main.py", ""},
		{"list_files", Args{"glob": "src/**/*.{py,go}"}, "src/a/util.py", ""},
		{"list_files", Args{"glob": "app/[id]/"}, "app/[id]/page.ts", ""},
		{"list_files", Args{"glob": "*.rs"}, "", ""},
		{"list_files", Args{"glob": "[a"}, "", "not a valid glob"},
		{"list_files", Args{"glob": "../*"}, "", "outside the repository"},

		{"read_file", Args{"path": "./src/../main.py"}, "one\ntwo\r\nthree", ""},
		{"read_file", Args{"path": "main.py", "start": 2, "end": 2}, "two\r\n", ""},
		{"read_file", Args{"path": "main.py", "start": 3, "end": 99}, "three", ""},
		{"read_file", Args{"path": "main.py", "start": 4}, "", "the file has 3 lines"},
		{"read_file", Args{"path": "main.py", "start": 3, "end": 2}, "", "not a range"},
		{"read_file", Args{"path": "app/[id]/page.ts", "start": 1}, "", ""},
		{"read_file", Args{"path": `"line\nbreak"`}, "--two\n", ""},
		{"read_file", Args{"path": `"src/caf\xe9"`}, "été\r\n", ""},
		{"read_file", Args{"path": "logo.png"}, "", "binary file of 4 bytes"},
		{"read_file", Args{"path": "src"}, "", "is a directory"},
		{"read_file", Args{"path": "absent"}, "", "no such file: absent"},
		{"read_file", Args{"path": "in", "end": 1}, "one\n", ""},
		{"read_file", Args{"path": "out"}, "", "no such file"},
		{"read_file", Args{"path": "up"}, "", "no such file"},
		{"read_file", Args{"path": ".git/config"}, "", "no such file"},
		{"read_file", Args{"path": outside}, "", "outside the repository"},
		{"read_file", Args{"path": "src/../../secret"}, "", "outside the repository"},

		{"search", Args{"pattern": `(?i)\btwo\b`, "glob": "*.py"}, "main.py:2:two\nsrc/a/util.py:1:x = 2 # Two pages", ""},
		{"search", Args{"pattern": "--two"}, `"line\nbreak":1:--two`, ""},
		{"search", Args{"pattern": "^two$"}, "main.py:2:two", ""},
		{"search", Args{"pattern": "(?i)^[ÉÈ]t[éè]$"}, `"src/caf\xe9":1:été`, ""},
		{"search", Args{"pattern": "hidden"}, "", ""},
		{"search", Args{"pattern": "("}, "", "parenthesis"},
		{"search", Args{"pattern": ""}, "", "empty"},

		{"git_log", Args{"path": "--all"}, "", ""},
		{"git_log", Args{"path": ":(top)main.py"}, "", ""},
		{"git_log", Args{"path": ".."}, "", "outside the repository"},
	} {
		got := b.Call(t.Context(), Call{Name: c.tool, Args: c.args})
		if got.Text != c.text || !strings.Contains(got.Error, c.err) || c.err == "" && got.Error != "" {
			t.Errorf("%s(%v) = %+v, want %+v", c.tool, c.args, got, Result{Text: c.text, Error: c.err})
		}
	}

	log := []string{"log", "--abbrev=12", "--format=%h %as %an: %s"}
	testutil.Equal(t, b.Call(t.Context(), Call{Name: "git_log"}).Text, testutil.Git(t, dir, log...))
	testutil.Equal(t, b.Call(t.Context(), Call{Name: "git_log", Args: Args{"path": "src"}}).Text, testutil.Git(t, dir, append(log, "src")...))

	head = testutil.Git(t, dir, "rev-parse", "HEAD^")
	testutil.Equal(t, b.Call(t.Context(), Call{Name: "list_files"}), Result{Text: "old.txt"})
}

func TestHundredThousandFiles(t *testing.T) {
	t.Parallel()
	// One directory of 200 files, 500 times over, with no checkout to write.
	files := map[string]string{}
	for i := range 200 {
		files[fmt.Sprintf("file%03d.txt", i)] = fmt.Sprintf("content %d\n", i)
	}
	dir := testutil.Repo(t, files)
	tree := testutil.Git(t, dir, "rev-parse", "HEAD^{tree}")
	objects := fetched(t, dir)
	entries := map[string]repo.Entry{}
	for i := range 500 {
		entries[fmt.Sprintf("dir%03d", i)] = repo.Entry{Mode: repo.ModeDir, ID: tree}
	}
	root := testutil.Must(objects.Edit(repo.EmptyTree, entries))(t)
	head := testutil.Must(objects.Commit(t.Context(), repo.Commit{Tree: root, Message: "Many files"}))(t)
	b := NewBroker(100, Repository(objects, func() string { return head })...)

	got := b.CallAll(t.Context(), []Call{
		{Name: "read_file", Args: Args{"path": "dir499/file199.txt"}},
		{Name: "search", Args: Args{"pattern": "content 199", "glob": "dir499"}},
		{Name: "list_files", Args: Args{"glob": "file199.txt"}},
		{Name: "list_files"},
		{Name: "search", Args: Args{"pattern": "content"}},
	})
	testutil.Equal(t, got[:2], []Result{{Text: "content 199\n"}, {Text: "dir499/file199.txt:1:content 199"}})
	testutil.Equal(t, len(strings.Fields(got[2].Text)), 500)
	for _, long := range got[3:] {
		testutil.Contains(t, long.Text[strings.LastIndex(long.Text, "\n")+1:], "[cut:")
	}
}

func TestOversizedFileIsNotRead(t *testing.T) {
	t.Parallel()
	dir := testutil.Repo(t, map[string]string{"large": strings.Repeat("x", maxFile+1)})
	objects := fetched(t, dir)
	head := testutil.Must(objects.Resolve(t.Context(), "refs/heads/main"))(t)
	b := NewBroker(1, Repository(objects, func() string { return head })...)
	testutil.Contains(t, b.Call(t.Context(), Call{Name: "read_file", Args: Args{"path": "large"}}).Error, "larger than 50 MB")
}
