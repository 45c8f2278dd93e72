package config

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The files that Swarm itself writes into the data directory.
const (
	credentialsFile = "credentials.yml"
	adminTokenFile  = "admin_token"
)

// Secrets returns every secret value that s holds.
func (s *Server) Secrets() []string {
	secrets := []string{s.AdminToken, s.GitHub.PrivateKey, s.GitHub.WebhookSecret, s.GitHub.ClientSecret}
	for _, p := range s.Providers {
		secrets = append(secrets, p.Secrets()...)
	}
	for _, r := range s.Sandbox.Registries {
		secrets = append(append(secrets, r.Token), secretsIn(r.URL, credentialName)...)
	}
	for _, m := range s.MCP {
		secrets = append(secrets, m.Secrets()...)
	}
	secrets = append(secrets, secretsIn(s.DatabaseURL, credentialName)...)
	slices.Sort(secrets)
	return slices.DeleteFunc(slices.Compact(secrets), func(secret string) bool { return secret == "" })
}

var (
	// secretName matches the names of a provider's headers and query parameters that hold credentials.
	secretName = regexp.MustCompile(`(?i)key|token|auth|secret|passw|cookie|credential|^(code|sig)$|signature`)
	// credentialName is for other servers, whose parameters may also be such as author or project_key.
	credentialName = regexp.MustCompile(`(?i)^(key|auth|code|sig)$|(api|access|subscription)[-_]?key|token|secret|passw|credential|signature`)
)

// secretsIn returns the password in a web address, and the parameters whose names match.
func secretsIn(address string, names *regexp.Regexp) []string {
	u, err := url.Parse(address)
	if err != nil {
		return nil
	}
	password, _ := u.User.Password()
	secrets := []string{password}
	for name, values := range u.Query() {
		if names.MatchString(name) {
			secrets = append(secrets, values...)
		}
	}
	return secrets
}

// EnsureAdminToken fills in AdminToken if none is configured, with a token that
// it generates once and keeps in the data directory.
func (s *Server) EnsureAdminToken() error {
	if s.AdminToken != "" {
		return nil
	}
	// Linking fails if the file is there, so processes that start together agree.
	err := writePrivate(s.AdminTokenFile(), []byte(rand.Text()+"\n"), os.Link)
	if err == nil || errors.Is(err, fs.ErrExist) {
		s.AdminToken, err = s.savedAdminToken()
	}
	if err != nil {
		return fmt.Errorf("generating the admin token: %w", err)
	}
	return nil
}

// AdminTokenFile returns where a generated admin token is kept.
func (s *Server) AdminTokenFile() string { return filepath.Join(s.DataDir, adminTokenFile) }

func (s *Server) savedAdminToken() (string, error) {
	data, err := readFile(s.AdminTokenFile())
	token := strings.TrimSpace(string(data))
	if err == nil && token == "" {
		err = fmt.Errorf("%s is empty; delete it to get a new token", s.AdminTokenFile())
	}
	return token, err
}

// Credentials is what the setup page saves. Empty fields are not saved.
type Credentials struct {
	PublicURL string
	GitHub    GitHub // the App's id, key and secrets, and the URLs of an Enterprise server
	Model     string // the planner, as provider/model-id
	ModelKey  string // the key of that model's provider
	Workspace string // the Anthropic workspace that the key acts in
}

// SaveCredentials writes c into dataDir, where LoadServer finds it. What an
// earlier call saved stays unless c replaces it.
func SaveCredentials(dataDir string, c Credentials) error {
	name := filepath.Join(dataDir, credentialsFile)
	saved := map[string]any{}
	old, err := readDocument(name)
	if err == nil && old.root != nil {
		err = old.root.Decode(&saved)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("saving credentials: %w", err)
	}
	provider, _, _ := strings.Cut(c.Model, "/")
	put(saved, c.PublicURL, "public_url")
	put(saved, c.GitHub.AppID, "github", "app_id")
	put(saved, c.GitHub.PrivateKey, "github", "private_key")
	put(saved, c.GitHub.WebhookSecret, "github", "webhook_secret")
	put(saved, c.GitHub.ClientID, "github", "client_id")
	put(saved, c.GitHub.ClientSecret, "github", "client_secret")
	put(saved, c.GitHub.APIURL, "github", "api_url")
	put(saved, c.GitHub.WebURL, "github", "web_url")
	put(saved, c.Model, "models", "planner")
	if provider != "" {
		put(saved, c.ModelKey, "providers", provider, "api_key")
		put(saved, c.Workspace, "providers", provider, "headers", WorkspaceHeader)
	}
	data, err := yaml.Marshal(saved)
	if err == nil {
		err = writePrivate(name, data, os.Rename)
	}
	if err != nil {
		return fmt.Errorf("saving credentials: %w", err)
	}
	return nil
}

// put sets the key at path in a tree of maps, unless value is zero.
func put[T comparable](tree map[string]any, value T, path ...string) {
	if value == *new(T) {
		return
	}
	for _, key := range path[:len(path)-1] {
		below, ok := tree[key].(map[string]any)
		if !ok {
			below = map[string]any{}
			tree[key] = below
		}
		tree = below
	}
	tree[path[len(path)-1]] = value
}

// writePrivate writes a file with mode 0600 and then calls place to give it its
// name, so that no reader sees it half written.
func writePrivate(name string, data []byte, place func(from, to string) error) error {
	// Others may pass through the directory: the jails of a root server do.
	if err := os.MkdirAll(filepath.Dir(name), 0o711); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(name), "."+filepath.Base(name)+"-*")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.Write(data)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return place(f.Name(), name)
}
