package agent

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-git/go-git/v5/utils/diff"
	"github.com/sergi/go-diff/diffmatchpatch"
)

// A model writes UTF-8 with \n and no byte-order mark, whatever a file has.
// These functions give its text the form of the file that it goes into.

const byteOrderMark = "\ufeff"

// checkEncoding refuses text that the file with this content cannot be known to hold.
func checkEncoding(path, content, text string) error {
	if strings.Contains(content, "\x00") || strings.HasPrefix(content, "\xff\xfe") || strings.HasPrefix(content, "\xfe\xff") {
		return fmt.Errorf("%s is a binary or UTF-16 file, which this text would not fit; use the shell, with iconv if it is text", path)
	}
	i := strings.IndexFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
	if i < 0 || utf8.ValidString(content) {
		return nil
	}
	r, _ := utf8.DecodeRuneInString(text[i:])
	return fmt.Errorf("%s is not UTF-8, and its encoding is not known, so only ASCII can be written to it, which %q is not; "+
		"edit around such characters, or use the shell with iconv if you know the encoding", path, r)
}

// splitsCharacter reports whether old, somewhere in content, may begin with the
// second byte of a character. Shift-JIS, GBK and Big5 use ASCII from @ on for those.
func splitsCharacter(content, old string) bool {
	if old[0] < '@' || utf8.ValidString(content) {
		return false
	}
	parts := strings.Split(content, old)
	return slices.ContainsFunc(parts[:len(parts)-1], func(before string) bool { return before != "" && before[len(before)-1] >= utf8.RuneSelf })
}

// lineEnd returns the line end that most lines of content have, or "" if it has none.
func lineEnd(content string) string {
	switch lines := strings.Count(content, "\n"); {
	case lines == 0 && strings.Contains(content, "\r"):
		return "\r"
	case lines == 0:
		return ""
	case 2*strings.Count(content, "\r\n") > lines:
		return "\r\n"
	}
	return "\n"
}

func withLineEnd(text, end string) string {
	if end == "" {
		return text
	}
	return strings.NewReplacer("\r\n", end, "\n", end).Replace(text)
}

func hasMixedLineEnds(content string) bool {
	crlf := strings.Count(content, "\r\n")
	return crlf > 0 && crlf < strings.Count(content, "\n")
}

// keepLineEnds gives text the line ends of before. If those are mixed, each line that stays keeps its own.
func keepLineEnds(before, text string) string {
	usual := lineEnd(before)
	if !hasMixedLineEnds(before) {
		return withLineEnd(text, usual)
	}
	before, text = strings.TrimPrefix(before, byteOrderMark), strings.TrimPrefix(text, byteOrderMark)
	oldLines := slices.Collect(strings.Lines(before))
	var out strings.Builder
	for _, part := range diff.Do(withLineEnd(before, "\n"), withLineEnd(text, "\n")) {
		if part.Type == diffmatchpatch.DiffInsert {
			out.WriteString(withLineEnd(part.Text, usual))
			continue
		}
		for range strings.Lines(part.Text) {
			if part.Type == diffmatchpatch.DiffEqual {
				out.WriteString(oldLines[0])
			}
			oldLines = oldLines[1:]
		}
	}
	return out.String()
}

// keepEnds gives text the byte-order mark and the final newline of before, or their absence.
func keepEnds(before, text string) string {
	if before == "" || text == "" {
		return text
	}
	if text = strings.TrimPrefix(text, byteOrderMark); strings.HasPrefix(before, byteOrderMark) {
		text = byteOrderMark + text
	}
	switch had, has := finalLineEnd(before), finalLineEnd(text); {
	case had == "" && before != byteOrderMark:
		return strings.TrimSuffix(text, has)
	case has == "" && text != byteOrderMark:
		return text + had
	}
	return text
}

func finalLineEnd(content string) string {
	for _, end := range []string{"\r\n", "\n", "\r"} {
		if strings.HasSuffix(content, end) {
			return end
		}
	}
	return ""
}

// fitEdit returns old and replacement with the line ends that content has where old is.
func fitEdit(content, old, replacement string) (fitOld, fitReplacement string) {
	end := lineEnd(content)
	if !hasMixedLineEnds(content) {
		return withLineEnd(old, end), withLineEnd(replacement, end)
	}
	// Each \n stands for either line end, and the first match decides.
	pattern, err := regexp.Compile(strings.ReplaceAll(regexp.QuoteMeta(withLineEnd(old, "\n")), "\n", `\r?\n`))
	if err != nil { // it is too long for a pattern
		return old, replacement
	}
	at := pattern.FindStringIndex(content)
	if at == nil {
		return old, replacement
	}
	old = content[at[0]:at[1]]
	if strings.Contains(old, "\n") {
		return old, keepLineEnds(old, replacement)
	}
	if line, _, found := strings.Cut(content[at[0]:], "\n"); found {
		end = lineEnd(line + "\n")
	}
	return old, withLineEnd(replacement, end)
}
