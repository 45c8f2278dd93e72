package render

import "swarmbot/internal/run"

// Progress is the view of a run that has not ended.
type Progress struct {
	Run
	Behind  bool // it waits for another run on the same issue or pull request
	Place   int  // it waits for a worker, and joined the queue at this place
	Leaks   []run.Leak
	Phase   run.Phase
	Note    string
	Wait    *run.Wait
	Threads []Thread
	Plan    string // the approved plan that it carries out

	Messages []Message
}

// Message is a message to a run. One that is neither heard nor held becomes a follow-up.
type Message struct {
	run.Message
	Heard bool
	Held  bool // the run was cancelled first, so only a retry would hear it
}

// At returns p for a run that has come as far as state.
func (p Progress) At(state run.State) Progress {
	p.Phase, p.Note, p.Wait, p.Threads = state.Phase, state.Note, state.Wait, nil
	p.Messages = nil
	for _, m := range state.Messages {
		p.Messages = append(p.Messages, Message{Message: m, Heard: true})
	}
	if state.Leaks != nil {
		p.Leaks = state.Leaks
	}
	for _, t := range state.Threads {
		t.Diff = "" // large, and not shown
		p.Threads = append(p.Threads, Thread{Thread: t, Live: true})
	}
	return p
}
