// Package repoconfig reads a repository's config, and its owner's defaults, through
// GitHub's API: most events start no run, and should cost no clone.
package repoconfig

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"swarmbot/internal/config"
	"swarmbot/internal/github"
)

// Config is the config on a repository's default branch.
type Config struct {
	config.Repo       // the defaults, if there is a mistake
	Mistake     error // a *config.Error
	HasOwners   bool  // it extends its owner's, even if that has a mistake

	text string // of both files
}

// MayHave reports whether the config has a mistake, and seems to set a key.
func (c Config) MayHave(key string) bool {
	return c.Mistake != nil && strings.Contains(c.text, key+":")
}

// Read returns the config of a repository. An error means that GitHub did not tell.
func Read(ctx context.Context, repo *github.Repo) (c Config, _ error) {
	c.Repo = config.DefaultRepo()
	for _, name := range config.RepoFiles {
		data, err := repo.File(ctx, name)
		if errors.Is(err, github.ErrNotFound) {
			continue
		} else if err != nil {
			return c, err
		}
		c.Repo, c.Mistake = config.ParseRepo(name, data)
		c.text = string(data)
		break
	}
	if c.HasOwners = c.Extends; !c.Extends {
		return c, nil
	}
	defaults, err := Defaults(ctx, repo, "")
	if err != nil {
		c.Repo = config.DefaultRepo()
		if errors.As(err, new(*config.Error)) {
			c.Mistake, err = err, nil
		}
		return c, err
	}
	c.Repo, c.Mistake = c.Extend(defaults)
	c.text += string(defaults.Config)
	return c, nil
}

// Defaults returns the config of the repository's owner and, if it is named, a
// recipe. If they are missing or out of reach, the error is a *config.Error.
func Defaults(ctx context.Context, repo *github.Repo, recipe string) (*config.Defaults, error) {
	owners, err := repo.Defaults(ctx)
	var defaults *config.Defaults
	if err == nil {
		defaults, err = config.ReadDefaults(owners.Name, recipe, func(name string) ([]byte, error) {
			data, err := owners.File(ctx, name)
			if errors.Is(err, github.ErrNotFound) {
				err = fs.ErrNotExist
			}
			return data, err
		})
	}
	if errors.Is(err, github.ErrDefaultsNotPublic) || errors.Is(err, github.ErrDefaultsUncovered) || errors.Is(err, github.ErrInvalid) {
		err = &config.Error{Problems: []config.Problem{{Source: owners.Name, Cause: "cannot be extended: " + err.Error()}}}
	} else if err == nil {
		defaults.Private = owners.Private
	}
	return defaults, err
}
