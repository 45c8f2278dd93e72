package cloud

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"time"

	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"

	"swarmbot/internal/config"
	"swarmbot/internal/text/secret"
)

var (
	awsRegion = regexp.MustCompile(`\.([a-z]{2,4}(?:-[a-z]+)+-\d+)\.`)
	// awsService matches the endpoints whose requests are not signed for "bedrock".
	awsService = regexp.MustCompile(`bedrock-mantle|aws-external-anthropic`)
)

// awsScope returns the service and the region that an address names. A proxy's names no region.
func awsScope(address string) (service, region string) {
	var host string
	if u, err := url.Parse(address); err == nil {
		host = u.Hostname()
	}
	if m := awsRegion.FindStringSubmatch(host); m != nil {
		region = m[1]
	}
	return cmp.Or(awsService.FindString(host), "bedrock"), region
}

func fetchAWS(ctx context.Context, p config.Provider, secrets *secret.Set) (*credential, *Error) {
	service, region := awsScope(p.BaseURL)
	cfg, err := awsconfig.LoadDefaultConfig(ctx, awsconfig.WithDefaultRegion(region))
	if err != nil {
		return nil, &Error{cause: err}
	}
	if region = cmp.Or(region, cfg.Region); region == "" {
		return nil, &Error{cause: errors.New("base_url names no region, so set AWS_REGION")}
	}
	keys, err := cfg.Credentials.Retrieve(ctx)
	if err != nil {
		failure := &Error{cause: err}
		if answer := (interface{ HTTPStatusCode() int })(nil); errors.As(err, &answer) {
			failure.Status = answer.HTTPStatusCode()
		}
		return nil, failure
	}
	c := &credential{apply: func(r *http.Request, body []byte) error {
		return v4.NewSigner().SignHTTP(r.Context(), keys, r, fmt.Sprintf("%x", sha256.Sum256(body)), service, region, time.Now())
	}}
	var useless time.Time
	if keys.CanExpire {
		// An instance's keys outlast by hours the time that AWS's package gives.
		c.expires, useless = keys.Expires, keys.Expires.Add(12*time.Hour)
	}
	secrets.AddUntil(keys.SecretAccessKey, useless)
	secrets.AddUntil(keys.SessionToken, useless)
	return c, nil
}
