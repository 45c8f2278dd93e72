package orchestrator

import (
	"context"

	"swarmbot/internal/git/repo"
	"swarmbot/internal/git/workspace"
	"swarmbot/internal/llm/meter"
	"swarmbot/internal/run"
	"swarmbot/internal/tools"
)

// Job is a request and everything that running it takes.
//
// To resume a run, pass the same ID, Record, Attempt, commits and Settings. To
// retry it, raise Attempt: Trusted and Settings may then change, every limit
// starts afresh, and Base may change unless the run has commits on it.
type Job struct {
	ID        string
	Attempt   int // from 1
	Request   run.Request
	Record    Record
	Workspace *workspace.Workspace

	Trusted string // the default branch's commit: commands, recipes and instructions come from it
	Base    string // the commit that work starts from; ignored once the journal has commits on another
	Target  string // on a pull request, the commit of its base branch
	Carry   string // if set, a descendant of Base with an earlier run's work, which becomes this run's
	Fork    bool   // Base is a fork's commit

	// Mainline says that Base is on the branch that the config names in place of the default branch.
	Mainline bool

	// Settings come from Engine.Settings. If nil, they are resolved from Trusted.
	Settings *run.Settings

	Author repo.Identity
	Tools  []tools.Tool   // on top of the orchestrator's own
	Extra  map[string]any // further keys of the script's request dict
	Review Review

	// Resumable says that the caller comes back after an *llm.Outage. A long outage
	// then interrupts the run; otherwise it fails the calls that meet it.
	Resumable bool

	// Observe, if set, sees each event and the state it led to. It must not block.
	Observe func(run.Event, run.State)
}

// Record stores a run's journal and spending.
type Record interface {
	meter.Ledger
	// SetBudget caps the run's spending over all attempts, and the day's.
	SetBudget(runUSD, dailyUSD float64)
	Events(ctx context.Context) ([]run.Event, error)
	// Append stores events together or not at all.
	Append(ctx context.Context, events ...run.Event) error
}
