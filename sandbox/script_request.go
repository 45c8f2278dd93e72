package sandbox

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"sync"
)

// RequestKind says what a script asks its host for.
type RequestKind string

// The kinds of request, each with the fields of Request that it sets.
const (
	KindQuery  RequestKind = "query"  // llm_query: Context, Instruction, Model
	KindThread RequestKind = "thread" // thread: Task, Context, Agent, Model, Effort, Files, Message, HandOver
	KindMerge  RequestKind = "merge"  // merge_threads with no argument
	KindCall   RequestKind = "call"   // call_tool, verify, discard, ASK, a chosen merge: Calls, exactly one
	KindCalls  RequestKind = "calls"  // call_tools: Calls
)

// Request is something that a script waits for. Its fields come from inside
// the jail and deserve no trust.
type Request struct {
	Kind        RequestKind `json:"kind"`
	Task        string      `json:"task,omitempty"`
	Context     string      `json:"context,omitempty"`
	Instruction string      `json:"instruction,omitempty"`
	Agent       string      `json:"agent,omitempty"`
	Model       string      `json:"model,omitempty"`
	Effort      string      `json:"effort,omitempty"`
	Files       []string    `json:"files,omitempty"`
	Calls       []ToolCall  `json:"calls,omitempty"`
	Message     string      `json:"message,omitempty"`   // of the thread's commit
	HandOver    bool        `json:"hand_over,omitempty"` // its agent is to describe the pull request

	address address
	once    sync.Once
	deliver func(line []byte)
}

// ToolCall is one call of a tool, with its arguments as JSON decodes them.
type ToolCall struct {
	Name string         `json:"name"`
	Args map[string]any `json:"args"`
}

// Reply answers a Request of any kind. Its JSON is stable, and fit for storing.
type Reply struct {
	Text string `json:"text,omitempty"`
	// Error raises in the script. The exceptions are a thread and a call in a
	// batch, where a failure is data and this is its cause.
	Error string `json:"error,omitempty"`
	// OK is the verdict on a thread, a merge or a verify call.
	OK bool `json:"ok,omitempty"`

	ThreadID   string   `json:"thread_id,omitempty"`
	Files      []string `json:"files,omitempty"` // that the thread changed
	DurationMS int64    `json:"duration_ms,omitempty"`
	CostUSD    float64  `json:"cost_usd,omitempty"`

	// Title is the subject of a thread's commit message. Description is the pull
	// request's, from a thread that has finished what was handed over.
	Title       string `json:"title,omitempty"`
	Description string `json:"description,omitempty"`

	Merged    []string            `json:"merged,omitempty"`    // thread ids
	Conflicts map[string][]string `json:"conflicts,omitempty"` // paths by thread id

	// Results has one entry for each call of a batch. Without it, Error fails them all.
	Results []Reply `json:"results,omitempty"`
}

// Digest is a hash of what was asked. Equal requests have equal digests,
// whenever and by whichever runtime they were made.
func (r *Request) Digest() string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(r) // what came from JSON goes back to it
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// Answer replies to the request. It never blocks, may be called from any
// goroutine, and does nothing after the first time or once the script is gone.
// The script gets answers in the order of these calls.
func (r *Request) Answer(reply Reply) {
	r.once.Do(func() {
		line, err := encodeLine(r.answer(reply))
		if err != nil {
			refusal := Reply{Error: "sending the answer: " + err.Error(), ThreadID: reply.ThreadID}
			line, _ = encodeLine(r.answer(refusal)) // short, and holds only strings
		}
		r.deliver(line)
	})
}

// answer is reply as it goes on the wire.
func (r *Request) answer(reply Reply) object {
	switch r.Kind {
	case KindQuery:
		return object{"type": "llm_result", "id": r.address.ID, "result": reply.Text, "error": reply.Error}
	case KindThread:
		answer := object{
			"type": "thread_result", "id": r.address.ID, "result": reply.Text, "error": reply.Error,
			"success": reply.OK, "files_changed": reply.Files, "duration_ms": reply.DurationMS,
			"thread_id": reply.ThreadID, "cost_usd": reply.CostUSD,
		}
		if reply.Description != "" {
			answer["description"] = reply.Description
		}
		if reply.Title != "" {
			answer["title"] = reply.Title
		}
		return answer
	case KindMerge:
		return object{
			"type": "merge_result", "id": r.address.ID, "result": reply.Text, "error": reply.Error,
			"success": reply.OK, "merged": reply.Merged, "conflicts": reply.Conflicts,
		}
	case KindCall:
		answer := toolAnswer(reply)
		answer["seq"] = r.address.Seq
		if name := r.Calls[0].Name; name == "verify" || name == "merge" {
			answer["data"] = object{"ok": reply.OK, "error": reply.Error, "merged": reply.Merged, "conflicts": reply.Conflicts}
		}
		return answer
	}
	results := make([]object, len(r.Calls))
	for i := range results {
		if i < len(reply.Results) {
			results[i] = toolAnswer(reply.Results[i])
		} else {
			results[i] = object{"text": reply.Error, "is_error": true}
		}
	}
	return object{"seq": r.address.Seq, "results": results}
}

func toolAnswer(reply Reply) object {
	if reply.Error != "" {
		return object{"text": reply.Error, "is_error": true}
	}
	return object{"text": reply.Text, "is_error": false}
}
