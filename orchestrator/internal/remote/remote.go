// Package remote gives a run's scripts the tools of the MCP servers that it may
// use, and journals their calls so that none has its effect twice.
package remote

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/singleflight"

	"swarmbot/internal/config"
	"swarmbot/internal/mcp"
	"swarmbot/internal/run"
	"swarmbot/internal/text"
	"swarmbot/internal/text/message"
	"swarmbot/internal/tools"
	"swarmbot/orchestrator/internal/journal"
	"swarmbot/sandbox"
)

var schemaTool = tools.Tool{Name: "tool_schema", Params: []tools.Param{{Name: "name", Type: tools.String, Required: true}}}

// Options say whose run it is.
type Options struct {
	Config    *config.Server
	Jailer    *sandbox.Jailer
	Summaries *Summaries

	Repo     string // owner/name, or the name of a local directory
	Fork     bool
	ReadOnly bool // the run may call only the tools that are marked so

	Journal *journal.Journal
	Events  []run.Event // that Journal holds
	Redact  func(string) string
}

// Servers is the MCP servers of one run. None is started before it is needed.
type Servers struct {
	opts    Options
	clients map[string]*mcp.Client
	names   []string // of the allowed tools, as NAME.tool
	history *history
	flights singleflight.Group

	describing sync.Once
	reference  string
}

// New returns the servers that the config allows the run. The caller must close them.
func New(opts Options) *Servers {
	s := &Servers{opts: opts, clients: map[string]*mcp.Client{}, history: newHistory(opts.Events)}
	s.opts.Events = nil // their bundles are large
	for _, name := range slices.Sorted(maps.Keys(opts.Config.MCP)) {
		server := opts.Config.MCP[name]
		if opts.Fork || len(server.Tools) == 0 || !config.MatchesRepo(server.Repos, opts.Repo) {
			continue
		}
		s.clients[name] = mcp.NewClient(opts.Config, name, opts.Jailer)
		for _, tool := range server.Tools {
			s.names = append(s.names, name+"."+tool)
		}
	}
	return s
}

// Close ends the servers that were started.
func (s *Servers) Close() {
	var closing sync.WaitGroup
	for _, client := range s.clients {
		closing.Go(client.Close)
	}
	closing.Wait()
}

// ForScript returns the tools of the run's own script, whose calls come with their keys.
func (s *Servers) ForScript() tools.Remote {
	return s.remote(s.describe, func(ctx context.Context, call tools.Call) (string, error) {
		call.Key = "script/" + call.Key
		return s.call(ctx, call, s.opts.ReadOnly)
	})
}

// Effects returns a paragraph to append to the planner's prompt, or "": the calls of the attempts
// before the given one that can have had an effect. A planner that is asked again has lost them
// from its conversation, and may word them differently or give them to a new thread.
func (s *Servers) Effects(attempt int) string {
	earlier := s.history.effects(func(e entry) bool { return e.attempt < attempt })
	if len(earlier) == 0 {
		return ""
	}
	return "\n\n" + message.Render("tools/mcp-before", earlier)
}

// ForAgent returns the tools for one session of the agent of a thread or an exploration.
// An agent that starts again gets the recorded results of the calls that it makes again.
// As it may word them differently, it is also told of those that can have had an effect.
func (s *Servers) ForAgent(id string, readOnly bool) tools.Remote {
	var mu sync.Mutex
	keys := tools.Keys{}
	describe := func(ctx context.Context) string {
		earlier := s.history.effects(func(e entry) bool { return strings.HasPrefix(e.Key, id+"/") })
		return strings.TrimSpace(s.describe(ctx) + "\n\n" + message.Render("tools/mcp-earlier", earlier))
	}
	return s.remote(describe, func(ctx context.Context, call tools.Call) (string, error) {
		mu.Lock()
		call.Key = id + "/" + keys.Next(call.Name, call.Args)
		mu.Unlock()
		return s.call(ctx, call, readOnly || s.opts.ReadOnly)
	})
}

func (s *Servers) remote(describe func(context.Context) string, send func(context.Context, tools.Call) (string, error)) tools.Remote {
	if len(s.names) == 0 {
		return tools.Remote{}
	}
	all := []tools.Tool{{Name: schemaTool.Name, Send: s.schema}}
	for _, name := range s.names {
		all = append(all, tools.Tool{Name: name, Send: send})
	}
	return tools.Remote{Tools: all, Reference: describe}
}

func (s *Servers) schema(ctx context.Context, call tools.Call) (string, error) {
	if err := schemaTool.Check(call.Args); err != nil {
		return "", err
	}
	name := tools.Args(call.Args).String("name")
	if !slices.Contains(s.names, name) {
		return "", fmt.Errorf("there is no schema of %q; this run has those of: %s", text.Cut(name, 100), strings.Join(s.names, ", "))
	}
	tool, err := s.find(ctx, name)
	if err != nil {
		return "", tools.Temporary{Err: errors.New(s.opts.Redact(err.Error()))}
	}
	return s.opts.Redact(tool.Describe()), nil
}

// find takes one of s.names.
func (s *Servers) find(ctx context.Context, name string) (*mcp.Tool, error) {
	server, tool, _ := strings.Cut(name, ".")
	return s.clients[server].Tool(ctx, tool)
}
