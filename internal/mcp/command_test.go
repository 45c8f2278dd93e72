package mcp

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"swarmbot/internal/config"
	"swarmbot/internal/testutil"
	"swarmbot/internal/testutil/mcptest"
	"swarmbot/sandbox"
)

func commandServer(t *testing.T) config.MCPServer {
	source := testutil.Must(os.ReadFile("testdata/server.py"))(t)
	return config.MCPServer{
		Command: []string{"python3", "-c", string(source)}, TokenEnv: "TRACKER_TOKEN", Token: mcptest.Token, Env: map[string]string{"REGION": "north"},
		Tools: []string{"env", "token_length", "exists", "fetch", "crash", "garble", "hang"},
	}
}

func TestACommandsJailHoldsOnlyItsToken(t *testing.T) {
	t.Setenv("OTHER_TOKEN", "of-another-server")
	site := func() string {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "reached") }))
		t.Cleanup(server.Close)
		return server.Listener.Addr().String()
	}
	allowed, refused, entry := site(), site(), commandServer(t)
	entry.AllowHosts = []string{allowed}
	c := newClient(t, entry, func(cfg *config.Server) {
		cfg.MCP["other"] = config.MCPServer{TokenEnv: "OTHER_TOKEN", Token: "of-another-server", AllowHosts: []string{refused}}
		cfg.Sandbox.Registries = []config.Registry{{Name: "private", URL: "http://" + refused, Token: "of-a-registry", Repos: []string{"*"}}}
	})
	ask := func(tool, of string) string { return testutil.Must(call(t, c, tool, object{"of": of}))(t) }

	testutil.Equal(t, ask("token_length", ""), fmt.Sprint(len(mcptest.Token)))
	env := ask("env", "")
	testutil.Contains(t, env, `"TRACKER_TOKEN": "[redacted]"`, `"REGION": "north"`)
	testutil.Lacks(t, env, "OTHER_TOKEN", "SWARM_REGISTRY")
	testutil.Equal(t, ask("exists", "/usr")+ask("exists", c.config.DataDir)+ask("exists", sandbox.WorkspaceDir+"/.git"), "TrueFalseFalse")
	testutil.Equal(t, ask("fetch", "http://"+allowed), "reached")
	_, err := call(t, c, "fetch", object{"of": "http://" + refused})
	expectFailure(t, err, Answered, "403", "kept from "+refused, "mcp.tracker.allow_hosts")

	jail := c.current.link.(*commandLink).jail
	testutil.OK(t, jail.Err())
	c.Close()
	testutil.Equal(t, jail.Err().Error(), sandbox.ErrClosed.Error())
	_, err = call(t, c, "env", nil)
	expectFailure(t, err, NotSent, "has ended")
}

func TestABrokenCommandIsNamedAndStartedAgain(t *testing.T) {
	t.Parallel()
	c := newClient(t, commandServer(t))
	for tool, says := range map[string][]string{"crash": {"exited with status 1", "bad token [redacted]"}, "garble": {"invalid character"}} {
		testutil.Must(call(t, c, "env", nil))(t)
		conn := c.current
		_, err := call(t, c, tool, nil)
		expectFailure(t, err, Unknown, says...)
		<-conn.life.Done()
	}

	// It stops reading, and the second call is more than its pipe holds.
	hang := testutil.Must(c.Tool(t.Context(), "hang"))(t)
	for _, size := range []int{1, 4 << 20} {
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		_, err := hang.Call(ctx, object{"of": strings.Repeat("x", size)})
		cancel()
		testutil.Contains(t, fmt.Sprint(err), "MCP server tracker: ", "deadline exceeded")
	}
}

func TestCommandsThatDoNotStart(t *testing.T) {
	t.Parallel()
	for says, command := range map[string][]string{
		"add its installation to mcp.tracker.read_only_paths": {"no-such-server"},
		"It printed:\nusage: server":                          {"sh", "-c", "echo usage: server >&2; exit 2"},
	} {
		_, err := newClient(t, config.MCPServer{Command: command}).Tools(t.Context())
		expectFailure(t, err, NotSent, "connecting", says)
	}
}
