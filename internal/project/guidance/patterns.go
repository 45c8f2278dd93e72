package guidance

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// A patternFile holds for the paths that its front matter names.
type patternFile struct {
	path, description, body string
	globs                   []string // none: it is only pointed to
}

// patternKinds are Copilot's files and Claude Code's.
var patternKinds = []struct {
	dir, suffix, key string
	otherwise        []string // the globs of a file without the key
}{
	{".github/instructions", ".instructions.md", "applyTo", nil},
	{".claude/rules", ".md", "paths", []string{"**"}},
}

// listedGlob is one item of a list with commas, which braces may hold too, or with semicolons.
var listedGlob = regexp.MustCompile(`(?:\{[^}]*\}|[^,;])+`)

func (l *Library) readPatterned() (files []patternFile) {
	for _, kind := range patternKinds {
		_ = fs.WalkDir(l.files, kind.dir, func(name string, _ fs.DirEntry, _ error) error { // most repositories lack the directory
			if !strings.HasSuffix(name, kind.suffix) {
				return nil
			}
			content, _ := l.Read(name) // one that is no text has no rules
			head, body := splitFrontMatter(content)
			f := patternFile{path: name, description: head.text("description"), body: body}
			for _, glob := range listedGlob.FindAllString(strings.Join(head[kind.key], ","), -1) {
				f.globs = append(f.globs, strings.TrimLeft(strings.TrimPrefix(strings.Trim(glob, ` "'`), "./"), "/"))
			}
			if f.globs == nil {
				f.globs = kind.otherwise
			}
			if strings.TrimSpace(body) != "" && !slices.ContainsFunc(head["excludeAgent"], l.isReader) {
				files = append(files, f)
			}
			return nil
		})
	}
	return files
}

// isReader reports whether a name in Copilot's excludeAgent stands for this library's reader.
func (l *Library) isReader(agent string) bool {
	if l.reviewing {
		return agent == "code-review"
	}
	return agent == "coding-agent" || agent == "cloud-agent"
}

func (f patternFile) everywhere() bool {
	return slices.ContainsFunc(f.globs, func(glob string) bool { return glob == "**" || glob == "**/*" || glob == "*" })
}

// matches takes a glob without a slash for a name at any depth, and a directory for all that is below it.
func (f patternFile) matches(name string) bool {
	return slices.ContainsFunc(f.globs, func(glob string) bool {
		if !strings.Contains(glob, "/") {
			glob = "**/" + glob
		}
		itself, _ := doublestar.Match(glob, name) // a malformed glob matches nothing
		below, _ := doublestar.Match(path.Join(glob, "**"), name)
		return itself || below
	})
}
