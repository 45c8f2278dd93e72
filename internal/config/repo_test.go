package config

import (
	"errors"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"swarmbot/internal/testutil"
)

func tree(files map[string]string) fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, content := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(content)}
	}
	return fsys
}

func parseRepo(t *testing.T, source string) Repo {
	t.Helper()
	return testutil.Must(ParseRepo("swarm.yml", []byte(source)))(t)
}

// savedForms returns source as various editors would save it.
func savedForms(t *testing.T, source string) map[string]string {
	crlf := strings.ReplaceAll(source, "\n", "\r\n")
	in := func(e encoding.Encoding) string { return testutil.Must(e.NewEncoder().String(crlf))(t) }
	return map[string]string{
		"plain":            source,
		"CRLF":             crlf,
		"CR":               strings.ReplaceAll(source, "\n", "\r"),
		"BOM":              "\ufeff" + source,
		"no last newline":  strings.TrimSpace(source),
		"document markers": "---\n" + source + "---\n",
		"fenced":           "```yaml\n" + source + "```\n",
		"no-break spaces":  strings.ReplaceAll(source, " ", "\u00a0"),
		"tab lines":        source + "\t\n\t# note\n",
		"UTF-16LE":         in(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)),
		"UTF-16BE":         in(unicode.UTF16(unicode.BigEndian, unicode.UseBOM)),
	}
}

func TestRepoReadsTheSameHoweverSaved(t *testing.T) {
	t.Parallel()
	const source = `# café
setup: npm ci
verify:
  - |
    echo é
    npm test
  - true
services:
env: {VERSION: 1.10, EMPTY: }
approval: yes
review: {fail_on: Low}
fix_ci: 0
base: develop
branch_prefix: bots/ai-
sign_off: true
limits: {thread_timeout: 5m, run_budget_usd: 0.5}
`
	want := Repo{
		Setup: []string{"npm ci"}, Verify: []string{"echo é\nnpm test\n", "true"},
		Env: map[string]string{"VERSION": "1.10", "EMPTY": ""}, Approval: true, Review: Review{FailOn: "low"},
		Base: "develop", BranchPrefix: "bots/ai-", SignOff: true,
		Limits: Limits{ThreadTimeout: 5 * time.Minute, RunBudgetUSD: 0.5},
	}
	for form, saved := range savedForms(t, source) {
		t.Run(form, func(t *testing.T) {
			for _, want.File = range RepoFiles {
				testutil.Equal(t, testutil.Must(LoadRepo(tree(map[string]string{want.File: saved})))(t), want)
			}
		})
	}
	for form, saved := range savedForms(t, "# note\n\nverfy: x\n") {
		line := "line 3"
		if form == "document markers" || form == "fenced" {
			line = "line 4"
		}
		if _, err := ParseRepo("f", []byte(saved)); err == nil || !strings.Contains(err.Error(), line) {
			t.Errorf("%s: got %v, want a mistake on %s", form, err, line)
		}
	}
}

func TestEmptyRepoConfigIsTheDefault(t *testing.T) {
	t.Parallel()
	want := DefaultRepo()
	testutil.Equal(t, testutil.Must(LoadRepo(tree(nil)))(t), want)
	want.File = "swarm.yml"
	for _, source := range []string{"", "\n \n", "# later\n", "---\n", "\ufeff", "\xff\xfe", "{}", "review:\nlimits:\n"} {
		testutil.Equal(t, parseRepo(t, source), want)
	}
}

func TestRepoMistakesNameLineAndCause(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]string{
		"setup: a\nverfy: b":                 `line 2: unknown key "verfy"; did you mean "verify"?`,
		"Fix-CI: 1":                          `line 1: unknown key "Fix-CI"; did you mean "fix_ci"?`,
		"review:\n  failon: low":             `line 2: unknown key "failon" in review; did you mean "fail_on"?`,
		"limits: {budget: 1}":                `did you mean "run_budget_usd"?`,
		"review:\nauto: true":                `line 2: unknown key "auto"; did you mean "auto", indented under "review"?`,
		"xylophone: 1":                       "valid keys: setup, verify,",
		"\napproval: maybe":                  `line 2: approval: expected true or false, found "maybe"`,
		"fix_ci: 1.5":                        `line 1: fix_ci: expected a whole number, found "1.5"`,
		"base: main~1":                       "line 1: base: expected a branch's name",
		"branch_prefix: my bot/":             "line 1: branch_prefix: expected the start of a branch's name",
		"branch_prefix: /bot":                "branch_prefix: expected",
		"branch_prefix: bot.lock/":           "branch_prefix: expected",
		"branch_prefix: refs/heads/":         "branch_prefix: expected",
		"fix_ci: -1":                         "cannot be negative",
		"review: true":                       "review: expected a mapping with keys from auto, fail_on",
		"review:\n  fail_on: severe":         "line 2: review.fail_on: expected one of high, medium, low, never",
		"review: {rules: [{paths: a}]}":      "review.rules[0]: a rule needs instructions",
		"review: {ignore: ['!docs']}":        "review.ignore[0]: expected a glob",
		"env: [A=1]":                         "env: expected a mapping",
		"env:\n  A B: 1":                     "line 2: env.A B: a variable's name",
		"verify:\n  - ok\n  - echo a: b":     `line 3: verify[1]: expected text, found a mapping; quote`,
		"verify: ! grep TODO x":              "line 1: verify: quote a value that starts with !",
		"verify: a\n\nverify: b":             `line 3: key "verify" is already set on line 1`,
		"verify: a\n---\nsetup: b":           "line 2: a second YAML document",
		"review:\n\tauto: true":              "line 2: the line is indented with a tab",
		"setup: a\nverify: echo a: b":        "line 2: not valid YAML",
		"protected_paths:\n  - **/*.pem":     "line 2: not valid YAML",
		"protected_paths: ['a[']":            "protected_paths[0]: expected a glob",
		"protected_paths: docs/**, infra/**": "write several as a list",
		"verify:\n  make lint\n  make test":  "line 2: verify[0]: these lines would be joined into one",
		"verify:\n  - a\n\n    - b":          "line 2: verify[0]: these lines would be joined into one",
		"protected_paths:\n  -a\n  -b":       "line 2: protected_paths[0]: these lines would be joined into one",
		`protected_paths: infra\prod`:        "protected_paths[0]: separate directories with /",
		"protected_paths: [“docs/**”]":       "protected_paths[0]: use straight quotes",
		"test_reports: ['a[']":               "test_reports[0]: expected a glob",
		"test_reports: [../junit.xml]":       "test_reports[0]: expected a path inside the repository",
		"test_reports: /tmp/junit.xml":       "test_reports[0]: expected a path inside the repository",
		"known_failures: [a, '**']":          "known_failures[1]: expected a test's name or a part of one",
		"trusted_bots: [renovate[bot]]":      "quote an item that holds brackets",
		"env:\n  PATH: bin:$PATH":            "line 2: env.PATH: $PATH is not expanded",
		"npm test":                           `line 1: expected lines of "key: value"`,
		"model: sonnet":                      "expected provider/model-id",
		"labels: {fix: ../x}":                "labels.fix: expected a name",
		"limits:\n  run_timeout: 60":         "line 2: limits.run_timeout: expected a duration with its unit",
		"limits:\n  threads: 0":              "line 2: limits.threads: must be more than 0",
		"limits: {run_budget_usd: NaN}":      "expected a number",
		"setup: a\n\x01":                     "line 2: found an invalid byte or a control character",
		strings.Repeat("#", MaxFileSize+1):   "larger than 1 MB",
	} {
		got, err := LoadRepo(tree(map[string]string{".github/swarm.yml": source}))
		if !errors.As(err, new(*Error)) {
			t.Errorf("%.40q: got %v, want a mistake", source, err)
			continue
		}
		testutil.Contains(t, err.Error(), ".github/swarm.yml: ", want)
		testutil.Equal(t, got, DefaultRepo())
	}
	parseRepo(t, strings.Repeat("#", MaxFileSize))
}

func TestTwoRepoConfigsAreAMistake(t *testing.T) {
	t.Parallel()
	_, err := LoadRepo(tree(map[string]string{".github/swarm.yml": "", ".github/swarm.yaml": ""}))
	testutil.Equal(t, err.Error(), ".github/swarm.yml: .github/swarm.yaml exists too; keep only one of them")
}

func TestAnchorsWorkAndCannotLoop(t *testing.T) {
	t.Parallel()
	r := parseRepo(t, "setup: &s [a, b]\nverify: *s\nlabels: &l {x: one, y: two}\nenv: &e {<<: *l, y: three}")
	testutil.Equal(t, r.Verify, []string{"a", "b"})
	testutil.Equal(t, r.Env, map[string]string{"x": "one", "y": "three"})
	testutil.Equal(t, parseRepo(t, "env: &e {<<: *e, A: b}").Env, map[string]string{"A": "b"})
}

func TestAnItemMaySpanLinesOnPurpose(t *testing.T) {
	t.Parallel()
	r := parseRepo(t, "setup:\n  a b # note\nverify:\n  - >-\n    a\n    b\n  - 'a\n    b'\nservices: [a b,\n  a b]")
	testutil.Equal(t, [][]string{r.Setup, r.Verify, r.Services}, [][]string{{"a b"}, {"a b", "a b"}, {"a b", "a b"}})
}

func TestRepoOnlyLowersLimits(t *testing.T) {
	t.Parallel()
	server := defaultLimits()
	testutil.Equal(t, server.Lower(parseRepo(t, "").Limits), server)
	want := server
	want.Threads, want.RunBudgetUSD, want.RunTimeout = 2, 0.25, time.Minute
	asked := parseRepo(t, "limits: {threads: 2, run_budget_usd: 0.25, run_timeout: 1m, agent_steps: 999, thread_timeout: 9h}")
	testutil.Equal(t, server.Lower(asked.Limits), want)
}

func TestProtected(t *testing.T) {
	t.Parallel()
	r := parseRepo(t, `protected_paths: [/infra/, ./db/schema.sql, "**/*.pem", 'app/\[id\]']`)
	for path, want := range map[string]bool{
		".github/workflows/ci.yml": true, ".github/swarm.yml": true, ".github/swarm.yaml": true, ".github/swarm/a/b.py": true,
		"infra/a/b.tf": true, "db/schema.sql": true, "key.pem": true, "a/.b/key.pem": true, "app/[id]/page.ts": true,
		".github/CODEOWNERS": false, "infrastructure.md": false, "src/infra/a.go": false,
	} {
		if r.Protected(path) != want {
			t.Errorf("Protected(%q) = %v", path, !want)
		}
	}
}

func TestRecipeOfLabel(t *testing.T) {
	t.Parallel()
	r := parseRepo(t, "labels: {AI-fix: solve, swarm: sweep, 'kind: chore': sweep}")
	for label, want := range map[string]string{
		"swarm": "solve", "Swarm": "solve", "swarm:review": "review", "swarm: race": "race",
		"ai-fix": "solve", "kind: chore": "sweep", "swarm:": "", "swarming": "", "bug": "",
	} {
		if got, ok := r.Recipe(label); got != want || ok != (want != "") {
			t.Errorf("Recipe(%q) = %q, %v; want %q", label, got, ok, want)
		}
	}
}

func TestTrustsBot(t *testing.T) {
	t.Parallel()
	r := parseRepo(t, "trusted_bots:\n  - renovate\n  - Triage[bot]")
	for login, want := range map[string]bool{"renovate[bot]": true, "triage[bot]": true, "renovate": false, "other[bot]": false} {
		if r.TrustsBot(login) != want {
			t.Errorf("TrustsBot(%q) = %v", login, !want)
		}
	}
}

func FuzzParseRepo(f *testing.F) {
	f.Add([]byte("setup: &a [x, ! y]\nverify: *a\nenv: {<<: {A: 1}}\nlimits: {run_timeout: 1m}\n---\n"))
	f.Add([]byte("\xff\xfea\x00:\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := ParseRepo("f", data); err != nil && !errors.As(err, new(*Error)) {
			t.Errorf("got %T, want *Error", err)
		}
	})
}
