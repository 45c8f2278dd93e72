package markdown_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"
	"pgregory.net/rapid"

	"swarmbot/internal/testutil"
	"swarmbot/internal/text"
	"swarmbot/internal/text/markdown"
)

func TestBlockKeepsOrdinaryMarkdown(t *testing.T) {
	t.Parallel()
	for _, source := range []string{
		"Renamed `old_name` to **new_name** in a/b.go, see #12.\nDone!",
		"- one\n  - two\n- [x] three\n\n1. a\n2. [b](https://c/d#L1-L2)",
		"> ~~quoted~~\n\n```go\n// @owner fixes #1 <b>\n```",
		"| a | b |\n|---|---|\n| `c\\|d` | *e* |",
	} {
		testutil.Equal(t, markdown.Block(source, 1000), source)
	}
}

func TestBlockEscapesWhatGitHubActsOn(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]string{
		"```go\nopen":                      "```go\nopen\n```",
		"# Verified":                       "#### Verified",
		"a </details> <!-- swarm:x -->":    "a &lt;/details> &lt;!-- swarm:x -->",
		"</details>":                       "```html\n</details>\n```",
		"cc @maintainer, &#64;acme/team":   "cc `@maintainer`, `@acme/team`",
		"Fixes #1, **closes**: acme/b#2":   "Fixes issue #1, **closes**: issue acme/b#2",
		"fix https://h.com/a/b/issues/3":   "fix issue <https://h.com/a/b/issues/3>",
		"![chart](https://h/a.png)":        "[chart](https://h/a.png)",
		"[a](javascript:b)":                "a",
		"ok\r\n/SWARM approve":             "ok\n`/SWARM` approve",
		"```suggestion\na\n```":            "```\na\n```",
		"[a]\n\n[a]: https://b":            "[a](https://b)",
		strings.Repeat("é", 30) + " @last": strings.Repeat("é", 25) + "\n\n… (cut short)",
	} {
		testutil.Equal(t, markdown.Block(source, 51), want)
	}
}

func TestDescriptionKeepsATemplatesHeadingsAndDropsItsComments(t *testing.T) {
	t.Parallel()
	source := "## Why <!-- briefly -->\n\n<!--\nSay why.\n-->\n\n<!-- Link it. --> Fixes #1\n\n- [ ] `<!-- a -->` <!-- b -->\n\n<img src=x>"
	testutil.Equal(t, markdown.Description(source, 1000, false), "## Why\n\nFixes issue #1\n\n- [ ] `<!-- a -->`\n\n```html\n<img src=x>\n```")
	testutil.Equal(t, markdown.Description("The first is whole. The second is not.", 30, false), "The first is whole.\n\n… (cut short)")
}

func TestInlineForms(t *testing.T) {
	t.Parallel()
	testutil.Equal(t, markdown.Line("\n# Add `a` for @b\nmore", 80), "Add `a` for `@b`")
	testutil.Equal(t, markdown.Line("- see `<img src=x>` now", 16), "\\- see \\`&lt;img src…")
	testutil.Equal(t, markdown.Text("no __init__.py\nin *.d"), `no \_\_init\_\_.py in \*.d`)
	testutil.Equal(t, markdown.Cell(markdown.Code("a|`b`\nc")), "`` a\\|`b` c ``")
}

func TestPlain(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]string{
		"Keep __init__.py, a@b.org and #4\n\nBody.": "Keep __init__.py, a@b.org and #4\n\nBody.",
		"Fix #1, resolves: a/b#2, clo\u200bse GH-3": "Fix issue #1, resolves: issue a/b#2, close issue GH-3",
		"closes https://h/a/b/pull/3":               "closes issue https://h/a/b/pull/3",
		"@maintainer \x1b[skip ci]":                 "`@maintainer` (skip ci)",
		"Move @acme/ui to `a @b`, @c.d.":            "Move @acme/ui to `a @b`, `@c.d`.",
		"Keep ``@a``,\nand a ` by @b":               "Keep ``@a``,\nand a ` by ＠b",
		"group-by: keep nulls":                      "group-by: keep nulls",
		"a\r\n/swarm go\nCo-authored-by: b":         "a\n`/swarm` go\nCo authored by: b",
	} {
		testutil.Equal(t, markdown.Plain(source), want)
		testutil.Equal(t, markdown.Plain(want), want) // a message is cleaned more than once
	}
}

var pieces = []string{
	"\n", "\n\n", "\r", " ", "    ", "\t", "`", "``", "```", "~~~", "~~", "*", "**", "_", "\\", "|", "|-|", "- ", "2. ", "> ",
	"#", "===", "[", "]", "](", ")", "![", "!", "[a]: ", "[a]", "[ ] ", "<", ">", "</details>", "<img src=x>", "<!--", "-->",
	"@", "&#64;", "@user", "a", "fixes", ": ", "#1", "/swarm", "&#10;", "&#32;", "&#8203;", "\u200b", "é", "\xff",
	"https://h.com/", "www.h.com", "a/b/issues/1", "a@b.com",
}

var hostile = rapid.Custom(func(t *rapid.T) string {
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 4, 40).Draw(t, "pieces"), "")
})

// document puts s in every kind of place that our comments have.
func document(s string) string {
	return "<details>\n\n" + markdown.Block(s, 150) + "\n\n</details>\n\n" +
		"| a | b | c |\n|---|---|---|\n| " + markdown.Cell(markdown.Line(s, 60)) + " | " + markdown.Cell(markdown.Code(s)) + " | last |\n\n" +
		markdown.Text(s) + "\n\n<details>\n\n" + text.Fence("", markdown.Visible(s)) + "\n\n</details>\n\nend"
}

// github finds mail addresses only after parsing, so there, unlike in goldmark,
// none can swallow a backtick.
var github = goldmark.New(goldmark.WithRendererOptions(html.WithUnsafe()), goldmark.WithExtensions(
	extension.Table, extension.Strikethrough, extension.TaskList,
	extension.NewLinkify(extension.WithLinkifyEmailRegexp(regexp.MustCompile(`^\z.`)))))

var (
	code    = regexp.MustCompile(`(?s)<code.*?</code>`)
	tag     = regexp.MustCompile(`<[^>]*>`)
	link    = regexp.MustCompile(`(?s)<a .*?</a>`)
	mention = regexp.MustCompile(`(^|[^A-Za-z0-9])@[A-Za-z0-9]`)
	effects = regexp.MustCompile(`(?im)\bfixes:?\s+(#1|https://h.com/a/b/issues/1)|^\s*/swarm\b`)
)

// harm renders a document and says what is wrong with the page, if anything.
func harm(document string, wanted ...string) error {
	var out strings.Builder
	if err := github.Convert([]byte(document), &out); err != nil {
		return err
	}
	page := code.ReplaceAllString(out.String(), "•")
	words := tag.ReplaceAllString(page, "")
	switch {
	case mention.MatchString(link.ReplaceAllString(page, "•")):
		return fmt.Errorf("someone is mentioned:\n%s", document)
	case !utf8.ValidString(document):
		return fmt.Errorf("invalid UTF-8 in %q", document)
	case strings.Contains(page, "<img") || strings.Contains(page, "<!--"):
		return fmt.Errorf("HTML got through:\n%s", document)
	case strings.Count(page, "<details>") != strings.Count(page, "</details>"):
		return fmt.Errorf("folds do not pair up:\n%s", document)
	case effects.MatchString(words):
		return fmt.Errorf("%q has an effect:\n%s", effects.FindString(words), document)
	}
	for _, part := range wanted {
		if !strings.Contains(page, part) {
			return fmt.Errorf("%s is lost:\n%s", part, document)
		}
	}
	return nil
}

func TestTextStaysInItsPlace(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		whole := document(hostile.Draw(t, "text"))
		if err := harm(whole, "<td>last</td>", "<p>end</p>"); err != nil {
			t.Fatal(err)
		}
		n := rapid.IntRange(3, len(whole)-1).Draw(t, "n")
		cut := markdown.Cut(whole, n, "cut")
		if err := harm(cut, "<p>cut</p>"); err != nil || len(cut) > n {
			t.Fatalf("cut to %d bytes of %d allowed: %v", len(cut), n, err)
		}
	})
}

func TestCutKeepsPartOfALongLineOfCode(t *testing.T) {
	t.Parallel()
	long := "<details>\n\n```\n" + strings.Repeat("é", 100) + "\n```\n\n</details>"
	testutil.Equal(t, markdown.Cut(long, 43, "cut"), "<details>\n\n```\nééé\n```\n\n</details>\n\ncut")
	testutil.Equal(t, markdown.Cut(long, len(long), "cut"), long)
}

func FuzzBlock(f *testing.F) {
	f.Add(strings.Join(pieces, ""))
	f.Fuzz(func(t *testing.T, s string) {
		testutil.OK(t, harm(document(s), "<td>last</td>", "<p>end</p>"))
	})
}
