package modelsim

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"time"
)

// responses is the format of OpenAI's Responses API. Nothing is stored, so
// reasoning has to come back with its encrypted content.
type responses struct{ chat }

type responsesItem struct {
	Type, Role               string
	Content, Summary, Output content
	CallID                   string `json:"call_id"`
	Name                     string
	Arguments                json.RawMessage
	Encrypted                string `json:"encrypted_content"`
}

func (responses) parse(r *Request) error {
	var body struct {
		Model, Instructions string
		MaxTokens           *int `json:"max_output_tokens"`
		Stream              bool
		Reasoning           struct{ Effort string }
		Input               json.RawMessage
		Tools               []struct{ Type, Name string }
	}
	if err := json.Unmarshal(r.Body, &body); err != nil {
		return err
	}
	r.Model, r.Stream, r.System, r.Effort = body.Model, body.Stream, body.Instructions, body.Reasoning.Effort
	if body.MaxTokens != nil {
		if r.MaxTokens = *body.MaxTokens; r.MaxTokens < 16 {
			return errors.New("max_output_tokens must be at least 16")
		}
	}
	for _, tool := range body.Tools {
		r.Tools = append(r.Tools, cmp.Or(tool.Name, tool.Type))
	}
	var prompt string
	if json.Unmarshal(body.Input, &prompt) == nil {
		return r.add(Message{Role: "user", Text: prompt})
	}
	var items []responsesItem
	if err := json.Unmarshal(body.Input, &items); err != nil {
		return fmt.Errorf("input: %w", err)
	}
	for i, item := range items {
		if err := item.addTo(r); err != nil {
			return fmt.Errorf("input[%d]: %w", i, err)
		}
	}
	return nil
}

func (item responsesItem) addTo(r *Request) error {
	images, err := append(item.Content, item.Output...).images("input_image")
	if err != nil {
		return err
	}
	switch item.Type {
	case "", "message":
		return r.add(Message{Role: item.Role, Text: item.Content.text(), Images: images})
	case "reasoning":
		if item.Encrypted != sign(item.Summary.text()) {
			return errors.New("the encrypted content of the item could not be verified")
		}
		return r.add(Message{Role: "assistant", Reasoning: item.Summary.text()})
	case "function_call":
		call := ToolCall{ID: item.CallID, Name: item.Name}
		return cmp.Or(json.Unmarshal(item.Arguments, &call.Args), r.add(Message{Role: "assistant", Calls: []ToolCall{call}}))
	case "function_call_output":
		return r.add(Message{Role: "user", Results: []ToolResult{{CallID: item.CallID, Text: item.Output.text()}}, Images: images})
	}
	return nil
}

func (responses) contextFull() string { return "Your input exceeds the context window of this model." }

func (responses) reply(r Request, a answer) (object, []event) {
	s := responsesStream{output: []object{}}
	response := object{
		"id": "resp_" + a.id, "object": "response", "created_at": time.Now().Unix(), "model": r.Model,
		"status": "in_progress", "output": s.output, "error": nil, "incomplete_details": nil, "usage": nil,
	}
	s.emit("response.created", object{"response": response})
	s.emit("response.in_progress", object{"response": response})

	if a.Reasoning != "" {
		part := object{"type": "summary_text", "text": a.Reasoning}
		done := object{"summary": []object{part}}
		if bytes.Contains(r.Body, []byte(`"reasoning.encrypted_content"`)) {
			done["encrypted_content"] = sign(a.Reasoning)
		}
		s.item(object{"id": "rs_" + a.id, "type": "reasoning", "summary": []object{}}, done, func(at object) {
			s.part(with(at, object{"summary_index": 0}), "reasoning_summary_part", "reasoning_summary_text", "text", part)
		})
	}
	if a.Text != "" || a.Refused {
		part, field := object{"type": "output_text", "text": a.Text, "annotations": []object{}, "logprobs": []object{}}, "text"
		if a.Refused {
			part, field = object{"type": "refusal", "refusal": join(a.Reason, a.Text)}, "refusal"
		}
		start := object{"id": "msg_" + a.id, "type": "message", "role": "assistant", "status": "in_progress", "content": []object{}}
		s.item(start, object{"status": "completed", "content": []object{part}}, func(at object) {
			s.part(with(at, object{"content_index": 0}), "content_part", part["type"].(string), field, part)
		})
	}
	for _, call := range a.Calls {
		start := object{
			"id": "fc_" + call.ID, "type": "function_call", "status": "in_progress",
			"call_id": call.ID, "name": call.Name, "arguments": "",
		}
		s.item(start, object{"status": "completed", "arguments": call.Args}, func(at object) {
			s.text(at, "function_call_arguments", "arguments", call.Args)
		})
	}

	status := a.stop("completed", "completed", "incomplete", "completed")
	if status == "incomplete" {
		response["incomplete_details"] = object{"reason": "max_output_tokens"}
	}
	response = with(response, object{"status": status, "output": s.output, "usage": a.openAIUsage("input_tokens", "output_tokens")})
	s.emit("response."+status, object{"response": response})
	return response, s.events
}

// responsesStream writes the nested events of a response: items hold parts, which hold text.
type responsesStream struct {
	events []event
	output []object
}

func (s *responsesStream) emit(name string, data object) {
	s.events = append(s.events, named(name, with(data, object{"sequence_number": len(s.events)})))
}

func (s *responsesStream) item(start, done object, inner func(at object)) {
	index, whole := len(s.output), with(start, done)
	s.emit("response.output_item.added", object{"output_index": index, "item": start})
	inner(object{"output_index": index, "item_id": start["id"]})
	s.emit("response.output_item.done", object{"output_index": index, "item": whole})
	s.output = append(s.output, whole)
}

func (s *responsesStream) part(at object, partName, textName, field string, part object) {
	s.emit("response."+partName+".added", with(at, object{"part": with(part, object{field: ""})}))
	s.text(at, textName, field, part[field].(string))
	s.emit("response."+partName+".done", with(at, object{"part": part}))
}

func (s *responsesStream) text(at object, name, field, whole string) {
	for _, piece := range pieces(whole) {
		s.emit("response."+name+".delta", with(at, object{"delta": piece}))
	}
	s.emit("response."+name+".done", with(at, object{field: whole}))
}

// with returns a copy of base that also has the fields of more.
func with(base, more object) object {
	merged := maps.Clone(base)
	maps.Copy(merged, more)
	return merged
}
