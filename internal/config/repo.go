package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"swarmbot/internal/project"

	"github.com/bmatcuk/doublestar/v4"
)

// RepoFiles are the names that a repository's config may have.
var RepoFiles = []string{".github/swarm.yml", ".github/swarm.yaml"}

var (
	alwaysProtected = []string{".github/workflows/**", ".github/swarm.y*ml", ".github/swarm/**"}
	severities      = []string{"high", "medium", "low", "never"}
	windowsPath     = regexp.MustCompile(`\\[^\[\]{}]`) // a backslash that escapes no bracket
)

// Repo is a repository's own configuration.
type Repo struct {
	Setup          []string          `yaml:"setup"`  // nil: detect; empty: none
	Verify         []string          `yaml:"verify"` // likewise
	TestReports    []string          `yaml:"test_reports"`
	KnownFailures  []string          `yaml:"known_failures"`
	Services       []string          `yaml:"services"`
	Env            map[string]string `yaml:"env"`
	Tools          map[string]string `yaml:"tools"` // versions by name; detected where absent
	Image          string            `yaml:"image"`
	Agent          string            `yaml:"agent"` // empty: the server's
	Model          string            `yaml:"model"` // likewise
	Approval       bool              `yaml:"approval"`
	Labels         map[string]string `yaml:"labels"`
	TrustedBots    []string          `yaml:"trusted_bots"`
	ProtectedPaths []string          `yaml:"protected_paths"`
	Review         Review            `yaml:"review"`
	FixCI          int               `yaml:"fix_ci"`
	SignedCommits  bool              `yaml:"signed_commits"`
	Base           string            `yaml:"base"` // empty: the default branch
	BranchPrefix   string            `yaml:"branch_prefix"`
	SignOff        bool              `yaml:"sign_off"`
	Limits         Limits            `yaml:"limits"` // zero where not given: see Limits.Lower
	Schedules      []Schedule        `yaml:"schedules"`
	Extends        bool              `yaml:"extends"` // see Repo.Extend

	File string `yaml:"-"` // empty when the repository has none
	Text string `yaml:"-"` // of File, if it extends

	// Set once it has been put on top of its owner's config.
	Defaults  *Defaults         `yaml:"-"`
	Inherited map[string]string `yaml:"-"` // the owner's file, for each key that comes from it
}

// Review says when pull requests are reviewed and what fails the check.
type Review struct {
	Auto   bool         `yaml:"auto"`
	FailOn string       `yaml:"fail_on"` // high, medium, low or never
	Rules  []ReviewRule `yaml:"rules"`
	Ignore []string     `yaml:"ignore"`
}

// DefaultRepo returns the configuration of a repository that has no file.
func DefaultRepo() Repo {
	return Repo{Review: Review{FailOn: "high"}, FixCI: 2, BranchPrefix: DefaultBranchPrefix}
}

// LoadRepo reads the configuration in a repository's tree. A mistake in it is
// an *Error, and comes with the defaults.
func LoadRepo(tree fs.FS) (Repo, error) {
	var found []string
	for _, name := range RepoFiles {
		switch info, err := fs.Stat(tree, name); {
		case err == nil && info.IsDir():
			return DefaultRepo(), fileError(name, 0, "expected a file, found a directory")
		case err == nil:
			found = append(found, name)
		case !errors.Is(err, fs.ErrNotExist):
			return DefaultRepo(), fmt.Errorf("reading the repository's config: %w", err)
		}
	}
	switch len(found) {
	case 0:
		return DefaultRepo(), nil
	case 2:
		return DefaultRepo(), fileError(found[0], 0, "%s exists too; keep only one of them", found[1])
	}
	data, err := readIn(tree, found[0])
	if err != nil {
		return DefaultRepo(), fmt.Errorf("reading the repository's config: %w", err)
	}
	return ParseRepo(found[0], data)
}

func readIn(tree fs.FS, name string) ([]byte, error) {
	f, err := tree.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return readCapped(f)
}

// ParseRepo reads data as the repository config called name.
func ParseRepo(name string, data []byte) (Repo, error) {
	doc, err := parse(name, data)
	if err != nil {
		return DefaultRepo(), err
	}
	r, d := DefaultRepo(), newDecoder()
	if d.apply(doc, &r); d.err() == nil {
		r.validate(d)
	}
	if err := d.err(); err != nil {
		return DefaultRepo(), err
	}
	if r.File = name; r.Extends {
		r.Text = string(data)
	}
	return r, nil
}

func (r *Repo) validate(d *decoder) {
	d.checkEnv("env", r.Env)
	for _, name := range slices.Sorted(maps.Keys(r.Tools)) {
		if key := join("tools", name); !slices.Contains(project.ToolNames(), name) {
			d.failf(key, "unknown tool; use one of %s, or install it in setup", strings.Join(project.ToolNames(), ", "))
		} else if !project.IsRange(r.Tools[name]) {
			d.failf(key, `expected a version such as "22" or ">=3.11", found %s`, quote(r.Tools[name]))
		}
	}
	if r.Agent != "" {
		d.checkName("agent", r.Agent)
	}
	if r.Model != "" {
		d.checkModelName("model", r.Model)
	}
	for _, label := range slices.Sorted(maps.Keys(r.Labels)) {
		d.checkName(join("labels", label), r.Labels[label])
	}
	for i, login := range r.TrustedBots {
		d.checkName(index("trusted_bots", i), strings.TrimSuffix(login, "[bot]"))
	}
	for i, glob := range r.ProtectedPaths {
		d.checkGlob(index("protected_paths", i), glob)
	}
	for i, glob := range r.TestReports {
		key := index("test_reports", i)
		if d.checkGlob(key, glob); !filepath.IsLocal(strings.TrimSpace(glob)) {
			d.failf(key, "expected a path inside the repository, such as build/junit/*.xml, found %s", quote(glob))
		}
	}
	for i, name := range r.KnownFailures {
		if strings.Trim(name, "* \t\n") == "" {
			d.failf(index("known_failures", i), "expected a test's name or a part of one, such as \"*test_online*\", found %s", quote(name))
		}
	}
	r.Review.validate(d)
	if r.FixCI < 0 {
		d.failf("fix_ci", "cannot be negative; 0 turns it off")
	}
	r.validateBranches(d)
	r.validateSchedules(d)
	d.checkLimits(r.Limits)
}

// checkGlob refuses a glob that would silently match nothing.
func (d *decoder) checkGlob(key, glob string) {
	switch {
	case !doublestar.ValidatePattern(glob), strings.HasPrefix(glob, "!"):
		d.failf(key, "expected a glob such as docs/** or **/*.lock, found %s", quote(glob))
	case strings.Contains(glob, ", "), strings.Contains(strings.TrimSpace(glob), "\n"):
		d.failf(key, "expected one glob, found %s; write several as a list", quote(glob))
	case windowsPath.MatchString(glob):
		d.failf(key, "separate directories with /, not with a backslash")
	case strings.IndexAny(glob, "“”„‘’") == 0:
		d.failf(key, "use straight quotes around %s", quote(glob))
	}
}

// Protected reports whether runs must leave the file at path alone. A glob
// that matches a directory protects all that is in it.
func (r Repo) Protected(path string) bool {
	return matchesAny(slices.Concat(alwaysProtected, r.ProtectedPaths), path)
}

func matchesAny(globs []string, path string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		glob = strings.Trim(strings.TrimPrefix(strings.TrimSpace(glob), "./"), "/")
		return doublestar.MatchUnvalidated(glob, path) || doublestar.MatchUnvalidated(glob+"/**", path)
	})
}

// Recipe returns the recipe that a label starts. As on GitHub, the label's
// letter case does not matter.
func (r Repo) Recipe(label string) (name string, ok bool) {
	prefix, name, named := strings.Cut(label, ":")
	if strings.EqualFold(prefix, "swarm") {
		if !named {
			return "solve", true
		}
		name = strings.TrimSpace(name)
		return name, name != ""
	}
	for _, candidate := range slices.Sorted(maps.Keys(r.Labels)) {
		if strings.EqualFold(candidate, label) {
			return r.Labels[candidate], true
		}
	}
	return "", false
}

// TrustsBot reports whether trusted_bots names login, with or without its
// "[bot]". A person who has a bot's name is not that bot.
func (r Repo) TrustsBot(login string) bool {
	return slices.ContainsFunc(r.TrustedBots, func(trusted string) bool {
		return strings.EqualFold(strings.TrimSuffix(trusted, "[bot]")+"[bot]", login)
	})
}
