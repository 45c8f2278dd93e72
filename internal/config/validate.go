package config

import (
	"encoding/pem"
	"maps"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	namePattern     = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)
	variablePattern = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	hostPattern     = regexp.MustCompile(`^((\*\.)?[\w-]+(\.[\w-]+)*\.?|\[[0-9A-Fa-f:.]+\])(:\d{1,5})?$`)
	imagePattern    = regexp.MustCompile(`^[\w.*:\[\]-]+([/@][\w.*:-]+)*$`)
	repoPattern     = regexp.MustCompile(`^(\*|[\w.*-]+(/[\w.*-]+)?)$`)
)

// BuiltinAgents returns the names of the agents that need no entry in Agents.
func BuiltinAgents() []string {
	return []string{"builtin", "direct-llm", "opencode", "claude-code", "codex"}
}

func (l *loader) validate() {
	if _, port, err := net.SplitHostPort(l.Listen); err != nil || !isPort(port) {
		l.failf("listen", "expected host:port, such as 127.0.0.1:3000, found %s", quote(l.Listen))
	}
	if l.PublicURL != "" {
		l.checkURL("public_url", l.PublicURL)
	}
	if scheme, _, _ := strings.Cut(l.DatabaseURL, "://"); scheme != "" && scheme != "postgres" && scheme != "postgresql" {
		l.failf("database_url", "expected a postgres:// URL; leave the key out to use SQLite in data_dir")
	}
	l.validateGitHub()
	l.validateSubmodules()
	l.validateModels()
	l.validateAgents()
	l.validateSandbox()
	l.validateMCP()
	l.checkLimits(l.Limits)
	l.checkDays("retention.delivery_days", l.Retention.DeliveryDays)
	l.checkDays("retention.transcript_days", l.Retention.TranscriptDays)
	l.checkDays("retention.run_days", l.Retention.RunDays)
}

func (l *loader) checkDays(key string, days int) {
	if days < 0 || days > 36500 {
		l.failf(key, "expected 1 to 36500 days, or 0 for ever, found %d", days)
	}
}

func (l *loader) validateGitHub() {
	g := l.GitHub
	l.checkURL("github.api_url", g.APIURL)
	l.checkURL("github.web_url", g.WebURL)
	hasKey := g.PrivateKey != "" || g.PrivateKeyFile != ""
	switch {
	case g.AppID < 0:
		l.failf("github.app_id", "must be more than 0")
	case g.AppID > 0 && !hasKey:
		l.failf("github.app_id", "the App's key is missing; set github.private_key_file or github.private_key")
	case g.AppID == 0 && hasKey:
		l.failf("github.app_id", "is missing, though the App's private key is set")
	case g.PrivateKey != "" && g.PrivateKeyFile == "" && !isPEM(g.PrivateKey):
		l.failf("github.private_key", "expected a PEM key, from -----BEGIN to its last line, with its line breaks")
	}
	if g.WriteInterval < 0 {
		l.failf("github.write_interval", "cannot be negative; 0 turns the pauses off")
	}
	if g.ClientSecret != "" && g.ClientID == "" {
		l.failf("github.client_secret", "needs github.client_id")
	}
	for i, owner := range g.AllowedOwners {
		if owner != "*" && !namePattern.MatchString(owner) {
			l.failf(index("github.allowed_owners", i), "expected one user or organisation, found %s", quote(owner))
		}
	}
}

func (l *loader) validateModels() {
	providers := slices.Sorted(maps.Keys(l.Providers))
	for _, name := range providers {
		l.validateProvider(name)
	}
	checkModel := func(key, name string) {
		provider, _, _ := strings.Cut(name, "/")
		if l.checkModelName(key, name) && !slices.Contains(providers, provider) {
			l.failf(key, "unknown provider %s; use one of %s, or add it under providers", quote(provider), strings.Join(providers, ", "))
		}
	}
	checkModel("models.planner", l.Models.Planner)
	if l.Models.Thread != l.Models.Planner {
		checkModel("models.thread", l.Models.Thread)
	}
	if l.Models.Query != l.Models.Planner {
		checkModel("models.query", l.Models.Query)
	}
	for i, name := range l.Models.Allowed {
		checkModel(index("models.allowed", i), name)
	}
	for i, name := range l.Models.Fallback {
		checkModel(index("models.fallback", i), name)
	}
	if l.Models.OutageWait < 0 {
		l.failf("models.outage_wait", "cannot be negative")
	}
	l.checkEffort("models.effort.planner", &l.Models.Effort.Planner)
	l.checkEffort("models.effort.thread", &l.Models.Effort.Thread)
	l.checkEffort("models.effort.query", &l.Models.Effort.Query)
	for _, name := range slices.Sorted(maps.Keys(l.Prices)) {
		key, p := join("prices", name), l.Prices[name]
		checkModel(key, name)
		if !l.given(key+".input") || !l.given(key+".output") {
			l.failf(key, "needs both input and output, so that nothing is free by accident")
		}
		amounts := []*float64{&p.Input, &p.Output, p.CacheRead, p.CacheWrite}
		if slices.ContainsFunc(amounts, func(usd *float64) bool { return usd != nil && *usd < 0 }) {
			l.failf(key, "a price cannot be negative")
		}
	}
}

func (l *loader) validateAgents() {
	known := BuiltinAgents()
	for _, name := range slices.Sorted(maps.Keys(l.Agents)) {
		key, a := join("agents", name), l.Agents[name]
		l.checkName(key, name)
		switch {
		case (name == "builtin" || name == "direct-llm") && len(a.Command) > 0:
			l.failf(key, "this agent is part of Swarm and takes no command; choose another name")
		case slices.Contains(known, name):
		case len(a.Command) == 0 || a.Command[0] == "":
			l.failf(key, "needs a command, such as [mytool, --yes]")
			fallthrough
		default:
			known = append(known, name)
		}
	}
	l.checkChoice("agent", l.Agent, known...)
}

func (l *loader) validateSandbox() {
	s := l.Sandbox
	l.checkJailEnv("sandbox.env", s.Env, "every jail can read it")
	l.checkHosts("sandbox.allow_hosts", s.AllowHosts)
	for i, pattern := range s.Images {
		if !imagePattern.MatchString(pattern) {
			l.failf(index("sandbox.images", i), "expected an image's name, such as registry.example.com/acme/*, found %s", quote(pattern))
		}
	}
	if s.CacheMB <= 0 {
		l.failf("sandbox.cache_mb", "must be more than 0")
	}
	taken := map[string]bool{}
	for i, r := range s.Registries {
		key := index("sandbox.registries", i)
		l.checkName(key+".name", r.Name)
		if taken[variableName(r.Name)] {
			l.failf(key+".name", "another registry is already at $%s", variableName("registry."+r.Name))
		}
		taken[variableName(r.Name)] = true
		l.checkURL(key+".url", r.URL)
		if l.checkVariable(key+".token_env", r.TokenEnv) && r.TokenEnv != "" && r.Token == "" {
			l.failf(key+".token_env", "the variable %s is not set", r.TokenEnv)
		}
		l.checkRepos(key+".repos", r.Repos, "registry")
	}
}

// checkJailEnv refuses variables that hold a secret, and gives why as the reason.
func (l *loader) checkJailEnv(key string, env map[string]string, why string) {
	l.checkEnv(key, env)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		// Shorter values are placeholders, such as the "none" that local servers take.
		leaks := func(secret string) bool { return len(secret) >= 12 && strings.Contains(env[name], secret) }
		if slices.ContainsFunc(l.Secrets(), leaks) {
			l.failf(join(key, name), "holds one of the server's secrets, and %s", why)
		}
	}
}

func (d *decoder) checkHosts(key string, hosts []string) {
	for i, host := range hosts {
		if !hostPattern.MatchString(host) {
			d.failf(index(key, i), "expected host, *.host or host:port, found %s", quote(host))
		}
	}
}

// checkURL does not repeat the value, which may hold a password.
func (d *decoder) checkURL(key, value string) {
	if u, err := url.Parse(value); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		d.failf(key, "expected a URL that starts with https:// or http://")
	}
}

// checkVariable does not repeat the value, which may be the key itself.
func (d *decoder) checkVariable(key, value string) bool {
	ok := value == "" || variablePattern.MatchString(value)
	if !ok {
		d.failf(key, "expected the name of a variable, without $, and not its value")
	}
	return ok
}

func (d *decoder) checkName(key, name string) {
	if !namePattern.MatchString(name) {
		d.failf(key, "expected a name of letters, digits, dots, dashes and underscores, found %s", quote(name))
	}
}

func (d *decoder) checkChoice(key, value string, choices ...string) {
	if !slices.Contains(choices, value) {
		d.failf(key, "expected one of %s, found %s", strings.Join(choices, ", "), quote(value))
	}
}

func (d *decoder) checkModelName(key, name string) bool {
	provider, id, _ := strings.Cut(name, "/")
	ok := namePattern.MatchString(provider) && id != "" && !strings.ContainsAny(id, " \t\n")
	if !ok {
		d.failf(key, "expected provider/model-id, such as %s, found %s", defaultModel, quote(name))
	}
	return ok
}

func (d *decoder) checkEnv(key string, env map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		switch {
		case !variablePattern.MatchString(name):
			d.failf(join(key, name), "a variable's name has only letters, digits and underscores")
		case strings.ContainsRune(env[name], 0):
			d.failf(join(key, name), "a variable cannot hold a NUL character")
		case name == "PATH" && strings.Contains(env[name], "$"):
			d.failf(join(key, name), "$PATH is not expanded here, nor is any variable; list every directory")
		}
	}
}

func isPort(s string) bool {
	_, err := strconv.ParseUint(s, 10, 16)
	return err == nil
}

func isPEM(s string) bool {
	block, _ := pem.Decode([]byte(s))
	return block != nil
}
