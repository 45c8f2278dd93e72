package llm

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"swarmbot/internal/config"
	"swarmbot/internal/llm/meter"
)

// Request is a conversation for a model to continue.
type Request struct {
	Model     string // provider/id
	System    string
	Messages  []Message
	Tools     []Tool
	MaxTokens int // 0 means limits.output_tokens; see Client.OutputCap

	Effort config.Effort
	Repair bool // the model mends work that failed, so it thinks harder than Effort
}

// Tool is a function that the model may call.
type Tool struct {
	Name        string
	Description string
	Schema      map[string]any // the JSON Schema of its arguments, an object
}

// Role says who wrote a message.
type Role string

// The two sides of a conversation.
const (
	User      Role = "user"
	Assistant Role = "assistant"
)

// Message is one turn of a conversation. It survives a round trip through JSON.
type Message struct {
	Role      Role         `json:"role"`
	Text      string       `json:"text,omitempty"`
	Calls     []ToolCall   `json:"calls,omitempty"`
	Results   []ToolResult `json:"results,omitempty"` // from User, one for each call of the turn before
	Reasoning *Reasoning   `json:"reasoning,omitempty"`
	Images    []Image      `json:"images,omitempty"` // from User; they come before Text

	// Restart says that the provider had rejected the reasoning before this reply,
	// so only the reasoning from here on goes back to it.
	Restart bool `json:"restart,omitempty"`
}

// ToolCall is a model's request to run a tool.
type ToolCall struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	Args string `json:"args"` // a JSON object, unless what the model wrote cannot be read as one
}

// ToolResult answers a ToolCall.
type ToolResult struct {
	CallID  string `json:"call_id"`
	Text    string `json:"text"`
	IsError bool   `json:"is_error,omitempty"`
}

// Reasoning is what a provider needs back, unchanged and in its place, to
// continue its model's reasoning. It is left out when the message goes
// to another model or its text or calls have been edited.
type Reasoning struct {
	Checksum string            `json:"seal"`
	Blocks   []json.RawMessage `json:"blocks"`
}

// Stop says why a model stopped writing.
type Stop string

// Only a reply that is Done is an answer. The others carry no tool calls.
const (
	Done      Stop = "done"
	Truncated Stop = "truncated" // by the output cap or the context window
	Refused   Stop = "refused"   // its text is the reason
)

// Reply is a model's turn. Its Message can always be appended to the history.
type Reply struct {
	Message Message     `json:"message"`
	Stop    Stop        `json:"stop"`
	Usage   meter.Usage `json:"usage"` // zero if the provider reported none

	OutputCap  int  `json:"output_cap"`  // what the request carried
	WindowFull bool `json:"window_full"` // it is Truncated because the history left too little room
}

// Size returns how much of a window messages take, as bytes of text.
func Size(messages []Message) (bytes int) {
	for _, m := range messages {
		bytes += len(m.Text) + len(m.Images)*imageSize
		for _, call := range m.Calls {
			bytes += len(call.Args)
		}
		for _, result := range m.Results {
			bytes += len(result.Text)
		}
		if m.Reasoning != nil {
			for _, block := range m.Reasoning.Blocks {
				bytes += len(block)
			}
		}
	}
	return bytes
}

func (m Message) checksum(model Model) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", model.Name, model.Provider.API, m.Text, m.Calls))
	return fmt.Sprintf("%x", sum[:8])
}

func (m Message) empty() bool { return blank(m.Text) && len(m.Calls)+len(m.Results)+len(m.Images) == 0 }

// Placeholder is sent for a message or a result with nothing in it. A weak
// model that finds it in its own history may say it again.
const Placeholder = "(empty)"

// sendable returns a copy of m without what providers refuse: blank content,
// arguments that are not an object, and reasoning that is not the model's own.
// One such message would otherwise fail every later call of its conversation.
func (m Message) sendable(model Model) Message {
	if m.Reasoning != nil && m.Reasoning.Checksum != m.checksum(model) {
		m.Reasoning = nil
	}
	if m.empty() {
		m.Text = Placeholder
	}
	m.Text = orElse(m.Text, "")
	m.Calls, m.Results = slices.Clone(m.Calls), slices.Clone(m.Results)
	for i, call := range m.Calls {
		m.Calls[i].Args = objectOrEmpty(call.Args)
	}
	for i, result := range m.Results {
		m.Results[i].Text = orElse(result.Text, Placeholder)
	}
	return m
}

func objectOrEmpty(args string) string {
	if strings.HasPrefix(strings.TrimSpace(args), "{") && json.Valid([]byte(args)) {
		return args
	}
	return "{}"
}

func blank(s string) bool { return strings.TrimSpace(s) == "" }

func orElse(s, fallback string) string {
	if blank(s) {
		return fallback
	}
	return s
}
