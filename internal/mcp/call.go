package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"swarmbot/internal/text/message"
)

// The SDK reports failures of its own transport with these codes of JSON-RPC.
const (
	codeClosing  = -32004
	codeRejected = -32005
)

// stuckAfter is how long a call may outlast its context before its connection is ended.
const stuckAfter = time.Second

// Call sends arguments that have passed Check, and returns the result as text.
// The server gets the call at most once.
func (t *Tool) Call(ctx context.Context, args map[string]any) (string, error) {
	c := t.client
	for again := true; ; again = false {
		conn, err := c.connect(ctx)
		if err != nil {
			return "", err
		}
		result, outcome, err := c.send(ctx, conn, &sdk.CallToolParams{Name: t.Name, Arguments: orEmpty(args)})
		switch {
		case again && outcome == NotSent && (errors.Is(err, sdk.ErrSessionMissing) || errors.Is(err, sdk.ErrConnectionClosed)):
			conn.end() // the server has forgotten the session
		case err != nil:
			return "", c.failure(outcome, fmt.Errorf("%s: %w", t.Name, err), conn.link)
		case result.IsError:
			return "", c.failure(Answered, fmt.Errorf("%s failed: %s", t.Name, cmp.Or(contentText(result.Content), resultText(result))), conn.link)
		default:
			return c.secrets.Redact(resultText(result)), nil
		}
	}
}

func (c *Client) send(ctx context.Context, conn *connection, params *sdk.CallToolParams) (*sdk.CallToolResult, Outcome, error) {
	ctx, cancel := c.withTimeout(ctx)
	defer cancel()
	defer context.AfterFunc(c.life, cancel)()
	returned := make(chan struct{})
	defer close(returned)
	// A write to a command that has stopped reading does not end with its context.
	defer context.AfterFunc(ctx, func() {
		select {
		case <-returned:
		case <-time.After(stuckAfter):
			conn.end()
		}
	})()

	tracked, delivered := conn.link.track(ctx)
	result, err := conn.session.CallTool(tracked, params)
	refusal, isWire := errors.AsType[*jsonrpc.Error](err)
	switch {
	case err == nil:
		return result, Answered, nil
	case !delivered():
		return nil, NotSent, cmp.Or(context.Cause(ctx), err)
	case isWire && refusal.Code != codeClosing && refusal.Code != codeRejected:
		return nil, Answered, refusal
	}
	return nil, Unknown, cmp.Or(context.Cause(ctx), err)
}

// resultText returns a result's structured content as JSON or, if it has none, its text.
func resultText(result *sdk.CallToolResult) string {
	said, data := contentText(result.Content), result.StructuredContent
	if data == nil {
		return said
	}
	// Structured content is an object, so servers wrap a plain text in one.
	if object, _ := data.(map[string]any); len(object) == 1 {
		for _, only := range object {
			if only == any(said) {
				return said
			}
		}
	}
	return encode(data)
}

func contentText(content []sdk.Content) string {
	var parts []string
	for _, part := range content {
		switch part := part.(type) {
		case *sdk.TextContent:
			parts = append(parts, part.Text)
		case *sdk.ResourceLink:
			parts = append(parts, part.URI)
		case *sdk.ImageContent:
			parts = append(parts, leftOut(part.MIMEType, part.Data))
		case *sdk.AudioContent:
			parts = append(parts, leftOut(part.MIMEType, part.Data))
		case *sdk.EmbeddedResource:
			if r := part.Resource; r != nil && r.Blob != nil {
				parts = append(parts, leftOut(r.MIMEType, r.Blob))
			} else if r != nil {
				parts = append(parts, r.Text)
			}
		}
	}
	return strings.Join(parts, "\n")
}

func leftOut(kind string, data []byte) string {
	return message.Render("tools/mcp-binary", message.Fields{"Type": kind, "Size": len(data)})
}
