package mcp

import (
	"context"
	"errors"
	"net"
	"net/http"
	"slices"
	"sync/atomic"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"swarmbot/internal/config"
)

// refusals are the statuses of a request that the server has not acted on.
var refusals = []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusTooManyRequests}

// httpLink reaches a server over Streamable HTTP, from the host.
type httpLink struct {
	url, token string
	base       *http.Transport
}

// deliveriesKey is the context key of the count of a call's requests that may have been acted on.
type deliveriesKey struct{}

func newHTTPLink(server config.MCPServer) *httpLink {
	// An idle connection that the server has just closed would fail a call with an unknown outcome.
	return &httpLink{server.URL, server.Token, &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}}
}

// The SDK follows no redirect to another origin, so the token goes only to this one.
func (l *httpLink) transport() sdk.Transport {
	return &sdk.StreamableClientTransport{Endpoint: l.url, HTTPClient: &http.Client{Transport: l}, DisableStandaloneSSE: true, MaxEventSize: maxMessage}
}

func (l *httpLink) RoundTrip(request *http.Request) (*http.Response, error) {
	if l.token != "" {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", "Bearer "+l.token)
	}
	deliveries, ok := request.Context().Value(deliveriesKey{}).(*atomic.Int32)
	if !ok {
		deliveries = new(atomic.Int32)
	}
	deliveries.Add(1)
	response, err := l.base.RoundTrip(request)
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" || err == nil && slices.Contains(refusals, response.StatusCode) {
		deliveries.Add(-1)
	}
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxMessage)
	}
	return response, err
}

func (l *httpLink) track(ctx context.Context) (context.Context, func() bool) {
	deliveries := new(atomic.Int32)
	return context.WithValue(ctx, deliveriesKey{}, deliveries), func() bool { return deliveries.Load() > 0 }
}

func (l *httpLink) notes(Outcome) string { return "" }
func (l *httpLink) close()               {}
