package github

import (
	"context"
	"errors"
	"net/http"
	"strings"

	gh "github.com/google/go-github/v60/github"

	"swarmbot/internal/config"
)

// These stand in for a repository's id, for the tokens of an installation that only read.
const (
	allNames     = -1 // lists the repositories, and reads none of their contents
	defaultsOnly = -2 // reads the contents of the owner's .github
)

// tokenScope returns what the token for a repository's id, or for one of its stand-ins, may do.
func tokenScope(repoID int64) gh.InstallationTokenOptions {
	switch repoID {
	case allNames:
		return gh.InstallationTokenOptions{Permissions: &gh.InstallationPermissions{Metadata: new("read")}}
	case defaultsOnly:
		permissions := &gh.InstallationPermissions{Metadata: new("read"), Contents: new("read")}
		return gh.InstallationTokenOptions{Repositories: []string{config.DefaultsRepo}, Permissions: permissions}
	}
	return gh.InstallationTokenOptions{RepositoryIDs: []int64{repoID}}
}

// Repositories lists those that an installation covers.
func (a *App) Repositories(ctx context.Context, installationID int64) ([]Repository, error) {
	client := a.Repo(installationID, allNames, "", "").client
	repos, err := listAll(toRepository, func(page gh.ListOptions) ([]*gh.Repository, *gh.Response, error) {
		list, resp, err := client.Apps.ListRepos(ctx, &page)
		if err != nil {
			return nil, nil, err
		}
		return list.Repositories, resp, nil
	})
	return repos, wrap(err, "listing the repositories of installation %d", installationID)
}

// Why a repository cannot read its owner's defaults. Each completes a sentence about that repository.
var (
	ErrDefaultsNotPublic = errors.New("it is private or does not exist, and a public repository can extend only a public one")
	ErrDefaultsUncovered = errors.New("it does not exist, or it is private and the App is not installed on it")
)

// Defaults is an owner's .github repository.
type Defaults struct {
	Name    string // with its owner; it is set even with an error
	Private bool
	File    func(ctx context.Context, path string) ([]byte, error) // as [Repo.File]
}

// Defaults opens the .github repository of r's owner. A public repository gets
// nothing from a private one, since runs show their commands and scripts.
func (r *Repo) Defaults(ctx context.Context) (Defaults, error) {
	owner, _ := r.names()
	d := Defaults{Name: owner + "/" + config.DefaultsRepo}
	open := func(tokenOf int64) (found bool, _ error) {
		repo := r.app.Repo(r.tokens.installationID, tokenOf, owner, config.DefaultsRepo)
		var reply gh.Repository
		err := call(ctx, repo.client, http.MethodGet, "repos/"+d.Name, nil, &reply)
		if errors.Is(err, ErrNotFound) || errors.Is(err, ErrUninstalled) && tokenOf == defaultsOnly {
			return false, nil
		}
		d.Private, d.File = reply.GetPrivate(), repo.File
		// GitHub redirects the name of one that was renamed, or given to another owner.
		return err == nil && strings.EqualFold(reply.GetFullName(), d.Name), wrap(err, "reading %s", d.Name)
	}
	// r's own token reads any public repository, also one that the installation does not cover.
	if found, err := open(r.id); err != nil || found && !d.Private {
		return d, err
	}
	if info, err := r.Info(ctx); err != nil {
		return Defaults{Name: d.Name}, err
	} else if !info.Private {
		return Defaults{Name: d.Name}, ErrDefaultsNotPublic
	}
	if found, err := open(defaultsOnly); err != nil || found {
		return d, err
	}
	return Defaults{Name: d.Name}, ErrDefaultsUncovered
}
