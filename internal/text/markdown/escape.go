package markdown

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const keywordPattern = `(?:clos(?:e|es|ed)|fix(?:es|ed)?|resolv(?:e|es|ed))[\s\pZ:*_~]*`

// referenceForm is one way to name an issue.
type referenceForm struct {
	sign           string // which each such name holds
	alone, closing *regexp.Regexp
}

func newReferenceForm(sign, pattern string) referenceForm {
	return referenceForm{sign, regexp.MustCompile(`(?i)` + pattern), regexp.MustCompile(`(?i)(` + keywordPattern + `)(` + pattern + `)`)}
}

// The forms are searched for one by one. As one pattern, each match of a short
// form would first have the long ones tried to the end of the word.
var referenceForms = []referenceForm{
	newReferenceForm("#", `(?:[\w.-]+(?:/[\w.-]+)?)?#\d+`),
	newReferenceForm("-", `GH-\d+`),
	newReferenceForm("/", `(?:https?://)?[\w.:/-]*/(?:issues|pull)/\d+`),
}

// references returns where the names of issues start in s, in order.
func references(s string) (starts []int) {
	for _, form := range referenceForms {
		if !strings.Contains(s, form.sign) {
			continue
		}
		for _, at := range form.alone.FindAllStringIndex(s, -1) {
			starts = append(starts, at[0])
		}
	}
	slices.Sort(starts)
	return slices.Compact(starts)
}

// What else GitHub, or Swarm itself, acts on in otherwise plain words.
var (
	afterKeyword = regexp.MustCompile(`(?i)` + keywordPattern + `$`)
	active       = regexp.MustCompile(`(?:\w[\w.+-]*)?@[A-Za-z0-9][\w/-]*(?:\.\w+)*|\B/(?i:swarm)\b`)
	mention      = regexp.MustCompile("`+[^`]+`+|" + `\B@[A-Za-z0-9][\w-]*(?:[./][\w-]+)*`) // or code, which may hold one

	syntax      = regexp.MustCompile("(?i)[\\\\`*\\[\\]<~|]|\\b_+|_+\\b|&(?:\\b|#|$)|://|www\\.")
	blockOpener = regexp.MustCompile(`^(?:[#>+=:-]|\d+[.)])`)

	command = regexp.MustCompile(`(?im)^([\t\pZ]*)(/swarm)\b`)
	skipCI  = regexp.MustCompile(`(?i)\[((?:skip|no) (?:ci|actions)|(?:ci|actions) skip)\]`)
	trailer = regexp.MustCompile(`(?i)\n(?:[a-z-]+-by|on-behalf-of|skip-checks) *:`) // a subject is never one
)

// separator goes between a closing keyword and its reference. The link stays.
const separator = "issue "

// Plain returns s fit for a commit message or a title, where nothing can be escaped: it
// mentions nobody, closes no issue, gives no command, skips no CI and credits no one.
// Lines stay as they are, and so do code and the names of packages, such as @acme/ui.
func Plain(s string) string {
	s = Visible(s)
	for _, form := range referenceForms {
		s = form.closing.ReplaceAllStringFunc(s, func(match string) string {
			parts := form.closing.FindStringSubmatch(match)
			return strings.TrimRight(parts[1], " ") + " " + separator + parts[2]
		})
	}
	lines := strings.Split(s, "\n")
	for i := range lines {
		lines[i] = quoteMentions(lines[i])
	}
	s = strings.Join(lines, "\n")
	s = command.ReplaceAllString(s, "$1`$2`")
	s = skipCI.ReplaceAllString(s, "($1)")
	return trailer.ReplaceAllStringFunc(s, func(key string) string { return strings.ReplaceAll(key, "-", " ") })
}

// quoteMentions makes each @name in a line code, which GitHub takes for no mention. A
// backtick without a partner would undo that, so beside one the sign is a full-width one.
func quoteMentions(line string) string {
	unpaired := strings.Count(line, "`")%2 == 1
	return mention.ReplaceAllStringFunc(line, func(name string) string {
		switch {
		case strings.ContainsAny(name, "`/"):
			return name
		case unpaired:
			return "＠" + name[1:]
		}
		return "`" + name + "`"
	})
}

// flush writes the pending text, with mentions, mail addresses and commands as code.
func (l *line) flush() {
	s := strings.ReplaceAll(Visible(string(l.pending)), "\n", " ")
	l.pending = l.pending[:0]
	for {
		at := active.FindStringIndex(s)
		if at == nil {
			l.words(s)
			return
		}
		l.words(s[:at[0]])
		l.code(s[at[0]:at[1]])
		s = s[at[1]:]
	}
}

// words writes s so that no reference in it follows a closing keyword, even
// one that lies behind formatting or on an earlier line.
func (l *line) words(s string) {
	done := 0
	for _, at := range references(s) {
		l.literal(s[done:at])
		l.beforeReference()
		done = at
	}
	l.literal(s[done:])
}

func (l *line) beforeReference() {
	if afterKeyword.MatchString(l.recent) {
		l.literal(separator)
	}
}

// literal writes s with everything escaped that Markdown would read.
func (l *line) literal(s string) {
	l.see(s)
	s = syntax.ReplaceAllStringFunc(s, escape)
	if l.atStart() {
		s = blockOpener.ReplaceAllStringFunc(strings.TrimLeft(s, " \t"), escapeLast)
	}
	l.out = append(l.out, s...)
}

func escape(s string) string {
	switch s[0] {
	case '<':
		return "&lt;" // so that not even the source holds one of our hidden markers
	case '|':
		return "&#124;"
	case '&':
		return "&amp;" + s[1:]
	case '_':
		return strings.Repeat(`\_`, len(s))
	case 'w', 'W':
		// A bare address would include the backtick that opens a code span.
		return escapeLast(s)
	default:
		return `\` + s
	}
}

func escapeLast(s string) string { return s[:len(s)-1] + `\` + s[len(s)-1:] }

// see notes that the reader has been shown s. It keeps enough for the longest
// keyword, with one space for all that may stand between that and a reference.
func (w *writer) see(s string) {
	var tail []rune // backwards
	for s = w.recent + s; s != "" && len(tail) < len("resolved "); {
		r, size := utf8.DecodeLastRuneInString(s)
		if s = s[:len(s)-size]; unicode.IsSpace(r) || strings.ContainsRune(":*_~", r) {
			r = ' '
		}
		if r != ' ' || len(tail) == 0 || tail[len(tail)-1] != ' ' {
			tail = append(tail, r)
		}
	}
	slices.Reverse(tail)
	w.recent = string(tail)
}
