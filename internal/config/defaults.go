package config

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// DefaultsRepo is the name of the repository that holds an owner's defaults.
const DefaultsRepo = ".github"

// Where that repository has them. Of several, the first counts.
var (
	defaultsFiles      = append([]string{"swarm.yml", "swarm.yaml"}, RepoFiles...)
	defaultsRecipeDirs = []string{"swarm", ".github/swarm"}
)

// Defaults are the files of an owner that a config with extends starts from, as
// they were read at one time. Their JSON is stored with an attempt.
type Defaults struct {
	File   string `json:"file"` // such as acme/.github/swarm.yml
	Config []byte `json:"config"`

	Private bool `json:"private,omitempty"` // their repository is not public

	// The owner's version of the one recipe that was asked for, if there is one.
	RecipeFile string `json:"recipe_file,omitempty"`
	Recipe     []byte `json:"recipe,omitempty"`
}

// ReadDefaults reads an owner's config and, if it is named, a recipe. place names the
// repository in messages. read returns one of its files, or fs.ErrNotExist.
func ReadDefaults(place, recipe string, read func(name string) ([]byte, error)) (d *Defaults, err error) {
	first := func(names []string) (string, []byte, error) {
		for _, name := range names {
			if data, err := read(name); !errors.Is(err, fs.ErrNotExist) {
				return path.Join(place, name), data, err
			}
		}
		return "", nil, nil
	}
	d = &Defaults{}
	if d.File, d.Config, err = first(defaultsFiles); err != nil {
		return nil, err
	} else if d.File == "" {
		return nil, fileError(place, 0, "it has no swarm.yml to extend; add one, or remove extends")
	}
	if !namePattern.MatchString(recipe) {
		return d, nil
	}
	var names []string
	for _, dir := range defaultsRecipeDirs {
		names = append(names, dir+"/"+recipe+".py", dir+"/"+strings.ToLower(recipe)+".py")
	}
	if d.RecipeFile, d.Recipe, err = first(slices.Compact(names)); err != nil {
		return nil, err
	}
	return d, nil
}

// ReadDefaultsIn is ReadDefaults for a tree of files.
func ReadDefaultsIn(tree fs.FS, place, recipe string) (*Defaults, error) {
	return ReadDefaults(place, recipe, func(name string) ([]byte, error) { return readIn(tree, name) })
}

// LoadRepo is the function LoadRepo followed by [Repo.Extend]. d may be nil.
func (d *Defaults) LoadRepo(tree fs.FS) (Repo, error) {
	own, err := LoadRepo(tree)
	if err != nil {
		return own, err
	}
	return own.Extend(d)
}

// Extend returns r on top of its owner's config, or r itself if it does not extend or defaults is nil.
// A key of r replaces the owner's, and mappings are merged key by key. Protected paths add up, and
// of two limits the lower counts. A mistake in the owner's file is an *Error.
func (r Repo) Extend(defaults *Defaults) (Repo, error) {
	if !r.Extends || defaults == nil {
		return r, nil
	}
	owners, err := ParseRepo(defaults.File, defaults.Config)
	if err != nil {
		return owners, err
	}
	merged, d := DefaultRepo(), newDecoder()
	for _, layer := range []struct{ name, text string }{{defaults.File, string(defaults.Config)}, {r.File, r.Text}} {
		doc, err := parse(layer.name, []byte(layer.text))
		if err != nil {
			return DefaultRepo(), err
		}
		d.apply(doc, &merged)
	}
	if merged.validate(d); d.err() != nil {
		return DefaultRepo(), d.err()
	}
	merged.File, merged.Text, merged.Defaults = r.File, r.Text, defaults
	merged.ProtectedPaths = slices.Concat(owners.ProtectedPaths, r.ProtectedPaths)
	merged.Limits = merged.Limits.Lower(owners.Limits)
	merged.Inherited = map[string]string{}
	for key, at := range d.origins {
		if at.layer == 1 {
			merged.Inherited[key] = at.source
		}
	}
	return merged, nil
}

// FileOf returns the file that sets a key, such as verify or tools.node.
func (r Repo) FileOf(key string) string { return cmp.Or(r.Inherited[key], r.File) }

// ProtectDefaults returns the config of an owner's .github repository, whose files
// are the config and the recipes of others, with those files protected.
func (r Repo) ProtectDefaults() Repo {
	r.ProtectedPaths = slices.Concat(r.ProtectedPaths, []string{"swarm.y*ml", "swarm/*.py"})
	return r
}
