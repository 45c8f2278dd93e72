package run

import (
	"encoding/json"
	"time"
)

// Event is one entry of a run's journal. Each group of fields below belongs to
// one kind of event.
type Event struct {
	// Any event can have these.
	At     time.Time     `json:"at"`
	Worked time.Duration `json:"worked,omitempty"` // the attempt's working time so far, over all its workers
	Phase  Phase         `json:"phase,omitempty"`
	Leak   Leak          `json:"leak,omitempty"`
	Unseen string        `json:"unseen,omitempty"` // a model that has answered without the images that it was sent
	// Checkpoint is set before work that is optional.
	Checkpoint *Checkpoint `json:"checkpoint,omitempty"`

	// An attempt begins: the first, or one more for each retry or approval.
	Attempt  int     `json:"attempt,omitempty"`
	Mode     Mode    `json:"mode,omitempty"`
	Base     string  `json:"base,omitempty"`
	SpentUSD float64 `json:"spent_usd,omitempty"` // by earlier attempts

	// The integration head moves. If Base is set too, the run's commits were made again on that one.
	Head     string     `json:"head,omitempty"`
	Absorbed string     `json:"absorbed,omitempty"` // somebody else's commit, now a parent of Head
	Withheld []Withheld `json:"withheld,omitempty"` // from the agent that resolved the conflicts with Absorbed
	LeftOut  []Withheld `json:"left_out,omitempty"` // likewise
	Returned bool       `json:"returned,omitempty"` // Head is the Checkpoint's, and what went wrong since does not count

	// Each of the others is a kind of its own.
	Inputs   bool     `json:"inputs,omitempty"` // Bundle holds what the script was started with
	Note     string   `json:"note,omitempty"`   // a line of progress
	Turn     *Turn    `json:"turn,omitempty"`
	Cell     *Cell    `json:"cell,omitempty"`
	Answer   *Answer  `json:"answer,omitempty"`
	Diverged bool     `json:"diverged,omitempty"` // a replay failed: earlier turns and answers are void
	Thread   *Thread  `json:"thread,omitempty"`   // the whole thread, each time it changes
	Step     *Step    `json:"step,omitempty"`
	Check    *Check   `json:"check,omitempty"`
	Finding  *Finding `json:"finding,omitempty"`
	Question string   `json:"question,omitempty"`
	Problem  *Problem `json:"problem,omitempty"`
	Wait     *Wait    `json:"wait,omitempty"`
	Blocked  string   `json:"blocked,omitempty"` // a host that the egress proxy refused
	Result   *Result  `json:"result,omitempty"`
	Message  *Message `json:"message,omitempty"` // it is about to go to a model for the first time
	Call     *Call    `json:"call,omitempty"`

	Exploration *Exploration            `json:"exploration,omitempty"` // the whole of it, each time it changes
	Retests     map[string]Reproduction `json:"retests,omitempty"`     // see Result.Retests

	// Bundle is stored beside the JSON and loaded only to resume. Unless Inputs or
	// Call is set, it is a git bundle with the commits that the event names.
	Bundle []byte `json:"-"`
}

// EventKind says what an event records.
type EventKind string

// The kinds of event. Most are named after the field that they set.
const (
	EventAttempt  EventKind = "attempt"
	EventInputs   EventKind = "inputs"
	EventTurn     EventKind = "turn"
	EventCell     EventKind = "cell"
	EventAnswer   EventKind = "answer"
	EventDiverged EventKind = "diverged"
	EventThread   EventKind = "thread"
	EventStep     EventKind = "step"
	EventHead     EventKind = "head"
	EventCheck    EventKind = "check"
	EventFinding  EventKind = "finding"
	EventQuestion EventKind = "question"
	EventProblem  EventKind = "problem"
	EventWait     EventKind = "wait"
	EventBlocked  EventKind = "blocked"
	EventResult   EventKind = "result"
	EventMessage  EventKind = "message"
	EventCall     EventKind = "call"
	EventNote     EventKind = "note"
	EventPhase    EventKind = "phase" // only the phase changes
	EventTick     EventKind = "tick"  // only working time has passed

	EventExploration EventKind = "exploration"
	EventRetests     EventKind = "retests"
)

var eventKinds = []struct {
	kind    EventKind
	matches func(*Event) bool
}{
	{EventAttempt, func(e *Event) bool { return e.Attempt != 0 }},
	{EventInputs, func(e *Event) bool { return e.Inputs }},
	{EventTurn, func(e *Event) bool { return e.Turn != nil }},
	{EventCell, func(e *Event) bool { return e.Cell != nil }},
	{EventAnswer, func(e *Event) bool { return e.Answer != nil }},
	{EventDiverged, func(e *Event) bool { return e.Diverged }},
	{EventThread, func(e *Event) bool { return e.Thread != nil }},
	{EventStep, func(e *Event) bool { return e.Step != nil }},
	{EventHead, func(e *Event) bool { return e.Head != "" }},
	{EventCheck, func(e *Event) bool { return e.Check != nil }},
	{EventFinding, func(e *Event) bool { return e.Finding != nil }},
	{EventExploration, func(e *Event) bool { return e.Exploration != nil }},
	{EventRetests, func(e *Event) bool { return e.Retests != nil }},
	{EventQuestion, func(e *Event) bool { return e.Question != "" }},
	{EventProblem, func(e *Event) bool { return e.Problem != nil }},
	{EventWait, func(e *Event) bool { return e.Wait != nil }},
	{EventBlocked, func(e *Event) bool { return e.Blocked != "" }},
	{EventResult, func(e *Event) bool { return e.Result != nil }},
	{EventMessage, func(e *Event) bool { return e.Message != nil }},
	{EventCall, func(e *Event) bool { return e.Call != nil }},
	{EventNote, func(e *Event) bool { return e.Note != "" }},
	{EventPhase, func(e *Event) bool { return e.Phase != "" }},
}

// EventKinds returns every kind of event.
func EventKinds() (all []EventKind) {
	for _, k := range eventKinds {
		all = append(all, k.kind)
	}
	return append(all, EventTick)
}

// Kind follows from the fields that e sets. It is not stored, so it cannot
// contradict them, and events of every release have one.
func (e Event) Kind() EventKind {
	for _, k := range eventKinds {
		if k.matches(&e) {
			return k.kind
		}
	}
	return EventTick
}

// Phase is the stage that a run has reached.
type Phase string

// The phases of a run.
const (
	Preparing Phase = "preparing"
	Planning  Phase = "planning"
	Working   Phase = "working"
	Verifying Phase = "verifying"
)

// Checkpoint is a good result that an attempt returns to if its further work ends worse.
type Checkpoint struct {
	Head    string `json:"head"`
	Summary string `json:"summary,omitempty"`
	Threads int    `json:"threads"`         // how many had been requested by then
	Cells   int    `json:"cells,omitempty"` // and how many of these had run
}

// Round says why the planner gets another turn although its work passes.
type Round string

// The planner gets each round once.
const (
	RoundWeakened Round = "weakened"
	RoundUntested Round = "untested"
)

// Problem is something that rules out a good outcome for the attempt.
type Problem struct {
	Cause   Cause  `json:"cause"`
	Message string `json:"message"`
	Thread  string `json:"thread,omitempty"` // the thread in which it occurred, if any
}

func (p *Problem) Error() string { return p.Message }

// Turn is one exchange with the planner.
type Turn struct {
	Prompt  string          `json:"prompt"`
	Repair  bool            `json:"repair,omitempty"` // Prompt reports a failed gate
	Round   Round           `json:"round,omitempty"`
	Text    string          `json:"text"`
	Stop    string          `json:"stop,omitempty"`    // why the reply ended, unless it was complete
	Message json.RawMessage `json:"message,omitempty"` // the reply as it goes back to the model
	Heard   int             `json:"heard,omitempty"`   // the number of the last Message in Prompt, if it has any
}

// Cell is one block of script. It is recorded when it starts and when it ends.
type Cell struct {
	Number int    `json:"number"` // from 1
	Code   string `json:"code"`
	Done   bool   `json:"done,omitempty"`
	Output string `json:"output,omitempty"`
	Failed bool   `json:"failed,omitempty"`
	Title  string `json:"title,omitempty"` // that it gave to FINAL
	Reply  string `json:"reply,omitempty"` // likewise
}

// Answer is the host's reply to one request of a script.
type Answer struct {
	Key   string          `json:"key"`           // the request's hash and occurrence
	Cell  int             `json:"cell"`          // the cell during which it was answered
	Seen  int             `json:"seen"`          // how many requests the script had made by then
	Bad   bool            `json:"bad,omitempty"` // failed, cancelled or over budget: a retry asks again
	Reply json.RawMessage `json:"reply"`
	Used  Usage           `json:"used,omitzero"`
}

// Usage counts the calls of a script that llm_queries and tool_calls limit.
type Usage struct {
	Queries   int `json:"queries,omitempty"`
	ToolCalls int `json:"tool_calls,omitempty"`
}
