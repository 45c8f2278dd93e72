package templates

import (
	"fmt"
	"regexp"
	"strings"
	"text/template"
	"time"

	"swarmbot/internal/text"
	"swarmbot/internal/text/markdown"
)

// funcs take the text last, so that they work at the end of a pipeline.
var funcs = template.FuncMap{
	"fence":    text.Fence,
	"middle":   func(n int, s string) string { return text.Middle(s, n) },
	"headline": func(n int, s string) string { return text.Headline(s, n) },
	"sentence": text.FirstSentence,
	"indent": func(n int, s string) string {
		return lineStart.ReplaceAllString(strings.TrimRight(s, "\n"), strings.Repeat(" ", n)+"$0")
	},
	"join":     func(separator string, items []string) string { return strings.Join(items, separator) },
	"short":    func(commit string) string { return text.Cut(commit, 7) },
	"count":    count,
	"first":    text.First,
	"usd":      usd,
	"duration": duration,

	// On GitHub, every word that is not ours goes through one of these or fence.
	"prose":       func(n int, s string) string { return markdown.Block(s, n) },
	"description": func(n int, untick bool, s string) string { return markdown.Description(s, n, untick) },
	"line":        func(n int, s string) string { return markdown.Line(s, n) },
	"literal":     markdown.Text,
	"plain":       markdown.Plain,
	"code":        markdown.Code,
	"cell":        markdown.Cell,
	"log":         log,
}

func count(noun string, n int) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func usd(amount float64) string {
	if 0 < amount && amount < 0.005 {
		return "under $0.01"
	}
	return fmt.Sprintf("$%.2f", amount)
}

func duration(d time.Duration) string {
	if d < time.Minute {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}

var lineStart = regexp.MustCompile(`(?m)^.`)

var terminalCode = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)

// log shows a program's output, n characters of it, without its colours.
func log(n int, output string) string {
	return text.Fence("text", text.Middle(markdown.Visible(terminalCode.ReplaceAllString(output, "")), n))
}
