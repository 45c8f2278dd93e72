package run

import (
	"slices"
	"time"
)

// Thread is one agent's work on one task.
type Thread struct {
	ID      string `json:"id"` // t1, t2, ... in the order requested
	Key     string `json:"key,omitempty"`
	Attempt int    `json:"attempt,omitempty"`
	Task    string `json:"task"`
	Agent   string `json:"agent,omitempty"`
	Model   string `json:"model,omitempty"`
	Effort  string `json:"effort,omitempty"` // as the script asked for it

	Started  time.Time `json:"started,omitzero"` // zero while it waits for a slot
	Finished time.Time `json:"finished,omitzero"`

	OK        bool     `json:"ok,omitempty"`
	Error     string   `json:"error,omitempty"`
	Cancelled bool     `json:"cancelled,omitempty"` // it is not OK because the run was cancelled
	Report    string   `json:"report,omitempty"`    // the agent's own words
	Base      string   `json:"base,omitempty"`      // the commit it started from
	Commit    string   `json:"commit,omitempty"`    // empty when it changed nothing
	Files     []string `json:"files,omitempty"`
	Diff      string   `json:"diff,omitempty"` // shortened
	CostUSD   float64  `json:"cost_usd,omitempty"`

	Message     string `json:"message,omitempty"`     // of Commit, by the script or the agent; empty if neither gave one
	Description string `json:"description,omitempty"` // of the pull request, by an agent that was handed the whole request
	Undone      string `json:"undone,omitempty"`      // the part of the agent's words that says what it did not do

	Withheld  []Withheld `json:"withheld,omitempty"`
	LeftOut   []Withheld `json:"left_out,omitempty"`  // changed files that are not committed, and do not affect the outcome
	Conflicts []string   `json:"conflicts,omitempty"` // the files that conflicted when it was merged
	Merged    bool       `json:"merged,omitempty"`
	Discarded bool       `json:"discarded,omitempty"`
	SetAside  bool       `json:"set_aside,omitempty"` // its work was optional, and the result goes without it
	Branch    string     `json:"branch,omitempty"`    // the side branch on which the caller keeps Commit

	Earlier []EarlierWork `json:"earlier,omitempty"` // oldest first
}

// EarlierWork is the stranded work of a thread that a later attempt ran again.
type EarlierWork struct {
	Attempt int      `json:"attempt"`
	Commit  string   `json:"commit"`
	Files   []string `json:"files,omitempty"`
	Branch  string   `json:"branch,omitempty"` // the side branch on which the caller keeps Commit
}

// ThreadState is how far a thread has come.
type ThreadState string

// The states of a thread. A later attempt can run a failed thread again.
const (
	ThreadWaiting    ThreadState = "waiting" // for a slot
	ThreadRunning    ThreadState = "running"
	ThreadFailed     ThreadState = "failed"
	ThreadFinished   ThreadState = "finished"   // and not merged yet
	ThreadConflicted ThreadState = "conflicted" // finished, with a conflict that is not resolved
	ThreadMerged     ThreadState = "merged"
	ThreadDiscarded  ThreadState = "discarded"
	ThreadSetAside   ThreadState = "set_aside"
)

// State follows from the stored fields, so threads of every release have one.
func (t Thread) State() ThreadState {
	switch {
	case t.Discarded:
		return ThreadDiscarded
	case t.SetAside:
		return ThreadSetAside
	case t.Merged:
		return ThreadMerged
	case !t.Done() && t.Started.IsZero():
		return ThreadWaiting
	case !t.Done():
		return ThreadRunning
	case !t.OK:
		return ThreadFailed
	case len(t.Conflicts) > 0:
		return ThreadConflicted
	}
	return ThreadFinished
}

// Done reports whether the thread's agent has ended.
func (t Thread) Done() bool { return !t.Finished.IsZero() }

// Stranded reports whether the thread holds work that is neither in the run's
// head nor discarded. The caller must keep its Commit on a side branch.
func (t Thread) Stranded() bool { return t.Commit != "" && !t.Merged && !t.Discarded }

func (t Thread) hasCommits() bool { return t.Commit != "" || len(t.Earlier) > 0 }

// Step is one entry of an agent's transcript.
type Step struct {
	Thread string `json:"thread"`
	Tool   string `json:"tool,omitempty"` // empty: Text is what the agent said
	Text   string `json:"text"`           // for a tool, its input
	Output string `json:"output,omitempty"`
}

// BuiltOnBase reports whether the run has commits. If so, later attempts must keep its base.
func (r Result) BuiltOnBase() bool {
	return r.Head != "" || slices.ContainsFunc(r.Threads, Thread.hasCommits)
}

// WithSideBranches returns r with a branch for the stranded work of every
// attempt, and the commit that the caller must put on each of those branches.
func (r Result) WithSideBranches(name func(thread, commit string) string) (Result, map[string]string) {
	commits := map[string]string{}
	keep := func(thread, commit string) string {
		branch := name(thread, commit)
		commits[branch] = commit
		return branch
	}
	r.Threads = slices.Clone(r.Threads)
	for i := range r.Threads {
		t := &r.Threads[i]
		t.Earlier = slices.Clone(t.Earlier)
		for j, work := range t.Earlier {
			t.Earlier[j].Branch = keep(t.ID, work.Commit)
		}
		if t.Stranded() {
			t.Branch = keep(t.ID, t.Commit)
		}
	}
	return r, commits
}
