package markdown

import (
	"html"
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"
	east "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/util"

	"swarmbot/internal/text"
)

// Line is [Block] for a place within a line: the first line of s, in at most n
// characters, with its inline formatting.
func Line(s string, n int) string {
	s = text.Headline(Visible(s), n)
	w := &writer{source: []byte(s)}
	tree, err := outgoing.Parse(w.source)
	if err != nil {
		return Text(s)
	}
	switch block := tree.FirstChild().(type) {
	case *ast.Paragraph, *ast.Heading:
		return w.inlines(block, " ")
	default:
		return Text(s)
	}
}

// Text is [Line] for words that are not Markdown, such as an error message.
// They show exactly as they are, on one line.
func Text(s string) string {
	l := line{writer: &writer{}, pending: []byte(s)}
	return l.finish()
}

// Code returns s, on one line, as a code span that nothing in s can close.
func Code(s string) string {
	s = strings.TrimSpace(strings.ReplaceAll(Visible(s), "\n", " "))
	if s == "" {
		return ""
	}
	ticks := strings.Repeat("`", text.LongestTicks(s)+1)
	if ticks != "`" {
		s = " " + s + " "
	}
	return ticks + s + ticks
}

// Cell makes the result of [Line], [Text] or [Code] fit for a table.
func Cell(s string) string { return strings.ReplaceAll(s, "|", `\|`) }

// line writes the inline content of one block.
type line struct {
	*writer
	newline  string
	out      []byte
	pending  []byte // text not yet written; the parser splits words, so it is joined first
	inLink   bool
	inStrike bool
}

func (w *writer) inlines(block ast.Node, newline string) string {
	l := line{writer: w, newline: newline}
	l.children(block)
	return l.finish()
}

func (l *line) finish() string {
	l.flush()
	l.see(" ")
	return strings.TrimSpace(string(l.out))
}

func (l *line) children(parent ast.Node) {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		l.inline(node)
	}
}

var escaped = regexp.MustCompile(`\\[[:punct:]]|&#?\w+;`)

func (l *line) inline(node ast.Node) {
	switch n := node.(type) {
	case *ast.Text:
		l.pending = append(l.pending, escaped.ReplaceAllStringFunc(string(n.Value(l.source)), func(s string) string {
			return html.UnescapeString(strings.TrimPrefix(s, `\`))
		})...)
		if n.SoftLineBreak() || n.HardLineBreak() {
			if l.flush(); !l.atStart() {
				l.out = append(l.out, l.newline...)
			}
			l.see(" ")
		}
	case *ast.RawHTML:
		l.pending = append(l.pending, l.html(string(n.Segments.Value(l.source)))...)
	case *ast.CodeSpan:
		var code []byte
		for part := n.FirstChild(); part != nil; part = part.NextSibling() {
			code = append(code, part.(*ast.Text).Value(l.source)...)
		}
		l.flush()
		l.code(string(code))
	case *ast.Emphasis:
		l.wrap(n, strings.Repeat("*", n.Level))
	case *east.Strikethrough:
		if l.inStrike { // four tildes would open a fence
			l.children(n)
			return
		}
		l.inStrike = true
		l.wrap(n, "~~")
		l.inStrike = false
	case *east.TaskCheckBox:
		l.markup(map[bool]string{false: "[ ] ", true: "[x] "}[n.IsChecked && !l.untick])
	case *ast.Link:
		l.link(n, address(n.Destination))
	case *ast.Image:
		l.link(n, address(n.Destination))
	case *ast.AutoLink:
		l.autolink(n)
	}
}

func (l *line) markup(s string) {
	l.flush()
	l.out = append(l.out, s...)
}

func (l *line) wrap(node ast.Node, mark string) {
	l.markup(mark)
	start := len(l.out)
	l.children(node)
	if l.flush(); len(l.out) == start {
		l.out = l.out[:start-len(mark)]
		l.literal(" ") // or the words on both sides would join, unescaped
		return
	}
	l.markup(mark)
}

func (l *line) code(s string) {
	if l.endsWith('`') {
		l.out = append(l.out, ' ')
	}
	l.out = append(l.out, Code(s)...)
	l.see(s)
}

func (l *line) link(node ast.Node, to string) {
	if l.inLink || to == "" {
		l.children(node)
		return
	}
	l.beforeLink(to)
	if l.endsWith('!') { // or it would be an image
		l.out = append(l.out[:len(l.out)-1], `\!`...)
	}
	l.markup("[")
	l.inLink = true
	if l.children(node); !node.HasChildren() {
		l.pending = append(l.pending, to...)
	}
	l.markup("](" + to + ")")
	l.inLink = false
}

func (l *line) autolink(node *ast.AutoLink) {
	to := address(node.URL(l.source))
	if l.inLink || !webAddress.MatchString(to) {
		l.pending = append(l.pending, node.Label(l.source)...)
		return
	}
	l.beforeLink(to)
	l.markup("<" + to + ">")
	l.see(to)
}

func (l *line) beforeLink(to string) {
	if l.flush(); len(references(to)) > 0 {
		l.beforeReference()
	}
}

func (l *line) endsWith(c byte) bool { return len(l.out) > 0 && l.out[len(l.out)-1] == c }

func (l *line) atStart() bool { return len(l.out) == 0 || l.endsWith('\n') }

var (
	webAddress     = regexp.MustCompile(`^(?i)https?://`)
	otherScheme    = regexp.MustCompile(`^[^/?#]*:`)
	addressEscapes = strings.NewReplacer("(", "%28", ")", "%29", "`", "%60", "|", "%7C")
)

// address returns a link's destination with nothing in it that Markdown reads,
// or "" unless it is a web address or a relative one of at most 1,000 bytes.
func address(destination []byte) string {
	to := addressEscapes.Replace(string(util.URLEscape(destination, true)))
	if len(to) > 1000 || otherScheme.MatchString(to) && !webAddress.MatchString(to) {
		return ""
	}
	return to
}
