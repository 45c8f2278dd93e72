package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	"swarmbot/internal/config"
	"swarmbot/internal/llm/meter"
)

// attempt is one request. It is the HTTP client of an SDK, which builds the
// body and parses the stream but sees neither the key nor the network.
type attempt struct {
	client  *Client
	account *meter.Account
	model   Model
	request Request

	limit   int           // the highest that request.MaxTokens may be raised to
	effort  config.Effort // as it is sent
	quirks  quirks
	restart bool // the provider has rejected the history's reasoning
	crowded bool // the cap was lowered to fit beside the history

	withoutImages bool // the provider has refused these ones

	exchange *Exchange
	err      error // of send, free of the SDK's wrapping
}

// newAttempt returns the first attempt at request, fitted to m.
func (c *Client) newAttempt(account *meter.Account, m Model, request Request) attempt {
	a := attempt{client: c, account: account, model: m, request: request, effort: m.Effort(request.Effort, request.Repair)}
	a.limit = cmp.Or(request.MaxTokens, c.cfg.Limits.OutputTokens)
	if a.request.MaxTokens = c.OutputCap(m, a.limit); m.Listed().OutputIsLimit {
		a.limit = a.request.MaxTokens
	}
	if known, ok := c.quirks.Load(m.Name); ok {
		a.quirks = known.(quirks)
	}
	a.obeyQuirks()
	return a
}

func (a *attempt) run(ctx context.Context) (Reply, error) {
	unseen := a.request.hasImages() && !a.sendsImages()
	a.request.Messages = a.history()
	stream := a.chat
	switch a.model.Provider.API {
	case config.Anthropic:
		stream = a.messages
	case config.OpenAIResponses:
		stream = a.responses
	}
	d, err := stream(ctx)
	x := a.exchange
	if x == nil {
		return Reply{}, cmp.Or(a.err, err)
	}
	switch closeErr := x.Close(); {
	case closeErr != nil:
		return Reply{}, closeErr
	case x.failure != nil:
		return Reply{}, x.failure
	case !x.streaming && d.stop == "" && !errors.As(err, new(connectionError)):
		return Reply{}, fmt.Errorf("the provider answered with %q, not a stream of events: check its base_url and api",
			x.Header.Get("Content-Type"))
	case err != nil && !x.accounted():
		return Reply{}, connectionError{err}
	case !x.complete || d.stop == "":
		return Reply{}, connectionError{errors.New("the reply broke off before its end")}
	}
	if a.quirks != (quirks{}) {
		a.client.quirks.Store(a.model.Name, a.quirks)
	}
	if unseen {
		a.client.unseen(a.model.Name)
	}
	return a.reply(d)
}

// reply judges a draft that has been read to its end.
func (a *attempt) reply(d draft) (Reply, error) {
	usage, reservation := a.exchange.usage, a.exchange.reservation
	if n := len(d.calls); n > 0 && usage.Output >= reservation.Output && !json.Valid([]byte(d.calls[n-1].Args)) {
		d.stop = Truncated // vLLM says tool_calls even so
	}
	reply := Reply{Message: d.message(a.model), Stop: d.stop, Usage: usage, OutputCap: reservation.Output}
	reply.Message.Restart = a.restart
	if d.stop != Truncated {
		return reply, nil
	}
	// Only Anthropic has a word for it, but a reply that is cut far below the cap has met the window.
	reply.WindowFull = d.windowFull || a.crowded || usage.Output < reservation.Output/2
	switch next := *a; {
	case reservation.Exhausted != nil:
		return Reply{}, reservation.Exhausted
	case !reply.WindowFull && blank(d.text) && len(d.calls) == 0 && next.leaveRoomToAnswer():
		return Reply{}, errOnlyThinking
	}
	return reply, nil
}

// history returns the messages as they are sent.
func (a *attempt) history() []Message {
	history := slices.Clone(a.request.Messages)
	a.limitImages(history)
	stale := a.restart || a.quirks.noReasoning
	for i, message := range slices.Backward(history) {
		if history[i] = message.sendable(a.model); stale {
			history[i].Reasoning = nil
		}
		stale = stale || message.Restart
	}
	if a.quirks.simpleCallIDs {
		simplifyCallIDs(history)
	}
	return history
}

// Do sends the SDK's request.
func (a *attempt) Do(r *http.Request) (*http.Response, error) {
	defer r.Body.Close()
	var body map[string]json.RawMessage
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		return nil, err
	}
	if err := a.send(r.Context(), r.Header, body); err != nil {
		return nil, err
	}
	return &http.Response{StatusCode: http.StatusOK, Header: a.exchange.Header, Body: io.NopCloser(a.exchange), Request: r}, nil
}

func (a *attempt) send(ctx context.Context, header http.Header, body map[string]json.RawMessage) error {
	a.exchange, a.err = a.client.Send(ctx, a.account, Wire{
		Model: a.model, API: a.model.Provider.API, Header: header, Body: body,
		MaxTokens: a.request.MaxTokens, CapField: a.quirks.capField, ExtraTokens: a.imageCorrection(),
	})
	return a.err
}

// continues reports whether more turns are likely to follow, so that writing
// the conversation to a prompt cache saves money.
func (r Request) continues() bool { return len(r.Tools) > 0 || len(r.Messages) > 1 }

// parameters returns the tool's schema. Providers want one even for no arguments.
func (t Tool) parameters() map[string]any {
	if t.Schema == nil {
		return map[string]any{"type": "object", "properties": map[string]any{}}
	}
	return t.Schema
}
