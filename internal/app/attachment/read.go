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
// An image has yet to go through fit.
func read(link string, data []byte, redact func(string) string) run.Attachment {
	a := run.Attachment{URL: link}
	switch kind := http.DetectContentType(data); {
	case picture.Is(data):
		if _, _, err := picture.Check(data); err != nil {
			a.Problem = err.Error()
			break
		}
		a.Type, a.Data = kind, data
	// A log may have control characters, or begin as another format does, such as with BM.
	case strings.HasPrefix(kind, "text/"), kind != "application/pdf" && utf8.Valid(data) && !slices.Contains(data, 0):
		// Neither fails: the decoder replaces what it cannot read.
		decoded, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
		kept := text.NewClip(maxText)
		_, _ = kept.Write([]byte(redact(string(decoded))))
		a.Name, a.Type, a.Data = nameOf(link, path.Base(link)), "text/plain", []byte(kept.String())
	default:
		a.Problem = fmt.Sprintf("it is neither text nor a PNG, JPEG, GIF or WebP image, but %s", kind)
	}
	return a
}

// fit decodes an image, which can take a second, and returns it as a model gets it.
func fit(a run.Attachment) run.Attachment {
	fitted, err := picture.Fit(a.Data)
	if err != nil {
		return run.Attachment{URL: a.URL, Problem: err.Error()}
	}
	return run.Attachment{URL: a.URL, Name: nameOf(a.URL, "image."+path.Base(fitted.Type)), Type: fitted.Type, Data: fitted.Data}
}

func nameOf(link, base string) string {
	return record.Digest(link)[:4] + "-" + text.Cut(unsafeInName.ReplaceAllString(base, "_"), 100)
}
