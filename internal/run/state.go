package run

import (
	"cmp"
	"slices"
	"time"
)

// State is the result of applying a run's events so far.
type State struct {
	// These start afresh with each attempt.
	Attempt        int
	Started        time.Time
	Worked         time.Duration
	Used           Usage
	SpentUSD       float64 // by earlier attempts
	EarlierThreads int     // how many of Threads earlier attempts asked for
	Checks         []Check
	Question       string
	Problems       []Problem // oldest first
	Checkpoint     *Checkpoint
	Wait           *Wait   // set while a model is down
	Result         *Result // set once the attempt has ended

	Base      string
	BaseSince int // the attempt that moved the run to Base; 0 if it began there
	Phase     Phase
	Note      string // the latest line of progress
	Head      string // empty until something is merged
	Absorbed  []string
	Withheld  []Withheld // in the merges of Absorbed
	LeftOut   []Withheld // likewise
	Cells     []Cell
	Threads   []Thread // in the order requested
	Unread    []string // the threads that have ended since the planner's last turn, with something undone
	Findings  []Finding
	Blocked   []string
	Leaks     []Leak
	Repairing bool     // the planner has been sent back to mend its work
	Fallbacks []string // the models that have answered in place of others
	Messages  []Message
	Unseen    []string // the models that have answered without images

	Explorations []Exploration // in the order requested
	Retests      map[string]Reproduction
}

// StateOf returns the state that events lead to.
func StateOf(events []Event) (s State) {
	for _, e := range events {
		s.Apply(e)
	}
	return s
}

// Apply advances s by one event.
func (s *State) Apply(e Event) {
	s.Worked = max(s.Worked, e.Worked)
	if e.Phase != "" {
		s.Phase, s.Note = e.Phase, ""
	}
	if e.Leak != "" {
		s.Leaks = appendNew(s.Leaks, e.Leak)
	}
	if e.Unseen != "" {
		s.Unseen = appendNew(s.Unseen, e.Unseen)
	}
	s.Note, s.Checkpoint = cmp.Or(e.Note, s.Note), cmp.Or(e.Checkpoint, s.Checkpoint)

	switch e.Kind() {
	case EventAttempt:
		s.beginAttempt(e)
	case EventTurn:
		s.Repairing, s.Unread = s.Repairing || e.Turn.Repair, nil
		if e.Turn.Heard > 0 {
			s.Checkpoint = nil // the work that follows was asked for, so it is not optional
		}
	case EventMessage:
		s.Messages = appendNew(s.Messages, *e.Message)
	case EventCell:
		// A cell that runs again, in a retry, replaces those that followed it.
		s.Cells = append(s.Cells[:min(max(e.Cell.Number-1, 0), len(s.Cells))], *e.Cell)
	case EventAnswer:
		s.Used.Queries += e.Answer.Used.Queries
		s.Used.ToolCalls += e.Answer.Used.ToolCalls
	case EventThread:
		if old, _ := s.Thread(e.Thread.ID); e.Thread.Undone != "" && !old.Done() {
			s.Unread = appendNew(s.Unread, e.Thread.ID)
		}
		s.putThread(*e.Thread)
	case EventHead:
		if s.Head = e.Head; e.Base != "" {
			s.Base, s.Absorbed = e.Base, nil
		}
		s.Withheld, s.LeftOut = append(s.Withheld, e.Withheld...), append(s.LeftOut, e.LeftOut...)
		if e.Returned {
			s.returnToCheckpoint()
		}
		if e.Absorbed != "" {
			s.Absorbed = appendNew(s.Absorbed, e.Absorbed)
		}
	case EventCheck:
		s.Checks = append(s.Checks, *e.Check)
	case EventFinding:
		s.putFinding(*e.Finding)
	case EventExploration:
		s.putExploration(*e.Exploration)
	case EventRetests:
		s.Retests = e.Retests
	case EventQuestion:
		s.Question = e.Question
	case EventProblem:
		s.Problems = appendNew(s.Problems, *e.Problem)
	case EventWait:
		s.applyWait(*e.Wait)
	case EventBlocked:
		s.Blocked = appendNew(s.Blocked, e.Blocked)
	case EventResult:
		// In older journals only the result names the base.
		s.Result, s.Base = e.Result, cmp.Or(s.Base, e.Result.Base)
	}
}

func (s *State) beginAttempt(e Event) {
	if e.Base != "" && s.Base != "" && e.Base != s.Base {
		s.BaseSince = e.Attempt
	}
	s.Base = cmp.Or(e.Base, s.Base)
	s.Attempt, s.Started, s.SpentUSD, s.EarlierThreads = e.Attempt, e.At, e.SpentUSD, len(s.Threads)
	s.Wait = nil
	s.Worked, s.Used, s.Checks, s.Question, s.Problems, s.Checkpoint, s.Result = 0, Usage{}, nil, "", nil, nil, nil
}

// returnToCheckpoint forgets what went wrong since, and what was said of the work that is set aside.
func (s *State) returnToCheckpoint() {
	s.Problems, s.Question = nil, ""
	for i := range s.Cells {
		if s.Checkpoint != nil && i >= s.Checkpoint.Cells {
			s.Cells[i].Title, s.Cells[i].Reply = "", ""
		}
	}
}

// UnreadThreads returns the threads that Unread names.
func (s State) UnreadThreads() []Thread {
	return slices.DeleteFunc(slices.Clone(s.Threads), func(t Thread) bool { return t.Undone == "" || !slices.Contains(s.Unread, t.ID) })
}

// putThread adds or replaces a thread. Stranded work that it replaces moves to Earlier.
func (s *State) putThread(t Thread) {
	i, found := s.findThread(t.ID)
	if !found {
		s.Threads = slices.Insert(s.Threads, i, t)
		return
	}
	old := s.Threads[i]
	earlier := old.Earlier
	if old.Stranded() && old.Commit != t.Commit {
		earlier = append(slices.Clip(earlier), EarlierWork{Attempt: old.Attempt, Commit: old.Commit, Files: old.Files})
	}
	if len(t.Earlier) < len(earlier) {
		t.Earlier = earlier
	}
	s.Threads[i] = t
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// BuiltOnBase reports whether the run has commits.
func (s State) BuiltOnBase() bool {
	return s.Head != "" || slices.ContainsFunc(s.Threads, Thread.hasCommits)
}

// Thread returns the thread with the given id.
func (s State) Thread(id string) (Thread, bool) {
	if i, ok := s.findThread(id); ok {
		return s.Threads[i], true
	}
	return Thread{}, false
}

func (s State) findThread(id string) (int, bool) {
	return slices.BinarySearchFunc(s.Threads, id, func(t Thread, id string) int {
		return cmp.Or(cmp.Compare(len(t.ID), len(id)), cmp.Compare(t.ID, id))
	})
}

// Clone returns a copy that later events do not change.
func (s State) Clone() State {
	s.Cells, s.Threads = slices.Clone(s.Cells), slices.Clone(s.Threads)
	s.Explorations = slices.Clone(s.Explorations)
	return s
}
