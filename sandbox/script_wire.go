package sandbox

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
)

// Bounds on what a runtime can make its host hold.
const (
	maxLine       = 64 << 20
	maxLineValues = 200_000   // decoded, a value takes many times its length
	maxPending    = 10_000    // requests not yet answered
	maxBacklog    = 256 << 20 // the bytes of those requests; likewise of answers not yet read
)

var (
	errLongLine     = errors.New("a protocol line is longer than the limit of 64 MB")
	errManyRequests = errors.New("the script's open requests pass the limit of 10,000, or of 256 MB")
)

type object = map[string]any

// address pairs an answer with its request.
type address struct {
	ID  string `json:"id"`
	Seq int64  `json:"seq"`
}

// wireMessage has the fields of everything that a runtime sends.
type wireMessage struct {
	Type string `json:"type"`
	address

	SubContext  string     `json:"sub_context"`
	Instruction string     `json:"instruction"`
	Task        string     `json:"task"`
	Context     string     `json:"context"`
	Agent       string     `json:"agent_backend"`
	Model       string     `json:"model"`
	Effort      string     `json:"effort"`
	Message     string     `json:"message"`
	HandOver    bool       `json:"hand_over"`
	Files       []string   `json:"files"`
	Call        *ToolCall  `json:"call"`
	Calls       []ToolCall `json:"calls"` // after a one-shot script a count, which the host keeps for itself

	Done   bool    `json:"done"`
	Stdout string  `json:"stdout"`
	Stderr string  `json:"stderr"`
	Final  *string `json:"final_value"`
	Title  string  `json:"final_title"`
	Reply  string  `json:"final_reply"`
	Failed bool    `json:"failed"`
	Error  string  `json:"error"`
	Limit  string  `json:"limit"`

	typeError *json.UnmarshalTypeError // the first value that its field cannot hold
}

// decodeLine returns nil for a line that is no message.
func decodeLine(line []byte) (*wireMessage, error) {
	if len(line) > maxLineValues && countValues(line) > maxLineValues {
		return nil, fmt.Errorf("a protocol line holds more than the limit of %d values", maxLineValues)
	}
	m := &wireMessage{}
	if err := json.Unmarshal(line, m); err != nil && !errors.As(err, &m.typeError) {
		m = nil
	}
	return m, nil
}

// countValues is about how many values there are in a line of JSON.
func countValues(line []byte) (n int) {
	inString := false
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case !inString && (c == ',' || c == '[' || c == '{'):
			n++
		}
	}
	return n
}

// request returns nil unless the message asks for an answer.
func (m *wireMessage) request() *Request {
	r := &Request{address: m.address}
	switch {
	case m.Type == "llm_query":
		r.Kind, r.Context, r.Instruction, r.Model = KindQuery, m.SubContext, m.Instruction, m.Model
	case m.Type == "thread_request":
		r.Kind, r.Task, r.Context, r.Agent, r.Model, r.Files = KindThread, m.Task, m.Context, m.Agent, m.Model, m.Files
		r.Effort, r.Message, r.HandOver = m.Effort, m.Message, m.HandOver
	case m.Type == "merge_request":
		r.Kind = KindMerge
	case m.Type == "" && m.Call != nil:
		r.Kind, r.Calls = KindCall, []ToolCall{*m.Call}
	case m.Type == "" && m.Calls != nil:
		r.Kind, r.Calls = KindCalls, m.Calls
	default:
		return nil
	}
	return r
}

func encodeLine(message object) ([]byte, error) {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(message); err != nil {
		return nil, err
	}
	if line.Len() > maxLine {
		return nil, errLongLine
	}
	return line.Bytes(), nil
}

// lineSplitter passes on each line that is written to it, with its line end.
// The line is valid only during the call. After an error it is broken.
type lineSplitter struct {
	receive func(line []byte) error
	fail    func(error)
	partial []byte
}

func (s *lineSplitter) Write(data []byte) (int, error) {
	if err := s.split(data); err != nil {
		s.fail(err)
		return 0, err
	}
	return len(data), nil
}

func (s *lineSplitter) split(data []byte) error {
	for line := range bytes.Lines(data) {
		if len(s.partial)+len(line) > maxLine+len("\n") {
			return errLongLine
		}
		if line[len(line)-1] != '\n' {
			s.partial = append(s.partial, line...)
			return nil
		}
		if s.partial != nil {
			line, s.partial = append(s.partial, line...), nil
		}
		if err := s.receive(line); err != nil {
			return err
		}
	}
	return nil
}

// outbox is a runtime's standard input. Writers never wait for the reader.
type outbox struct {
	mu      sync.Mutex
	changed sync.Cond
	queue   [][]byte
	size    int
	closed  bool
}

func newOutbox() *outbox {
	o := &outbox{}
	o.changed.L = &o.mu
	return o
}

// push takes data over. It reports false if the reader has fallen too far behind.
func (o *outbox) push(data []byte) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.size > maxBacklog {
		return false
	}
	if !o.closed {
		o.queue, o.size = append(o.queue, data), o.size+len(data)
		o.changed.Signal()
	}
	return true
}

// close ends the input after what is queued.
func (o *outbox) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	o.changed.Signal()
}

func (o *outbox) Read(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for len(o.queue) == 0 {
		if o.closed {
			return 0, io.EOF
		}
		o.changed.Wait()
	}
	n := copy(p, o.queue[0])
	o.size -= n
	if o.queue[0] = o.queue[0][n:]; len(o.queue[0]) == 0 {
		o.queue[0], o.queue = nil, o.queue[1:]
	}
	return n, nil
}
