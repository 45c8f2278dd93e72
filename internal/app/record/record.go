// Package record is a stored run together with what the GitHub side keeps about
// it. That JSON is stored, so a field may be added but never renamed.
package record

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"swarmbot/internal/app/fault"
	"swarmbot/internal/app/review/findings"
	"swarmbot/internal/run"
	"swarmbot/internal/store"
)

// Record is a stored run with its Origin and State decoded.
type Record struct {
	store.Run
	Origin
	State
}

// Origin is what started a run. It never changes.
type Origin struct {
	At      time.Time `json:"at"` // by GitHub's clock
	Sender  string    `json:"sender,omitempty"`
	ByBot   bool      `json:"by_bot,omitempty"`   // Sender is a bot
	Label   string    `json:"label,omitempty"`    // the label that started it
	ReplyTo int64     `json:"reply_to,omitempty"` // the review thread where it was asked for
	Knows   []string  `json:"knows,omitempty"`    // the runs whose results the frozen discussion holds

	Commit  string `json:"commit,omitempty"`  // the commit to review
	Against string `json:"against,omitempty"` // the base branch that the review was asked for
	Quiet   bool   `json:"quiet,omitempty"`   // an automatic review or a schedule's run, which posts no progress comment

	Repairs string `json:"repairs,omitempty"` // the commit on which CI failed
}

// State is what a run has done on GitHub, over all its attempts.
type State struct {
	BranchPlan BranchPlan `json:"site,omitzero"`
	Pushed     Push       `json:"pushed,omitzero"`      // the last push to BranchPlan.Branch
	Opened     int        `json:"opened,omitempty"`     // the pull request that the run opened
	Described  string     `json:"described,omitempty"`  // the digest of its description, which only earlier releases recorded
	Titled     string     `json:"titled,omitempty"`     // the title that the run gave to its pull request
	ReportedAt time.Time  `json:"reported_at,omitzero"` // when the last outcome showed, by GitHub's clock
	Bases      []string   `json:"bases,omitempty"`      // the commits that its work was to be moved onto, oldest first
	// LeftBehind holds the branches that were pushed on commits which the base has dropped since.
	LeftBehind []string `json:"left_behind,omitempty"`
	Prefix     string   `json:"prefix,omitempty"`     // of its branches; empty for the default
	FlatNames  bool     `json:"flat_names,omitempty"` // its branches have no slash, because a branch such as swarm is in the way
	Issue      int      `json:"issue,omitempty"`      // of its schedule
	// Whether the run replaced the title, and the description, of a pull request that was already open.
	Retitled    bool `json:"retitled,omitempty"`
	Redescribed bool `json:"redescribed,omitempty"`
	fault.Backoff

	Known []findings.Finding `json:"known,omitzero"` // what a review's script was told of earlier ones
}

// Push is a head that is on GitHub.
type Push struct {
	Head   string `json:"head"`   // as the engine made it
	Commit string `json:"commit"` // as GitHub has it, which differs for signed commits
}

// BranchPlan is where a run's work goes. It is chosen together with the
// attempt's base, when the run's turn comes rather than at the trigger, so that
// a queued run builds on the one before it.
type BranchPlan struct {
	Branch string `json:"branch"`         // takes the commits
	Pull   int    `json:"pull,omitempty"` // the open pull request of Branch
	Into   string `json:"into,omitempty"` // with no Pull: the base of the one to open
	// Base is set if Into was chosen by name, and so does not follow the default
	// branch. The first release stored a commit under the key "base".
	Base string `json:"named_base,omitempty"`

	Shown *run.Pull `json:"shown,omitempty"` // Pull, as the models see it

	Planning   bool `json:"planning,omitempty"`   // the attempt only makes a plan
	Unapproved bool `json:"unapproved,omitempty"` // nobody has agreed to copy the base here from its fork
	Premature  bool `json:"premature,omitempty"`  // a CI repair of work that is not all there yet

	Background []run.Comment `json:"background,omitempty"` // what the frozen discussion lacks
}

// NeedsApproval reports whether the run will stop for approval before it changes anything.
func (p BranchPlan) NeedsApproval() bool { return p.Planning || p.Unapproved }

// Decode returns the record of a stored run.
func Decode(stored store.Run) (Record, error) {
	r := Record{Run: stored}
	err := json.Unmarshal(stored.Origin, &r.Origin)
	if err == nil && len(stored.State) > 0 {
		err = json.Unmarshal(stored.State, &r.State)
	}
	if err != nil {
		return r, fmt.Errorf("reading run %s: %w", stored.ID, err)
	}
	return r, nil
}

// Pull returns the pull request that the run opened or adds to, or 0.
func (r Record) Pull() int { return cmp.Or(r.Opened, r.BranchPlan.Pull) }

// Changes reports whether the run changes code, or plans to.
func (r Record) Changes() bool { return r.Request.Mode.Changes() }
