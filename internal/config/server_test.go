package config

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"swarmbot/internal/testutil"
)

const pemKey = "-----BEGIN RSA PRIVATE KEY-----\nAAAA\n-----END RSA PRIVATE KEY-----\n"

// environment returns a getenv with a new HOME and the given NAME=value pairs.
func environment(t *testing.T, pairs ...string) func(string) string {
	env := map[string]string{"HOME": t.TempDir()}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	return func(name string) string { return env[name] }
}

// serverFile writes source into a new directory, beside a key in app.pem.
func serverFile(t *testing.T, source string) string {
	dir := t.TempDir()
	testutil.WriteFiles(t, dir, map[string]string{"server.yml": source, "app.pem": pemKey})
	return filepath.Join(dir, "server.yml")
}

func load(t *testing.T, source string, env ...string) *Server {
	t.Helper()
	return testutil.Must(LoadServer(serverFile(t, source), environment(t, env...)))(t)
}

func TestServerDefaults(t *testing.T) {
	t.Parallel()
	env := environment(t)
	want := Default()
	want.DataDir = filepath.Join(env("HOME"), ".local/state/swarm")
	want.Models.Thread, want.Models.Query = want.Models.Planner, want.Models.Planner
	testutil.Equal(t, testutil.Must(LoadServer("", env))(t), want)
	testutil.Equal(t, len(testutil.Must(os.ReadDir(env("HOME")))(t)), 0)

	state := t.TempDir()
	testutil.Equal(t, load(t, "", "XDG_STATE_HOME="+state).DataDir, state+"/swarm")
}

func TestServerReadsTheSameHoweverSaved(t *testing.T) {
	t.Parallel()
	for form, saved := range savedForms(t, "# café\ngithub:\n  allowed_owners: acme\nlimits: {threads: 2}\n") {
		t.Run(form, func(t *testing.T) {
			s := load(t, saved)
			testutil.Equal(t, s.GitHub.AllowedOwners, []string{"acme"})
			testutil.Equal(t, [2]int{s.Limits.Threads, s.Limits.Runs}, [2]int{2, 4})
		})
	}
}

func TestPathsStartFromTheirFile(t *testing.T) {
	t.Parallel()
	file := serverFile(t, `
data_dir: ./data
github: {app_id: 7, private_key_file: app.pem}
sandbox: {read_only_paths: [tools, ~/.cargo, /opt/go]}
agents:
  mine: {command: [mine, --yes], read_only_paths: mine}
  line: {command: mine --yes}
`)
	dir, env := filepath.Dir(file), environment(t)
	s := testutil.Must(LoadServer(file, env))(t)
	testutil.Equal(t, s.DataDir, dir+"/data")
	testutil.Equal(t, s.GitHub.PrivateKey, pemKey)
	testutil.Equal(t, s.Sandbox.ReadOnlyPaths, []string{dir + "/tools", env("HOME") + "/.cargo", "/opt/go"})
	testutil.Equal(t, s.Agents, map[string]Agent{
		"mine": {Command: []string{"mine", "--yes"}, ReadOnlyPaths: []string{dir + "/mine"}},
		"line": {Command: []string{"sh", "-c", "mine --yes"}},
	})
	s = testutil.Must(LoadServer(file, environment(t, "SWARM_DATA_DIR=here")))(t)
	testutil.Equal(t, s.DataDir, testutil.Must(filepath.Abs("here"))(t))
}

func TestEveryScalarKeyHasAVariable(t *testing.T) {
	t.Parallel()
	for key, fallback := range leaves("", reflect.ValueOf(*Default()), leaves("", reflect.ValueOf(defaultLimits()), map[string]reflect.Value{})) {
		if fallback.Kind() == reflect.Struct || fallback.Kind() == reflect.Map || strings.Contains(key, "NAME") || strings.Contains(key, "[]") {
			continue
		}
		if _, ok := fieldNamed(reflect.TypeFor[Limits](), key); ok {
			key = "limits." + key
		}
		name := "SWARM_" + strings.ToUpper(strings.ReplaceAll(key, ".", "_"))
		testutil.Equal(t, newLoader(environment(t, name+"=1")).origins[key].source, name)
	}
}

func TestVariablesOverrideTheFile(t *testing.T) {
	t.Parallel()
	s := load(t, `
listen: ":80"
github: {app_id: 1, private_key_file: missing.pem, allowed_owners: [a]}
limits: {run_timeout: 2h, threads: 2}
sandbox: {registries: [{name: npm, url: "https://old.example", repos: a/b}]}
`,
		"SWARM_LISTEN=", "SWARM_GITHUB_APP_ID=2", "SWARM_GITHUB_ALLOWED_OWNERS=b, c",
		"SWARM_GITHUB_PRIVATE_KEY="+strings.ReplaceAll(pemKey, "\n", `\n`),
		"SWARM_LIMITS_RUN_TIMEOUT=5m", "SWARM_SANDBOX_PUBLIC_REGISTRIES=false",
		"SWARM_SANDBOX_REGISTRIES_0_URL=https://new.example",
		"SWARM_MODELS_PLANNER=my-box/org/big", "SWARM_PROVIDERS_MY_BOX_API=openai-chat",
		"SWARM_PROVIDERS_MY_BOX_BASE_URL=http://box/v1",
		"SWARM_PRICES_MY_BOX_ORG_BIG_INPUT=1", "SWARM_PRICES_MY_BOX_ORG_BIG_OUTPUT=2")
	testutil.Equal(t, s.Listen, ":80")
	testutil.Equal(t, s.GitHub, GitHub{
		AppID: 2, PrivateKey: pemKey, AllowedOwners: []string{"b", "c"},
		APIURL: "https://api.github.com", WebURL: "https://github.com", WriteInterval: time.Second,
	})
	testutil.Equal(t, s.Limits.RunTimeout, 5*time.Minute)
	testutil.Equal(t, s.Limits.Threads, 2)
	testutil.Equal(t, s.Sandbox.PublicRegistries, false)
	testutil.Equal(t, s.Sandbox.Registries[0].URL, "https://new.example")
	testutil.Equal(t, s.Models.Query, "my-box/org/big")
	testutil.Equal(t, s.Providers["my-box"], Provider{API: OpenAIChat, BaseURL: "http://box/v1"})
	testutil.Equal(t, s.Prices, map[string]Price{"my-box/org/big": {Input: 1, Output: 2}})
}

func TestKeysAndSecrets(t *testing.T) {
	t.Parallel()
	s := load(t, `
admin_token: admin
database_url: postgres://swarm:password@db/swarm?password=query
github: {app_id: 1, private_key_file: app.pem, webhook_secret: hook, client_id: id, client_secret: client}
providers:
  anthropic: {base_url: "https://proxy.example", api_key: unused}
  local: {api: openai-chat, base_url: "http://box/v1", api_key_env: LOCAL_KEY}
sandbox: {registries: [{name: npm, url: "https://npm.example", token_env: NPM, repos: a/b}]}
`, "ANTHROPIC_API_KEY=first\n", "LOCAL_KEY=second", "NPM=registry")
	testutil.Equal(t, s.Providers["anthropic"], Provider{
		API: Anthropic, BaseURL: "https://proxy.example", APIKeyEnv: "ANTHROPIC_API_KEY", APIKey: "first", Headers: map[string]string{WorkspaceHeader: ""},
	})
	testutil.Equal(t, s.Secrets(), []string{pemKey, "admin", "client", "first", "hook", "password", "query", "registry", "second"})
}

func TestServerMistakesNameLineAndCause(t *testing.T) {
	t.Parallel()
	const key = "sk-not-a-real-key"
	for source, want := range map[string]string{
		"github:\n  app_idd: 1":                                   `line 2: unknown key "app_idd" in github; did you mean "app_id"?`,
		"providers:\n  openai:\n    baseurl: x":                   `line 3: unknown key "baseurl" in providers.openai; did you mean "base_url"?`,
		"\nlisten: 3000":                                          "line 2: listen: expected host:port",
		"public_url: swarm.example":                               "public_url: expected a URL",
		"database_url: mysql://u:" + key + "@h":                   "expected a postgres:// URL",
		"github: {app_id: 1}":                                     "the App's key is missing",
		"github: {private_key_file: app.pem}":                     "github.app_id: is missing",
		"github: {app_id: 1, private_key_file: no.pem}":           "no.pem: no such file",
		"github: {app_id: 1, private_key_file: server.yml}":       "holds no PEM key",
		"github: {app_id: 1, private_key: " + key + "}":           "expected a PEM key",
		"github: {private_key: a, private_key_file: b}":           "not both",
		"github: {allowed_owners: a b}":                           "expected one user or organisation",
		"models:\n  query: antropic/x":                            `line 2: models.query: unknown provider "antropic"`,
		"providers:\n  box: {base_url: 'http://box'}":             "line 2: providers.box.api: expected one of anthropic,",
		"providers: {openai: {api_key_env: " + key + "}}":         "not its value",
		"providers: {openai: " + key + "}":                        "expected a mapping with keys from api,",
		"prices:\n  openai/gpt-5.5: {input: 1}":                   "line 2: prices.openai/gpt-5.5: needs both input and output",
		"prices: {openai/x: {input: 1, output: -1}}":              "cannot be negative",
		"agent: claude":                                           "agent: expected one of builtin,",
		"agents:\n  mine:":                                        "line 2: agents.mine: needs a command",
		"agents: {builtin: {command: x}}":                         "takes no command",
		"sandbox: {images: 'https://a.example/ci'}":               "sandbox.images[0]: expected an image's name",
		"github: {private_submodules: [{name: lib, repos: a/b}]}": "private_submodules[0].name: expected owner/name",
		"github: {private_submodules: [{name: a/lib}]}":           "name the repositories that may read this submodule",
		"sandbox: {allow_hosts: 'https://a.example'}":             "expected host, *.host or host:port",
		"sandbox: {env: {KEY: " + key + "}}":                      "sandbox.env.KEY: holds one of the server's secrets",
		"sandbox:\n  registries:\n    - {token_env: MISSING}":     "line 3: sandbox.registries[0].token_env: the variable MISSING is not set",
		"limits: {thread_memory_mb: 1000000001}":                  "must be at most 1000000000",
		"retention: {delivery_days: -1}":                          "expected 1 to 36500 days",
		"retention: {transcript_days: 36501}":                     "expected 1 to 36500 days",
		"sandbox: {registries: [{name: a-b}, {name: A.B}]}":       "already at $SWARM_REGISTRY_A_B",
		"limits: {runs: -1}":                                      "must be more than 0",
	} {
		_, err := LoadServer(serverFile(t, source), environment(t, "OPENAI_API_KEY="+key))
		testutil.Contains(t, fmt.Sprint(err), "server.yml: line ", want)
		testutil.Lacks(t, fmt.Sprint(err), key)
	}
	_, err := LoadServer(serverFile(t, "limits: {threads: 2}"), environment(t, "SWARM_LIMITS_THREADS=many"))
	testutil.Equal(t, fmt.Sprint(err), `SWARM_LIMITS_THREADS: limits.threads: expected a whole number, found "many"`)
}

func wantPrivate(t *testing.T, dir, name string) {
	t.Helper()
	entries := testutil.Must(os.ReadDir(dir))(t)
	if len(entries) != 1 || entries[0].Name() != name {
		t.Fatalf("the data directory holds %v, want only %s", entries, name)
	}
	testutil.Equal(t, testutil.Must(entries[0].Info())(t).Mode(), fs.FileMode(0o600))
}

func TestFileOverridesSavedCredentials(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "new")
	app := GitHub{
		AppID: 9, PrivateKey: pemKey, WebhookSecret: "! null: #", ClientID: "null", ClientSecret: "007",
		APIURL: "https://ghe.example/api/v3", WebURL: "https://ghe.example",
	}
	testutil.OK(t, SaveCredentials(dir, Credentials{PublicURL: "https://saved.example", Model: "openai/big", ModelKey: "key"}))
	testutil.OK(t, SaveCredentials(dir, Credentials{GitHub: app}))
	wantPrivate(t, dir, "credentials.yml")

	s := load(t, "data_dir: "+dir)
	app.WriteInterval = time.Second
	testutil.Equal(t, s.GitHub, app)
	testutil.Equal(t, []string{s.PublicURL, s.Models.Thread, s.Providers["openai"].APIKey}, []string{"https://saved.example", "openai/big", "key"})

	s = load(t, "public_url: https://file.example/\ngithub: {private_key_file: app.pem}", "SWARM_DATA_DIR="+dir, "OPENAI_API_KEY=newer")
	testutil.Equal(t, []string{s.PublicURL, s.Providers["openai"].APIKey}, []string{"https://file.example", "newer"})
}

func TestAdminTokenIsGeneratedOnce(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "new")
	tokens := make([]string, 4)
	var starts sync.WaitGroup
	for i := range tokens {
		s := load(t, "data_dir: "+dir)
		starts.Go(func() {
			if err := s.EnsureAdminToken(); err != nil {
				t.Error(err)
			}
			tokens[i] = s.AdminToken
		})
	}
	starts.Wait()
	wantPrivate(t, dir, "admin_token")
	later := load(t, "data_dir: "+dir).AdminToken
	testutil.Equal(t, slices.Compact(tokens), []string{later})
	testutil.Equal(t, len(later), 26)
	testutil.Equal(t, load(t, "admin_token: mine\ndata_dir: "+dir).AdminToken, "mine")
}

func TestKindOf(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]Kind{
		"listen: ':1'": ServerKind, "lisen: ':1'": ServerKind, "models: {}\nlimits: {}": ServerKind,
		"verify: x": RepoKind, "verfy: x": RepoKind, "model: a/b": RepoKind, "limits: {}": RepoKind, "": RepoKind,
	} {
		if got := KindOf(serverFile(t, source)); got != want {
			t.Errorf("%q is a %s config, want %s", source, got, want)
		}
	}
	dir := t.TempDir()
	testutil.WriteFiles(t, dir, map[string]string{".github/swarm.yml": "listen: ':1'"})
	testutil.Equal(t, KindOf(dir+"/.github/swarm.yml"), RepoKind)
}

func TestKeysInAddressesAreSecrets(t *testing.T) {
	t.Parallel()
	s := &Server{
		DatabaseURL: "postgres://swarm@db/swarm?sslkey=/etc/client.key&sslpassword=of-the-database&require_auth=scram-sha-256",
		MCP:         map[string]MCPServer{"tracker": {URL: "https://mcp.example.com/mcp?project_key=PLATFORM&author=dependabot&api_key=of-the-tracker"}},
	}
	s.Sandbox.Registries = []Registry{{URL: "https://packages.example.com/?token=of-the-registry"}}
	testutil.Equal(t, s.Secrets(), []string{"of-the-database", "of-the-registry", "of-the-tracker"})
}
