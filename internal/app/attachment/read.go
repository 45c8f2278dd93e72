package attachment

import (
	"fmt"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"swarmbot/internal/app/record"
	"swarmbot/internal/llm/picture"
	"swarmbot/internal/run"
	"swarmbot/internal/text"
)

// maxText is how many bytes of a text file are kept, from its head and its tail. They fit into one result of a tool.
const maxText = 900_000

var unsafeInName = regexp.MustCompile(`[^\w.-]+`)

// read returns the attachment at link. Its bytes say what it is, and not its name.
// A text goes through redact before it is cut, which could leave a part of a secret.
func read(link string, data []byte, redact func(string) string) run.Attachment {
	a, prefix := run.Attachment{URL: link}, record.Digest(link)[:4]+"-"
	switch kind := http.DetectContentType(data); {
	case picture.Is(data):
		fitted, err := picture.Fit(data)
		if err != nil {
			a.Problem = err.Error()
			break
		}
		a.Name, a.Type, a.Data = prefix+"image."+path.Base(fitted.Type), fitted.Type, fitted.Data
	// A log may have control characters, or begin as another format does, such as with BM.
	case strings.HasPrefix(kind, "text/"), kind != "application/pdf" && utf8.Valid(data) && !slices.Contains(data, 0):
		// Neither fails: the decoder replaces what it cannot read.
		decoded, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
		kept := text.NewClip(maxText)
		_, _ = kept.Write([]byte(redact(string(decoded))))
		a.Name, a.Type, a.Data = prefix+text.Cut(unsafeInName.ReplaceAllString(path.Base(link), "_"), 100), "text/plain", []byte(kept.String())
	default:
		a.Problem = fmt.Sprintf("it is neither text nor a PNG, JPEG, GIF or WebP image, but %s", kind)
	}
	return a
}
