package excerpt

import (
	"fmt"
	"strings"
	"testing"

	"swarmbot/internal/testutil"
)

func header(path string) string {
	return fmt.Sprintf("diff --git a/%[1]s b/%[1]s\n--- a/%[1]s\n+++ b/%[1]s\n", path)
}

func hunk(lines int) string { return "@@ -1 +1 @@\n" + strings.Repeat("+@@ diff --git x\n", lines) }

func TestDiffKeepsSourceBeforeTestsAndWholeHunks(t *testing.T) {
	t.Parallel()
	docs, tests := header("README.md")+hunk(2), header("a_test.go")+hunk(3)
	logo := "diff --git a/logo.png b/logo.png\nBinary files a/logo.png and b/logo.png differ\n"
	source := header("z.go") + hunk(1) + hunk(4)
	diff := docs + tests + logo + header("z.go") + hunk(1) + hunk(100) + hunk(4)

	testutil.Equal(t, Diff(diff, len(diff)), diff)
	longer := Diff(diff, len(logo+source+tests)+20)
	testutil.Equal(t, longer, "[Left out of this excerpt: z.go (2 of its 3 hunks are shown), README.md]\n"+logo+source+tests)
	testutil.Equal(t, Diff(longer, len(logo+source)),
		"[Left out of this excerpt: z.go (2 of its 3 hunks are shown), README.md]\n[Left out of this excerpt: a_test.go]\n"+logo+source)
}
