package modelsim

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

// anthropic is the format of the Messages API.
type anthropic struct{}

func (anthropic) parse(r *Request) error {
	var body struct {
		Model     string
		MaxTokens int `json:"max_tokens"`
		Stream    bool
		System    content
		Thinking  struct {
			Budget int `json:"budget_tokens"`
		}
		OutputConfig struct{ Effort string } `json:"output_config"`
		Tools        []struct {
			Type, Name string
			Schema     struct{ Type string } `json:"input_schema"`
		}
		Messages []struct {
			Role    string
			Content content
		}
	}
	switch err := json.Unmarshal(r.Body, &body); {
	case err != nil:
		return err
	case r.Header.Get("Anthropic-Version") == "":
		return errors.New("the anthropic-version header is required")
	case body.MaxTokens <= body.Thinking.Budget:
		return errors.New("max_tokens is required, and must be greater than thinking.budget_tokens")
	case body.Thinking.Budget != 0 && body.Thinking.Budget < 1024:
		return errors.New("thinking.budget_tokens must be at least 1024")
	case bytes.Count(r.Body, []byte(`"cache_control":{`)) > 4:
		return errors.New("at most 4 blocks may have cache_control")
	}
	r.Model, r.MaxTokens, r.Stream, r.System = body.Model, body.MaxTokens, body.Stream, body.System.text()
	r.Effort = body.OutputConfig.Effort
	for _, tool := range body.Tools {
		if tool.Type == "" && tool.Schema.Type != "object" {
			return fmt.Errorf("tool %q needs an input_schema of type object", tool.Name)
		}
		r.Tools = append(r.Tools, tool.Name)
	}
	for i, message := range body.Messages {
		if len(message.Content) == 0 && message.Role != "system" {
			return fmt.Errorf("messages.%d: content must not be empty", i)
		}
		before := r.prefix()
		for _, b := range message.Content {
			m, err := anthropicBlock(message.Role, b, before)
			if err = cmp.Or(err, r.add(m)); err != nil {
				return fmt.Errorf("messages.%d: %w", i, err)
			}
		}
	}
	return nil
}

// prefix identifies the conversation so far, to which the next thinking block is bound.
func (r Request) prefix() string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q", r.Tools)
	for _, m := range r.Messages {
		fmt.Fprintf(hash, "%q %v %v", m.Text, m.Calls, m.Results)
	}
	return string(hash.Sum(nil))
}

func anthropicBlock(role string, b block, prefix string) (Message, error) {
	images, err := append(content{b}, b.Content...).images("image")
	m := Message{Role: role, Images: images}
	switch b.Type {
	case "text":
		if m.Text = b.Text; strings.TrimSpace(b.Text) == "" {
			return m, errors.New("text content blocks must not be blank")
		}
	case "thinking":
		if m.Reasoning = b.Thinking; b.Signature != sign(prefix+b.Thinking) {
			return m, errors.New("invalid `signature` in `thinking` block: it is bound to a different conversation")
		}
	case "tool_use":
		m.Calls = []ToolCall{{ID: b.ID, Name: b.Name, Args: string(b.Input)}}
	case "tool_result":
		m.Results = []ToolResult{{CallID: b.ToolUseID, Text: b.Content.text(), IsError: b.IsError}}
		if len(b.Content) > 0 && b.IsError && b.Content.text() == "" {
			return m, errors.New("the content of a failed tool_result must not be empty")
		}
	}
	return m, err
}

func (anthropic) failure(status int, message string) object {
	kind := "invalid_request_error"
	switch {
	case status == http.StatusUnauthorized:
		kind = "authentication_error"
	case status == http.StatusTooManyRequests:
		kind = "rate_limit_error"
	case status >= 500:
		kind = "api_error"
	}
	return object{"type": "error", "error": object{"type": kind, "message": message}}
}

func (anthropic) contextFull() string { return "prompt is too long: 212000 tokens > 200000 maximum" }

func (anthropic) reply(r Request, a answer) (object, []event) {
	message := func(blocks []object, stop any, output int) object {
		m := object{
			"id": "msg_" + a.id, "type": "message", "role": "assistant", "model": r.Model,
			"content": blocks, "stop_reason": stop, "stop_sequence": nil,
		}
		if u := a.usage; !a.NoUsage {
			m["usage"] = object{
				"input_tokens": u.Input, "output_tokens": output,
				"cache_read_input_tokens": u.CacheRead, "cache_creation_input_tokens": u.CacheWrite + u.CacheWriteHour,
				"cache_creation": object{"ephemeral_5m_input_tokens": u.CacheWrite, "ephemeral_1h_input_tokens": u.CacheWriteHour},
			}
		}
		return m
	}
	blocks := []object{}
	events := []event{named("message_start", object{"message": message(blocks, nil, 1)}), named("ping", object{})}
	add := func(start, whole object, deltas []object) {
		index := len(blocks)
		blocks = append(blocks, whole)
		events = append(events, named("content_block_start", object{"index": index, "content_block": start}))
		for _, delta := range deltas {
			events = append(events, named("content_block_delta", object{"index": index, "delta": delta}))
		}
		events = append(events, named("content_block_stop", object{"index": index}))
	}

	if a.Reasoning != "" {
		signature := sign(r.prefix() + a.Reasoning)
		add(object{"type": "thinking", "thinking": "", "signature": ""},
			object{"type": "thinking", "thinking": a.Reasoning, "signature": signature},
			append(deltas("thinking_delta", "thinking", a.Reasoning), object{"type": "signature_delta", "signature": signature}))
	}
	if a.Text != "" {
		add(object{"type": "text", "text": ""}, object{"type": "text", "text": a.Text}, deltas("text_delta", "text", a.Text))
	}
	for _, call := range a.Calls {
		input := json.RawMessage(call.Args)
		if !json.Valid(input) {
			input = json.RawMessage("{}") // only a stream can carry malformed input
		}
		add(object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": object{}},
			object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": input},
			deltas("input_json_delta", "partial_json", call.Args))
	}

	stop := a.stop("end_turn", "tool_use", "max_tokens", "refusal")
	var details any
	if a.Reason != "" {
		details = object{"type": "refusal", "category": "cyber", "explanation": a.Reason}
	}
	end := object{"delta": object{"stop_reason": stop, "stop_sequence": nil, "stop_details": details}}
	if !a.NoUsage {
		end["usage"] = object{"output_tokens": a.usage.Output}
	}
	return message(blocks, stop, a.usage.Output), append(events, named("message_delta", end), named("message_stop", object{}))
}

func deltas(kind, field, s string) (list []object) {
	for _, piece := range pieces(s) {
		list = append(list, object{"type": kind, field: piece})
	}
	return list
}
