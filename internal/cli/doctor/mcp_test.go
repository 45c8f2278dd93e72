package doctor

import (
	"testing"

	"swarmbot/internal/config"
	"swarmbot/internal/testutil"
	"swarmbot/internal/testutil/mcptest"
)

func TestMCPServersAreTried(t *testing.T) {
	t.Parallel()
	server := mcptest.Start(t, mcptest.Tool{Name: "lookup", ReadOnly: true}, mcptest.Tool{Name: "close"})
	changed := func(change func(*config.MCPServer)) config.MCPServer {
		entry := server.Config("*")
		change(&entry)
		return entry
	}
	cfg := newConfig(t)
	cfg.MCP = map[string]config.MCPServer{
		"good":    server.Config("*"),
		"unused":  server.Config(),
		"new":     changed(func(s *config.MCPServer) { s.Tools = nil }),
		"typo":    changed(func(s *config.MCPServer) { s.Tools = []string{"look_up"} }),
		"expired": changed(func(s *config.MCPServer) { s.Token = "an-old-token" }),
		"jailed":  {Command: []string{"server"}},
	}
	all := examine(cfg, func(c *checker) { c.mcpServers(t.Context(), nil) })
	all.expect(t, "MCP server good", OK, "offers 2 tools", "idempotent: close")
	all.expect(t, "MCP server unused", Warning, "mcp.unused.repos")
	all.expect(t, "MCP server new", Warning, "mcp.new.tools from: close, lookup")
	all.expect(t, "MCP server typo", Failed, `no tool "look_up"`, "close, lookup")
	all.expect(t, "MCP server expired", Failed, "Unauthorized", "its token")
	all.expect(t, "MCP server jailed", Skipped)
	testutil.Equal(t, len(server.Calls()), 0)
}
