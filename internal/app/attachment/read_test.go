package attachment

import (
	"strings"
	"testing"

	"swarmbot/internal/testutil"
)

func TestTheBytesDecideWhatAnAttachmentIs(t *testing.T) {
	t.Parallel()
	const files = "https://github.com/user-attachments/files/1/"
	for _, c := range []struct{ name, data, wantName, wantType, want string }{
		{"notes.txt", testutil.PNG(t, 2, 2), "-image.png", "image/png", "PNG"},
		{"shot.png", "<svg></svg>", "-shot.png", "text/plain", "<svg></svg>"},
		{"a%2F..%20b.log", "\x1b[31mcaf\xe9\n", "-a_2F.._20b.log", "text/plain", "caf\ufffd\n"},
		{"powershell.log", "\xff\xfeo\x00k\x00", "-powershell.log", "text/plain", "ok"},
		{"long.log", "first" + strings.Repeat("x", maxText) + "last", "-long.log", "text/plain", "9 bytes cut"},
		{"secret.log", strings.Repeat("x", maxText/2-4) + "a-secret" + strings.Repeat("x", maxText), "-secret.log", "text/plain", "x[hid\n"},
		{"bench.log", "BM_Sort 10%\b\b\b20%", "-bench.log", "text/plain", "BM_Sort"},
		{"manual.txt", "%PDF-1.4\n", "", "", "but application/pdf"},
		{"logs.txt", "PK\x03\x04\x00", "", "", "but application/zip"},
		{"broken.png", testutil.PNG(t, 2, 2)[:40], "", "", "cannot be read"},
	} {
		a := read(files+c.name, []byte(c.data), strings.NewReplacer("a-secret", "[hidden]").Replace)
		if a.IsImage() {
			a = fit(a)
		}
		testutil.Equal(t, a.Type, c.wantType)
		testutil.Contains(t, a.Name, c.wantName)
		testutil.Contains(t, string(a.Data)+a.Problem, c.want)
	}
}
