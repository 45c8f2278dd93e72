package gateway

import (
	"net/http"
	"strings"
	"testing"

	"swarmbot/internal/config"
	modelsim "swarmbot/internal/sim/model"
)

// The first request reserves $8.30 of $10 and costs $2, so the second fits
// only if the part that they share is taken at the provider's count.
func TestAgentsConversationIsReservedAtTheProvidersCount(t *testing.T) {
	t.Parallel()
	long := `"` + strings.Repeat("word ", 8000) + `"`
	var (
		more  = `,{"role":"assistant","content":"hi"},{"role":"user","content":"Go on."}]`
		image = `,{"role":"user","content":[{"type":"image","source":{"type":"base64","media_type":"image/png","data":"` + pixel(t, 0) + `"}}]}]`
	)
	plain := `"messages":[{"role":"user","content":` + long + `}`
	marked := `"messages":[{"role":"user","content":[{"type":"text","text":` + long + `,"cache_control":{"type":"ephemeral"}}]}]`
	for name, c := range map[string]struct {
		first, second string
		status        int
	}{
		"a cache mark that moves":   {marked, plain + more, http.StatusOK},
		"other metadata":            {plain + `],"metadata":{"turn":1}`, plain + more + `,"metadata":{"turn":2}`, http.StatusOK},
		"a new image":               {marked, plain + image, http.StatusPaymentRequired},
		"an end to cleared results": {plain + `],"context_management":{"edits":[]}`, plain + more, http.StatusPaymentRequired},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newFixture(t, dialect{config.Anthropic, messages.path, `"stream":true`}, 10, modelsim.Turns(modelsim.Say("hi")), func(cfg *config.Server) {
				cfg.Prices[modelsim.Model] = config.Price{Input: 200, Output: 15, CacheWrite: new(200.0)}
			})
			r.ask(c.first, http.StatusOK)
			r.ask(c.second, c.status)
		})
	}
}
