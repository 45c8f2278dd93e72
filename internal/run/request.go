// Package run has the types of a run that all packages share: what was asked,
// its lifecycle and attempts, the events of its journal, and its result. Their
// JSON is stored, so a field may be added but never renamed.
package run

import (
	"crypto/rand"
	"strings"

	"swarmbot/internal/config"
)

// NewID returns an id for a run, fit for a branch name and a URL.
func NewID() string {
	return strings.ToLower(rand.Text()[:10])
}

// Kind says where a request was made.
type Kind string

// The kinds of request. Scripts see them as request["kind"].
const (
	KindIssue       Kind = "issue"
	KindPullRequest Kind = "pull_request"
	KindLocal       Kind = "local"
	KindSchedule    Kind = "schedule"
)

// Mode says what a run may do.
type Mode string

// The modes of a run. Only ModeChange leaves commits.
const (
	ModeChange Mode = "change"
	ModePlan   Mode = "plan"
	ModeAsk    Mode = "ask"
	ModeReview Mode = "review"
	ModeInit   Mode = "init" // has threads, whose work is thrown away
)

// Changes reports whether a run in this mode changes code, or plans to.
func (m Mode) Changes() bool { return m == ModeChange || m == ModePlan }

// Request is what was asked, frozen at the trigger.
type Request struct {
	Kind         Kind      `json:"kind"`
	Mode         Mode      `json:"mode"`
	Repo         string    `json:"repo"` // owner/name, or the name of a local directory
	RepoURL      string    `json:"repo_url,omitempty"`
	Number       int       `json:"number,omitempty"`
	Title        string    `json:"title"`
	Body         string    `json:"body"`
	Instructions string    `json:"instructions"`
	Labels       []string  `json:"labels,omitempty"`
	Author       string    `json:"author,omitempty"`
	Discussion   []Comment `json:"discussion,omitempty"`
	Plan         string    `json:"plan,omitempty"` // an approved plan to carry out

	Recipe string `json:"recipe,omitempty"` // empty or "solve": the planner
	Script string `json:"script,omitempty"` // a recipe's source, given in place of a name

	Model     string  `json:"model,omitempty"`
	Agent     string  `json:"agent,omitempty"`
	BudgetUSD float64 `json:"budget_usd,omitempty"`

	Effort config.Effort `json:"effort,omitempty"`
	Repair bool          `json:"repair,omitempty"` // it mends an earlier run's work, which failed CI

	Tests []TestFile `json:"tests,omitempty"` // of a review's findings, to be committed with their fix

	Redacted bool `json:"redacted,omitempty"` // one of the server's secrets was taken out of it

	Base string `json:"base,omitempty"` // the branch to start from and propose to, in place of the config's

	Pull *Pull `json:"-"` // the open pull request that takes the work; set for each attempt
}

// RecipeName returns the recipe that the request names or that its mode implies. "solve" is the planner.
func (r Request) RecipeName() string {
	switch {
	case r.Recipe != "":
		return r.Recipe
	case r.Mode == ModeAsk, r.Mode == ModeReview:
		return string(r.Mode)
	}
	return "solve"
}

// Pull is the pull request that a follow-up adds to, as it was when the run's turn came.
type Pull struct {
	Number      int    `json:"number"`
	Ours        bool   `json:"ours,omitempty"` // Swarm opened it, and keeps its words up to date
	Title       string `json:"title,omitempty"`
	Description string `json:"description,omitempty"`
}

// Comment is one contribution to the discussion around a request.
type Comment struct {
	Author string `json:"author"`
	Where  string `json:"where,omitempty"` // such as "src/app.go, lines 10-12" or "issue #7"
	Body   string `json:"body"`
}
