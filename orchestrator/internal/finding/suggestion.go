package finding

import (
	"slices"
	"strings"
)

// apply puts a suggestion in the place of the lines from first to last of source. It
// returns the suggestion without the lines that only repeat those around the range, and
// the new source. Both are empty if it does not fit, changes nothing, or doubles a line even so.
func apply(source string, first, last int, suggestion string) (mended, applied string) {
	lines := slices.Collect(strings.Lines(source))
	if first < 1 || last > len(lines) {
		return "", ""
	}
	before, old, after := lines[:first-1], lines[first-1:last], lines[last:]
	fix := strings.Split(strings.TrimRight(strings.ReplaceAll(suggestion, "\r\n", "\n"), "\n"), "\n")
	// What the old lines repeat too is in the code, and no mistake.
	if n := overlap(before, fix, sameLine); n > overlap(before, old, sameLine) {
		fix = fix[n:]
	}
	if n := overlap(fix, after, sameLine); n > overlap(old, after, sameLine) {
		fix = fix[:len(fix)-n]
	}
	doubles := overlap(before, fix, sameWords) > overlap(before, old, sameWords) || overlap(fix, after, sameWords) > overlap(old, after, sameWords)
	if mended = strings.Join(fix, "\n"); doubles || strings.TrimSpace(mended) == "" || slices.EqualFunc(old, fix, sameLine) {
		return "", ""
	}
	lineEnd := "\n"
	if strings.HasSuffix(old[0], "\r\n") {
		lineEnd = "\r\n"
	}
	return mended, strings.Join(before, "") + strings.Join(fix, lineEnd) + lineEnd + strings.Join(after, "")
}

// overlap returns the largest number of lines with which a ends and b begins.
func overlap(a, b []string, same func(x, y string) bool) int {
	const most = 100
	for n := min(len(a), len(b), most); n > 0; n-- {
		if slices.EqualFunc(a[len(a)-n:], b[:n], same) {
			return n
		}
	}
	return 0
}

func sameLine(a, b string) bool {
	return strings.TrimRight(a, " \t\r\n") == strings.TrimRight(b, " \t\r\n")
}

// sameWords ignores indentation. Closing brackets follow each other in any code, so they never match.
func sameWords(a, b string) bool {
	a = strings.TrimSpace(a)
	return a == strings.TrimSpace(b) && a != "end" && identifier.MatchString(a)
}
