// Package llm talks to language models over the Anthropic Messages, OpenAI
// Responses and chat completions APIs. Complete is for Swarm's own callers;
// Relay is for the gateway. Both wait out outages in the same way and end in
// Send, so that one piece of code adds the credentials and meters every request.
package llm

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"swarmbot/internal/config"
)

// Client calls the models that a server's configuration allows.
type Client struct {
	cfg            *config.Server
	http           *http.Client
	quirks         *sync.Map     // by model name
	silenceTimeout time.Duration // the longest silence of a provider; reasoning can take minutes
	backoff        *backoff
	chains         *sync.Map // a provider's name to its *cloud.Chain
	watch          func(Notice)
	redact         func(string) string
	unseen         func(model string)
}

// NewClient returns a client for the providers of cfg. It reads nothing from
// the environment but the usual HTTP proxy variables, and what a provider's credential chain reads.
func NewClient(cfg *config.Server) *Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 16
	return &Client{
		cfg: cfg,
		http: &http.Client{
			Transport: transport,
			// A redirect would carry the key to wherever it points.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		silenceTimeout: 5 * time.Minute,
		backoff:        newBackoff(),
		quirks:         &sync.Map{},
		chains:         &sync.Map{},
		watch:          func(Notice) {},
		unseen:         func(string) {},
		redact:         func(s string) string { return s },
	}
}

// Watched returns a client that tells watch how its calls stand, and shares all else with c.
func (c *Client) Watched(watch func(Notice)) *Client {
	watched := *c
	watched.watch = watch
	return &watched
}

// Redacting returns a client that passes the JSON of each request through redact, and shares all else with c.
func (c *Client) Redacting(redact func(string) string) *Client {
	redacting := *c
	redacting.redact = redact
	return &redacting
}

// Model is a model that may be called.
type Model struct {
	Name     string // provider/id
	ID       string // as the provider knows it
	Provider config.Provider
}

// Resolve returns the model of that name, or says what keeps it from being
// used. A missing key is ErrKey.
func (c *Client) Resolve(name string) (Model, error) {
	if allowed := c.cfg.Models.Names(); !slices.Contains(allowed, name) {
		return Model{}, fmt.Errorf("model %q is not allowed: use one of %s, or add it to models.allowed in the server's config",
			name, strings.Join(allowed, ", "))
	}
	prefix, id, _ := strings.Cut(name, "/")
	provider, ok := c.cfg.Providers[prefix]
	if !ok || id == "" {
		return Model{}, fmt.Errorf("model %q is not of the form provider/model-id, with one of the providers %s",
			name, strings.Join(slices.Sorted(maps.Keys(c.cfg.Providers)), ", "))
	}
	m := Model{Name: name, ID: id, Provider: provider}
	if provider.APIKeyEnv != "" && provider.APIKey == "" {
		return Model{}, fmt.Errorf("%s: %w: %s", name, ErrKey, m.keyFix())
	}
	return m, nil
}

// Usable returns the names that Resolve accepts, the planner's first.
func (c *Client) Usable() []string {
	return slices.DeleteFunc(c.cfg.Models.Names(), func(name string) bool {
		_, err := c.Resolve(name)
		return err != nil
	})
}

func (m Model) providerName() string {
	name, _, _ := strings.Cut(m.Name, "/")
	return name
}

func (m Model) keyFix() string {
	switch {
	case m.Provider.UsesChain():
		return fmt.Sprintf("give Swarm's process %s credentials that may call this model (providers.%s.auth)", m.Provider.Auth, m.providerName())
	case m.Provider.APIKeyEnv == "":
		return fmt.Sprintf("set providers.%s.api_key_env in the server's config to a variable that holds a valid key", m.providerName())
	}
	return fmt.Sprintf("set %s to a valid key where Swarm runs", m.Provider.APIKeyEnv)
}

// capField names the request field that caps output. In chat completions,
// OpenAI's reasoning models refuse the old name and some other servers ignore
// the new one.
func (m Model) capField(api config.API) string {
	if api == config.OpenAIResponses {
		return "max_output_tokens"
	}
	u, err := url.Parse(m.Provider.BaseURL)
	openAI := err == nil && (strings.HasSuffix(u.Hostname(), ".openai.com") || strings.HasSuffix(u.Hostname(), ".azure.com"))
	if api == config.OpenAIChat && (openAI || m.Provider.API == config.OpenAIResponses) {
		return "max_completion_tokens"
	}
	return "max_tokens"
}
