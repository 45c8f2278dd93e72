package config

import (
	"cmp"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// API is a provider's wire format.
type API string

// The wire formats that Swarm speaks.
const (
	Anthropic       API = "anthropic"
	OpenAIResponses API = "openai-responses"
	OpenAIChat      API = "openai-chat"
)

// Auth is where a provider's credentials come from.
type Auth string

// The kinds of Auth. All but AuthKey are their maker's credential chain.
const (
	AuthKey    Auth = "key"
	AuthAWS    Auth = "aws"
	AuthGoogle Auth = "google"
	AuthAzure  Auth = "azure"
)

// WorkspaceHeader names the workspace for an Anthropic key that belongs to none.
const WorkspaceHeader = "anthropic-workspace-id"

var (
	apis  = []string{string(Anthropic), string(OpenAIResponses), string(OpenAIChat)}
	auths = []string{string(AuthKey), string(AuthAWS), string(AuthGoogle), string(AuthAzure)}

	// transportHeaders describe the request's body or connection.
	transportHeaders = []string{"accept-encoding", "connection", "content-encoding", "content-length", "content-type", "host", "transfer-encoding"}
	vertexPath       = regexp.MustCompile(`/projects/[^/]+/locations/[^/]+/?$`)
)

// Provider is a server that hosts models.
type Provider struct {
	API       API               `yaml:"api"`
	BaseURL   string            `yaml:"base_url"`
	APIKeyEnv string            `yaml:"api_key_env"`
	APIKey    string            `yaml:"api_key"` // filled from APIKeyEnv when that variable is set
	Auth      Auth              `yaml:"auth"`    // empty is AuthKey
	Headers   map[string]string `yaml:"headers"` // an empty value keeps that header from being sent
}

func builtinProviders() map[string]Provider {
	return map[string]Provider{
		"anthropic": {
			API: Anthropic, BaseURL: "https://api.anthropic.com", APIKeyEnv: "ANTHROPIC_API_KEY",
			Headers: map[string]string{WorkspaceHeader: ""}, // listed, so that a variable can set it
		},
		"openai":     {API: OpenAIResponses, BaseURL: "https://api.openai.com/v1", APIKeyEnv: "OPENAI_API_KEY"},
		"gemini":     {API: OpenAIChat, BaseURL: "https://generativelanguage.googleapis.com/v1beta/openai", APIKeyEnv: "GEMINI_API_KEY"},
		"openrouter": {API: OpenAIChat, BaseURL: "https://openrouter.ai/api/v1", APIKeyEnv: "OPENROUTER_API_KEY"},
		"ollama":     {API: OpenAIChat, BaseURL: "http://127.0.0.1:11434/v1"},
	}
}

// UsesChain reports whether p's credentials come from a cloud's credential chain.
func (p Provider) UsesChain() bool { return p.Auth != "" && p.Auth != AuthKey }

// IsVertex reports whether p is Claude on Vertex AI, which has a request format of its own.
func (p Provider) IsVertex() bool {
	u, err := url.Parse(p.BaseURL)
	return err == nil && p.API == Anthropic && vertexPath.MatchString(u.Path)
}

// Secrets returns p's key, and the credentials in its address and its headers.
func (p Provider) Secrets() []string {
	secrets := []string{p.APIKey}
	for name, value := range p.Headers {
		if secretName.MatchString(name) {
			secrets = append(secrets, value[strings.LastIndex(value, " ")+1:]) // without a scheme such as Bearer
		}
	}
	return append(secrets, secretsIn(p.BaseURL, secretName)...)
}

func (l *loader) completeProvider(key string, p Provider) Provider {
	if p.UsesChain() && !l.given(key+".api_key_env") {
		p.APIKeyEnv = "" // a built-in provider's
	}
	if p.APIKeyEnv != "" {
		p.APIKey = cmp.Or(l.getenv(variableName(key+".api_key")), l.getenv(p.APIKeyEnv), p.APIKey)
	}
	p.APIKey = strings.TrimSpace(p.APIKey)
	p.Headers = l.completeHeaders(key+".headers", p.Headers)
	return p
}

// completeHeaders puts the names in lower case. Of two spellings of one, that of the later layer wins.
func (l *loader) completeHeaders(key string, given map[string]string) map[string]string {
	if given == nil {
		return nil
	}
	names, headers := slices.Sorted(maps.Keys(given)), map[string]string{}
	slices.SortStableFunc(names, func(a, b string) int { return l.origins[join(key, a)].layer - l.origins[join(key, b)].layer })
	for _, name := range names {
		lower, value := strings.ToLower(name), strings.TrimSpace(given[name])
		switch {
		case !httpguts.ValidHeaderFieldName(name):
			l.failf(join(key, name), "expected a header's name, without spaces or a colon")
		case slices.Contains(transportHeaders, lower):
			l.failf(join(key, name), "Swarm sets this header itself")
		case !httpguts.ValidHeaderFieldValue(value):
			l.failf(join(key, name), "a header's value is one line of text")
		case strings.HasPrefix(value[strings.LastIndex(value, " ")+1:], "$"):
			l.failf(join(key, name), "variables are not expanded here; leave the value out, and set %s", variableName(join(key, name)))
		}
		headers[lower] = value
	}
	return headers
}

func (l *loader) validateProvider(name string) {
	key, p := join("providers", name), l.Providers[name]
	l.checkName(key, name)
	l.checkChoice(key+".api", string(p.API), apis...)
	l.checkChoice(key+".auth", string(cmp.Or(p.Auth, AuthKey)), auths...)
	l.checkURL(key+".base_url", p.BaseURL)
	l.checkVariable(key+".api_key_env", p.APIKeyEnv)
	if p.UsesChain() && p.APIKeyEnv != "" {
		l.failf(key+".api_key_env", "no key is sent with auth: %s; leave out one of the two", p.Auth)
	}
	if p.API == Anthropic && strings.Contains(p.BaseURL, "aiplatform.") && !p.IsVertex() {
		l.failf(key+".base_url", "for Claude on Vertex AI, it ends in /v1/projects/PROJECT/locations/LOCATION")
	}
}
