package text

import (
	"regexp"
	"strings"
)

// sentenceMarks matches what ends a sentence, and in its first group what only looks so: code,
// abbreviations, a list's numbers, and a line break before a small letter.
var sentenceMarks = regexp.MustCompile("(`[^`\n]*`|" + `(?i:\b(?:e\.g|i\.e|vs|cf)\.)|(?m:^[ \t]*\d+\.)|\n[ \t]*\p{Ll})|[.!?]["')*]*(?:\s|$)|[。！？]|\n`)

// sentenceEnds returns the offset after each sentence of s. A line that the next does not continue counts as one.
func sentenceEnds(s string) (ends []int) {
	for _, at := range sentenceMarks.FindAllStringSubmatchIndex(s, -1) {
		if at[2] < 0 {
			ends = append(ends, at[1])
		}
	}
	return ends
}

// FirstSentence returns the first sentence of s, on one line.
func FirstSentence(s string) string {
	const searched = 4000
	s = Cut(strings.TrimSpace(s), searched)
	if ends := sentenceEnds(s); len(ends) > 0 {
		s = s[:ends[0]]
	}
	return strings.Join(strings.Fields(s), " ")
}

// Sentences returns as many whole sentences of s as fit in n bytes. If that
// would waste most of the room, it cuts as [Cut] does.
func Sentences(s string, n int) string {
	if len(s) <= n {
		return s
	}
	kept := 0
	for _, end := range sentenceEnds(Cut(s, n+1)) {
		if end <= n {
			kept = end
		}
	}
	if kept < n/2 {
		return Cut(s, n)
	}
	return strings.TrimRight(s[:kept], " \t\n")
}
