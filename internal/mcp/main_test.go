package mcp

import (
	"errors"
	"testing"

	"go.uber.org/goleak"

	"swarmbot/internal/config"
	"swarmbot/internal/testutil"
	"swarmbot/internal/testutil/mcptest"
	"swarmbot/sandbox"
)

func TestMain(m *testing.M) {
	sandbox.Init()
	goleak.VerifyTestMain(m)
}

type object = map[string]any

// newClient returns a client of server, under the name tracker.
func newClient(t *testing.T, server config.MCPServer, tweaks ...func(*config.Server)) *Client {
	cfg := config.Default()
	cfg.DataDir, cfg.MCP = t.TempDir(), map[string]config.MCPServer{"tracker": server}
	for _, tweak := range tweaks {
		tweak(cfg)
	}
	var jailer *sandbox.Jailer
	if server.URL == "" {
		jailer = testutil.Must(sandbox.NewJailer(t.Context(), sandbox.OptionsFor(cfg)))(t)
	}
	c := NewClient(cfg, "tracker", jailer)
	t.Cleanup(c.Close)
	return c
}

func call(t *testing.T, c *Client, name string, args object) (string, error) {
	tool, err := c.Tool(t.Context(), name)
	if err == nil {
		err = tool.Check(args)
	}
	if err != nil {
		return "", err
	}
	return tool.Call(t.Context(), args)
}

func expectFailure(t *testing.T, err error, outcome Outcome, parts ...string) {
	t.Helper()
	if failure, ok := errors.AsType[*Error](err); !ok || failure.Outcome != outcome {
		t.Fatalf("got %#v, want a failure with outcome %d", err, outcome)
	}
	testutil.Contains(t, err.Error(), append(parts, "MCP server tracker: ")...)
	testutil.Lacks(t, err.Error(), mcptest.Token)
}
