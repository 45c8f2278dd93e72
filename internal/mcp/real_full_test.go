//go:build full

package mcp

import (
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"swarmbot/internal/config"
	"swarmbot/internal/testutil"
)

// These servers are from the protocol's makers.

func TestTheGoSDKsMemoryServer(t *testing.T) {
	t.Parallel()
	program := filepath.Join(t.TempDir(), "memory")
	build := exec.CommandContext(t.Context(), "go", "build", "-o", program, "github.com/modelcontextprotocol/go-sdk/examples/server/memory")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	c := newClient(t, config.MCPServer{Command: []string{program}, Tools: []string{"create_entities", "search_nodes"}})
	testutil.Must(call(t, c, "create_entities", decode[object](t, `{"entities": [{"name": "parser", "entityType": "module", "observations": ["is slow"]}]}`)))(t)
	found := testutil.Must(call(t, c, "search_nodes", object{"query": "slow"}))(t)
	testutil.Equal(t, decode[struct{ Entities []struct{ Name string } }](t, found).Entities, []struct{ Name string }{{"parser"}})
	_, err := call(t, c, "search_nodes", object{"query": 5.0})
	expectFailure(t, err, NotSent, "want string")
}

func TestTheEverythingServerThroughNpx(t *testing.T) {
	t.Parallel()
	c := newClient(t, config.MCPServer{
		Command: []string{"npx", "-y", "@modelcontextprotocol/server-everything@2026.8.31"}, Timeout: 5 * time.Minute,
		Tools: []string{"echo", "get-sum", "get-tiny-image", "get-structured-content"},
	})
	for _, tool := range testutil.Must(c.Tools(t.Context()))(t) {
		testutil.Must(tool.schema())(t)
	}
	testutil.Contains(t, testutil.Must(call(t, c, "echo", object{"message": "héllo"}))(t), "héllo")
	testutil.Contains(t, testutil.Must(call(t, c, "get-sum", object{"a": 2.0, "b": 3.5}))(t), "5.5")
	testutil.Contains(t, testutil.Must(call(t, c, "get-tiny-image", nil))(t), "bytes of image/png]")
	weather := testutil.Must(call(t, c, "get-structured-content", object{"location": "Chicago"}))(t)
	testutil.Equal(t, decode[object](t, weather)["temperature"] != nil, true)
}
