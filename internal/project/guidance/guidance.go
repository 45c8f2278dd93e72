// Package guidance reads what a repository's maintainers wrote for coding agents.
// The planner, the agents and the reviewer all get it from here, and always as
// it is on the default branch.
//
// [Library.General] is for every prompt: the rules that hold everywhere, and
// pointers to the rest. [Library.For] has the rules for particular paths, and
// [Library.Read] a file that was only pointed to, such as a skill.
package guidance

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
)

const (
	maxFile = 1 << 20 // bytes; a larger file is not read
	maxRule = 30_000  // characters of one file in a prompt

	// MaxText is how many characters of rules one prompt or result holds.
	MaxText = 100_000
)

var (
	// directoryFiles hold for the directory that they are in.
	directoryFiles = []string{"AGENTS.md", "CLAUDE.md"}
	rootFiles      = []string{"AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", ".github/copilot-instructions.md"}
)

// Library is the guidance in one commit. It is safe for concurrent use.
type Library struct {
	Commit string // for those who read its files through git

	files     fs.FS
	reviewing bool

	patterned func() []patternFile
	general   func() []Rule
	overview  func() (overview, error)
}

// New returns the guidance in files, which reads nothing until it is asked. list
// returns the path of every file. A file can exclude reviews, or all else.
func New(files fs.FS, list func() ([]string, error), reviewing bool) *Library {
	l := &Library{files: files, reviewing: reviewing}
	l.patterned = sync.OnceValue(l.readPatterned)
	l.general = sync.OnceValue(l.readGeneral)
	l.overview = sync.OnceValues(func() (overview, error) {
		paths, err := list()
		if err != nil {
			return overview{}, fmt.Errorf("looking for the repository's instructions: %w", err)
		}
		return l.readOverview(paths), nil
	})
	return l
}

// Rule is the text of one file.
type Rule struct {
	Path       string
	Scope      string // the directory or the globs that it holds for; empty for everywhere
	ImportedBy string
	Text       string
}

func (l *Library) readGeneral() []Rule {
	c := collector{library: l}
	for _, name := range rootFiles {
		c.addFile(Rule{Path: name}, 0)
	}
	for _, f := range l.patterned() {
		if f.everywhere() {
			c.add(Rule{Path: f.path, Text: f.body}, 0)
		}
	}
	return c.rules
}

// For returns the rules for paths, which start at the repository's root and need
// not exist, apart from those in General. A deeper directory's come later.
func (l *Library) For(paths ...string) []Rule {
	var clean []string
	dirs := map[string]bool{}
	for _, name := range paths {
		if name = path.Clean(name); fs.ValidPath(name) {
			clean = append(clean, name)
			for dir := name; dir != "."; dir = path.Dir(dir) { // name may be a directory itself
				dirs[dir] = true
			}
		}
	}
	c := collector{library: l, known: l.general()}
	for _, f := range l.patterned() {
		if !f.everywhere() && slices.ContainsFunc(clean, f.matches) {
			c.add(Rule{Path: f.path, Scope: strings.Join(f.globs, ", "), Text: f.body}, 0)
		}
	}
	for _, dir := range shallowFirst(dirs) {
		for _, name := range directoryFiles {
			c.addFile(Rule{Path: dir + "/" + name, Scope: dir + "/"}, 0)
		}
	}
	return c.rules
}

func shallowFirst(dirs map[string]bool) []string {
	return slices.SortedFunc(maps.Keys(dirs), func(a, b string) int {
		return cmp.Or(cmp.Compare(strings.Count(a, "/"), strings.Count(b, "/")), cmp.Compare(a, b))
	})
}

// HasFile reports whether name is a file on the default branch.
func (l *Library) HasFile(name string) bool {
	info, err := fs.Stat(l.files, name)
	return err == nil && !info.IsDir()
}

var errTooLarge = fmt.Errorf("it is larger than %d MB", maxFile>>20)

// Read returns the whole text of a file on the default branch.
func (l *Library) Read(name string) (string, error) {
	info, err := fs.Stat(l.files, name)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrInvalid), err == nil && info.IsDir():
		return "", fmt.Errorf("the default branch has no file %q", name)
	case err != nil:
		return "", err
	case info.Size() > maxFile:
		return "", fmt.Errorf("%q: %w", name, errTooLarge)
	}
	data, err := fs.ReadFile(l.files, name)
	if bytes.IndexByte(data, 0) >= 0 {
		return "", fmt.Errorf("%q is a binary file", name)
	}
	content := strings.TrimPrefix(strings.ToValidUTF8(string(data), "\ufffd"), "\ufeff")
	return strings.ReplaceAll(content, "\r\n", "\n"), err
}
