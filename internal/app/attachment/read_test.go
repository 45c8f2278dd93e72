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
		{"logs.txt", "PK\x03\x04\x00", "", "", "but application/zip"},
		{"broken.png", testutil.PNG(t, 2, 2)[:40], "", "", "cannot be read"},
	} {
		a := read(files+c.name, []byte(c.data))
		testutil.Equal(t, a.Type, c.wantType)
		testutil.Contains(t, a.Name, c.wantName)
		testutil.Contains(t, string(a.Data)+a.Problem, c.want)
	}
}
