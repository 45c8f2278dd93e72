package guidance

import (
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	source "github.com/yuin/goldmark/text"

	"swarmbot/internal/text"
	"swarmbot/internal/text/message"
)

// maxImportDepth is how long a chain of imports may be, as in Claude Code.
const maxImportDepth = 5

var mention = regexp.MustCompile(`(?:^|\s)@(\S+)`)

// A collector gathers files with their imports. One file is often a link to
// another, or a copy, so each text counts once for its scope.
type collector struct {
	library *Library
	known   []Rule // the reader has these already
	rules   []Rule
}

// addFile adds the file at r.Path, if there is one.
func (c *collector) addFile(r Rule, depth int) {
	var err error
	if r.Text, err = c.library.Read(r.Path); errors.Is(err, errTooLarge) {
		r.Text = message.Render("project/guidance-too-large", maxFile>>20)
	}
	c.add(r, depth)
}

func (c *collector) add(r Rule, depth int) {
	r.Text = text.Middle(strings.TrimSpace(r.Text), maxRule)
	same := func(other Rule) bool { return other.Text == r.Text && (other.Scope == "" || other.Scope == r.Scope) }
	if r.Text == "" || slices.ContainsFunc(c.known, same) || slices.ContainsFunc(c.rules, same) {
		return
	}
	imports := c.library.imports(r)
	if len(imports) < len(strings.Fields(r.Text)) || depth == maxImportDepth { // it has words of its own
		c.rules = append(c.rules, r)
	} else {
		c.known = append(slices.Clip(c.known), r)
	}
	if depth == maxImportDepth {
		return
	}
	for _, name := range imports {
		c.addFile(Rule{Path: name, Scope: r.Scope, ImportedBy: r.Path}, depth+1)
	}
}

// imports returns the files that r names as @path, outside code. Anything else
// after an @, such as a package or a login, is no file and stays a word.
func (l *Library) imports(r Rule) (names []string) {
	if !mention.MatchString(r.Text) {
		return nil
	}
	for _, match := range mention.FindAllSubmatch(withoutCode(r.Text), -1) {
		target, _, _ := strings.Cut(strings.TrimRight(string(match[1]), `.,;:!?)*"'`), "#")
		if name := path.Join(path.Dir(r.Path), target); !path.IsAbs(target) && l.HasFile(name) {
			names = append(names, name)
		}
	}
	return names
}

// withoutCode returns a Markdown document with its code spans and blocks blanked.
func withoutCode(document string) []byte {
	data := []byte(document)
	blank := func(s source.Segment) { copy(data[s.Start:s.Stop], strings.Repeat(" ", s.Stop-s.Start)) }
	_ = ast.Walk(goldmark.DefaultParser().Parse(source.NewReader(data)), func(node ast.Node, _ bool) (ast.WalkStatus, error) { // the walker never fails
		switch node := node.(type) {
		case *ast.CodeBlock, *ast.FencedCodeBlock:
			for i := range node.Lines().Len() {
				blank(node.Lines().At(i))
			}
		case *ast.Text:
			if node.Parent().Kind() == ast.KindCodeSpan {
				blank(node.Segment)
			}
		}
		return ast.WalkContinue, nil
	})
	return data
}
