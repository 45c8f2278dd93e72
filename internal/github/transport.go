package github

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	gh "github.com/google/go-github/v60/github"
	"github.com/jellydator/ttlcache/v3"
)

const (
	retries        = 3                      // after the first try of a request
	firstBackoff   = 250 * time.Millisecond // doubles with each retry
	maxLimitWait   = 3 * time.Minute        // the longest that one request waits at rate limits
	requestTimeout = time.Minute            // GitHub gives up after 10 s; the rest is for uploads
	writeGrace     = 3 * time.Second        // for a write in flight to finish once its context ends
	maxRedirects   = 5
	maxReply       = 64 << 20
)

// transport sends every API request, and is the one place that handles failures
// and rate limits. It answers with a success or an *Error, never an error status.
type transport struct {
	next   http.RoundTripper
	pacer  *pacer
	tokens *tokenSource // nil where the request, or next, brings the credentials
	cache  *cache       // set along with tokens
}

// client returns go-github on top of t. The base URL is set directly, because
// WithEnterpriseURLs would rewrite it.
func (t *transport) client(api *url.URL) *gh.Client {
	client := gh.NewClient(&http.Client{
		Transport:     t,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	})
	client.BaseURL, client.UserAgent = api, "swarm"
	return client
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Body != nil {
		defer req.Body.Close() // each try takes its own copy from GetBody
	}
	start := time.Now()
	renewed := false
	for try := 0; ; try++ {
		resp, token, err := t.attempt(req, try, start.Add(maxLimitWait))
		failure, ok := err.(*Error) //nolint:errorlint // one that is wrapped has had its retries
		if !ok {
			return resp, err
		}
		again := false
		switch denied := errors.Is(failure, ErrPermission); {
		case !failure.RetryAt.IsZero():
			// A limited request had no effect, so even a create may be sent again.
			again = !failure.RetryAt.After(start.Add(maxLimitWait))
		case errors.Is(failure, ErrUnavailable):
			again = repeatable(req)
		case token == nil, !denied && !errors.Is(failure, ErrCredentials):
		case !renewed && (!denied || token.minted.Before(start)):
			// It has expired, or the owner has changed what the App may do.
			t.tokens.drop(token)
			renewed, again = true, true
		default:
			// A new token can be refused for a moment.
			again = !denied || token.has(failure.Permission)
		}
		if !again || try == retries {
			return nil, failure
		}
		if err := sleep(req.Context(), firstBackoff<<try); err != nil {
			return nil, err
		}
	}
}

// attempt makes one try when the pacer allows it, and returns the token it used.
func (t *transport) attempt(req *http.Request, try int, giveUp time.Time) (*http.Response, *token, error) {
	ctx := req.Context()
	if writes(req) {
		done, err := t.pacer.awaitTurn(ctx)
		if err != nil {
			return nil, nil, err
		}
		defer done()
	}
	if err := t.pacer.awaitLimit(ctx, resourceOf(req), giveUp); err != nil {
		return nil, nil, err
	}
	token, err := t.tokens.get(ctx)
	if err != nil {
		return nil, nil, err
	}
	resp, err := t.send(req, token)
	if failure, ok := errors.AsType[*Error](err); ok && !failure.RetryAt.IsZero() {
		failure.RetryAt = t.pacer.limit(resourceOf(req), failure.RetryAt, try)
	}
	return resp, token, err
}

// send sends req, and again to wherever a rename has moved it.
func (t *transport) send(req *http.Request, token *token) (*http.Response, error) {
	ctx := req.Context()
	sendCtx := ctx
	if writes(req) {
		if guard, ok := ctx.Value(guardKey{}).(func(context.Context) error); ok {
			if err := guard(ctx); err != nil {
				return nil, err
			}
		}
		// A write that is abandoned in flight could take effect after a later one.
		var cancel context.CancelFunc
		sendCtx, cancel = context.WithCancel(context.WithoutCancel(ctx))
		defer cancel()
		defer context.AfterFunc(ctx, func() { time.AfterFunc(writeGrace, cancel) })()
	}
	sendCtx, cancel := context.WithTimeout(sendCtx, requestTimeout)
	defer cancel()

	req = req.Clone(sendCtx)
	if token != nil {
		req.Header.Set("Authorization", "Bearer "+token.value)
	}
	for range maxRedirects {
		resp, err := t.exchange(req)
		if ctx.Err() != nil && err != nil {
			return nil, ctx.Err()
		}
		if err != nil || !follows(req, resp.StatusCode) {
			return resp, err
		}
		if req.URL, err = t.destination(resp); err != nil {
			return nil, err
		}
	}
	return nil, &Error{Kind: ErrInvalid, Message: "too many redirects"}
}

// exchange sends req and reads the whole reply, so that a connection that
// breaks halfway is retried like any other.
func (t *transport) exchange(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	if req.GetBody != nil {
		var err error
		if req.Body, err = req.GetBody(); err != nil {
			return nil, err
		}
	}
	var key string
	var cached *page
	if t.cache != nil && req.Method == http.MethodGet && req.Header.Get("Accept") != renderedType {
		key = fmt.Sprint(t.tokens.installationID, t.tokens.repoID, " ", req.URL)
		if item := t.cache.Get(key); item != nil {
			cached = new(item.Value())
			req.Header.Set("If-None-Match", cached.etag)
		}
	}

	resp, err := t.next.RoundTrip(req)
	if err != nil {
		return nil, &Error{Kind: ErrUnavailable, Message: err.Error()}
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxReply))
	if err != nil {
		return nil, &Error{Kind: ErrUnavailable, Message: err.Error()}
	}
	t.pacer.observe(resp.Header)

	switch {
	case resp.StatusCode >= http.StatusBadRequest:
		return nil, classify(resp.StatusCode, resp.Header, body)
	case resp.StatusCode == http.StatusNotModified && cached != nil:
		resp.StatusCode, body = http.StatusOK, cached.body
		resp.Header.Set("Link", cached.link)
	case resourceOf(req) == graphQLResource:
		if failure := graphQLFailure(resp.Header, body); failure != nil {
			return nil, failure
		}
	default:
		body = withoutCustomProperties(body)
		if etag := resp.Header.Get("ETag"); key != "" && etag != "" && resp.StatusCode == http.StatusOK {
			t.cache.Set(key, page{etag: etag, link: resp.Header.Get("Link"), body: body}, ttlcache.NoTTL)
		}
	}
	// Having seen a quota run out, go-github would refuse requests by itself.
	resp.Header.Del("X-RateLimit-Reset")
	resp.Request, resp.Body = req, io.NopCloser(bytes.NewReader(body))
	return resp, nil
}

// moved reports a redirect that follows a rename. The method and body are
// kept, where net/http would turn a POST into a GET.
func moved(status int) bool {
	return status == http.StatusMovedPermanently || status == http.StatusTemporaryRedirect || status == http.StatusPermanentRedirect
}

// follows reports whether req is to be repeated elsewhere. A log's 302 is its answer.
func follows(req *http.Request, status int) bool {
	return moved(status) || status == http.StatusFound && !strings.HasSuffix(req.URL.Path, "/logs")
}

// destination returns where resp redirects to, if our credentials may go there.
func (t *transport) destination(resp *http.Response) (*url.URL, error) {
	from := resp.Request.URL
	to, err := resp.Location()
	if err != nil || to.Scheme != from.Scheme || to.Host != from.Host {
		return nil, &Error{Kind: ErrInvalid, Status: resp.StatusCode, Message: "redirected away from github.api_url"}
	}
	if _, rest, byID := strings.Cut(to.Path, "/repositories/"); byID && t.tokens != nil {
		if id, _, _ := strings.Cut(rest, "/"); id != fmt.Sprint(t.tokens.repoID) {
			return nil, &Error{Kind: ErrNotFound, Status: resp.StatusCode, Message: "moved to another repository"}
		}
	}
	return to, nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}
