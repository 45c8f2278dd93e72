// Package excerpt shortens a diff for a model.
package excerpt

import (
	"regexp"
	"slices"
	"strings"

	"swarmbot/internal/project/sides"
	"swarmbot/internal/text/message"
)

// file is one file's part of a diff.
type file struct {
	Path   string
	Hunks  []string
	Shown  int
	header string
}

var (
	newPath   = regexp.MustCompile(`^diff --git .* "?b/(.*?)"?\n`)
	secondary = regexp.MustCompile(`\.(md|rst|adoc|lock|lockb|sum|svg|map|min\.\w+)$|-lock\.\w+$`)
)

// rank puts source first, then tests, then docs and generated files.
func (f *file) rank() int {
	switch {
	case sides.IsTest(f.Path):
		return 1
	case secondary.MatchString(f.Path):
		return 2
	}
	return 0
}

// Diff returns diff if it has at most n bytes. Otherwise it returns the whole hunks
// that fit, those of source files first, after a line that says what is left out.
func Diff(diff string, n int) string {
	if len(diff) <= n {
		return diff
	}
	preamble, files := parse(diff)
	slices.SortStableFunc(files, func(a, b *file) int { return a.rank() - b.rank() })
	var out strings.Builder
	var incomplete []*file
	for _, f := range files {
		header := f.header
		for _, hunk := range f.Hunks {
			if out.Len()+len(header)+len(hunk) <= n {
				out.WriteString(header + hunk)
				header = ""
				f.Shown++
			}
		}
		if f.Shown < len(f.Hunks) {
			incomplete = append(incomplete, f)
		}
	}
	if len(incomplete) > 0 {
		preamble += message.Render("prompts/left-out-of-diff", incomplete) + "\n"
	}
	return preamble + out.String()
}

// parse splits a diff as git prints it. A file with no hunk, such as a binary one, gets an empty one.
func parse(diff string) (preamble string, files []*file) {
	preamble, parts := splitBefore(diff, "diff --git ")
	for _, part := range parts {
		f := &file{}
		if f.header, f.Hunks = splitBefore(part, "@@ "); f.Hunks == nil {
			f.Hunks = []string{""}
		}
		if match := newPath.FindStringSubmatch(f.header); match != nil {
			f.Path = match[1]
		}
		files = append(files, f)
	}
	return preamble, files
}

// splitBefore cuts s in front of each line that starts with prefix.
func splitBefore(s, prefix string) (head string, parts []string) {
	start, at := 0, 0
	for line := range strings.Lines(s) {
		if strings.HasPrefix(line, prefix) {
			parts, start = append(parts, s[start:at]), at
		}
		at += len(line)
	}
	if parts == nil {
		return s, nil
	}
	return parts[0], append(parts[1:], s[start:])
}
