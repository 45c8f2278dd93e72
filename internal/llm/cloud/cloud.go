// Package cloud authorises requests with the credential chains of AWS, Google
// and Azure. The makers' own packages find the credentials; this one decides
// when to ask them again.
package cloud

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"swarmbot/internal/config"
	"swarmbot/internal/text/secret"
)

const (
	// renewBefore is how long before its end a credential is replaced.
	renewBefore  = 5 * time.Minute
	fetchTimeout = 30 * time.Second
)

// credential is what a chain has given.
type credential struct {
	expires time.Time // zero: never
	apply   func(r *http.Request, body []byte) error
}

func (c *credential) validFor(d time.Duration) bool {
	return c != nil && (c.expires.IsZero() || time.Until(c.expires) > d)
}

func bearer(token string, expires time.Time, secrets *secret.Set) *credential {
	secrets.AddUntil(token, expires)
	return &credential{expires, func(r *http.Request, _ []byte) error {
		r.Header.Set("Authorization", "Bearer "+token)
		return nil
	}}
}

// Error says that a chain gave no credential. Its text leaves out the chain's own,
// which can quote what a credential helper printed, and so must not reach a run.
type Error struct {
	Temporary bool
	Status    int // of the token service's answer, if there was one

	auth  config.Auth
	cause error
}

func (e *Error) Error() string {
	if e.Status != 0 {
		return fmt.Sprintf("getting %s credentials failed with HTTP %d", e.auth, e.Status)
	}
	return fmt.Sprintf("getting %s credentials failed", e.auth)
}

// helperOutput matches where AWS's and Google's packages quote a credential helper.
var helperOutput = regexp.MustCompile(`(?s)(process output|Response):.*`)

// Detail returns the chain's own text, for the operator.
func (e *Error) Detail() string {
	return helperOutput.ReplaceAllString(e.cause.Error(), "$1 not shown")
}

// Each fetcher walks its chain from the start, so that changed files are read again.
// It adds the secrets that it finds to the set.
var fetchers = map[config.Auth]func(context.Context, config.Provider, *secret.Set) (*credential, *Error){
	config.AuthAWS: fetchAWS, config.AuthGoogle: fetchGoogle, config.AuthAzure: fetchAzure,
}

// secretVariables are those in which a chain looks for a secret.
var secretVariables = map[config.Auth][]string{
	config.AuthAWS:   {"AWS_SECRET_ACCESS_KEY", "AWS_SECRET_KEY", "AWS_SESSION_TOKEN", "AWS_CONTAINER_AUTHORIZATION_TOKEN"},
	config.AuthAzure: {"AZURE_CLIENT_SECRET", "AZURE_CLIENT_CERTIFICATE_PASSWORD", "AZURE_PASSWORD"},
}

// Chain holds one provider's credential. It is safe for concurrent use.
type Chain struct {
	provider config.Provider
	secrets  *secret.Set
	fetching singleflight.Group

	mu      sync.Mutex
	current *credential
	worked  bool // it has given a credential before
}

// NewChain returns the chain that p.Auth names. It reads no file and asks no service until it is used.
// It adds its credentials to secrets: those in the environment now, and others as it finds them.
func NewChain(p config.Provider, secrets *secret.Set) *Chain {
	for _, name := range secretVariables[p.Auth] {
		secrets.Add(os.Getenv(name))
	}
	return &Chain{provider: p, secrets: secrets}
}

// Authorize adds a token or a signature to r, which must not change afterwards.
// A failure of the chain is an *Error.
func (c *Chain) Authorize(ctx context.Context, r *http.Request, body []byte) error {
	select {
	case result := <-c.fetching.DoChan("", func() (any, error) { return c.credential() }):
		if result.Err != nil {
			return result.Err
		}
		return result.Val.(*credential).apply(r, body)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Forget drops a credential that the provider has rejected.
func (c *Chain) Forget() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.current = nil
}

func (c *Chain) credential() (*credential, error) {
	c.mu.Lock()
	old := c.current
	c.mu.Unlock()
	if old.validFor(renewBefore) {
		return old, nil
	}
	ctx, cancel := context.WithTimeoutCause(context.Background(), fetchTimeout, errors.New("the credential chain did not answer"))
	defer cancel()
	fresh, failure := fetchers[c.provider.Auth](ctx, c.provider, c.secrets)

	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case failure == nil:
		c.current, c.worked = fresh, true
		return fresh, nil
	case old.validFor(0):
		return old, nil
	}
	// A chain that is not set up ends, as a network fault does, with no answer from a metadata service.
	failure.Temporary = failure.Status >= http.StatusInternalServerError || failure.Status == http.StatusTooManyRequests ||
		failure.Status == 0 && c.worked
	failure.auth = c.provider.Auth
	return nil, failure
}
