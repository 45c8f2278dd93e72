package cloud

import (
	"context"
	"errors"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"swarmbot/internal/config"
	"swarmbot/internal/text/secret"
)

// The scopes that Anthropic's and OpenAI's SDKs ask for.
const (
	foundryScope     = "https://ai.azure.com/.default"
	azureOpenAIScope = "https://cognitiveservices.azure.com/.default"
)

func fetchAzure(ctx context.Context, p config.Provider, secrets *secret.Set) (*credential, *Error) {
	scope := azureOpenAIScope
	if p.API == config.Anthropic {
		scope = foundryScope
	}
	chain, err := azidentity.NewDefaultAzureCredential(nil)
	if err != nil {
		return nil, &Error{cause: err}
	}
	token, err := chain.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{scope}})
	if refusal, ok := errors.AsType[*azidentity.AuthenticationFailedError](err); ok && refusal.RawResponse != nil {
		return nil, &Error{cause: err, Status: refusal.RawResponse.StatusCode}
	} else if err != nil {
		return nil, &Error{cause: err}
	}
	return bearer(token.Token, token.ExpiresOn, secrets), nil
}
