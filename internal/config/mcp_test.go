package config

import (
	"slices"
	"testing"
	"time"

	"swarmbot/internal/testutil"
)

func TestMCPServers(t *testing.T) {
	t.Parallel()
	s := load(t, `
mcp:
  tracker: {url: "https://mcp.example.com/", token_env: TRACKER, tools: [lookup], repos: ["acme/*", "*"]}
  notes: {command: notes --stdio, timeout: 5s}
`, "TRACKER= tracker-token\n")
	testutil.Equal(t, s.MCP, map[string]MCPServer{
		"tracker": {URL: "https://mcp.example.com/", TokenEnv: "TRACKER", Token: "tracker-token", Tools: []string{"lookup"}, Repos: []string{"acme/*", "*"}, Timeout: time.Minute},
		"notes":   {Command: []string{"sh", "-c", "notes --stdio"}, Timeout: 5 * time.Second},
	})
	testutil.Equal(t, slices.Contains(s.Secrets(), "tracker-token"), true)
}

func TestBadMCPServers(t *testing.T) {
	t.Parallel()
	for entry, says := range map[string]string{
		`a.b: {command: x}`:                               "a name of letters, digits, dashes and underscores",
		`a: {tools: [x]}`:                                 "needs a url, or a command",
		`a: {url: "https://x", command: x}`:               "not both",
		`a: {url: x}`:                                     "expected a URL",
		`a: {url: "https://x", allow_hosts: [x]}`:         "for a command's jail",
		`a: {command: x, token_env: UNSET}`:               "UNSET is not set",
		`a: {command: x, tools: ["*"]}`:                   "exact name",
		`a: {command: x, repos: [acme]}`:                  "owner/name",
		`a: {command: x, allow_hosts: ["http://"]}`:       "expected host",
		`a: {command: x, env: {KEY: sk-of-the-provider}}`: "may hold only its own token",
	} {
		_, err := LoadServer(serverFile(t, "mcp:\n  "+entry+"\n"), environment(t, "ANTHROPIC_API_KEY=sk-of-the-provider"))
		if err == nil {
			t.Fatalf("%s was accepted", entry)
		}
		testutil.Contains(t, err.Error(), "server.yml: line 2", says)
	}
}
