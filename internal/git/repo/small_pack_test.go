package repo

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"swarmbot/internal/testutil"
)

func TestCompareAgreesWithGit(t *testing.T) {
	t.Parallel()
	here, base := mirrored(t, testutil.Repo(t, files{"a": "1\n", "d/kept": "2\n", "d/e/edited": "3\n", "file": "4\n", "dir/x": "5\n"}))
	head := change(t, here, base, files{"a": "", "d/e/edited": "6\n", "d.txt": "7\n", "file/inner": "8\n", "dir": "9\n", "\xff\n": "0\n"})
	root := testutil.Must(here.readDir(testutil.Must(here.TreeOf(head))(t)))(t)
	root["d"], root["d.txt"] = Entry{"40755", root["d"].ID}, Entry{"100664", root["d.txt"].ID}
	odd := testutil.Must(here.writeDir(map[string]Entry{"d": root["d"], "e": root["d.txt"]}))(t)
	for _, pair := range [][2]string{{base, head}, {base, odd}, {head, base}, {EmptyTree, head}, {head, head}} {
		want := testutil.Must(here.Changes(t.Context(), pair[0], pair[1]))(t)
		for i := range want {
			want[i].Added, want[i].Removed = 0, 0
		}
		testutil.Equal(t, testutil.Must(here.Compare(t.Context(), pair[0], pair[1]))(t), want)
	}
}

func TestASmallPackIsUnpackedOnlyIfWhole(t *testing.T) {
	t.Parallel()
	here, base := mirrored(t, testutil.Repo(t, files{"a": "1\n"}))
	head := change(t, here, base, files{"a": "2\n"})
	_, pack, _ := bytes.Cut(testutil.Must(here.Bundle(t.Context(), head, base))(t), []byte("\n\n"))
	there := empty(t)
	for _, broken := range [][]byte{nil, pack[:len(pack)-1], pack[:len(pack)/2]} {
		if there.Unpack(t.Context(), bytes.NewReader(broken)) == nil {
			t.Errorf("%d of %d bytes were taken for a pack", len(broken), len(pack))
		}
	}
	there = empty(t)
	testutil.Equal(t, there.unpackSmall(pack), true)
	testutil.Equal(t, testutil.Git(t, there.Dir(), "show", head+":a"), "2")
}

func TestBundleOfOneCommitIsWholeAtAnySize(t *testing.T) {
	t.Parallel()
	upstream := testutil.Repo(t, files{"a": "1\n", "d/kept": "2\n", "d/e/edited": "3\n", "file": "4\n"})
	here, base := mirrored(t, upstream)
	for name, c := range map[string]struct {
		edits files
		small bool
	}{
		"nested, and twice the same": {files{"d/e/edited": "5\n", "x/same": "6\n", "y/same": "6\n"}, true},
		"a directory for a file":     {files{"file/inner": "7\n"}, true},
		"large":                      {files{"a": strings.Repeat("8\n", smallPackSize)}, false},
	} {
		head := change(t, here, base, c.edits)
		if _, small := here.smallPack(head, []string{base}); small != c.small {
			t.Errorf("%s: small is %t", name, small)
		}
		file := filepath.Join(t.TempDir(), "thread.bundle")
		testutil.OK(t, os.WriteFile(file, testutil.Must(here.Bundle(t.Context(), head, base))(t), 0o644))
		testutil.Git(t, upstream, "fetch", file, "HEAD") // fails if an object is missing
		for path, content := range c.edits {
			testutil.Equal(t, testutil.Git(t, upstream, "show", "FETCH_HEAD:"+path), strings.TrimSpace(content))
		}
	}
}
