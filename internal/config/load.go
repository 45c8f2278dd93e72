package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
)

// LoadServer returns the server's configuration. In rising precedence it
// is made of the defaults, what the setup page saved in the data directory,
// the file at path (none if empty), and the SWARM_* variables.
func LoadServer(path string, getenv func(string) string) (*Server, error) {
	file := &document{}
	if path != "" {
		var err error
		if file, err = readDocument(path); err != nil {
			return nil, err
		}
	}
	// The first pass only finds the data directory, which holds the lowest layer.
	l := newLoader(getenv, file)
	if err := l.err(); err != nil {
		return nil, err
	}
	switch saved, err := readDocument(filepath.Join(l.DataDir, credentialsFile)); {
	case err == nil:
		l = newLoader(getenv, saved, file)
	case !errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("reading data_dir: %w", err)
	}
	if err := l.err(); err != nil {
		return nil, err
	}
	l.complete()
	l.validate()
	if err := l.err(); err != nil {
		return nil, err
	}
	l.File = path
	return l.Server, nil
}

// A loader builds a server's configuration.
type loader struct {
	*Server
	*decoder
	getenv func(string) string
}

func newLoader(getenv func(string) string, layers ...*document) *loader {
	l := &loader{Default(), newDecoder(), getenv}
	for _, doc := range layers {
		l.apply(doc, l.Server)
	}
	l.applyVariables(l.Server, getenv)
	if l.DataDir == "" {
		l.DataDir = filepath.Join("~", ".local", "state", "swarm")
		if state := getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
			l.DataDir = filepath.Join(state, "swarm")
		}
	}
	l.absolute("data_dir", &l.DataDir)
	return l
}

// absolute resolves a path against the directory of the file that gave it, or
// against the working directory if a variable did.
func (l *loader) absolute(key string, path *string) {
	if *path == "~" || strings.HasPrefix(*path, "~/") {
		home := l.getenv("HOME")
		if home == "" {
			if me, err := user.Current(); err == nil {
				home = me.HomeDir
			}
		}
		if home == "" {
			l.failf(key, "there is no home directory for %s; give an absolute path", quote(*path))
		}
		*path = filepath.Join(home, (*path)[1:])
	}
	if at := l.origins[key]; at.line > 0 && !filepath.IsAbs(*path) {
		*path = filepath.Join(filepath.Dir(at.source), *path)
	}
	var err error
	if *path, err = filepath.Abs(*path); err != nil {
		l.failf(key, "%v", err)
	}
}

func (l *loader) absolutes(key string, paths []string) {
	for i := range paths {
		if paths[i] == "" {
			l.failf(index(key, i), "the path is empty")
		}
		l.absolute(index(key, i), &paths[i])
	}
}

// complete fills in the values that follow from others.
func (l *loader) complete() {
	l.PublicURL = strings.TrimRight(l.PublicURL, "/")
	l.GitHub.WebURL = strings.TrimRight(l.GitHub.WebURL, "/")
	l.Models.Thread = cmp.Or(l.Models.Thread, l.Models.Planner)
	l.Models.Query = cmp.Or(l.Models.Query, l.Models.Planner)
	l.OutputTokensGiven = l.given("limits.output_tokens")
	l.absolutes("sandbox.read_only_paths", l.Sandbox.ReadOnlyPaths)
	l.completePrivateKey()
	l.completeMCP()

	if l.AdminToken = strings.TrimSpace(l.AdminToken); l.AdminToken == "" {
		// EnsureAdminToken reports what is wrong with the file to callers that need the token.
		l.AdminToken, _ = l.savedAdminToken()
	}
	for name, p := range l.Providers {
		l.Providers[name] = l.completeProvider(join("providers", name), p)
	}
	for i := range l.Sandbox.Registries {
		if r := &l.Sandbox.Registries[i]; r.TokenEnv != "" {
			r.Token = strings.TrimSpace(l.getenv(r.TokenEnv))
		}
	}
	for name, a := range l.Agents {
		key := join("agents", name)
		l.absolutes(key+".read_only_paths", a.ReadOnlyPaths)
		if l.origins[key+".command"].unlisted && strings.ContainsAny(a.Command[0], " \t\n") {
			// A command line in one piece, not a program with blanks in its name.
			if slices.Contains(BuiltinAgents(), name) {
				l.failf(key+".command", "write it as a list: the program, then each argument")
			}
			a.Command = []string{"sh", "-c", a.Command[0]}
		}
		l.Agents[name] = a
	}
}

func (l *loader) completePrivateKey() {
	const inline, file = "github.private_key", "github.private_key_file"
	g := &l.GitHub
	switch {
	case g.PrivateKeyFile == "" || g.PrivateKey != "" && l.origins[inline].layer > l.origins[file].layer:
		g.PrivateKeyFile = ""
		g.PrivateKey = strings.ReplaceAll(g.PrivateKey, `\n`, "\n") // as env files hold it
	case g.PrivateKey != "" && l.origins[inline].layer == l.origins[file].layer:
		l.failf(file, "give either this or private_key, not both")
	case strings.Contains(g.PrivateKeyFile, "-----BEGIN"):
		l.failf(file, "expected a file's name; the key itself goes in private_key")
	default:
		l.absolute(file, &g.PrivateKeyFile)
		data, err := readFile(g.PrivateKeyFile)
		if err == nil {
			g.PrivateKey, err = decodeText(g.PrivateKeyFile, data)
		}
		if err != nil {
			l.failf(file, "%v", err)
			g.PrivateKey = ""
		} else if !isPEM(g.PrivateKey) {
			l.failf(file, "%s holds no PEM key; download one from the App's settings page", g.PrivateKeyFile)
		}
	}
}
