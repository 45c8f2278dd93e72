// Package github is Swarm's client for GitHub's API, with its own small
// types. Callers never see go-github, a token, a page or a retry.
//
// Every method may be called again after any failure: those named Ensure look
// for what an earlier call made before they make it.
package github

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/bradleyfalzon/ghinstallation/v2"
	gh "github.com/google/go-github/v60/github"

	"swarmbot/internal/config"
	"swarmbot/internal/text/secret"
)

// App is the GitHub App. One serves a whole process, from any goroutine.
type App struct {
	config   config.GitHub
	secrets  *secret.Set
	api, web *url.URL
	network  *http.Transport
	client   *gh.Client // signs in as the App itself
	cache    *cache
	uploads  attachmentPatterns
	identity atomic.Pointer[Identity]

	mu     sync.Mutex
	pacers map[int64]*pacer          // by installation
	tokens map[[2]int64]*tokenSource // by installation and repository
}

// NewApp checks the settings, without asking GitHub. Each token that the App
// obtains is added to secrets.
func NewApp(cfg config.GitHub, secrets *secret.Set) (*App, error) {
	api, err := baseURL(cfg.APIURL)
	if err != nil {
		return nil, fmt.Errorf("github.api_url: %w", err)
	}
	web, err := baseURL(cfg.WebURL)
	if err != nil {
		return nil, fmt.Errorf("github.web_url: %w", err)
	}
	network := newNetwork()
	signer, err := ghinstallation.NewAppsTransport(network, cfg.AppID, []byte(cfg.PrivateKey))
	if err != nil {
		return nil, fmt.Errorf("github.private_key is not the .pem file from the App's settings page: %w", err)
	}
	return &App{
		config: cfg, secrets: secrets, api: api, web: web, network: network, uploads: newAttachmentPatterns(web),
		client: (&transport{next: signer, pacer: newPacer(0)}).client(api),
		cache:  newCache(),
		pacers: map[int64]*pacer{},
		tokens: map[[2]int64]*tokenSource{},
	}, nil
}

func newNetwork() *http.Transport { return http.DefaultTransport.(*http.Transport).Clone() }

// Close closes idle connections.
func (a *App) Close() { a.network.CloseIdleConnections() }

// Identity is the App as it is registered. Its owner may have renamed it.
type Identity struct {
	ID          int64
	Slug        string
	Name        string
	Owner       string
	URL         string            // its public page
	Permissions map[string]string // such as "issues": "write"
	Events      []string
}

// Login is the name of the App's bot user.
func (i Identity) Login() string { return i.Slug + "[bot]" }

// InstallURL is the page where an owner installs the App.
func (i Identity) InstallURL() string { return i.URL + "/installations/new" }

// registration is the App in a reply. go-github v60 would lose merge_queues.
type registration struct {
	ID          int64
	Slug, Name  string
	Owner       struct{ Login, Slug string } // an enterprise has a slug
	URL         string                       `json:"html_url"`
	Permissions map[string]string
	Events      []string
}

func (r registration) identity() Identity {
	return Identity{
		ID: r.ID, Slug: r.Slug, Name: r.Name, Owner: cmp.Or(r.Owner.Login, r.Owner.Slug),
		URL: r.URL, Permissions: r.Permissions, Events: r.Events,
	}
}

// Identity returns the App's registration. The first answer is remembered.
func (a *App) Identity(ctx context.Context) (Identity, error) {
	if known := a.identity.Load(); known != nil {
		return *known, nil
	}
	var reply registration
	if err := call(ctx, a.client, http.MethodGet, "app", nil, &reply); err != nil {
		return Identity{}, wrap(err, "reading the App")
	}
	identity := reply.identity()
	a.identity.Store(&identity)
	return identity, nil
}

// Serves reports whether owner is one of allowed_owners or, with none listed, owns the App.
func (a *App) Serves(ctx context.Context, owner string) (bool, error) {
	allowed := a.config.AllowedOwners
	if len(allowed) == 0 {
		identity, err := a.Identity(ctx)
		if err != nil {
			return false, err
		}
		allowed = []string{identity.Owner}
	}
	return slices.ContainsFunc(allowed, func(name string) bool { return strings.EqualFold(name, owner) }), nil
}

// Installation is the App on one account.
type Installation struct {
	ID          int64
	Account     string
	Suspended   bool
	Permissions map[string]string // those that its owner has approved
}

// installationReply is an installation in a reply. go-github v60 would lose merge_queues.
type installationReply struct {
	ID          int64
	Account     struct{ Login, Slug string }
	SuspendedAt string `json:"suspended_at"`
	Permissions map[string]string
}

func (r installationReply) installation() Installation {
	return Installation{r.ID, cmp.Or(r.Account.Login, r.Account.Slug), r.SuspendedAt != "", r.Permissions}
}

// InstallationOn returns the installation that covers the repository owner/name, or ErrNotFound.
func (a *App) InstallationOn(ctx context.Context, fullName string) (Installation, error) {
	var reply installationReply
	err := call(ctx, a.client, http.MethodGet, "repos/"+fullName+"/installation", nil, &reply)
	return reply.installation(), wrap(err, "looking for the App on %s", fullName)
}

// Installations lists where the App is installed.
func (a *App) Installations(ctx context.Context) ([]Installation, error) {
	installations, err := listAll(installationReply.installation, func(page gh.ListOptions) (batch []installationReply, _ *gh.Response, err error) {
		path := fmt.Sprintf("app/installations?page=%d&per_page=%d", page.Page, page.PerPage)
		err = call(ctx, a.client, http.MethodGet, path, nil, &batch)
		return batch, &gh.Response{}, err
	})
	return installations, wrap(err, "listing installations")
}

// Quota is what is left of one of an installation's hourly allowances.
type Quota struct {
	Installation int64
	Resource     string // core, search or graphql
	Remaining    int
}

// HasFewerThan reports whether GitHub's latest reply left an installation fewer than n requests.
func (a *App) HasFewerThan(installationID int64, n int) bool {
	return slices.ContainsFunc(a.Quotas(), func(q Quota) bool {
		return q.Installation == installationID && q.Resource == coreResource && q.Remaining < n
	})
}

// Quotas returns the figures of GitHub's latest replies to this process.
func (a *App) Quotas() []Quota {
	a.mu.Lock()
	defer a.mu.Unlock()
	var quotas []Quota
	for installation, p := range a.pacers {
		p.mu.Lock()
		for _, quota := range p.quotas {
			quota.Installation = installation
			quotas = append(quotas, quota)
		}
		p.mu.Unlock()
	}
	slices.SortFunc(quotas, func(a, b Quota) int {
		return cmp.Or(cmp.Compare(a.Installation, b.Installation), strings.Compare(a.Resource, b.Resource))
	})
	return quotas
}
