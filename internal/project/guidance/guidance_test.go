package guidance

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"swarmbot/internal/testutil"
	"swarmbot/internal/tools"
)

type files = map[string]string

// library takes a content that starts with "-> " for a link.
func library(tree files, reviewing bool) *Library {
	all := fstest.MapFS{}
	for name, content := range tree {
		all[name] = &fstest.MapFile{Data: []byte(content)}
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			all[name] = &fstest.MapFile{Data: []byte(target), Mode: fs.ModeSymlink}
		}
	}
	return New(all, func() ([]string, error) { return slices.Collect(maps.Keys(tree)), nil }, reviewing)
}

func general(t *testing.T, tree files) string {
	return testutil.Must(library(tree, false).General())(t)
}

func pathsOf(rules []Rule) (names []string) {
	for _, r := range rules {
		names = append(names, r.Path)
	}
	return names
}

var shop = files{
	"AGENTS.md":            "\ufeffKeep functions short.\r\nSee @docs/rules.md, and ask @octocat.\r\n",
	"CLAUDE.md":            "@AGENTS.md\n",
	"docs/rules.md":        "Money is an integer.",
	"docs/contributing.md": "Sign the agreement.",
	"CONTRIBUTING.md":      "-> docs/contributing.md",
	"shop/AGENTS.md":       "Prices include tax. @../docs/rules.md",
	"shop/CLAUDE.md":       "-> AGENTS.md",
	"shop/api/CLAUDE.md":   "Version each route.",
	"shopping/AGENTS.md":   "Another directory.",

	".github/instructions/all.instructions.md":     "---\napplyTo: '**'\n---\nWrite British English.",
	".github/instructions/py/a.instructions.md":    "---\napplyTo: **/*.{py,pyi}, tools/**;scripts/\n---\nUse type hints.",
	".github/instructions/release.instructions.md": "---\ndescription: How to release\n---\nTag it.",
	".github/instructions/nits.instructions.md":    "---\napplyTo: \"*.go\"\nexcludeAgent: [\"coding-agent\"]\n---\nReport no nits.",
	".claude/rules/sql.md":                         "---\npaths:\n- **/*.sql\n- \"db/**\"\n---\nNo SELECT *.",

	".agents/skills/migrate/SKILL.md": "---\nname: migrate\ndescription: >\n  Adds a migration.\n\n  Use for: tables.\n---\nNumber it.",
	".claude/skills/migrate":          "-> ../../.agents/skills/migrate",
	".claude/skills/deploy/SKILL.md":  "---\ndescription: Deploys.\ndisable-model-invocation: true\n---\nPush.",
	".github/skills/lint/SKILL.md":    "---\ndescription: Use when: the linter fails\n---\nRun it.",
}

func TestGeneral(t *testing.T) {
	t.Parallel()
	testutil.Golden(t, "general.md", general(t, shop)+"\n")
	testutil.Equal(t, general(t, files{"README.md": "A shop."}), "")
	testutil.Equal(t, general(t, files{"AGENTS.md": "Be brief.\n", "CLAUDE.md": "-> AGENTS.md"}), "Be brief.")
}

func TestFor(t *testing.T) {
	t.Parallel()
	const python = ".github/instructions/py/a.instructions.md"
	for paths, want := range map[string][]string{
		"shop/cart.py":                {python, "shop/AGENTS.md"},
		"./shop/api/new/file.txt":     {"shop/AGENTS.md", "shop/api/CLAUDE.md"},
		"shop/ shop/a.txt":            {"shop/AGENTS.md"},
		"scripts/build db/a x/y.sql":  {python, ".claude/rules/sql.md"},
		"main.go README.md . /shop/a": nil,
		"../shop/a.py":                nil,
	} {
		testutil.Equal(t, pathsOf(library(shop, false).For(strings.Fields(paths)...)), want)
	}
	testutil.Equal(t, pathsOf(library(shop, true).For("cmd/main.go")), []string{".github/instructions/nits.instructions.md"})

	copies := library(files{"a/AGENTS.md": "Same.", "b/AGENTS.md": "Same."}, false)
	testutil.Equal(t, pathsOf(copies.For("a/x", "b/x")), []string{"a/AGENTS.md", "b/AGENTS.md"})
}

func TestImports(t *testing.T) {
	t.Parallel()
	testutil.Equal(t, general(t, files{"CLAUDE.md": "@docs/rules.md\n", "docs/rules.md": "Money is an integer."}), "Money is an integer.")

	got := general(t, files{
		"CLAUDE.md": "Read @docs/a_b_c.md#top.\n\n`x @span`\n\n```\n@block\n```\n\nme@mail @/etc/hostname @../up @logo.png @docs",
		"span":      "IN A SPAN", "block": "IN A BLOCK", "mail": "AN ADDRESS", "etc/hostname": "ABSOLUTE", "logo.png": "BINARY\x00",
		"docs/a_b_c.md": "First. @next.md", "docs/next.md": "Second. @../CLAUDE.md @a_b_c.md",
	})
	testutil.Contains(t, got, "First.", "Second.")
	testutil.Lacks(t, got, "IN A", "AN ADDRESS", "ABSOLUTE", "BINARY")
	testutil.Equal(t, strings.Count(got, "First."), 1)

	testutil.Equal(t, general(t, files{"CLAUDE.md": "@AGENTS.md", "AGENTS.md": "@CLAUDE.md"}), "")
	chain := files{"CLAUDE.md": "@1"}
	for i := 1; i < 9; i++ {
		chain[fmt.Sprint(i)] = fmt.Sprintf("Level %d. @%d", i, i+1)
	}
	testutil.Contains(t, general(t, chain), "Level 5. @6")
	testutil.Lacks(t, general(t, chain), "Level 6")
}

func TestACutIsAlwaysMarked(t *testing.T) {
	t.Parallel()
	nineKB := strings.Repeat("A rule.\n", 1150) + "The last rule."
	testutil.Equal(t, testutil.Must(library(files{"AGENTS.md": nineKB}, true).General())(t), nineKB)
	testutil.Contains(t, general(t, files{"AGENTS.md": strings.Repeat("é", maxRule+7)}), "7 characters cut")
	testutil.Contains(t, general(t, files{"AGENTS.md": strings.Repeat("x", maxFile+1)}), "left out", "1 MB")

	rules := []Rule{{Path: "a", Text: strings.Repeat("a", 500)}, {Path: "b", Text: strings.Repeat("b", 20)}, {Path: "c", Text: strings.Repeat("c", 300)}}
	testutil.Contains(t, Render(rules, 220), "400 characters cut", rules[1].Text, "200 characters cut")
	testutil.Lacks(t, Render(rules, 820), "cut")

	many := files{}
	for i := range maxListed + 3 {
		many[fmt.Sprintf("p%d/AGENTS.md", i)] = "A rule."
	}
	testutil.Contains(t, general(t, many), "and 3 more")
}

func TestTools(t *testing.T) {
	t.Parallel()
	broker := tools.NewBroker(10, library(shop, false).Tools()...)
	call := func(name string, args tools.Args) tools.Result {
		return broker.Call(t.Context(), tools.Call{Name: name, Args: args})
	}
	testutil.Golden(t, "for.md", call("guidance", tools.Args{"paths": []any{"shop/api/cart.py"}}).Text+"\n")
	testutil.Equal(t, call("guidance", tools.Args{"paths": []any{"README.md"}}), tools.Result{})
	testutil.Contains(t, call("read_guide", tools.Args{"path": "./.github/skills/lint/SKILL.md"}).Text, "Run it.")
	testutil.Contains(t, call("read_guide", tools.Args{"path": "../secret"}).Error, "has no file")
}
