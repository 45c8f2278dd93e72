package llm

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"swarmbot/internal/config"
	"swarmbot/internal/llm/meter"
	modelsim "swarmbot/internal/sim/model"
	"swarmbot/internal/testutil"
	"swarmbot/internal/text/secret"
)

// newCloudFixture leads every credential chain to the stand-in, and away from all metadata services.
func newCloudFixture(t *testing.T, auth config.Auth, api config.API, script modelsim.Script) *fixture {
	r := newFixture(t, api, script)
	for name, value := range testutil.Must(r.sim.Cloud.Env(t.TempDir()))(t) {
		t.Setenv(name, value)
	}
	path := map[config.Auth]string{config.AuthAWS: "/anthropic", config.AuthGoogle: "/v1/projects/p/locations/global", config.AuthAzure: "/anthropic"}[auth]
	if api != config.Anthropic {
		path = "/openai/v1"
	}
	r.change(func(p *config.Provider) { *p = config.Provider{API: api, BaseURL: r.sim.URL + path, Auth: auth} })
	return r
}

func eachCloud(t *testing.T, test func(r *fixture, auth config.Auth)) {
	for _, auth := range []config.Auth{config.AuthAWS, config.AuthGoogle, config.AuthAzure} {
		t.Run(string(auth), func(t *testing.T) { test(newCloudFixture(t, auth, config.Anthropic, modelsim.Turns(answer)), auth) })
	}
}

func TestCloudCredentialIsReusedAndRenewedBeforeItsEnd(t *testing.T) {
	eachCloud(t, func(r *fixture, _ config.Auth) {
		r.sim.Cloud.SetLifetime(4 * time.Minute)
		r.must(hello)
		r.sim.Cloud.SetLifetime(time.Hour)
		for range 3 {
			r.must(hello)
		}
		testutil.Equal(r, len(r.sim.Cloud.Issued()), 2)
		testutil.Equal(r, r.cost(), meter.Total{Amount: 4 * answerCost})
	})
}

func TestCloudCredentialsBecomeSecrets(t *testing.T) {
	eachCloud(t, func(r *fixture, auth config.Auth) {
		const lasting = "a-Secret-in-the-environment"
		r.Setenv("AZURE_CLIENT_SECRET", lasting)
		r.Setenv("AWS_SESSION_TOKEN", lasting)
		secrets := secret.New()
		r.client.AddCredentialsTo(secrets)
		testutil.Equal(r, secrets.Contains([]byte(lasting)), auth != config.AuthGoogle)

		r.must(hello)
		sent := r.sim.Requests()[0].Header
		token := cmp.Or(sent.Get("X-Amz-Security-Token"), strings.TrimPrefix(sent.Get("Authorization"), "Bearer "))
		testutil.Equal(r, secrets.RedactOwn(token), secret.Mask)
		if auth == config.AuthGoogle {
			file := testutil.Must(os.ReadFile(os.Getenv("GOOGLE_APPLICATION_CREDENTIALS")))(r)
			testutil.Contains(r.T, secrets.Redact(string(file)), `"refresh_token":"[redacted]"`)
		}
	})
}

func TestRevokedCloudCredentialIsReplaced(t *testing.T) {
	eachCloud(t, func(r *fixture, auth config.Auth) {
		r.must(hello)
		r.sim.Cloud.Revoke()
		if auth == config.AuthAzure {
			r.Setenv("AZURE_CLIENT_ID", os.Getenv("AZURE_CLIENT_ID")+"2") // its package keeps a managed identity's token
		}
		r.must(hello)
		testutil.Equal(r, len(r.sim.Cloud.Issued()), 2)
	})
}

func TestCloudThatRefusesOurIdentityFailsAtOnce(t *testing.T) {
	eachCloud(t, func(r *fixture, auth config.Auth) {
		r.sim.Cloud.Refuse(400)
		_, err := r.complete(hello)
		testutil.Equal(r, errors.Is(err, ErrKey), true)
		testutil.Contains(r.T, fmt.Sprint(err), "providers.sim.auth", "getting "+string(auth)+" credentials")
		testutil.Equal(r, r.cost(), meter.Total{})
	})
}

func TestRejectedCloudCredentialIsNamedAndNotShown(t *testing.T) {
	eachCloud(t, func(r *fixture, auth config.Auth) {
		r.sim.Cloud.SetLifetime(-time.Minute)
		_, err := r.complete(hello)
		testutil.Equal(r, errors.Is(err, ErrKey), true)
		testutil.Contains(r.T, fmt.Sprint(err), string(auth)+" credentials")
		testutil.Lacks(r.T, fmt.Sprint(err), modelsim.CloudToken)
	})
}

func TestOutageOfATokenServiceIsAnOutage(t *testing.T) {
	r := newCloudFixture(t, config.AuthGoogle, config.Anthropic, modelsim.Turns(answer))
	r.sim.Cloud.SetLifetime(4 * time.Minute)
	r.must(hello)
	r.sim.Cloud.Refuse(503)
	r.must(hello) // with what is left of the old token

	r.sim.Cloud.Revoke()
	r.cfg.Models.OutageWait = 0
	testutil.Contains(t, r.outage().Error(), "getting google credentials")

	r.sim.Cloud.Refuse(0)
	r.cfg.Models.OutageWait = time.Minute
	r.must(hello)
}

func TestEachCloudGetsItsOwnForm(t *testing.T) {
	bedrock := newCloudFixture(t, config.AuthAWS, config.Anthropic, modelsim.Turns(answer))
	bedrock.must(hello)
	testutil.Equal(t, bedrock.last().Header.Get("Anthropic-Version"), "2023-06-01")

	vertex := newCloudFixture(t, config.AuthGoogle, config.Anthropic, modelsim.Turns(answer))
	vertex.cfg.Models.Allowed = []string{"sim/claude@20251001"}
	testutil.Must(vertex.client.Try(t.Context(), "sim/claude@20251001"))(t)
	testutil.Equal(t, vertex.last().URL.Path, "/v1/projects/p/locations/global/publishers/anthropic/models/claude@20251001:streamRawPredict")

	for api, resource := range map[config.API]string{config.Anthropic: "https://ai.azure.com", config.OpenAIResponses: "https://cognitiveservices.azure.com"} {
		azure := newCloudFixture(t, config.AuthAzure, api, modelsim.Turns(answer))
		azure.must(hello)
		testutil.Equal(t, azure.sim.Cloud.Issued(), []string{resource})
	}
}

func TestWhatACredentialHelperPrintsIsNeverShown(t *testing.T) {
	r := newCloudFixture(t, config.AuthAWS, config.Anthropic, modelsim.Turns(answer))
	testutil.OK(t, os.WriteFile(os.Getenv("AWS_CONFIG_FILE"), []byte("[default]\ncredential_process = echo warning SecretAccessKey hunter2\n"), 0o600))
	_, inRun := r.complete(hello)
	_, inDoctor := r.client.Try(t.Context(), modelsim.Model)
	testutil.Contains(t, fmt.Sprint(inRun), "getting aws credentials failed; `swarm doctor` says why")
	testutil.Contains(t, fmt.Sprint(inDoctor), "parse failed of process output")
	testutil.Lacks(t, fmt.Sprint(inRun, inDoctor), "hunter2")
}

func TestBedrocksKeyIsABearerToken(t *testing.T) {
	t.Parallel()
	provider := config.Provider{API: config.Anthropic, APIKey: "key", BaseURL: "https://bedrock-runtime.us-east-1.amazonaws.com/anthropic"}
	request, _, err := Wire{Model: Model{Provider: provider}, API: config.Anthropic}.post(nil)
	testutil.OK(t, err)
	testutil.Equal(t, [][]string{request.Header["Authorization"], request.Header["X-Api-Key"]}, [][]string{{"Bearer key"}, nil})
}
