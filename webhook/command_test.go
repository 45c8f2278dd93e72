package webhook

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"swarmbot/internal/app/trigger"
	"swarmbot/internal/testutil"
)

func solve(text string) trigger.Command { return trigger.Command{Verb: trigger.Solve, Text: text} }

var commands = map[string]trigger.Command{
	"/swarm":                                   solve(""),
	"  /SWARM\t fix   it \r\n":                 solve("fix   it"),
	"\u00a0/swarm\u00a0go":                     solve("go"),
	"\ufeff/swarm: go":                         solve("go"),
	"Hello\r/swarm one\r\n\r\n```\ntwo\n```":   solve("one\n\n```\ntwo\n```"),
	"/swarm one\n/swarm cancel":                solve("one\n/swarm cancel"),
	"> /swarm old\n\n/swarm new":               solve("new"),
	"<!-- /swarm old -->\n/swarm new":          solve("new"),
	"<code>x</code> and\n/swarm new":           solve("new"),
	"- a list\n\n  /swarm inside":              solve("inside"),
	"[a](b) *c\n/swarm d*":                     solve("d*"),
	"/swarm above a rule\n---":                 solve("above a rule\n---"),
	"/swarm cancel stale orders nightly":       solve("cancel stale orders nightly"),
	"/swarm Help --force users understand it":  solve("Help --force users understand it"),
	"/swarm\ncancel":                           solve("cancel"),
	"/swarm planet names are wrong":            solve("planet names are wrong"),
	"/swarm add a --model=x flag":              solve("add a --model=x flag"),
	"/swarm\n--verbose is broken":              solve("--verbose is broken"),
	"/swarm -- -1 is returned":                 solve("-- -1 is returned"),
	"/swarm --budget=$2.50 --Agent=codex go":   {Verb: trigger.Solve, Text: "go", BudgetUSD: 2.5, Agent: "codex"},
	"/swarm plan --model=local/Big:7b\nslowly": {Verb: trigger.Plan, Text: "slowly", Model: "local/Big:7b"},
	"/swarm plan --base=release/1.x":           {Verb: trigger.Plan, Base: "release/1.x"},
	"/swarm --budget=1 plan":                   {Verb: trigger.Plan, BudgetUSD: 1},
	"/swarm --Now review the tests too":        {Verb: trigger.Solve, Now: true, Text: "review the tests too"},
	"/swarm --now --budget=1\ngo":              {Verb: trigger.Solve, Now: true, Text: "go", BudgetUSD: 1},
	"/swarm ask\nwhy?":                         {Verb: trigger.Ask, Text: "why?"},
	"/swarm Review: the locking":               {Verb: trigger.Review, Text: "the locking"},
	"/swarm waive it is an outage":             {Verb: trigger.Waive, Text: "it is an outage"},
	"/swarm recipe Sweep --budget=3 rename it": {Verb: trigger.Recipe, Recipe: "Sweep", Text: "rename it", BudgetUSD: 3},
	"/swarm recipe --budget=3 race":            {Verb: trigger.Recipe, Recipe: "race", BudgetUSD: 3},
	"/swarm CANCEL \r\nSorry.":                 {Verb: trigger.Cancel, Text: "Sorry."},
	"/swarm retry --budget=20":                 {Verb: trigger.Retry, BudgetUSD: 20},
	"/swarm approve!":                          {Verb: trigger.Approve},
	"/swarm status":                            {Verb: trigger.Status},
	"/swarm help":                              {Verb: trigger.Help},
}

var notCommands = []string{
	"", "try /swarm", "/swarms", "/swarm-bot", "/swarm/config", "/swarm.yml", "/ swarm", "/ſwarm", `\/swarm`,
	"> /swarm", "> quoted\n/swarm lazily", "- /swarm", "# /swarm", "**/swarm**",
	"`/swarm`", "`a span\n/swarm of lines`", "```\n/swarm\n```", "~~~\n/swarm", "````\n```\n/swarm\n````", "    /swarm", "\t/swarm",
	"- item\n  ```\n  /swarm\n  ```",
	"<!--\n/swarm\n-->", "<!--\n\n/swarm\n\n-->", "text <!--\n/swarm\n-->", "<div><!--\n\n/swarm\n\n--></div>",
	"<pre>\n\n/swarm\n</pre>", "a <code>\n/swarm\n</code>", "<blockquote>\n\n/swarm\n\n</blockquote>",
	"![alt\n/swarm hidden](x.png)", "[a](x 'title\n/swarm hidden')", "[ref]: x '\n/swarm hidden'",
}

var mistakes = map[string]string{
	"/swarm --budgt=5":            `"--budgt=5" is not an option: write --budget=USD`,
	"/swarm cancel --now":         "goes with no other command",
	"/swarm --now cancel":         "goes with no other command",
	"/swarm plan --now go":        "goes with no other command",
	"/swarm --now":                "write /swarm --now TEXT",
	"/swarm —now go":              "needs two hyphens",
	"/swarm --now=go":             "takes no value",
	"/swarm cancel --quick":       `"--quick" is not an option: write --now, --budget=USD, --model=ID, --agent=NAME, --effort=LEVEL or --base=BRANCH`,
	"/swarm retry --budget 20":    `"--budget" needs a value, after = and with no space: write --budget=USD`,
	"/swarm retry --budget = 20":  "needs a value",
	"/swarm --model= go":          "write --model=ID",
	"/swarm retry —budget=5":      "needs two hyphens",
	"/swarm --effort=hard":        "needs one of low, medium, high, xhigh and max",
	"/swarm -agent=codex":         "write --agent=NAME",
	"/swarm --base=main~1":        "needs a branch's name",
	"/swarm --branch=develop":     "is not an option: write --base=BRANCH",
	"/swarm retry --base=develop": "takes no --base",
	"/swarm --budget=0":           "above zero",
	"/swarm --budget=-1":          "above zero",
	"/swarm --budget=NaN":         "above zero",
	"/swarm --budget=1e999":       "above zero",
	"/swarm --budget=1,5":         "write --budget=2.50",
	"/swarm --agent=a --agent=b":  "repeats an option",
	"/swarm ask --budget=1":       "write /swarm ask QUESTION",
	"/swarm waive":                "write /swarm waive REASON",
	"/swarm recipe\nsweep it all": "write /swarm recipe NAME",
}

func TestParseCommand(t *testing.T) {
	t.Parallel()
	for body, want := range commands {
		if got, err := ParseCommand(body); err != nil || got == nil || *got != want {
			t.Errorf("%q: got %+v, %v; want %+v", body, got, err, want)
		}
	}
	for _, body := range notCommands {
		if got, err := ParseCommand(body); got != nil || err != nil {
			t.Errorf("%q: got %+v, %v; want nothing", body, got, err)
		}
	}
	for body, want := range mistakes {
		if _, err := ParseCommand(body); !errors.As(err, new(*trigger.Mistake)) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", body, err, want)
		}
	}
}

// A command means the same in any letter case, with any line ends and spacing,
// and after any number of decoys, which by themselves mean nothing.
func TestCommandSurvivesItsSurroundings(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(2, 6))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	for range 1000 {
		var body string
		for range random.IntN(5) {
			body += fmt.Sprintf(pick(
				"> %s", "> Earlier:\n%s", "```sh\n%s\n```", "~~~\n\n%s\n~~~", "Code:\n\n    %s", "`%s`", "Try %s", "``\n%s\n``",
				"<!--\n\n%s\n-->", "<blockquote>\n\n%s\n\n</blockquote>", "<details><pre>\n\n%s\n\n</pre></details>",
			), pick("/swarm", "/swarm cancel", "/swarm --oops")) + "\n\n"
		}
		ends := strings.NewReplacer("\n", pick("\n", "\r\n", "\r"))
		if got, err := ParseCommand(ends.Replace(body)); got != nil || err != nil {
			t.Fatalf("%q: got %+v, %v; want nothing", body, got, err)
		}

		want := trigger.Command{
			Verb:      trigger.Verb(pick("plan", "ask", "review", "waive", "cancel", "retry", "approve")),
			BudgetUSD: float64(1+random.IntN(999)) / 4,
			Text:      pick("Why?", "one\n\n> two", "/swarm help", "--model=x"),
		}
		space := func() string { return pick(" ", "  ", "\t", "\u00a0") }
		line := fmt.Sprint("/swarm", space(), want.Verb, space(), "--budget=", want.BudgetUSD, pick("", space()))
		body = ends.Replace(body + pick("", " ", "   ", "Hello.\n") + pick(line, strings.ToUpper(line)) + "\n" + want.Text)
		if got, err := ParseCommand(body); err != nil || got == nil || *got != want {
			t.Fatalf("%q: got %+v, %v; want %+v", body, got, err, want)
		}
	}
}

func FuzzParseCommand(f *testing.F) {
	for body := range commands {
		f.Add(body)
	}
	for body := range mistakes {
		f.Add(body)
	}
	for _, body := range notCommands {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		got, err := ParseCommand(body)
		if err != nil && (got != nil || !errors.As(err, new(*trigger.Mistake))) {
			t.Fatalf("got %+v with %v", got, err)
		}
		body = lineEnds.Replace(body)
		if got != nil {
			testutil.Contains(t, body, got.Text, got.Model, got.Agent, got.Recipe)
			testutil.Equal(t, strings.HasSuffix(strings.TrimSpace(body), got.Text), true)
			testutil.Equal(t, got.BudgetUSD >= 0 && got.BudgetUSD <= 1e9, true)
		}
		// Whatever it was, GitHub's "Quote reply" of it is no command.
		if got, err := ParseCommand("> " + strings.ReplaceAll(body, "\n", "\n> ")); got != nil || err != nil {
			t.Fatalf("quoted, it gives %+v, %v", got, err)
		}
	})
}

func TestCommandAfterMarkdownPastALimitIsRefusedWithTheCause(t *testing.T) {
	t.Parallel()
	deep := strings.Repeat("> ", 40) + "a\n\n"
	_, err := ParseCommand(deep + "/swarm go")
	testutil.Contains(t, fmt.Sprint(err), "nested more than 32 deep", "write it on the comment's first line")
	testutil.Equal(t, testutil.Must(ParseCommand("/swarm go\n"+deep))(t).Verb, trigger.Solve)
	// Many links are within the limits.
	testutil.Equal(t, testutil.Must(ParseCommand(strings.Repeat("- [a](b)\n", 1000)+"\n/swarm go"))(t).Text, "go")
}

// Where a command is taken without a parser, the parser would have taken it too.
func TestUnquotedAgreesWithTheParser(t *testing.T) {
	t.Parallel()
	pieces := []string{"a", " ", "    ", "\t", "\n", "\n\n", "- ", "1. ", "# ", "---", "===", "*", "\\", "|", "&", "]", "(", "!"}
	rapid.Check(t, func(t *rapid.T) {
		before := strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "before"), "") + "\n"
		if needsMarkdown(before + "/swarm go") {
			t.Fatal("it needs a parser")
		}
		if rest, _, err := findCommand("`a`\n\n" + before + "/swarm go"); rest != " go" && err == nil {
			t.Fatalf("the parser finds %q", rest)
		}
	})
}

func FuzzCommandCost(f *testing.F) {
	costly := testutil.CostlyMarkdown()
	seeds := []testutil.Shape{{Head: "/swarm retry", Open: " --budget"}}
	for _, name := range []string{"nested lists", "unclosed links", "escaped backticks", "a block of tags", "commands"} {
		seeds = append(seeds, costly[name])
	}
	testutil.FuzzCost(f, testutil.CommentSize, seeds, func(body string) {
		_, _ = ParseCommand(body)
		_, _ = ParseCommand("> a\n\n" + body + "\n\n/swarm")
	})
}
