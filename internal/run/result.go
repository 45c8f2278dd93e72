package run

import (
	"errors"
	"slices"
	"syscall"
	"time"
)

// ErrCancelled is the cause with which a context stops a run for good, keeping
// its finished work. Any other cause only interrupts it, to be resumed.
var ErrCancelled = errors.New("cancelled on request")

// Status is the state or outcome of a run.
type Status string

// The statuses of a run.
const (
	Queued           Status = "queued"
	Running          Status = "running"
	AwaitingApproval Status = "awaiting_approval"
	Verified         Status = "verified"
	Unverified       Status = "unverified"
	Incomplete       Status = "incomplete"
	NoChanges        Status = "no_changes"
	NeedsInput       Status = "needs_input"
	Failed           Status = "failed"
	Cancelled        Status = "cancelled"
)

// Statuses returns every status, the unfinished ones first.
func Statuses() []Status {
	return []Status{Queued, Running, AwaitingApproval, Verified, Unverified, Incomplete, NoChanges, NeedsInput, Failed, Cancelled}
}

// Finished reports whether s is an outcome.
func (s Status) Finished() bool {
	return s != Queued && s != Running && s != AwaitingApproval
}

// Good reports whether s is an outcome that leaves nothing to do.
func (s Status) Good() bool {
	return s == Verified || s == Unverified || s == NoChanges
}

// Cause classifies what kept a run from a good outcome, so that its reader
// can be told what to do about it.
type Cause string

// The causes of a bad outcome.
const (
	CauseConfig      Cause = "config"       // the repository's config, or an unknown recipe, model or agent
	CauseSetup       Cause = "setup"        // setup fails on the base commit
	CauseModelKey    Cause = "model_key"    // the provider's key is missing or was rejected
	CauseModelSpend  Cause = "model_spend"  // the provider's account has no credit, or is at its spend limit
	CauseModel       Cause = "model"        // the provider failed or the model refused
	CauseBudget      Cause = "budget"       // run_budget_usd
	CauseDailyBudget Cause = "daily_budget" // daily_budget_usd
	CauseLimit       Cause = "limit"        // any other limit
	CauseScript      Cause = "script"       // a recipe raised
	CauseVerify      Cause = "verify"       // setup or verify fails on the result
	CauseThreads     Cause = "threads"      // a thread failed or stayed unmerged
	CauseWithheld    Cause = "withheld"     // the outgoing guard held a change back
	CauseDisk        Cause = "disk"         // the machine's disk is full
	CauseInternal    Cause = "internal"     // Swarm or its machine
)

// CauseOf classifies the errors that any part of Swarm can meet. The rest are CauseInternal.
func CauseOf(err error) Cause {
	if problem, ok := errors.AsType[*Problem](err); ok {
		return problem.Cause
	}
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return CauseDisk
	}
	return CauseInternal
}

// Result is the outcome of a run. Code derives every field but Summary, Title,
// Reply and Question, which are the script's words, and Undone, which is the agents'.
type Result struct {
	Status   Status `json:"status"`
	Cause    Cause  `json:"cause,omitempty"`
	Error    string `json:"error,omitempty"`
	Summary  string `json:"summary,omitempty"`
	Question string `json:"question,omitempty"`
	Config   string `json:"config,omitempty"` // the repository config that init found to pass

	Title     string   `json:"title,omitempty"`     // of the pull request
	Reply     string   `json:"reply,omitempty"`     // to whoever asked for a follow-up
	Undone    []string `json:"undone,omitempty"`    // what agents did not do, where the script never read that
	Describes bool     `json:"describes,omitempty"` // Summary is about the whole pull request, not only this run

	Base    string   `json:"base,omitempty"`
	Head    string   `json:"head,omitempty"`   // the commit to publish; empty when nothing changed
	Branch  string   `json:"branch,omitempty"` // where the caller put Head
	Changes []Change `json:"changes,omitempty"`
	Threads []Thread `json:"threads,omitempty"`

	Check      *Check     `json:"check,omitempty"` // the gate on Head, or the setup that failed on Base
	BaseFailed bool       `json:"base_failed,omitempty"`
	Withheld   []Withheld `json:"withheld,omitempty"`
	Blocked    []string   `json:"blocked,omitempty"` // hosts that the egress proxy refused
	Leaks      []Leak     `json:"leaks,omitempty"`
	Findings   []Finding  `json:"findings,omitempty"`

	// Retests are how the tests of earlier findings end on the commit under review, by those findings' ids.
	Retests map[string]Reproduction `json:"retests,omitempty"`

	// MergeLeftOut is what Thread.LeftOut is, for the merges of other people's commits.
	MergeLeftOut []Withheld `json:"merge_left_out,omitempty"`

	Script        string        `json:"script,omitempty"` // every cell that ran
	CostUSD       float64       `json:"cost_usd"`
	CostEstimated bool          `json:"cost_estimated,omitempty"` // a model had no known price, or a call reported no usage
	GuessedPrices []string      `json:"guessed_prices,omitempty"` // the models of the former kind
	Duration      time.Duration `json:"duration"`
	Fallbacks     []string      `json:"fallbacks,omitempty"` // the models that answered in place of others
	Unseen        []string      `json:"unseen,omitempty"`    // those that answered without the images that they were sent
}

// Partial reports whether the run is incomplete because work is still to be
// done, rather than only because its work fails the tests or was withheld.
func (r Result) Partial() bool {
	unmerged := slices.ContainsFunc(r.Threads, func(t Thread) bool { return !t.Merged && !t.Discarded && !t.SetAside })
	return r.Status == Incomplete && (unmerged || r.Cause != CauseVerify && r.Cause != CauseWithheld)
}

// Tests returns what the gate found out about single tests.
func (r Result) Tests() (s TestSummary) {
	if r.Check != nil {
		s = r.Check.Tests
	}
	return s
}

// Proof returns the proof of the change. It has no verdict unless the gate passed.
func (r Result) Proof() (p Proof) {
	if r.Check != nil {
		p = r.Check.Proof
	}
	return p
}

// Verdict returns the proof's verdict, or "" if the gate doubts the tests that it rests on.
func (r Result) Verdict() ProofVerdict {
	if proof := r.Proof(); r.Check.Doubt() == "" || proof.CommentsOnly {
		return proof.Verdict
	}
	return ""
}

// UnjudgedTests returns the changed tests that a reader should look at: those that
// were deleted and, if no proof has shown what the edits do, those that lost lines.
func (r Result) UnjudgedTests() []Change {
	judged := r.Proof().Verdict != "" && r.Check.Doubt() != DoubtNoCommand && !r.Check.Tests.Unsure
	return slices.DeleteFunc(slices.Clone(r.Changes), func(c Change) bool { return !c.OldTest || judged && c.Status != "deleted" })
}

// LeftOut returns, each once, the by-products of the threads that were not given up.
func (r Result) LeftOut() (all []Withheld) {
	for _, t := range r.Threads {
		for _, file := range t.LeftOut {
			if !t.Discarded && !t.SetAside {
				all = appendNew(all, file)
			}
		}
	}
	for _, file := range r.MergeLeftOut {
		all = appendNew(all, file)
	}
	return all
}

// Change is one file that differs between two commits.
type Change struct {
	Path    string `json:"path"`
	Status  string `json:"status"` // added, modified or deleted
	Added   int    `json:"added"`
	Removed int    `json:"removed"`
	OldTest bool   `json:"old_test,omitempty"` // a test that existed before, and has lost lines
}

// Withheld is a change that the outgoing guard kept from being published.
type Withheld struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
	Patch  string `json:"patch,omitempty"` // for a protected path, so that a person can apply it
}
