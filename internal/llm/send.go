package llm

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptrace"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"swarmbot/internal/config"
	"swarmbot/internal/llm/cloud"
	"swarmbot/internal/llm/meter"
	"swarmbot/internal/text/secret"
)

const maxErrorBody = 64 << 10

// Wire is a request in a provider's own format.
type Wire struct {
	Model  Model
	API    config.API
	Query  string
	Header http.Header
	Body   map[string]json.RawMessage // Send sets the model and the output cap

	MaxTokens   int  // the output cap, which the budget may lower
	ExtraTokens int  // corrects the bound on input whose cost does not depend on its bytes, such as images
	HourCache   bool // the body asks for one-hour cache writes

	CapField string // the cap's name in the body, if not the provider's usual one
}

// Send reserves the request's worst case, adds the credentials and sends it.
// Any answer but 200 is a *ProviderError and costs nothing. Otherwise the
// caller reads the Exchange and closes it, which records the cost.
func (c *Client) Send(ctx context.Context, account *meter.Account, w Wire) (*Exchange, error) {
	w.Body = maps.Clone(w.Body)
	for field, value := range w.Body {
		if clean := c.redact(string(value)); clean != string(value) {
			if w.Body[field] = json.RawMessage(clean); !json.Valid(w.Body[field]) {
				return nil, errors.New("the request holds one of the server's secrets, in a place where it cannot be masked")
			}
		}
	}
	if err := c.checkWindow(ctx, w); err != nil {
		return nil, err
	}
	x, err := c.sendOnce(ctx, account, w)
	if w.Model.Provider.UsesChain() && errors.Is(err, ErrKey) && errors.As(err, new(*ProviderError)) {
		c.chain(w.Model).Forget() // it may have been revoked, or replaced in its file
		return c.sendOnce(ctx, account, w)
	}
	return x, err
}

func (c *Client) sendOnce(ctx context.Context, account *meter.Account, w Wire) (*Exchange, error) {
	reservation, err := w.reserve(ctx, account)
	if err != nil {
		return nil, err
	}
	request, body, err := w.request(reservation.Output)
	if err == nil {
		err = c.authorize(ctx, w.Model, request, body)
	}
	if err != nil {
		return nil, errors.Join(err, reservation.Release(ctx))
	}

	x := &Exchange{model: w.Model, reservation: reservation, silenceTimeout: c.silenceTimeout, extent: extent{outputCap: reservation.Output}}
	if string(w.Body["stream"]) != "true" {
		x.silenceTimeout *= 3 // nothing arrives until the whole reply is written
	}
	x.ctx, x.cancel = context.WithCancelCause(ctx)
	x.watchdog = time.AfterFunc(x.silenceTimeout, func() { x.cancel(fmt.Errorf("the provider was silent for %s", x.silenceTimeout)) })
	var sent atomic.Bool
	trace := &httptrace.ClientTrace{WroteHeaders: func() { sent.Store(true) }}
	x.response, err = c.http.Do(request.WithContext(httptrace.WithClientTrace(x.ctx, trace))) //nolint:bodyclose // Exchange.Close does
	if err != nil {
		x.response = &http.Response{Body: http.NoBody}
		x.declined = !sent.Load()
		return nil, errors.Join(transportError(request, err, !x.declined), x.Close())
	}
	if x.response.StatusCode != http.StatusOK {
		body, _ := io.ReadAll(io.LimitReader(x.response.Body, maxErrorBody)) // the status says enough
		x.declined = true
		return nil, errors.Join(newProviderError(w.Model, x.response, body), x.Close())
	}
	x.watchdog.Stop()
	x.Header = x.response.Header
	x.streaming = strings.HasPrefix(strings.ToLower(x.Header.Get("Content-Type")), "text/event-stream")
	return x, nil
}

func (c *Client) chain(m Model) *cloud.Chain {
	chain, ok := c.chains.Load(m.providerName())
	if !ok { // nobody has called AddCredentialsTo
		chain, _ = c.chains.LoadOrStore(m.providerName(), cloud.NewChain(m.Provider, secret.New()))
	}
	return chain.(*cloud.Chain)
}

// AddCredentialsTo has the providers' credential chains add to secrets what they find. Call it before c is used.
func (c *Client) AddCredentialsTo(secrets *secret.Set) {
	for name, p := range c.cfg.Providers {
		if p.UsesChain() {
			c.chains.Store(name, cloud.NewChain(p, secrets))
		}
	}
}

// authorize adds what m's credential chain gives, if it has one.
func (c *Client) authorize(ctx context.Context, m Model, request *http.Request, body []byte) error {
	if !m.Provider.UsesChain() {
		return nil
	}
	err := c.chain(m).Authorize(ctx, request, body)
	failure, ok := errors.AsType[*cloud.Error](err)
	switch {
	case !ok:
		return err
	case failure.Temporary:
		return connectionError{fmt.Errorf("%w; `swarm doctor` says why", failure)}
	}
	return fmt.Errorf("%w: %s: %w; `swarm doctor` says why", ErrKey, m.keyFix(), failure)
}

func (w Wire) request(maxTokens int) (*http.Request, []byte, error) {
	body := maps.Clone(w.Body)
	for _, field := range CapFields {
		delete(body, field)
	}
	body[cmp.Or(w.CapField, w.Model.capField(w.API))] = json.RawMessage(strconv.Itoa(maxTokens))
	body["model"] = encode(w.Model.ID)
	if w.API == config.Anthropic {
		fitThinking(body, maxTokens)
	}

	return w.post(body)
}

// encode is for values that came from JSON, and so cannot fail to become it again.
func encode(v any) json.RawMessage {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v)
	return bytes.TrimSpace(out.Bytes())
}
