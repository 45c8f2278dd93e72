package llm

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"swarmbot/internal/text/message"
)

// Ollama drops the oldest messages of a conversation that does not fit its
// window, the task first, and reports no error. So Swarm does the refusing.

const (
	ollamaPort = "11434"
	// ollamaTokenBytes is an estimate for code and English, as Ollama has no way to count.
	ollamaTokenBytes = 3
)

var inlineFile = regexp.MustCompile(`(;base64,|"data":")[A-Za-z0-9+/=]+`)

func (m Model) onOllama() bool {
	u, err := url.Parse(m.Provider.BaseURL)
	return err == nil && (strings.Contains(m.providerName(), "ollama") || u.Port() == ollamaPort)
}

// checkWindow returns the refusal that other servers give to a request that is too long.
func (c *Client) checkWindow(ctx context.Context, w Wire) error {
	if !w.Model.onOllama() {
		return nil
	}
	window, tokens := c.ollamaWindow(ctx, w.Model), 0
	for _, value := range w.Body {
		tokens += len(inlineFile.ReplaceAll(value, nil)) / ollamaTokenBytes
	}
	if window == 0 || tokens+min(w.MaxTokens, window/8) <= window {
		return nil
	}
	body := encode(map[string]any{"error": map[string]string{
		"type": "invalid_request_error", "code": "context_length_exceeded",
		"message": message.Render("models/ollama-full", message.Fields{"Window": window, "Tokens": tokens}),
	}})
	return &ProviderError{Status: http.StatusBadRequest, Header: http.Header{"Content-Type": {"application/json"}}, Body: string(body)}
}

// ollamaWindow returns the window that m is loaded with, or 0 if the server
// does not say. The model's own maximum, which /api/show gives, is often far larger.
func (c *Client) ollamaWindow(ctx context.Context, m Model) int {
	ctx, cancel := context.WithTimeout(ctx, c.silenceTimeout)
	defer cancel()
	window, listed := c.ollamaLoaded(ctx, m)
	// A request with no prompt only loads the model.
	if !listed && c.askOllama(ctx, m, http.MethodPost, "generate", encode(map[string]any{"model": m.ID, "stream": false}), new(any)) {
		window, _ = c.ollamaLoaded(ctx, m)
	}
	return window
}

func (c *Client) ollamaLoaded(ctx context.Context, m Model) (window int, listed bool) {
	var running struct {
		Models []struct {
			Name   string
			Window int `json:"context_length"`
		}
	}
	c.askOllama(ctx, m, http.MethodGet, "ps", nil, &running)
	for _, model := range running.Models {
		if strings.EqualFold(model.Name, m.ID) || strings.EqualFold(model.Name, m.ID+":latest") {
			return model.Window, true
		}
	}
	return 0, false
}

// askOllama calls Ollama's own API, and reports whether that worked.
func (c *Client) askOllama(ctx context.Context, m Model, method, name string, body []byte, answer any) bool {
	w := Wire{Model: m, API: m.Provider.API}
	address, err := w.address()
	if err != nil {
		return false
	}
	root, _, _ := strings.Cut(address.Path, "/v1/")
	address.Path, address.RawPath = root+"/api/"+name, ""
	request, err := http.NewRequestWithContext(ctx, method, address.String(), bytes.NewReader(body))
	if err != nil {
		return false
	}
	request.Header = w.header(address)
	response, err := c.http.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK && json.NewDecoder(io.LimitReader(response.Body, maxEvent)).Decode(answer) == nil
}
