package cloud

import (
	"context"
	"errors"
	"net/http"

	"github.com/tidwall/gjson"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"swarmbot/internal/config"
	"swarmbot/internal/text/secret"
)

const googleScope = "https://www.googleapis.com/auth/cloud-platform"

func fetchGoogle(ctx context.Context, _ config.Provider, secrets *secret.Set) (*credential, *Error) {
	// A service account's token request does not follow ctx.
	ctx = context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Timeout: fetchTimeout})
	found, err := google.FindDefaultCredentials(ctx, googleScope)
	if err != nil {
		return nil, &Error{cause: err}
	}
	for _, key := range []string{"private_key", "refresh_token"} {
		secrets.Add(gjson.GetBytes(found.JSON, key).Str)
	}
	token, err := found.TokenSource.Token()
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return nil, &Error{cause: err, Status: refusal.Response.StatusCode}
	} else if err != nil {
		return nil, &Error{cause: err}
	}
	return bearer(token.AccessToken, token.Expiry, secrets), nil
}
