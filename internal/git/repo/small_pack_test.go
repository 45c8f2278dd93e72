package repo

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"swarmbot/internal/testutil"
)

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
