package doctor

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"swarmbot/internal/mcp"
	"swarmbot/internal/text/message"
	"swarmbot/sandbox"
)

// mcpServers connects to each server and looks its allowed tools up. It calls none.
func (c *checker) mcpServers(ctx context.Context, jailer *sandbox.Jailer) {
	for _, name := range slices.Sorted(maps.Keys(c.cfg.MCP)) {
		if jailer == nil && c.cfg.MCP[name].URL == "" {
			c.report("MCP server "+name, Skipped, message.Render("doctor/needs-jail", nil), "")
			continue
		}
		client := mcp.NewClient(c.cfg, name, jailer)
		c.mcpServer(ctx, name, client)
		client.Close()
	}
}

func (c *checker) mcpServer(ctx context.Context, name string, client *mcp.Client) {
	label, server := "MCP server "+name, c.cfg.MCP[name]
	tools, err := client.Tools(ctx)
	if err != nil {
		c.report(label, Failed, err, message.Render("doctor/mcp-fix", message.Fields{"Name": name, "Command": server.URL == ""}))
		return
	}
	var offered, once []string
	for _, tool := range tools {
		offered = append(offered, tool.Name)
	}
	for _, allowed := range server.Tools {
		tool, failure := client.Tool(ctx, allowed)
		if err = errors.Join(err, failure); failure == nil && !tool.ReadOnly && !tool.Idempotent {
			once = append(once, allowed)
		}
	}
	choose := message.Render("doctor/mcp-tools-fix", message.Fields{"Name": name, "Offered": strings.Join(offered, ", ")})
	switch {
	case err != nil:
		c.report(label, Failed, err, choose)
	case len(server.Tools) == 0:
		c.report(label, Warning, message.Render("doctor/mcp-no-tools", nil), choose)
	case len(server.Repos) == 0:
		c.report(label, Warning, message.Render("doctor/mcp-no-repos", nil), message.Render("doctor/mcp-repos-fix", name))
	default:
		c.report(label, OK, message.Render("doctor/mcp-ok", message.Fields{"Allowed": len(server.Tools), "Offered": len(offered), "Once": strings.Join(once, ", ")}), "")
	}
}
