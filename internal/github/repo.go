package github

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"sync/atomic"
	"time"

	gh "github.com/google/go-github/v60/github"
)

// Repo is one repository, reached with a token that is good for no other.
type Repo struct {
	app     *App
	id      int64
	address atomic.Pointer[address]
	pacer   *pacer
	tokens  *tokenSource
	client  *gh.Client
}

// address is the repository as Info last saw it.
type address struct {
	owner, name string
	private     bool
}

// Repo returns a handle on a repository. It is cheap: handles share tokens and
// pacing. The id identifies the repository, so an outdated name still works.
func (a *App) Repo(installationID, repoID int64, owner, name string) *Repo {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.pacers[installationID] == nil {
		a.pacers[installationID] = newPacer(a.config.WriteInterval)
	}
	key := [2]int64{installationID, repoID}
	if a.tokens[key] == nil {
		a.tokens[key] = &tokenSource{app: a, installationID: installationID, repoID: repoID, minting: make(chan struct{}, 1)}
	}
	r := &Repo{app: a, id: repoID, pacer: a.pacers[installationID], tokens: a.tokens[key]}
	r.address.Store(&address{owner: owner, name: name})
	r.client = (&transport{next: a.network, pacer: r.pacer, tokens: r.tokens, cache: a.cache}).client(a.api)
	return r
}

func (r *Repo) names() (owner, name string) {
	at := r.address.Load()
	return at.owner, at.name
}

func (r *Repo) path(format string, args ...any) string {
	owner, name := r.names()
	return fmt.Sprintf("repos/%s/%s/", owner, name) + fmt.Sprintf(format, args...)
}

// Repository is a repository as it is now.
type Repository struct {
	ID            int64
	Owner, Name   string
	DefaultBranch string
	URL           string

	Private, Archived bool
	Fork, NoIssues    bool
	PushedAt          time.Time // to any branch
}

// FullName is owner/name.
func (r Repository) FullName() string { return r.Owner + "/" + r.Name }

func toRepository(r *gh.Repository) Repository {
	return Repository{
		ID: r.GetID(), Owner: r.GetOwner().GetLogin(), Name: r.GetName(), DefaultBranch: r.GetDefaultBranch(),
		URL: r.GetHTMLURL(), Private: r.GetPrivate(), Archived: r.GetArchived(), PushedAt: r.GetPushedAt().Time,
		Fork: r.GetFork(), NoIssues: !r.GetHasIssues(),
	}
}

// Info reads the repository by its id, and has r use its present name from now
// on. That works even when another repository has taken the old name.
func (r *Repo) Info(ctx context.Context) (Repository, error) {
	visible, _, err := r.client.Apps.ListRepos(ctx, nil) // our token sees just the one
	if err != nil {
		return Repository{}, wrap(err, "reading the repository")
	}
	for _, repo := range visible.Repositories {
		if info := toRepository(repo); info.ID == r.id {
			r.address.Store(&address{info.Owner, info.Name, info.Private})
			return info, nil
		}
	}
	return Repository{}, fmt.Errorf("reading the repository: %w", ErrUninstalled)
}

// User is a person or a bot.
type User struct {
	ID    int64
	Login string
	Bot   bool
}

func toUser(u *gh.User) User {
	return User{ID: u.GetID(), Login: u.GetLogin(), Bot: u.GetType() == "Bot"}
}

// CanWrite reports whether login has write access. With an error it is false.
func (r *Repo) CanWrite(ctx context.Context, login string) (bool, error) {
	if login == "" { // a deleted account
		return false, nil
	}
	owner, name := r.names()
	level, _, err := r.client.Repositories.GetPermissionLevel(ctx, owner, name, url.PathEscape(login))
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	permission := level.GetPermission()
	return permission == "write" || permission == "admin", wrap(err, "reading the permission of %s", login)
}

// Bot is the App's own user.
type Bot struct {
	User
	Email string // with Login, the author that GitHub links commits to
}

// Bot returns the App's user. It is asked for here because that needs an
// installation's token.
func (r *Repo) Bot(ctx context.Context) (Bot, error) {
	identity, err := r.app.Identity(ctx)
	if err != nil {
		return Bot{}, err
	}
	user, _, err := r.client.Users.Get(ctx, url.PathEscape(identity.Login()))
	if err != nil {
		return Bot{}, wrap(err, "reading the App's user")
	}
	email := fmt.Sprintf("%d+%s@users.noreply.%s", user.GetID(), user.GetLogin(), r.app.web.Hostname())
	return Bot{toUser(user), email}, nil
}

// BranchHead returns the commit that a branch is at.
func (r *Repo) BranchHead(ctx context.Context, branch string) (string, error) {
	owner, name := r.names()
	ref, _, err := r.client.Git.GetRef(ctx, owner, name, "heads/"+branch)
	return ref.GetObject().GetSHA(), wrap(err, "reading branch %s", branch)
}

// DeleteBranch deletes a branch, if it is there.
func (r *Repo) DeleteBranch(ctx context.Context, branch string) error {
	owner, name := r.names()
	_, err := r.client.Git.DeleteRef(ctx, owner, name, "heads/"+branch)
	if mentions(err, "does not exist") {
		return nil
	}
	return wrap(err, "deleting branch %s", branch)
}

// File reads a file of at most 1 MB from the default branch, without a clone.
func (r *Repo) File(ctx context.Context, path string) ([]byte, error) {
	owner, name := r.names()
	file, _, _, err := r.client.Repositories.GetContents(ctx, owner, name, path, nil)
	switch {
	case err != nil:
	case file.GetType() != "file":
		err = &Error{Kind: ErrNotFound, Message: "it is not a file"}
	case file.GetEncoding() != "base64":
		err = &Error{Kind: ErrInvalid, Message: "it is larger than 1 MB"}
	default:
		content, err := file.GetContent()
		return []byte(content), wrap(err, "decoding %s", path)
	}
	return nil, wrap(err, "reading %s", path)
}
