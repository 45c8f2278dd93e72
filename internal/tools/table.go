package tools

import (
	"context"
	"path"
	"slices"

	"swarmbot/internal/text/message"
)

// table describes every tool that Swarm offers to scripts. The planner's
// prompt and docs/reference/tools.md are both made from it.
var table = []Tool{
	entry("list_files", optional("glob", String)),
	entry("read_file", required("path", String), optional("start", Int), optional("end", Int)),
	entry("search", required("pattern", String), optional("glob", String)),
	entry("git_log", optional("path", String)),
	entry("guidance", required("paths", Strings)),
	entry("read_guide", required("path", String)),
	entry("diff", optional("thread", String)),
	entry("run_command", required("command", String), optional("commit", String)),
	entry("run_test", required("command", String), optional("commit", String), optional("files_of", String), optional("times", Int)),
	entry("progress", required("text", String)),
	entry("merge_base"),
	entry("read_attachment", required("name", String), optional("start", Int), optional("end", Int)),
	entry("get_issue", required("number", Int)),
	entry("search_issues", required("query", String)),
	entry("failed_checks"),
	entry("report_finding",
		required("path", String),
		required("line", Int),
		Param{Name: "severity", Type: String, Required: true, OneOf: []string{"high", "medium", "low"}},
		required("title", String),
		optional("body", String),
		optional("suggestion", String),
		optional("end_line", Int),
		optional("test", Dict)),
}

// Bind returns the table's tool of that name, with run as its body. It panics
// if the table has no such tool.
func Bind(name string, run func(context.Context, Args) (string, error)) Tool {
	i := slices.IndexFunc(table, func(t Tool) bool { return t.Name == name })
	if i < 0 {
		panic("tools: no tool " + name)
	}
	tool := table[i]
	tool.Run = run
	return tool
}

func entry(name string, params ...Param) Tool {
	return Tool{Name: name, Description: message.Render(path.Join("tools", name), nil), Params: params}
}

func required(name string, kind Type) Param { return Param{Name: name, Type: kind, Required: true} }
func optional(name string, kind Type) Param { return Param{Name: name, Type: kind} }
