// Package config reads the operator's server configuration and a repository's
// .github/swarm.yml, and reports a mistake in either with its line and cause.
package config

import (
	"slices"
	"time"
)

const defaultModel = "anthropic/claude-sonnet-5-5"

// Server is the operator's configuration, with defaults applied.
type Server struct {
	Listen      string               `yaml:"listen"`
	PublicURL   string               `yaml:"public_url"`
	DataDir     string               `yaml:"data_dir"`
	DatabaseURL string               `yaml:"database_url"`
	AdminToken  string               `yaml:"admin_token"`
	GitHub      GitHub               `yaml:"github"`
	Models      Models               `yaml:"models"`
	Providers   map[string]Provider  `yaml:"providers"`
	Prices      map[string]Price     `yaml:"prices"`
	Agent       string               `yaml:"agent"`
	Agents      map[string]Agent     `yaml:"agents"`
	Sandbox     Sandbox              `yaml:"sandbox"`
	MCP         map[string]MCPServer `yaml:"mcp"`
	Limits      Limits               `yaml:"limits"`
	Retention   Retention            `yaml:"retention"`

	File string `yaml:"-"` // where it was read from, if anywhere; jails must not see it

	// OutputTokensGiven says that Limits.OutputTokens is the operator's choice, which holds for every model.
	OutputTokensGiven bool `yaml:"-"`
}

// Retention says for how many days the database keeps large records; 0 is for ever.
type Retention struct {
	DeliveryDays   int `yaml:"delivery_days"`   // the payloads of handled webhooks
	TranscriptDays int `yaml:"transcript_days"` // the journals of finished runs
	RunDays        int `yaml:"run_days"`        // all else of finished runs
}

// GitHub identifies the App and the GitHub it is registered with.
type GitHub struct {
	AppID          int64    `yaml:"app_id"`
	PrivateKeyFile string   `yaml:"private_key_file"`
	PrivateKey     string   `yaml:"private_key"` // filled from the file when only that is given
	WebhookSecret  string   `yaml:"webhook_secret"`
	ClientID       string   `yaml:"client_id"`
	ClientSecret   string   `yaml:"client_secret"`
	APIURL         string   `yaml:"api_url"`
	WebURL         string   `yaml:"web_url"`
	AllowedOwners  []string `yaml:"allowed_owners"`

	PrivateSubmodules []PrivateSubmodule `yaml:"private_submodules"`

	// WriteInterval is the pause between an installation's writes. 0 turns
	// pacing off, for an Enterprise Server that has no rate limits.
	WriteInterval time.Duration `yaml:"write_interval"`
}

// Models names the model for each role, as provider/model-id.
type Models struct {
	Planner string   `yaml:"planner"`
	Thread  string   `yaml:"thread"`
	Query   string   `yaml:"query"`
	Allowed []string `yaml:"allowed"`

	Fallback []string `yaml:"fallback"` // tried in order while a model is down
	// OutageWait is how long a run waits for a model before it frees its worker.
	OutageWait time.Duration `yaml:"outage_wait"`

	Effort RoleEfforts `yaml:"effort"`
}

// Names returns each model that m names, once, the planner first.
func (m Models) Names() []string {
	var names []string
	for _, name := range slices.Concat([]string{m.Planner, m.Thread, m.Query}, m.Allowed, m.Fallback) {
		if name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// Price is what a model costs, in USD per million tokens.
type Price struct {
	Input      float64  `yaml:"input"`
	Output     float64  `yaml:"output"`
	CacheRead  *float64 `yaml:"cache_read"`
	CacheWrite *float64 `yaml:"cache_write"`
}

// Agent is a coding agent that is started as a command.
type Agent struct {
	Command       []string `yaml:"command"`
	ReadOnlyPaths []string `yaml:"read_only_paths"`
}

// Sandbox is what jails may see and reach.
type Sandbox struct {
	ReadOnlyPaths    []string          `yaml:"read_only_paths"`
	Env              map[string]string `yaml:"env"`
	AllowHosts       []string          `yaml:"allow_hosts"`
	PublicRegistries bool              `yaml:"public_registries"`
	Registries       []Registry        `yaml:"registries"`
	Toolchains       bool              `yaml:"toolchains"` // install what a repository needs and the host lacks
	Images           []string          `yaml:"images"`     // patterns of the images that repositories may name
	Overlays         bool              `yaml:"overlays"`   // false: always copy snapshots
	CacheMB          int               `yaml:"cache_mb"`   // cap on mirrors, snapshots and caches together
}

// Registry is a private package registry that jails read without its token.
type Registry struct {
	Name     string   `yaml:"name"`
	URL      string   `yaml:"url"`
	TokenEnv string   `yaml:"token_env"`
	Repos    []string `yaml:"repos"`
	Token    string   `yaml:"-"` // the value of TokenEnv
}

// Default returns the configuration of a server that has no file and no variables.
func Default() *Server {
	return &Server{
		Listen:    "127.0.0.1:3000",
		GitHub:    GitHub{APIURL: "https://api.github.com", WebURL: "https://github.com", WriteInterval: time.Second},
		Models:    Models{Planner: defaultModel, OutageWait: 3 * time.Minute},
		Providers: builtinProviders(),
		Agent:     "builtin",
		Sandbox: Sandbox{
			PublicRegistries: true,
			Toolchains:       true,
			Overlays:         true,
			CacheMB:          20480,
		},
		Limits:    defaultLimits(),
		Retention: Retention{DeliveryDays: 7, TranscriptDays: 90, RunDays: 730},
	}
}
