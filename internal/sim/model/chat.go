package modelsim

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"
)

// chat is the chat completions format, with reasoning in the fields that
// llama.cpp and OpenRouter have added to it.
type chat struct{}

type chatMessage struct {
	Role      string
	Content   content
	CallID    string  `json:"tool_call_id"`
	Reasoning string  `json:"reasoning_content"`
	Details   []block `json:"reasoning_details"`
	Calls     []struct {
		ID       string
		Function struct{ Name, Arguments string }
	} `json:"tool_calls"`
}

func (chat) parse(r *Request) error {
	var body struct {
		Model         string
		MaxTokens     int `json:"max_tokens"`
		MaxCompletion int `json:"max_completion_tokens"`
		Stream        bool
		StreamOptions object                  `json:"stream_options"`
		Effort        string                  `json:"reasoning_effort"`
		Reasoning     struct{ Effort string } // OpenRouter
		Messages      []chatMessage
		Tools         []struct{ Function struct{ Name string } }
	}
	switch err := json.Unmarshal(r.Body, &body); {
	case err != nil:
		return err
	case body.MaxTokens != 0 && body.MaxCompletion != 0:
		return errors.New("max_tokens and max_completion_tokens cannot both be set")
	case body.StreamOptions != nil && !body.Stream:
		return errors.New("stream_options is only allowed with stream")
	}
	r.Model, r.MaxTokens, r.Stream = body.Model, cmp.Or(body.MaxTokens, body.MaxCompletion), body.Stream
	r.Effort = cmp.Or(body.Effort, body.Reasoning.Effort)
	for _, tool := range body.Tools {
		r.Tools = append(r.Tools, tool.Function.Name)
	}
	for i, message := range body.Messages {
		if err := message.addTo(r); err != nil {
			return fmt.Errorf("messages[%d]: %w", i, err)
		}
	}
	return nil
}

func (c chatMessage) addTo(r *Request) error {
	if c.Content == nil && len(c.Calls) == 0 {
		return errors.New("content is required unless there are tool_calls")
	}
	images, err := c.Content.images("image_url")
	if err != nil || len(images) > 0 && c.Role != "user" {
		return cmp.Or(err, errors.New("image URLs are only allowed for messages with role 'user'"))
	}
	if c.Role == "tool" {
		return r.add(Message{Role: "user", Results: []ToolResult{{CallID: c.CallID, Text: c.Content.text()}}})
	}
	for _, detail := range c.Details {
		if detail.Signature != sign(detail.Text) {
			return errors.New("invalid signature in reasoning_details")
		}
	}
	m := Message{Role: c.Role, Text: c.Content.text(), Reasoning: c.Reasoning, Images: images}
	for _, call := range c.Calls {
		m.Calls = append(m.Calls, ToolCall{ID: call.ID, Name: call.Function.Name, Args: call.Function.Arguments})
	}
	return r.add(m)
}

func (chat) failure(status int, message string) object {
	failure := object{"message": message, "type": "invalid_request_error", "param": nil, "code": nil}
	switch {
	case status == http.StatusUnauthorized:
		failure["code"] = "invalid_api_key"
	case status == http.StatusTooManyRequests:
		failure["type"], failure["code"] = "requests", "rate_limit_exceeded"
	case status >= 500:
		failure["type"] = "server_error"
	}
	return object{"error": failure}
}

func (chat) contextFull() string {
	return "This model's maximum context length is 128000 tokens. However, your messages resulted in 131000 tokens."
}

func (chat) reply(r Request, a answer) (object, []event) {
	head := object{"id": "chatcmpl-" + a.id, "object": "chat.completion.chunk", "created": time.Now().Unix(), "model": r.Model}
	a = a.Dialect.rewrite(a)
	var events []event
	emit := func(delta object, finish any) {
		choice := object{"index": 0, "delta": delta, "finish_reason": finish}
		events = append(events, a.Dialect.events(with(head, object{"choices": []object{choice}}), choice, delta)...)
	}
	detail := func(fields object) []object {
		return []object{with(fields, object{"type": "reasoning.text", "index": 0})}
	}

	message := object{"role": "assistant", "content": nil, "refusal": nil}
	emit(object{"role": "assistant", "content": ""}, nil)
	if a.Reasoning != "" {
		for _, piece := range pieces(a.Reasoning) {
			emit(object{"reasoning_content": piece, "reasoning_details": detail(object{"text": piece})}, nil)
		}
		emit(object{"reasoning_details": detail(object{"signature": sign(a.Reasoning)})}, nil)
		message["reasoning_content"] = a.Reasoning
		message["reasoning_details"] = detail(object{"text": a.Reasoning, "signature": sign(a.Reasoning)})
	}
	for _, piece := range pieces(a.Text) {
		emit(object{"content": piece}, nil)
		message["content"] = a.Text
	}
	if a.Reason != "" {
		emit(object{"refusal": a.Reason}, nil)
	}
	var calls []object
	for i, call := range a.Calls {
		start := object{"id": call.ID, "type": "function", "function": object{"name": call.Name, "arguments": ""}}
		for _, piece := range a.Dialect.callPieces(i, call) {
			emit(object{"tool_calls": []object{piece}}, nil)
		}
		calls = append(calls, with(start, object{"function": object{"name": call.Name, "arguments": call.Args}}))
		message["tool_calls"] = calls
	}
	finish := a.stop("stop", "tool_calls", "length", "content_filter")
	emit(object{}, finish)

	usage := a.openAIUsage("prompt_tokens", "completion_tokens")
	if usage != nil && asksForUsage(r) {
		events = append(events, event{data: encode(with(head, object{"choices": []object{}, "usage": usage}))})
	}
	choice := object{"index": 0, "message": message, "finish_reason": finish}
	whole := with(head, object{"object": "chat.completion", "choices": []object{choice}, "usage": usage})
	return whole, append(events, event{data: "[DONE]"})
}

func asksForUsage(r Request) bool {
	var body struct {
		Options struct {
			IncludeUsage bool `json:"include_usage"`
		} `json:"stream_options"`
	}
	return json.Unmarshal(r.Body, &body) == nil && body.Options.IncludeUsage
}
