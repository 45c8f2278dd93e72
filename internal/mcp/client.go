// Package mcp calls the tools of the operator's servers of the Model Context
// Protocol. Nothing that it returns holds a server's token.
package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"swarmbot/internal/config"
	"swarmbot/internal/text/secret"
	"swarmbot/sandbox"
)

const (
	maxMessage = 16 << 20 // bytes from a server
	maxTools   = 10_000   // that a server may list
)

// Client talks to one server. It connects when it is first used, and again if the
// connection has ended. It is safe for concurrent use, and must be closed.
type Client struct {
	name    string
	server  config.MCPServer
	config  *config.Server
	jailer  *sandbox.Jailer
	secrets *secret.Set

	life    context.Context
	stop    context.CancelFunc
	serving sync.WaitGroup

	mu      sync.Mutex
	current *connection
}

// A connection is one session with a server.
type connection struct {
	life context.Context
	end  context.CancelFunc

	ready   chan struct{} // closed when the fields below are set
	link    link
	session *sdk.ClientSession
	tools   []*Tool
	err     error
}

// A link is the way to a server: HTTP, or the pipes of a command.
type link interface {
	transport() sdk.Transport
	// track returns a context for one call, and whether the server may have got that call.
	track(ctx context.Context) (_ context.Context, delivered func() bool)
	// notes returns lines that may explain a failure.
	notes(Outcome) string
	close()
}

// NewClient returns a client of the server called name in cfg. Only a command needs jailer.
func NewClient(cfg *config.Server, name string, jailer *sandbox.Jailer) *Client {
	c := &Client{name: name, server: cfg.MCP[name], config: cfg, jailer: jailer, secrets: secret.New(cfg.MCP[name].Secrets()...)}
	c.server.Timeout = cmp.Or(c.server.Timeout, config.DefaultMCPTimeout)
	c.life, c.stop = context.WithCancel(context.Background())
	return c
}

// Close ends the session, and returns when a command's jail is gone.
func (c *Client) Close() {
	c.mu.Lock()
	c.stop()
	c.mu.Unlock()
	c.serving.Wait()
}

// Tools returns all that the server offers, allowed or not.
func (c *Client) Tools(ctx context.Context) ([]*Tool, error) {
	conn, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	return conn.tools, nil
}

// Tool returns the tool called name, if the config allows it and the server offers it.
func (c *Client) Tool(ctx context.Context, name string) (*Tool, error) {
	if !slices.Contains(c.server.Tools, name) {
		return nil, c.failure(NotSent, fmt.Errorf("mcp.%s.tools does not allow %q", c.name, name), nil)
	}
	tools, err := c.Tools(ctx)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(tools, func(t *Tool) bool { return t.Name == name })
	if i < 0 {
		return nil, c.failure(NotSent, fmt.Errorf("it has no tool %q", name), nil)
	}
	if _, err := tools[i].schema(); err != nil {
		return nil, c.failure(NotSent, fmt.Errorf("the schema of %q is malformed: %w", name, err), nil)
	}
	return tools[i], nil
}

// connect waits for a connection. One that ctx gives up on is still made, for the next caller.
func (c *Client) connect(ctx context.Context) (*connection, error) {
	c.mu.Lock()
	if c.life.Err() != nil {
		c.mu.Unlock()
		return nil, c.failure(NotSent, errors.New("its run has ended"), nil)
	}
	conn := c.current
	if conn == nil || conn.life.Err() != nil {
		conn = &connection{ready: make(chan struct{})}
		conn.life, conn.end = context.WithCancel(c.life)
		c.current = conn
		c.serving.Go(func() { c.serve(conn) })
	}
	c.mu.Unlock()
	select {
	case <-conn.ready:
		return conn, conn.err
	case <-ctx.Done():
		return nil, c.failure(NotSent, context.Cause(ctx), nil)
	}
}

// serve makes a connection, and cleans up when it has ended.
func (c *Client) serve(conn *connection) {
	ctx, cancel := c.withTimeout(conn.life)
	if err := c.open(ctx, conn); err != nil {
		conn.err = c.failure(NotSent, fmt.Errorf("connecting: %w", cmp.Or(context.Cause(ctx), err)), conn.link)
		conn.end()
	}
	cancel()
	close(conn.ready)
	if conn.session != nil {
		defer conn.session.Close()
		c.serving.Go(func() {
			_ = conn.session.Wait() // the calls that it fails have the error
			conn.end()
		})
	}
	<-conn.life.Done()
	if conn.link != nil {
		conn.link.close()
	}
}

func (c *Client) open(ctx context.Context, conn *connection) (err error) {
	if c.server.URL != "" {
		conn.link = newHTTPLink(c.server)
	} else if conn.link, err = c.startCommand(ctx); err != nil {
		return err
	}
	// With no capabilities, a server can ask for neither a model, a person nor files.
	client := sdk.NewClient(&sdk.Implementation{Name: "swarm", Version: "1"}, &sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}})
	if conn.session, err = client.Connect(ctx, conn.link.transport(), nil); err != nil {
		return err
	}
	for tool, err := range conn.session.Tools(ctx, nil) {
		switch {
		case err != nil:
			return err
		case len(conn.tools) == maxTools:
			return fmt.Errorf("it lists more than %d tools", maxTools)
		case tool != nil:
			conn.tools = append(conn.tools, c.newTool(tool))
		}
	}
	return nil
}

func (c *Client) withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	limit := c.server.Timeout
	return context.WithTimeoutCause(ctx, limit, fmt.Errorf("no answer within %s (mcp.%s.timeout)", limit.Round(time.Millisecond), c.name))
}
