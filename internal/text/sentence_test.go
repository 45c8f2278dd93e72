package text_test

import (
	"testing"

	"swarmbot/internal/testutil"
	"swarmbot/internal/text"
)

func TestFirstSentence(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]string{
		"":                                       "",
		"\n Fix a.b() in tree.go. Then test it.": "Fix a.b() in tree.go.",
		"Keep units, e.g. `1. s`, as typed! More.": "Keep units, e.g. `1. s`, as typed!",
		"A title\n\nand its body.":                 "A title",
		"A line that was\n  wrapped. More.":        "A line that was wrapped.",
		"Do these:\n- one\n- two":                  "Do these:",
		"1. Round once. 2. Check.":                 "1. Round once.",
		"保存を直す。次に":                                 "保存を直す。",
	} {
		testutil.Equal(t, text.FirstSentence(source), want)
	}
}

func TestSentences(t *testing.T) {
	t.Parallel()
	const source = "One is here. Two is in a.go and\ngoes on. Three."
	for n, want := range map[int]string{100: source, 45: "One is here. Two is in a.go and\ngoes on.", 24: "One is here.", 6: "One is"} {
		testutil.Equal(t, text.Sentences(source, n), want)
	}
}
