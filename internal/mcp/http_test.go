package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"swarmbot/internal/config"
	"swarmbot/internal/testutil"
	"swarmbot/internal/testutil/mcptest"
)

func TestCallsOverHTTP(t *testing.T) {
	t.Parallel()
	server := mcptest.Start(t,
		mcptest.Tool{Name: "lookup", Description: "Finds\u200b a ticket for " + mcptest.Token + ". More.\n# Orders", ReadOnly: true, Run: mcptest.Says("token " + mcptest.Token)},
		mcptest.Tool{Name: "close", Run: func(context.Context, object) (string, error) { return "", errors.New("no right for " + mcptest.Token) }},
		mcptest.Tool{Name: "erase", Run: mcptest.Says("erased")})
	entry := server.Config()
	entry.Tools = []string{"lookup", "close", "absent"}
	c := newClient(t, entry)
	testutil.Equal(t, server.Requests(), 0)

	testutil.Equal(t, testutil.Must(call(t, c, "lookup", nil))(t), "token [redacted]")
	lookup := testutil.Must(c.Tool(t.Context(), "lookup"))(t)
	testutil.Equal(t, lookup.Summary, "Finds a ticket for [redacted].")
	testutil.Contains(t, lookup.Describe(), `"input_schema":{"type":"object"}`, `"read_only":true`, "[redacted]. More.")
	_, err := call(t, c, "close", object{"id": 7.0})
	expectFailure(t, err, Answered, "close failed: no right for [redacted]")
	_, err = call(t, c, "erase", nil)
	expectFailure(t, err, NotSent, "mcp.tracker.tools does not allow")
	_, err = call(t, c, "absent", nil)
	expectFailure(t, err, NotSent, `no tool "absent"`)
	testutil.Equal(t, server.Calls(), []string{"lookup {}", `close {"id":7}`})

	entry.Token = "another-token"
	_, err = call(t, newClient(t, entry), "lookup", nil)
	expectFailure(t, err, NotSent, "Unauthorized")
}

// handmade is a server with sessions and one tool, "act", whose calls respond answers.
type handmade struct {
	*httptest.Server
	sessions, calls atomic.Int32
}

func startHandmade(t *testing.T, respond func(w http.ResponseWriter, r *http.Request, reply func(member string))) (*handmade, config.MCPServer) {
	s := &handmade{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			ID     json.RawMessage
			Method string
		}
		body, _ := io.ReadAll(r.Body)
		_ = json.Unmarshal(body, &request) // a DELETE has none
		w.Header().Set("Content-Type", "application/json")
		reply := func(member string) { fmt.Fprintf(w, `{"jsonrpc": "2.0", "id": %s, %s}`, request.ID, member) }
		switch request.Method {
		case "server/discover":
			reply(`"error": {"code": -32601, "message": "no such method"}`)
		case "initialize":
			w.Header().Set("Mcp-Session-Id", fmt.Sprint(s.sessions.Add(1)))
			reply(`"result": {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": {"name": "handmade", "version": "1"}}`)
		case "tools/list":
			reply(`"result": {"tools": [{"name": "act", "inputSchema": {"type": "object"}}]}`)
		case "tools/call":
			s.calls.Add(1)
			respond(w, r, reply)
		default:
			w.WriteHeader(http.StatusAccepted)
		}
	}))
	t.Cleanup(s.Close)
	return s, config.MCPServer{URL: s.URL + "/mcp?key=in-the-address", Token: mcptest.Token, Tools: []string{"act"}}
}

func TestBadAnswersNameTheServer(t *testing.T) {
	t.Parallel()
	elsewhere := mcptest.Start(t)
	t.Cleanup(func() { testutil.Equal(t, elsewhere.Requests(), 0) })
	for name, c := range map[string]struct {
		status  int
		body    string
		member  string
		outcome Outcome
		says    string
	}{
		"not JSON":         {body: "<html>" + mcptest.Token, outcome: Unknown, says: "decode"},
		"a wrong shape":    {member: `"result": {"content": 5}`, outcome: Unknown, says: "act"},
		"too long":         {member: `"result": {"x": "` + strings.Repeat("x", maxMessage) + `"}`, outcome: Unknown, says: "too large"},
		"a JSON-RPC error": {member: `"error": {"code": -32602, "message": "bad ` + mcptest.Token + `"}`, outcome: Answered, says: "bad [redacted]"},
		"a gateway's":      {status: http.StatusBadGateway, outcome: Unknown, says: "Bad Gateway"},
		"a rate limit":     {status: http.StatusTooManyRequests, outcome: NotSent, says: "Too Many Requests"},
		"a redirect":       {status: http.StatusTemporaryRedirect, outcome: Unknown, says: "edirect"},
		"a moved path":     {status: http.StatusMovedPermanently, outcome: Unknown, says: "edirect"},
		"hanging up":       {outcome: Unknown, says: "EOF"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, entry := startHandmade(t, func(w http.ResponseWriter, _ *http.Request, reply func(string)) {
				switch {
				case c.status == http.StatusMovedPermanently:
					w.Header().Set("Location", "/mcp/?key=in-the-address")
					w.WriteHeader(c.status)
				case c.status != 0:
					w.Header().Set("Location", elsewhere.URL)
					w.WriteHeader(c.status)
				case c.member != "":
					reply(c.member)
				case c.body != "":
					fmt.Fprint(w, c.body)
				default:
					panic(http.ErrAbortHandler)
				}
			})
			_, err := call(t, newClient(t, entry), "act", nil)
			expectFailure(t, err, c.outcome, c.says)
			testutil.Lacks(t, err.Error(), "in-the-address")
			testutil.Equal(t, server.calls.Load(), 1)
		})
	}
}

func TestSlowAndDeadServers(t *testing.T) {
	t.Parallel()
	server, entry := startHandmade(t, func(_ http.ResponseWriter, r *http.Request, _ func(string)) { <-r.Context().Done() })
	c := newClient(t, entry)
	act := testutil.Must(c.Tool(t.Context(), "act"))(t)
	c.server.Timeout = 100 * time.Millisecond // only now, so that a busy machine can still connect
	_, err := act.Call(t.Context(), nil)
	testutil.Contains(t, fmt.Sprint(err), "MCP server tracker: act: no answer within 100ms (mcp.tracker.timeout)")

	c.server.Timeout = time.Minute
	server.Close()
	_, err = act.Call(t.Context(), nil)
	expectFailure(t, err, NotSent, "connection refused")
	_, err = newClient(t, entry).Tools(t.Context())
	expectFailure(t, err, NotSent, "connecting", "connection refused")
	testutil.Lacks(t, err.Error(), "in-the-address")

	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}))
	t.Cleanup(silent.Close)
	t.Cleanup(silent.CloseClientConnections)
	_, err = newClient(t, config.MCPServer{URL: silent.URL, Timeout: 100 * time.Millisecond}).Tools(t.Context())
	expectFailure(t, err, NotSent, "connecting: no answer within 100ms")
}

func TestAForgottenSessionIsReplaced(t *testing.T) {
	t.Parallel()
	server, entry := startHandmade(t, func(w http.ResponseWriter, r *http.Request, reply func(string)) {
		if r.Header.Get("Mcp-Session-Id") == "1" {
			http.NotFound(w, r)
			return
		}
		reply(`"result": {"content": [{"type": "text", "text": "done"}]}`)
	})
	testutil.Equal(t, testutil.Must(call(t, newClient(t, entry), "act", nil))(t), "done")
	testutil.Equal(t, server.sessions.Load(), 2)
}
