package modelsim

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"swarmbot/internal/config"
	"swarmbot/internal/llm/meter"
	"swarmbot/internal/text"
)

// Script gives the model's replies. It is called concurrently. One that depends on the
// request alone, as the helpers here do, also suits parallel threads and replays.
type Script func(Request) Reply

// Request is what a client asked, whichever format it used.
type Request struct {
	API       config.API
	Model     string
	System    string
	Messages  []Message // a user's and the assistant's in turn
	Tools     []string
	MaxTokens int    // 0 if the client set no cap
	Effort    string // from the field that the format has for it
	Stream    bool

	URL    *url.URL
	Header http.Header
	Body   []byte
}

// Message is all that one side said in one turn.
type Message struct {
	Role      string // user or assistant
	Text      string
	Reasoning string
	Calls     []ToolCall
	Results   []ToolResult
	Images    []Image
}

// ToolCall is a call of a tool. In a Reply, the server chooses the ID.
type ToolCall struct {
	ID, Name string
	Args     string // sent as it is, so it may be malformed on purpose
}

// ToolResult is a client's answer to a ToolCall.
type ToolResult struct {
	CallID, Text string
	IsError      bool // only Anthropic's format says
}

// Turn returns how often the model has spoken in this conversation.
func (r Request) Turn() int {
	turn := 0
	for _, m := range r.Messages {
		if m.Role == "assistant" {
			turn++
		}
	}
	return turn
}

// Prompt returns the user's opening turn.
func (r Request) Prompt() string { return r.Messages[0].Text }

// Last returns the latest turn's tool results and text.
func (r Request) Last() string {
	var last string
	message := r.Messages[len(r.Messages)-1]
	for _, result := range message.Results {
		last = join(last, result.Text)
	}
	return join(last, message.Text)
}

// HasTool reports whether the client offers a tool of that name.
func (r Request) HasTool(name string) bool { return slices.Contains(r.Tools, name) }

// Reply is what the model does about a request.
type Reply struct {
	Reasoning string // signed, and checked when it comes back
	Text      string
	Calls     []ToolCall
	Truncated bool // as is any text longer than the request's cap
	Refused   bool
	Reason    string  // for refusing, which only Anthropic's format has a field for
	Thinks    int     // tokens of thinking before the answer; a cap that is no higher leaves only thinking
	Dialect   Dialect // how a chat completions server departs from OpenAI's

	Usage   *meter.Usage // by default a token for every four bytes; never more output than the cap
	NoUsage bool

	Wait        <-chan struct{} // hold the answer until this closes or the client leaves
	Status      int             // refuse with this HTTP status
	Error       string          // the refusal's message; with no Status, an error event halfway through the reply
	Header      http.Header     // such as Retry-After
	ContextFull bool            // refuse in this API's words for an overflowing window
	Break       bool            // drop the connection halfway through the reply
	Stall       bool            // stop sending halfway through the reply
	Body        string          // with Status, the whole of the refusal
	Overloaded  bool            // an error event before any output
	Endless     Endless         // never finish the stream
}

// Say replies with text.
func Say(text string) Reply { return Reply{Text: text} }

// Python replies with one fenced block of code, as a planner does.
func Python(code string) Reply { return Say(text.Fence("python", strings.TrimLeft(code, "\n"))) }

// Call replies with a call of a tool. It panics if args cannot be JSON.
func Call(name string, args map[string]any) Reply { return Reply{}.And(name, args) }

// And adds a further call to the reply.
func (r Reply) And(name string, args map[string]any) Reply {
	if args == nil {
		args = map[string]any{}
	}
	r.Calls = append(slices.Clip(r.Calls), ToolCall{Name: name, Args: encode(args)})
	return r
}

// Fail refuses with an HTTP status, and tells the client to retry at once.
func Fail(status int) Reply {
	return Reply{Status: status, Header: http.Header{"Retry-After": {"0"}, "Retry-After-Ms": {"1"}}}
}

// Turns gives each conversation these replies in order, and then the last one for ever.
func Turns(replies ...Reply) Script {
	return func(r Request) Reply { return replies[min(r.Turn(), len(replies)-1)] }
}

// Rule is a script and the requests that it is for.
type Rule struct {
	Match  func(Request) bool
	Script Script
}

// When is for conversations whose system prompt or opening turn contains part.
func When(part string, script Script) Rule {
	return Rule{func(r Request) bool { return strings.Contains(r.System, part) || strings.Contains(r.Prompt(), part) }, script}
}

// Otherwise is for every request.
func Otherwise(script Script) Rule { return Rule{func(Request) bool { return true }, script} }

// Route follows the first rule that matches, and refuses the request if none does.
func Route(rules ...Rule) Script {
	return func(r Request) Reply {
		for _, rule := range rules {
			if rule.Match(r) {
				return rule.Script(r)
			}
		}
		return Reply{Status: http.StatusBadRequest, Error: fmt.Sprintf("the script has no rule for %q", text.Cut(r.Prompt(), 200))}
	}
}

// object is a JSON object that is being written.
type object = map[string]any

func encode(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(data)
}

func join(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + "\n" + b
}
