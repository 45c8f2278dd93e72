// Package history turns a run's journal into what its page shows: the script
// turn by turn, each thread with its transcript, and a timeline of it all.
package history

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"swarmbot/internal/run"
)

// History is a run as far as it has come.
type History struct {
	Phase    run.Phase
	Note     string
	Wait     *run.Wait
	Script   []Entry
	Threads  []Thread
	Checks   []Check
	Findings []run.Finding
	Blocked  []string
	Leaks    []run.Leak
	Timeline Timeline
}

// Entry is a turn of the planner or a cell of the script.
type Entry struct {
	Turn *Turn
	Cell *run.Cell
}

// Turn is one reply of the planner.
type Turn struct {
	Number int
	Prompt string
	Repair bool
	Round  run.Round // comes before Repair, which the round for weakened tests has too
	Words  string    // the reply without its code, which follows as cells
	Stop   string

	after, attempt int // how many cells came before it, and in which attempt
}

// reader folds a journal.
type reader struct {
	run.State
	turns    []Turn
	lastCell int // the number of the latest cell since the script began
	steps    map[string][]step
	asked    map[string]time.Time // when each thread was requested
	watch    stopwatch
}

// Options say how to read a journal.
type Options struct {
	Now   time.Time // zero unless the run is under way
	Focus string    // the thread that is told in full, however long
	Check int       // likewise, the number of a check
}

// Read returns the history of a journal.
func Read(journal []run.Event, options Options) History {
	r := reader{steps: map[string][]step{}, asked: map[string]time.Time{}}
	for _, e := range journal {
		r.read(e)
	}
	threads := make([]Thread, len(r.Threads)+len(r.Explorations))
	for i, t := range r.Agents() {
		threads[i] = r.thread(t, options)
	}
	return History{
		Phase: r.Phase, Note: r.Note, Wait: r.Wait, Script: r.script(), Threads: threads, Checks: r.checks(options.Check),
		Findings: r.Findings, Blocked: r.Blocked, Leaks: r.Leaks, Timeline: r.timeline(threads, options.Now),
	}
}

func (r *reader) read(e run.Event) {
	r.Apply(e)
	r.watch.read(e)
	if e.Attempt != 0 {
		r.lastCell = 0
	}
	if e.Diverged {
		r.lastCell, r.turns = 0, nil
	}
	if e.Cell != nil {
		r.lastCell = e.Cell.Number
	}
	if e.Turn != nil {
		r.readTurn(*e.Turn)
	}
	t := e.Thread
	if e.Exploration != nil {
		t = &e.Exploration.Thread
	}
	if t != nil && t.Started.IsZero() && !t.Done() {
		r.asked[t.ID], r.steps[t.ID] = e.At, nil // asked for again, it starts afresh
	}
	if e.Step != nil {
		r.steps[e.Step.Thread] = append(r.steps[e.Step.Thread], step{*e.Step, e.At})
	}
}

var codeBlock = regexp.MustCompile("(?ms)^```(?i:python3?|py|repl)[ \t]*\n.*?^```[ \t]*$")

// readTurn adds a turn. A replay records its cells again but not its turns, so
// a new turn outdates whatever an earlier attempt did from that point on.
func (r *reader) readTurn(t run.Turn) {
	r.Cells = r.Cells[:min(r.lastCell, len(r.Cells))]
	r.turns = slices.DeleteFunc(r.turns, func(old Turn) bool {
		return old.after > r.lastCell || old.after == r.lastCell && old.attempt != r.Attempt
	})
	r.turns = append(r.turns, Turn{
		Number: len(r.turns) + 1, Prompt: t.Prompt, Repair: t.Repair, Round: t.Round, Stop: t.Stop,
		Words: strings.TrimSpace(codeBlock.ReplaceAllString(t.Text, "")), after: r.lastCell, attempt: r.Attempt,
	})
}

func (r *reader) script() []Entry {
	var script []Entry
	turns := r.turns
	for i := 0; i <= len(r.Cells); i++ {
		for ; len(turns) > 0 && turns[0].after <= i; turns = turns[1:] {
			script = append(script, Entry{Turn: &turns[0]})
		}
		if i < len(r.Cells) {
			script = append(script, Entry{Cell: &r.Cells[i]})
		}
	}
	return script
}

// UpTo returns the journal as it stood at the end of an attempt. One that
// ended before it recorded anything still gets its beginning.
func UpTo(journal []run.Event, attempt int) []run.Event {
	if later := slices.IndexFunc(journal, func(e run.Event) bool { return e.Attempt > attempt }); later >= 0 {
		journal = journal[:later]
	}
	if len(journal) == 0 || slices.ContainsFunc(journal, func(e run.Event) bool { return e.Attempt == attempt }) {
		return slices.Clip(journal)
	}
	return append(slices.Clip(journal), run.Event{At: journal[len(journal)-1].At, Attempt: attempt})
}

// ClosingEvents returns the events that bring a journal up to its published result:
// the branches on which threads were kept and, if the journal is past
// retention, whatever else the result remembers.
func ClosingEvents(result run.Result, pruned bool) []run.Event {
	var events []run.Event
	for _, t := range result.Threads {
		events = append(events, run.Event{Thread: &t})
	}
	for _, finding := range result.Findings {
		events = append(events, run.Event{Finding: &finding})
	}
	if pruned {
		events = append(events, run.Event{Check: result.Check})
	}
	if pruned && result.Script != "" {
		events = append(events, run.Event{Cell: &run.Cell{Number: 1, Code: result.Script, Done: true}})
	}
	return events
}
