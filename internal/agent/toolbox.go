package agent

import (
	"context"
	"math"
	"slices"
	"sync"

	"swarmbot/internal/config"
	"swarmbot/internal/llm"
	"swarmbot/internal/tools"
	"swarmbot/sandbox"
	"swarmbot/templates"
)

// How many bytes of a result get through.
const (
	modelOutput  = 20_000
	minOutput    = 1_500 // for a model whose window has proved small
	scriptOutput = 900_000
)

// toolbox is the built-in agent's tools. The model calls them directly, and
// its scripts call the same ones with room for much longer results.
type toolbox struct {
	jail     *sandbox.Jail
	limits   config.Limits
	forModel *toolEnv
	tools    []tools.Tool
	direct   *tools.Broker
	scripted *tools.Broker
	rules    *ruleTracker
	images   []llm.Image // that the model has read, for the answer to its calls
}

// A toolEnv is the jail and the settings that tools use.
type toolEnv struct {
	jail    *sandbox.Jail
	shell   string
	output  int
	editing *sync.Mutex // a script's batch may edit one file twice

	show func(llm.Image) // nil where only text can be returned
}

func newToolbox(jailer *sandbox.Jailer, jail *sandbox.Jail, a Assignment, more ...tools.Tool) (*toolbox, error) {
	limits := a.Limits
	env := toolEnv{jail: jail, shell: "bash", output: modelOutput, editing: new(sync.Mutex)}
	if _, err := jailer.LookPath(env.shell); err != nil {
		env.shell = "sh"
	}
	forScripts := env
	forScripts.output = scriptOutput

	box := &toolbox{jail: jail, limits: limits, forModel: &env, rules: newRuleTracker(a)}
	env.show = func(image llm.Image) { box.images = append(box.images, image) }
	box.tools = slices.Concat(env.tools(), box.readGuide(a.Guidance))
	box.tools = append(box.tools, tool("run_script", box.runScript, required("source", tools.String)))
	for i := range box.tools {
		t := &box.tools[i]
		var err error
		if t.Description, err = templates.Text[any]("agents/" + t.Name).Render(nil); err != nil {
			return nil, err
		}
	}
	box.tools = append(box.tools, more...)
	box.direct = tools.NewBroker(math.MaxInt, box.tools...) // limits.agent_steps bounds these
	box.scripted = tools.NewBroker(limits.ToolCalls, forScripts.tools()...)
	box.scripted.Add(a.Remote)
	return box, nil
}

func (env *toolEnv) tools() []tools.Tool {
	path := required("path", tools.String)
	return []tools.Tool{
		tool("shell", env.runShell, required("command", tools.String), optional("timeout_seconds", tools.Int)),
		tool("read_file", env.readFile, path, optional("start", tools.Int), optional("end", tools.Int)),
		tool("edit_file", env.editFile, path, required("old", tools.String), required("new", tools.String), optional("all", tools.Bool)),
		tool("write_file", env.writeFile, path, required("content", tools.String)),
		tool("search", env.search, required("pattern", tools.String), optional("glob", tools.String)),
	}
}

// halveOutput halves what later calls show the model.
func (box *toolbox) halveOutput() {
	box.forModel.output = max(box.forModel.output/2, minOutput)
}

var jsonTypes = map[tools.Type]string{tools.String: "string", tools.Int: "integer", tools.Bool: "boolean"}

// definitions describes the tools to a model.
func (box *toolbox) definitions() []llm.Tool {
	var offered []llm.Tool
	for _, t := range box.tools {
		properties, needed := map[string]any{}, []string{}
		for _, p := range t.Params {
			properties[p.Name] = map[string]any{"type": jsonTypes[p.Type]}
			if p.Required {
				needed = append(needed, p.Name)
			}
		}
		schema := map[string]any{"type": "object", "properties": properties, "required": needed}
		offered = append(offered, llm.Tool{Name: t.Name, Description: t.Description, Schema: schema})
	}
	return offered
}

func tool(name string, run func(context.Context, tools.Args) (string, error), params ...tools.Param) tools.Tool {
	return tools.Tool{Name: name, Params: params, Run: run}
}

func required(name string, t tools.Type) tools.Param {
	return tools.Param{Name: name, Type: t, Required: true}
}

func optional(name string, t tools.Type) tools.Param { return tools.Param{Name: name, Type: t} }
