package markdown

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	east "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/util"

	"swarmbot/internal/text"
)

// maxDepth bounds the nesting of quotes and lists, and with it the indentation.
const maxDepth = 8

// outgoing reads GitHub Flavored Markdown.
var outgoing = NewParser(Syntax{
	Inlines: append(parser.DefaultInlineParsers(),
		util.Prioritized(extension.NewTaskCheckBoxParser(), 0),
		util.Prioritized(extension.NewStrikethroughParser(), 500),
		util.Prioritized(extension.NewLinkifyParser(), 999)),
	Paragraphs: []util.PrioritizedValue{util.Prioritized(extension.NewTableParagraphTransformer(), 200)},
	Trees:      []util.PrioritizedValue{util.Prioritized(extension.NewTableASTTransformer(), 0)},
})

// Block returns about n bytes of the Markdown s in a form that stays in its
// place: it closes what it opens, shows HTML as text and images as links, and
// mentions nobody, closes no issue and gives no command. Put blank lines around it.
//
// The text is parsed and written anew in a small, fully escaped subset, so its
// safety does not depend on GitHub parsing odd input as goldmark does. A text
// that is past the limits of a [Parser] becomes a code block.
func Block(s string, n int) string { return (&writer{}).rewrite(s, n) }

// Description is [Block] for a text that may fill in a pull request template. It
// keeps the levels of its headings, and drops the template's HTML comments.
// With untick, all its checkboxes are empty.
func Description(s string, n int, untick bool) string {
	return (&writer{description: true, untick: untick}).rewrite(s, n)
}

func (w *writer) rewrite(s string, n int) string {
	s = Visible(s)
	if len(s) > n {
		s = text.Sentences(s, n) + "\n\n" + cutMark
	}
	w.source = []byte(s)
	tree, err := outgoing.Parse(w.source)
	if err != nil {
		return text.Fence("text", s)
	}
	return w.blocks(tree, 0)
}

// writer turns a parsed text back into Markdown.
type writer struct {
	source []byte
	recent string // the last words that a reader has seen

	description, untick bool // see [Description]
}

var htmlComment = regexp.MustCompile(`(?s)<!--.*?(?:-->|$)`)

// html returns what is shown of some HTML.
func (w *writer) html(source string) string {
	if w.description {
		return htmlComment.ReplaceAllString(source, "")
	}
	return source
}

func (w *writer) blocks(parent ast.Node, depth int) string {
	var out strings.Builder
	separator := ""
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		block := w.block(node, depth)
		if block == "" {
			continue
		}
		out.WriteString(separator + block)
		separator = "\n\n"
		if next, ok := node.NextSibling().(*ast.List); ok && !next.IsOrdered() && node.Kind() == ast.KindTextBlock {
			separator = "\n" // keeps a nested list tight
		}
	}
	return out.String()
}

func (w *writer) block(node ast.Node, depth int) string {
	switch n := node.(type) {
	case *ast.Paragraph, *ast.TextBlock:
		return w.inlines(n, "\n")
	case *ast.Heading:
		level := n.Level
		if !w.description {
			level = max(level, 4) // never as large as the heading that states a run's outcome
		}
		return strings.Repeat("#", level) + " " + w.inlines(n, " ")
	case *ast.ThematicBreak:
		return "___"
	case *ast.FencedCodeBlock:
		return text.Fence(inertLanguage(language(n, w.source)), string(n.Lines().Value(w.source)))
	case *ast.CodeBlock:
		return text.Fence("", string(n.Lines().Value(w.source)))
	case *ast.HTMLBlock:
		source := string(n.Lines().Value(w.source))
		if n.HasClosure() {
			source += string(n.ClosureLine.Value(w.source))
		}
		if source = w.html(source); strings.Contains(source, "<") {
			return text.Fence("html", source)
		}
		l := line{writer: w, pending: []byte(source)} // at most some words after a comment
		return l.finish()
	case *east.Table:
		return w.table(n)
	case *ast.Blockquote:
		if depth < maxDepth {
			return "> " + strings.ReplaceAll(w.blocks(n, depth+1), "\n", "\n> ")
		}
	case *ast.List:
		if depth < maxDepth {
			return w.list(n, depth+1)
		}
	}
	return w.blocks(node, depth)
}

func (w *writer) list(list *ast.List, depth int) string {
	var items []string
	for item := list.FirstChild(); item != nil; item = item.NextSibling() {
		marker := "- "
		if list.IsOrdered() {
			marker = fmt.Sprintf("%d. ", min(list.Start, 1e6)+len(items))
		}
		if body := w.blocks(item, depth); body != "" {
			items = append(items, marker+strings.ReplaceAll(body, "\n", "\n"+strings.Repeat(" ", len(marker))))
		}
	}
	return strings.Join(items, "\n")
}

func (w *writer) table(table *east.Table) string {
	var rows []string
	for row := table.FirstChild(); row != nil; row = row.NextSibling() {
		var cells []string
		for cell := row.FirstChild(); cell != nil; cell = cell.NextSibling() {
			cells = append(cells, Cell(w.inlines(cell, " ")))
		}
		rows = append(rows, "| "+strings.Join(cells, " | ")+" |")
	}
	rule := "|" + strings.Repeat("---|", table.FirstChild().ChildCount())
	return strings.Join(slices.Insert(rows, 1, rule), "\n")
}

var languageName = regexp.MustCompile(`^[\w+#.-]{0,20}`)

// language returns the first word after an opening fence; the rest is never shown.
func language(block *ast.FencedCodeBlock, source []byte) string {
	return string(languageName.Find(block.Language(source)))
}

// inertLanguage drops the languages that GitHub draws or applies rather than shows.
func inertLanguage(name string) string {
	if slices.Contains([]string{"mermaid", "math", "geojson", "topojson", "stl", "suggestion"}, strings.ToLower(name)) {
		return ""
	}
	return name
}
