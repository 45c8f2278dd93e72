package gateway

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"swarmbot/internal/llm"
	"swarmbot/internal/llm/meter"
	modelsim "swarmbot/internal/sim/model"
	"swarmbot/internal/testutil"
)

func TestOnlyInferencePaths(t *testing.T) {
	t.Parallel()
	r := newFixture(t, messages, 10, modelsim.Turns(greeting))
	for request, want := range map[string]int{
		"POST /v1/messages": 200, "POST /messages": 200, "POST /v1/v1/messages": 200,
		"GET /v1/messages": 404, "GET /v1/models": 404, "POST /v1/files": 404, "POST /v1/messages/batches": 404,
		"POST /v1/messages/../files": 404, "POST /v1/responses/resp_1/cancel": 404,
		"POST /v1/chat/completions": 403, // not this provider's API
	} {
		method, path, _ := strings.Cut(request, " ")
		if status, reply := r.do(method, path, r.body("")); status != want {
			t.Errorf("%s: got %d, want %d: %s", request, status, want, reply)
		}
	}
	testutil.Equal(t, len(r.sim.Requests()), 3)
}

func TestOpenAIServesBothOfItsAPIs(t *testing.T) {
	t.Parallel()
	r := newFixture(t, responses, 10, modelsim.Turns(greeting))
	r.dialect = chat
	r.ask(`"max_tokens":100`, http.StatusOK)
	testutil.Contains(t, string(r.last().Body), `"max_completion_tokens":100`)
}

func TestOnlyPermittedModels(t *testing.T) {
	eachDialect(t, 10, greeting, func(r *fixture) {
		testutil.Contains(r.T, r.ask(`"model":"for-others"`, http.StatusForbidden), "may use scripted")
		r.ask(`"model":"scripted:online"`, http.StatusForbidden)
		r.ask(`"model":7`, http.StatusBadRequest)
		testutil.Equal(r, len(r.sim.Requests()), 0)

		r.ask(`"model":"sim/scripted","MODEL":"for-others","service_tier":"priority","speed":"fast"`, http.StatusOK)
		testutil.Equal(r, r.last().Model, "scripted")
		testutil.Lacks(r.T, string(r.last().Body), "for-others", "priority", "fast")
	})
}

func TestMalformedRequests(t *testing.T) {
	t.Parallel()
	r := newFixture(t, chat, 10, modelsim.Turns(greeting))
	for body, want := range map[string]int{
		"": 400, "null": 400, "[]": 400, "{}": 400, `{"model":`: 400, r.body("") + "{}": 400,
		r.body(`"tools":[{"type":"web_search","type":"function"}]`): 400,
		strings.Repeat(" ", maxBody+1):                              413,
	} {
		if status, reply := r.do(http.MethodPost, r.path, body); status != want {
			t.Errorf("%.100q: got %d, want %d: %s", body, status, want, reply)
		}
	}
	testutil.Equal(t, len(r.sim.Requests()), 0)
	r.ask("", http.StatusOK)
}

func userSays(block string) string {
	return `"messages":[{"role":"user","content":[{"type":"text","text":"look"},` + block + `]}]`
}

func TestRefusesWhatReachesTheWebOrCannotBeMetered(t *testing.T) {
	t.Parallel()
	for d, requests := range map[dialect][]string{
		messages: {
			`"tools":[{"type":"web_search_20250305","name":"web_search"}]`,
			`"tools":[{"type":"web_fetch_20260318","name":"web_fetch"}]`,
			`"tools":[{"type":"code_execution_20260521","name":"code_execution"}]`,
			`"tools":[{"type":"not_invented_yet"}]`,
			`"mcp_servers":[{"type":"url","url":"https://mcp.invalid"}]`,
			`"fallbacks":"default"`,
			`"context_management":{"edits":[{"type":"compact_20260112"}]}`,
			userSays(`{"type":"image","source":{"type":"url","url":"https://image.invalid"}}`),
			userSays(`{"type":"document","source":{"type":"file","file_id":"file_1"}}`),
			userSays(`{"type":"tool_result","content":[{"type":"document","source":{"type":"base64","media_type":"application/pdf"}}]}`),
			userSays(`{"type":"tool_addition","tool":{"definition":{"type":"web_search_20250305"}}}`),
		},
		responses: {
			`"tools":[{"type":"web\u005fsearch"}]`,
			`"tools":[{"type":"mcp","server_url":"https://mcp.invalid"}]`,
			`"tools":[{"type":"shell","environment":{"type":"container_auto"}}]`,
			`"tools":[{"type":"namespace","tools":[{"type":"web_search"}]}]`,
			`"input":[{"type":"additional_tools","tools":[{"type":"web_search"}]}]`,
			`"input":[{"role":"user","content":[{"type":"input_image","image_url":"https://image.invalid"}]}]`,
			`"input":[{"role":"user","content":[{"type":"input_file","file_url":"https://file.invalid"}]}]`,
			`"input":[{"id":"msg_1"}]`,
			`"previous_response_id":"resp_1"`,
			`"background":true`,
			`"multi_agent":{"enabled":true}`,
			`"reasoning":{"mode":"pro"}`,
		},
		chat: {
			`"web_search_options":{}`,
			`"plugins":[{"id":"web"}]`,
			`"Models":["for-others"]`,
			`"n":8`,
			userSays(`{"type":"image_url","image_url":{"url":"https://image.invalid"}}`),
		},
	} {
		r := newFixture(t, d, 10, modelsim.Turns(greeting))
		for _, request := range requests {
			testutil.Contains(t, r.ask(request, http.StatusForbidden), "is not allowed")
		}
		testutil.Equal(t, len(r.sim.Requests()), 0)
		testutil.Equal(t, r.cost(), meter.Total{})
	}
}

func TestAllowsWhatRunsInTheJail(t *testing.T) {
	t.Parallel()
	const schema = `{"type":"object","properties":{"tools":{"type":"array"},"source":{"type":"url"}}}`
	for d, requests := range map[dialect][]string{
		messages: {
			`"tools":[{"name":"WebSearch","input_schema":` + schema + `},{"type":"bash_20250124","name":"bash"}],"mcp_servers":[]`,
			`"context_management":{"edits":[{"type":"clear_thinking_20251015","keep":"all"}]}`,
			`"messages":[{"role":"user","content":"hello"},
				{"role":"assistant","content":[{"type":"tool_use","id":"1","name":"f","input":{"file_id":"7"}}]},
				{"role":"user","content":[{"type":"tool_result","tool_use_id":"1","content":"ok"}]}]`,
			userSays(`{"type":"image","source":{"type":"base64","media_type":"image/png","data":"` + pixel(t, 0) + `"}}`),
		},
		responses: {
			`"tools":[{"type":"function","name":"f","parameters":` + schema + `},{"type":"custom","name":"apply_patch"},
				{"type":"tool_search","execution":"client"},{"type":"namespace","tools":[{"type":"function","name":"g"}]}]`,
			`"previous_response_id":null,"background":false`,
			`"multi_agent":{"enabled":false},"reasoning":{"mode":"standard"}`,
			`"multi_agent":null,"reasoning":{"effort":"high"}`,
		},
		chat: {`"n":1`, userSays(`{"type":"image_url","image_url":{"url":"data:image/png;base64,` + pixel(t, 0) + `"}}`)},
	} {
		r := newFixture(t, d, 10, modelsim.Turns(greeting))
		for _, request := range requests {
			r.ask(request, http.StatusOK)
		}
	}
}

// pixel returns the base64 of a tiny image with so many bytes after its end.
func pixel(t *testing.T, padding int) string {
	return base64.StdEncoding.EncodeToString([]byte(testutil.PNG(t, 1, 1) + strings.Repeat("\x00", padding)))
}

func TestBoundsWhatCostsMoreThanItsBytes(t *testing.T) {
	t.Parallel()
	var wire llm.Wire
	testutil.OK(t, json.Unmarshal([]byte(`{"tools":[{"type":"bash_20250124"}],`+
		userSays(`{"type":"image","source":{"type":"base64"},"cache_control":{"ttl":"1h"}}`)+`}`), &wire.Body))
	testutil.OK(t, restrict(&wire))
	testutil.Equal(t, wire.ExtraTokens, imageTokens+toolTokens)
	testutil.Equal(t, wire.HourCache, true)
}

func TestImageIsReservedAsAnImageAndNotAsText(t *testing.T) {
	t.Parallel()
	data := pixel(t, 300_000) // $1.50, as text
	for d, image := range map[dialect]string{
		messages:  userSays(`{"type":"image","source":{"type":"base64","media_type":"image/png","data":"` + data + `"}}`),
		responses: `"input":[{"role":"user","content":[{"type":"input_image","image_url":"data:image/png;base64,` + data + `"}]}]`,
		chat:      userSays(`{"type":"image_url","image_url":{"url":"data:image/png;base64,` + data + `"}}`),
	} {
		r := newFixture(t, d, 1, modelsim.Turns(greeting))
		r.ask(image, http.StatusOK)
		// Outside the conversation, it may be text after all.
		r.ask(`"other":{`+image+`}`, http.StatusPaymentRequired)
	}
}

func TestFieldsOfAnyTypeCauseNoPanic(t *testing.T) {
	t.Parallel()
	names := rapid.SampledFrom([]string{
		"tools", "type", "source", "image_url", "url", "cache_control", "ttl", "max_tokens", "n", "background", "input", "execution",
	})
	var value *rapid.Generator[any]
	nested := rapid.Deferred(func() *rapid.Generator[any] { return value })
	value = rapid.OneOf(
		rapid.SampledFrom([]any{nil, true, -1, 0.5, 1e30, "", "data:", "base64", "tool_search", "shell"}),
		rapid.SliceOfN(nested, 0, 1).AsAny(),
		rapid.MapOfN(names, nested, 0, 2).AsAny(),
	)
	rapid.Check(t, func(rt *rapid.T) {
		wire := llm.Wire{MaxTokens: 4000}
		testutil.OK(t, json.Unmarshal(testutil.Must(json.Marshal(rapid.MapOfN(names, value, 0, 4).Draw(rt, "body")))(t), &wire.Body))
		if restrict(&wire) == nil && (wire.MaxTokens < 1 || wire.MaxTokens > 4000) {
			rt.Errorf("the cap became %d", wire.MaxTokens)
		}
	})
}
