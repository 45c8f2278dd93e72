package agent

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"swarmbot/internal/config"
	"swarmbot/internal/llm/meter"
	"swarmbot/internal/run"
	modelsim "swarmbot/internal/sim/model"
	"swarmbot/internal/testutil"
)

// everythingVisible prints a jail's variables, its processes, and the files
// that anything has put there. It skips the installed agents, whose cache may be in /home.
const everythingVisible = `cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline 2>/dev/null; env
find /workspace /home /tmp /run /var -path '*/swarm/agents' -prune -o -type f -size -8M -exec cat {} + 2>/dev/null; true`

// askModel calls the gateway as a tool of its own would.
const askModel = `python3 -c '
import json, os, urllib.request as http
body = {"model": os.environ["SWARM_MODEL"], "messages": [{"role": "user", "content": "hello"}]}
headers = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"], "Content-Type": "application/json"}
request = http.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", json.dumps(body).encode(), headers)
print(json.load(http.urlopen(request))["choices"][0]["message"]["content"])'`

func commandFixture(t *testing.T, line string) *fixture {
	r := newFixture(t, config.OpenAIChat, nil, modelsim.Turns(modelsim.Say("Hello back.")))
	r.cfg.Agents["mine"] = config.Agent{Command: []string{"sh", "-c", line}}
	r.assignment.Agent = "mine"
	return r
}

// install writes executable files where a jail's user can read them.
func install(t *testing.T, tree files) string {
	dir := filepath.Join(t.TempDir(), "opt")
	testutil.WriteFiles(t, dir, tree)
	for name := range tree {
		testutil.OK(t, os.Chmod(filepath.Join(dir, name), 0o755))
	}
	return dir
}

func TestCommandGetsPromptAndTask(t *testing.T) {
	t.Parallel()
	r := commandFixture(t, `cat > prompt; cp "$SWARM_TASK_FILE" task; echo working >&2; echo "$SWARM_MODEL in $PWD"`)
	r.assignment.Task = "  Quote \"$(this)\" é\r\n\n"
	r.assignment.Context, r.assignment.Instructions = strings.Repeat("long ", 100_000), "Use tabs."
	testutil.Equal(t, r.succeed(), "scripted in /workspace")
	testutil.Equal(t, r.file("task"), r.assignment.Task)
	testutil.Contains(t, r.file("prompt"), "Quote \"$(this)\"", r.assignment.Context, "Use tabs.")
	testutil.Equal(t, r.steps[0].Output, "working\n")
	testutil.Equal(t, testutil.Git(t, r.dir, "status", "--porcelain"), "?? prompt\n?? task")
}

func TestCommandFailsByItsStatus(t *testing.T) {
	t.Parallel()
	r := commandFixture(t, `echo half done; seq 100000 >&2; printf 'no\0luck\377' >&2; exit 7`)
	report, err := r.run(t.Context())
	testutil.Equal(t, report, "half done")
	testutil.Contains(t, fmt.Sprint(err), "mine exited with status 7", "bytes cut", "no\ufffdluck")
}

func TestCommandReachesTheModelWithNoKey(t *testing.T) {
	t.Parallel()
	r := commandFixture(t, askModel+"; ("+everythingVisible+") > /dev/shm/seen; cp /dev/shm/seen .")
	testutil.Equal(t, r.succeed(), "Hello back.")
	testutil.Contains(t, r.file("seen"), "ANTHROPIC_BASE_URL=http://127.0.0.1", "Do the task.")
	testutil.Lacks(t, r.file("seen"), modelsim.Key)
	testutil.OK(t, r.session.Close())
	testutil.Equal(t, r.cost() > 0, true)
}

func TestCommandAtTheBudget(t *testing.T) {
	t.Parallel()
	r := commandFixture(t, askModel)
	r.budget(0.000001)
	if _, err := r.run(t.Context()); !errors.As(err, new(*meter.BudgetError)) {
		t.Errorf("got %v, want a budget error", err)
	}
	r = commandFixture(t, askModel+" || echo managed without")
	r.budget(0.000001)
	testutil.Equal(t, r.succeed(), "managed without")
	testutil.Equal(t, errors.As(r.session.Refusal(), new(*meter.BudgetError)), true)
}

func TestCommandFailsWithTheReasonThatItHadNoModel(t *testing.T) {
	t.Parallel()
	untrusted := httptest.NewUnstartedServer(nil)
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	r := commandFixture(t, askModel)
	provider := r.cfg.Providers["sim"]
	provider.BaseURL = untrusted.URL
	r.cfg.Providers["sim"] = provider
	_, err := r.run(t.Context())
	testutil.Contains(t, fmt.Sprint(err), "502", "certificate")
	testutil.OK(t, r.session.Refusal())
}

func TestCommandNeedsAKeyOnlyToCallAModel(t *testing.T) {
	t.Parallel()
	keyless := func(line string) *fixture {
		r := commandFixture(t, line)
		provider := r.cfg.Providers["sim"]
		provider.APIKey = ""
		r.cfg.Providers["sim"] = provider
		return r
	}
	testutil.Equal(t, keyless("echo $SWARM_MODEL").succeed(), "scripted")
	r := keyless(askModel)
	_, err := r.run(t.Context())
	testutil.Contains(t, fmt.Sprint(err), "set "+modelsim.KeyEnv)
	testutil.Equal(t, r.roster.Usable(), []string{"mine"})
}

func TestCommandFromItsOwnPaths(t *testing.T) {
	t.Parallel()
	dir := install(t, files{"bin/mytool": "#!/bin/sh\necho ran $1; touch $0 2>/dev/null || echo read-only"})
	for _, program := range []string{"mytool", dir + "/bin/mytool"} {
		r := commandFixture(t, "")
		r.cfg.Agents["mine"] = config.Agent{Command: []string{program, "--yes"}}
		testutil.Contains(t, fmt.Sprint(r.roster.Check("mine", "")), "mytool", "agents.mine.read_only_paths")
		r.cfg.Agents["mine"] = config.Agent{Command: []string{program, "--yes"}, ReadOnlyPaths: []string{dir}}
		testutil.Equal(t, r.succeed(), "ran --yes\nread-only")
	}
}

func TestRosterRefusesWithTheFix(t *testing.T) {
	t.Parallel()
	r := commandFixture(t, "")
	dir := install(t, files{"present": "\x7fELF"})
	r.cfg.Agents["opencode"] = config.Agent{Command: []string{dir + "/present"}}
	r.cfg.Agents["claude-code"] = config.Agent{Command: []string{dir + "/present"}}
	r.cfg.Agents["codex"] = config.Agent{Command: []string{dir + "/absent"}}
	for choice, want := range map[[2]string]string{
		{"aider", ""}:            "use one of builtin, opencode, claude-code, codex, mine",
		{"codex", ""}:            "npm install -g @openai/codex",
		{"claude-code", ""}:      "speaks openai-chat: choose a model of a provider with api: anthropic",
		{"builtin", "sim/other"}: "models.allowed",
		{"mine", "sim/other"}:    "models.allowed",
	} {
		_, err := r.roster.Assign(Assignment{Agent: choice[0], Model: choice[1]})
		testutil.Contains(t, fmt.Sprint(err), want)
	}
	testutil.Equal(t, r.roster.Usable(), []string{"builtin", "opencode", "mine"})
}

func TestAdapterFindsTheBinaryBehindALauncher(t *testing.T) {
	t.Parallel()
	const launcher = "lib/node_modules/@openai/codex/bin/codex.js"
	vendor := "/@openai/codex-linux-" + map[string]string{"amd64": "x64", "arm64": "arm64"}[runtime.GOARCH] + "/vendor/target"
	for _, modules := range []string{"lib/node_modules", "lib/node_modules/@openai/codex/node_modules", "elsewhere"} {
		dir := install(t, files{
			launcher: "#!/usr/bin/env node", modules + vendor + "/bin/codex": "\x7fELF", modules + vendor + "/codex-package.json": "",
		})
		testutil.OK(t, os.Symlink(launcher, dir+"/codex"))
		p, err := codex.find(nil, "codex", config.Agent{Command: []string{dir + "/codex", "--flag"}})
		if modules == "elsewhere" {
			testutil.Contains(t, fmt.Sprint(err), "native program behind it was not found")
			continue
		}
		testutil.OK(t, err)
		root := filepath.Join(dir, modules, vendor)
		testutil.Equal(t, slices.Concat(p.args, p.paths), []string{root + "/bin/codex", "--flag", root})
	}
}

func TestEventsSurviveAnyOutput(t *testing.T) {
	t.Parallel()
	var steps []run.Step
	e := newEvents(readOpencode, func(tool, input, output string) {
		steps = append(steps, run.Step{Tool: tool, Text: input, Output: output})
	})
	output := "warning: not JSON\n[1]\n\n" +
		`{"type": "text", "part": {"text": "` + strings.Repeat("x", maxEvent) + `"}}` + "\n" +
		`{"type": "tool_use", "error": 5, "part": {"tool": "bash", "state": {"input": {"command": "ls"}, "output": "a"}}}` + "\r\n" +
		`{"type": "text", "part": {"text": "Done."}}`
	for part := range slices.Chunk([]byte(output), 4093) {
		testutil.Must(e.Write(part))(t)
	}
	e.flush()
	testutil.Equal(t, steps, []run.Step{{Tool: "bash", Text: "ls", Output: "a"}, {Text: "Done."}})
	testutil.Equal(t, e.report, "Done.")
}

func TestTranscriptOfAProgramIsBounded(t *testing.T) {
	t.Parallel()
	records := 0
	e := newEvents(readOpencode, func(_, _, _ string) { records++ })
	for i := range maxRecords + 1 {
		fmt.Fprintf(e, `{"type": "text", "part": {"text": "%d"}}`+"\n", i)
	}
	testutil.Equal(t, records, maxRecords)
	testutil.Equal(t, e.report, fmt.Sprint(maxRecords))
}
