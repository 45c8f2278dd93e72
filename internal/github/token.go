package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"
)

// maxTokenAge leaves a quarter of a token's hour for the push that it is handed to.
const maxTokenAge = 45 * time.Minute

// newTokenAge is for how long git's servers may not know of a token.
const newTokenAge = time.Minute

type token struct {
	value       string
	minted      time.Time
	permissions map[string]string
}

// has reports whether t was granted a permission that GitHub says it lacks.
func (t *token) has(permission string) bool {
	for name, level := range t.permissions {
		if strings.Contains(permission, name+": "+level) || strings.Contains(permission, name+": read") {
			return true
		}
	}
	return false
}

// tokenSource mints installation tokens that are good for one repository.
// ghinstallation's own would not renew on a 401 and would follow any redirect.
type tokenSource struct {
	app            *App
	installationID int64
	repoID         int64
	minting        chan struct{}
	current        atomic.Pointer[token]
}

// get returns a token that is younger than maxTokenAge. A nil source returns nil.
func (s *tokenSource) get(ctx context.Context) (*token, error) {
	if s == nil {
		return nil, nil
	}
	if err := acquire(ctx, s.minting); err != nil {
		return nil, err
	}
	defer func() { <-s.minting }()
	if t := s.current.Load(); t != nil && time.Since(t.minted) < maxTokenAge {
		return t, nil
	}

	var reply struct {
		Token       string
		Permissions map[string]string // go-github v60 does not know them all
	}
	path := fmt.Sprintf("app/installations/%d/access_tokens", s.installationID)
	err := call(withEffect(ctx, reads), s.app.client, http.MethodPost, path, tokenScope(s.repoID), &reply)
	if failure, ok := errors.AsType[*Error](err); ok && (failure.Status == http.StatusNotFound || failure.Status == http.StatusUnprocessableEntity) {
		failure.Kind = ErrUninstalled
	}
	if err != nil {
		return nil, wrap(err, "minting a token")
	}
	s.app.secrets.AddToken(reply.Token)
	t := &token{value: reply.Token, minted: time.Now(), permissions: reply.Permissions}
	s.current.Store(t)
	return t, nil
}

// drop forgets t, unless another request has replaced it already.
func (s *tokenSource) drop(t *token) { s.current.CompareAndSwap(t, nil) }
