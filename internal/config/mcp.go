package config

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
)

// DefaultMCPTimeout is the Timeout of a server that is given none.
const DefaultMCPTimeout = time.Minute

var (
	// A server's name has no dot, so NAME.tool can be read in only one way.
	mcpNamePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]*$`)
	mcpToolPattern = regexp.MustCompile("^[^*`\\pC]+$")
)

// MCPServer is a server of the Model Context Protocol whose tools scripts may call.
type MCPServer struct {
	URL      string        `yaml:"url"`
	Command  []string      `yaml:"command"`
	TokenEnv string        `yaml:"token_env"`
	Tools    []string      `yaml:"tools"`
	Repos    []string      `yaml:"repos"`
	Timeout  time.Duration `yaml:"timeout"` // of its start, and of each call

	// For the jail of a Command.
	Env           map[string]string `yaml:"env"`
	ReadOnlyPaths []string          `yaml:"read_only_paths"`
	AllowHosts    []string          `yaml:"allow_hosts"`

	Token string `yaml:"-"` // the value of TokenEnv
}

// Secrets returns m's token, and the credentials in its address.
func (m MCPServer) Secrets() []string { return append(secretsIn(m.URL, credentialName), m.Token) }

func (l *loader) completeMCP() {
	for name, s := range l.MCP {
		key := join("mcp", name)
		l.absolutes(key+".read_only_paths", s.ReadOnlyPaths)
		if s.TokenEnv != "" {
			s.Token = strings.TrimSpace(l.getenv(s.TokenEnv))
		}
		if l.origins[key+".command"].unlisted && strings.ContainsAny(s.Command[0], " \t\n") {
			s.Command = []string{"sh", "-c", s.Command[0]}
		}
		s.Timeout = cmp.Or(s.Timeout, DefaultMCPTimeout)
		l.MCP[name] = s
	}
}

func (l *loader) validateMCP() {
	for _, name := range slices.Sorted(maps.Keys(l.MCP)) {
		key, s := join("mcp", name), l.MCP[name]
		if !mcpNamePattern.MatchString(name) {
			l.failf(key, "expected a name of letters, digits, dashes and underscores, found %s", quote(name))
		}
		switch {
		case s.URL != "" && len(s.Command) > 0:
			l.failf(key, "give either url or command, not both")
		case s.URL != "":
			l.checkURL(key+".url", s.URL)
			if len(s.Env)+len(s.ReadOnlyPaths)+len(s.AllowHosts) > 0 {
				l.failf(key, "env, read_only_paths and allow_hosts are for a command's jail, and this server has a url")
			}
		case len(s.Command) == 0 || s.Command[0] == "":
			l.failf(key, "needs a url, or a command such as [my-server, --stdio]")
		}
		if l.checkVariable(key+".token_env", s.TokenEnv) && s.TokenEnv != "" && s.Token == "" {
			l.failf(key+".token_env", "the variable %s is not set", s.TokenEnv)
		}
		if s.Timeout < 0 {
			l.failf(key+".timeout", "cannot be negative")
		}
		for i, tool := range s.Tools {
			if !mcpToolPattern.MatchString(tool) || len(tool) > 128 {
				l.failf(index(key+".tools", i), "expected a tool's exact name, found %s; `swarm doctor` lists them", quote(tool))
			}
		}
		for i, repo := range s.Repos {
			if repo != "*" && (!repoPattern.MatchString(repo) || !strings.Contains(repo, "/")) {
				l.failf(index(key+".repos", i), `expected owner/name, owner/* or "*", found %s`, quote(repo))
			}
		}
		l.checkJailEnv(key+".env", s.Env, "this server's jail may hold only its own token, which token_env names")
		l.checkHosts(key+".allow_hosts", s.AllowHosts)
	}
}
