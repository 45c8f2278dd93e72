// Package mcptest starts an MCP server for a test, over HTTP on loopback.
package mcptest

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"swarmbot/internal/config"
)

// Token is what every Server wants as its bearer token.
const Token = "mcp-Token-0123456789"

// Tool is a tool of a Server.
type Tool struct {
	Name, Description    string
	Schema               string // of its arguments, as JSON; by default, any object
	ReadOnly, Idempotent bool
	// Run gets a context that ends when the caller or the test does. Its error is the tool's.
	Run func(ctx context.Context, args map[string]any) (string, error)
}

// Says returns a Run that always answers with text.
func Says(text string) func(context.Context, map[string]any) (string, error) {
	return func(context.Context, map[string]any) (string, error) { return text, nil }
}

// Server is an MCP server that lasts until its test ends.
type Server struct {
	URL   string
	tools []string

	mu       sync.Mutex
	calls    []string
	requests int
	status   int
}

// Start starts a server with the given tools.
func Start(t testing.TB, tools ...Tool) *Server {
	s := &Server{}
	server := sdk.NewServer(&sdk.Implementation{Name: "mcptest", Version: "1"}, nil)
	for _, tool := range tools {
		s.tools = append(s.tools, tool.Name)
		server.AddTool(&sdk.Tool{
			Name: tool.Name, Description: tool.Description, InputSchema: json.RawMessage(cmp.Or(tool.Schema, `{"type": "object"}`)),
			Annotations: &sdk.ToolAnnotations{ReadOnlyHint: tool.ReadOnly, IdempotentHint: tool.Idempotent},
		}, s.handler(t.Context(), tool))
	}
	handler := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{Stateless: true})
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.requests++
		status := s.status
		s.mu.Unlock()
		if r.Header.Get("Authorization") != "Bearer "+Token {
			status = http.StatusUnauthorized
		}
		if status != 0 {
			http.Error(w, http.StatusText(status), status)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(listener.Close)
	s.URL = listener.URL
	return s
}

func (s *Server) handler(test context.Context, tool Tool) sdk.ToolHandler {
	return func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		var args map[string]any
		if err := json.Unmarshal(request.Params.Arguments, &args); err != nil {
			return nil, err
		}
		s.mu.Lock()
		s.calls = append(s.calls, tool.Name+" "+string(request.Params.Arguments))
		s.mu.Unlock()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(test, cancel)()
		text, err := tool.Run(ctx, args)
		if err != nil {
			text = err.Error()
		}
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}, IsError: err != nil}, nil
	}
}

// Config returns the entry under mcp that allows all its tools to repos.
func (s *Server) Config(repos ...string) config.MCPServer {
	return config.MCPServer{URL: s.URL, Token: Token, Tools: slices.Clone(s.tools), Repos: repos}
}

// Calls returns the calls that have arrived, each as its tool, a blank and its arguments in JSON.
func (s *Server) Calls() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

// Requests counts the HTTP requests of any kind that have arrived.
func (s *Server) Requests() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests
}

// Fail makes the server answer every request with status, or work again if that is 0.
func (s *Server) Fail(status int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.status = status
}
