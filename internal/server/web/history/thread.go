package history

import (
	"slices"
	"strings"
	"time"

	"swarmbot/internal/run"
)

// pageBytes is how much of their transcripts, and again of their diffs, all
// threads together may show. It keeps the page of the largest run light enough
// to be fetched again every second.
const pageBytes = 400_000

// Thread is a thread with its transcript.
type Thread struct {
	run.Thread
	State   string // a run.ThreadState in the page's words, or stopped, cancelled or model_down
	Took    time.Duration
	Steps   []Step // the latest
	Total   int    // how many steps there are
	Focused bool
	Partial bool // early steps, or the diff, are left out
}

func (r *reader) thread(t run.Thread, options Options) Thread {
	steps := r.steps[t.ID]
	told := Thread{Thread: t, State: state(t, !options.Now.IsZero()), Total: len(steps), Focused: t.ID == options.Focus}
	if w := r.Wait; told.State == "working" && w != nil && w.Blocks() && w.Model == t.Model {
		told.State = "model_down"
	}
	if !t.Started.IsZero() {
		told.Took = max(r.watch.until(t.Finished, options.Now).Sub(t.Started), 0)
	}
	first := 0
	if share := pageBytes / (len(r.Threads) + len(r.Explorations)); !told.Focused {
		first = firstThatFits(steps, share)
		if len(t.Diff) > share {
			told.Diff = ""
		}
	}
	told.Partial = first > 0 || told.Diff != t.Diff
	for i, s := range steps[first:] {
		told.Steps = append(told.Steps, s.view(first+i+1))
		if s.Tool == "" && strings.TrimSpace(s.Text) == strings.TrimSpace(t.Report) {
			told.Report = "" // the transcript has it
		}
	}
	return told
}

func firstThatFits(steps []step, room int) int {
	const markup = 200 // what a step costs besides its text
	for i, s := range slices.Backward(steps) {
		if room -= markup + len(s.Text) + len(s.Output); room < 0 {
			return i + 1
		}
	}
	return 0
}

func state(t run.Thread, running bool) string {
	switch {
	case !t.Done() && !running:
		return "stopped"
	case !t.Done() && t.Started.IsZero():
		return "waiting"
	case !t.Done():
		return "working"
	case t.Merged:
		return "merged"
	case t.Discarded:
		return "discarded"
	case t.SetAside:
		return "set_aside"
	case t.Cancelled:
		return "cancelled"
	case !t.OK:
		return "failed"
	case len(t.Conflicts) > 0:
		return "conflict"
	}
	return "done"
}
