package agent

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"swarmbot/internal/config"
	modelsim "swarmbot/internal/sim/model"
	"swarmbot/internal/testutil"
	"swarmbot/internal/tools"
	"swarmbot/sandbox"
)

// caller returns the tools as the model has them. A failure starts with "error: ".
func caller(r *fixture) func(name string, a args) string {
	r.start()
	box := testutil.Must(newToolbox(r.jailer, r.jail, r.assignment))(r.t)
	return func(name string, a args) string {
		result := box.direct.Call(r.t.Context(), tools.Call{Name: name, Args: a})
		if result.Error != "" {
			return "error: " + result.Error
		}
		return result.Text
	}
}

func TestEditFile(t *testing.T) {
	t.Parallel()
	r := newFixture(t, config.Anthropic, nil, nil)
	call := caller(r)
	for _, c := range []struct {
		before      string
		edit        args
		after, told string
	}{
		{"a\nb\n", args{"old": "b", "new": "$1 \\n"}, "a\n$1 \\n\n", "at line 2"},
		{"a\nb\n", args{"old": "a\n", "new": ""}, "b\n", "at line 1"},
		{"a\r\nb\r\n", args{"old": "a\nb", "new": "x\ny"}, "x\r\ny\r\n", "edited"},
		{"a\r\nb\r\n", args{"old": "a", "new": "a\nc"}, "a\r\nc\r\nb\r\n", "edited"},
		{"caf\xe9 a", args{"old": " a", "new": " b"}, "caf\xe9 b", "edited"},
		{"a a", args{"old": "a", "new": "b", "all": true}, "b b", "1 more"},
		{"a a", args{"old": "a", "new": "b"}, "a a", "error: old is in f more than once"},
		{"aaa", args{"old": "aa", "new": "b"}, "aaa", "more than once"},
		{"if a:\n\tb\n", args{"old": "if a:\n    b", "new": "c"}, "if a:\n\tb\n", "other indentation"},
		{strings.Repeat("a", 1<<10), args{"old": "a", "new": strings.Repeat("b", sandbox.MaxFileSize>>10+1), "all": true}, strings.Repeat("a", 1<<10), "would grow beyond"},
		{"a", args{"old": "z", "new": "b"}, "a", "error: old is not in f"},
		{"a", args{"old": "", "new": "b"}, "a", "use write_file"},
		{"a\x00", args{"old": "a", "new": "b"}, "a\x00", "binary"},
	} {
		testutil.OK(t, r.jail.WriteFile(t.Context(), "f", []byte(c.before)))
		c.edit["path"] = "f"
		testutil.Contains(t, call("edit_file", c.edit), c.told)
		testutil.Equal(t, r.file("f"), c.after)
	}
}

func TestReadAndWriteFile(t *testing.T) {
	t.Parallel()
	outside := t.TempDir()
	testutil.WriteFiles(t, outside, files{"private": "of the host"})
	r := newFixture(t, config.Anthropic, files{"wide": strings.Repeat("x", 2*modelOutput)}, nil)
	call := caller(r)

	long := strings.Repeat("a line\n", 7000)
	testutil.Contains(t, call("write_file", args{"path": "new/dir/long", "content": long}), "wrote 49000 bytes")
	testutil.Equal(t, call("read_file", args{"path": "/workspace/new/dir/long", "start": 2, "end": 3}), "a line\na line\n")
	read, next := "", 1
	for pages := 1; ; pages++ {
		page, rest, cut := strings.Cut(call("read_file", args{"path": "new/dir/long", "start": next}), "[cut:")
		if read += page; !cut {
			testutil.Equal(t, pages, 3)
			break
		}
		testutil.Must(fmt.Sscanf(rest, " the file has 7000 lines; go on with start=%d]", &next))(t)
	}
	testutil.Equal(t, read, long)
	testutil.Contains(t, call("read_file", args{"path": "wide"}), "[cut: line 1 of 1")
	testutil.Contains(t, call("read_file", args{"path": "wide", "start": 5}), "error: ", "the file has 1")

	call("shell", args{"command": "ln -s " + outside + "/private link; mkfifo pipe"})
	for _, path := range []string{"missing", "new", "pipe", "link", outside + "/private"} {
		testutil.Contains(t, call("read_file", args{"path": path}), "error: ")
	}
}

func TestShell(t *testing.T) {
	t.Parallel()
	call := caller(newFixture(t, config.Anthropic, nil, nil))
	testutil.Equal(t, call("shell", args{"command": "pwd; echo b >&2; cat; exit 3"}), "[exit status 3]\n/workspace\nb\n")

	flood := call("shell", args{"command": "seq 200000"})
	testutil.Contains(t, flood, "1\n2\n3\n", "bytes cut", "\n200000\n")
	testutil.Equal(t, len(flood) < modelOutput+100, true)

	testutil.Contains(t, call("shell", args{"command": "sleep 600", "timeout_seconds": 1}), "error: killed after 1s")

	call("shell", args{"command": "mkfifo /tmp/p; echo still here > /tmp/p &"})
	testutil.Equal(t, call("shell", args{"command": "cat /tmp/p"}), "still here\n")
}

func TestSearch(t *testing.T) {
	t.Parallel()
	call := caller(newFixture(t, config.Anthropic, files{
		".gitignore": "built/\n", "built/a.py": "x1\n", "a.py": "x2\n", "src/é.py": "\nX3\n", "src/b.txt": "--x4\n",
	}, nil))
	call("write_file", args{"path": "fresh.py", "content": "x5\n"})
	testutil.Equal(t, call("search", args{"pattern": `(?i)x\d`, "glob": "*.py"}), "a.py:1:x2\nfresh.py:1:x5\nsrc/é.py:2:X3\n")
	testutil.Equal(t, call("search", args{"pattern": `\d`, "glob": "src/**/*.py"}), "src/é.py:2:X3\n")
	testutil.Equal(t, call("search", args{"pattern": "--x", "glob": "src"}), "src/b.txt:1:--x4\n")
	testutil.Equal(t, call("search", args{"pattern": "nowhere"}), "")
	testutil.Contains(t, call("search", args{"pattern": "("}), "error: ", "parenthes")
}

func TestRunScript(t *testing.T) {
	t.Parallel()
	r := newFixture(t, config.Anthropic, files{"f": "0 1 2 3 4 5 6 7", "big": strings.Repeat("x\n", modelOutput), "a.py": "import os\n"}, nil)
	r.assignment.Limits.ToolCalls = 13
	call := caller(r)
	testutil.Equal(t, call("run_script", args{"source": `
results = call_tools([{"name": "edit_file", "args": {"path": "f", "old": str(i), "new": "x"}} for i in range(9)])
print([r.ok for r in results].count(True), len(call_tool("read_file", {"path": "big"})))
`}), fmt.Sprintln(8, 2*modelOutput))
	testutil.Equal(t, r.file("f"), "x x x x x x x x")

	box := testutil.Must(newToolbox(r.jailer, r.jail, r.assignment))(t)
	example := regexp.MustCompile(`(?s)For example:\n(.*)`).FindStringSubmatch(box.tools[len(box.tools)-1].Description)[1]
	testutil.Equal(t, call("run_script", args{"source": example}), "a.py\n")

	testutil.Contains(t, call("run_script", args{"source": `print("so far"); call_tool("run_script", {"source": ""})`}),
		"error: PtcToolError", "unknown tool", "so far")
	testutil.Contains(t, call("run_script", args{"source": `call_tool("read_file", {"path": "f"})`}), "limits.tool_calls")
}

func TestRunScriptKeepsItsOutputOnATimeout(t *testing.T) {
	t.Parallel()
	r := newFixture(t, config.Anthropic, nil, nil)
	r.assignment.Limits.ScriptTimeout = 2 * time.Second
	told := caller(r)("run_script", args{"source": "import time\nprint('so', 'far')\ntime.sleep(600)"})
	testutil.Contains(t, told, "error: ", "limits.script_timeout", "so far")
}

// The figures that this logs are in docs/internals/agents.md.
func TestScriptsSaveModelCallsAndBytes(t *testing.T) {
	t.Parallel()
	const count = 50
	tree := files{}
	name := func(i int) string { return fmt.Sprintf("services/%02d.json", i) }
	for i := range count {
		most := i + 1
		if i == 37 {
			most = 36
		}
		settings := strings.Repeat(`    {"path": "/v1/items", "timeout": 30},`+"\n", 50)
		tree[name(i)] = fmt.Sprintf("{\n  \"routes\": [\n%s    {}\n  ],\n  \"min\": %d,\n  \"max\": %d\n}\n", settings, i, most)
	}
	batch := modelsim.Reply{}
	var single []modelsim.Reply
	for i := range count {
		batch = batch.And("read_file", args{"path": name(i)})
		single = append(single, modelsim.Call("read_file", args{"path": name(i)}))
	}
	script := modelsim.Call("run_script", args{"source": `import json
for path in call_tool("shell", {"command": "ls services/*"}).split():
    service = json.loads(call_tool("read_file", {"path": path}))
    if service["min"] > service["max"]:
        print(path, service["min"], service["max"])
`})

	measure := func(way string, replies ...modelsim.Reply) (results int, text string) {
		r := newFixture(t, config.Anthropic, tree, modelsim.Turns(append(replies, done)...))
		r.assignment.Task = "Find the service whose min is above its max."
		r.succeed()
		requests, sent := r.sim.Requests(), 0
		for _, request := range requests {
			sent += len(request.Body)
		}
		for _, message := range requests[len(requests)-1].Messages {
			for _, result := range message.Results {
				text += result.Text
			}
		}
		t.Logf("%-22s %2d requests, %6d bytes of results, %7d bytes sent", way, len(requests), len(text), sent)
		return len(text), text
	}
	measure("a call in each reply", single...)
	byCalls, everything := measure("50 calls in one reply", batch)
	byScript, found := measure("one script", script)
	testutil.Contains(t, everything, "\"min\": 37,\n  \"max\": 36")
	testutil.Equal(t, found, "services/37.json 37 36\n")
	testutil.Equal(t, byScript*1000 < byCalls, true)
}
