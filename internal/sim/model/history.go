package modelsim

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// add appends to the conversation, joining what one side says in a row.
func (r *Request) add(m Message) error {
	switch n := len(r.Messages); {
	case m.Role == "system" || m.Role == "developer":
		r.System = join(r.System, m.Text)
	case m.Role != "user" && m.Role != "assistant":
		return fmt.Errorf("unknown role %q", m.Role)
	case n == 0 || r.Messages[n-1].Role != m.Role:
		r.Messages = append(r.Messages, m)
	default:
		last := &r.Messages[n-1]
		if last.Text != "" && len(m.Results) > 0 {
			return errors.New("tool results must come straight after their calls, before any text")
		}
		last.Text, last.Reasoning = join(last.Text, m.Text), last.Reasoning+m.Reasoning
		last.Calls, last.Results = append(last.Calls, m.Calls...), append(last.Results, m.Results...)
		last.Images = append(last.Images, m.Images...)
	}
	return nil
}

// validate applies the rules that all three formats share.
func (r *Request) validate() error {
	if r.Model == "" || len(r.Messages) == 0 {
		return errors.New("a model and at least one message are required")
	}
	if !slices.Contains([]string{"", "none", "minimal", "low", "medium", "high", "xhigh", "max"}, r.Effort) {
		return fmt.Errorf("there is no effort %q", r.Effort)
	}
	var open []string
	for _, m := range r.Messages {
		for _, result := range m.Results {
			at := slices.Index(open, result.CallID)
			if at < 0 {
				return fmt.Errorf("the tool result for %q follows no such call", result.CallID)
			}
			open = slices.Delete(open, at, at+1)
		}
		if len(open) > 0 {
			break
		}
		for _, call := range m.Calls {
			if call.ID == "" || call.Name == "" || slices.Contains(open, call.ID) {
				return fmt.Errorf("tool call %q needs a name and an id of its own", call.ID)
			}
			if json.Unmarshal([]byte(call.Args), new(object)) != nil {
				return fmt.Errorf("the arguments of tool call %q are not a JSON object", call.ID)
			}
			open = append(open, call.ID)
		}
	}
	if len(open) > 0 {
		return fmt.Errorf("tool call %q has no result", open[0])
	}
	return nil
}

// sign lets the server recognise its own reasoning without keeping any state.
func sign(reasoning string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte("modelsim "+reasoning)))
}

// content is a string or a list of blocks, as every format allows.
type content []block

// block has the fields of all the formats' content blocks.
type block struct {
	Type, Text          string
	Thinking, Signature string
	ID, Name            string
	Input               json.RawMessage
	ToolUseID           string `json:"tool_use_id"`
	IsError             bool   `json:"is_error"`
	Content             content
	ImageURL            json.RawMessage `json:"image_url"`
	Source              struct {
		MediaType string `json:"media_type"`
		Data      string
	}
}

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]block)(c))
	}
	*c = content{{Type: "text"}}
	return json.Unmarshal(data, &(*c)[0].Text)
}

func (c content) text() string {
	var all string
	for _, b := range c {
		all = join(all, b.Text)
	}
	return all
}
