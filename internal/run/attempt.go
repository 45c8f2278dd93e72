package run

// Reason is why an attempt began. A resume begins none: it keeps all of the
// attempt that was interrupted.
type Reason string

// The reasons for an attempt.
const (
	ReasonFirst    Reason = "first"
	ReasonAnswer   Reason = "answer" // the first attempt of a run that takes up the work of one that asked a question
	ReasonRetry    Reason = "retry"
	ReasonApproval Reason = "approval"
)

// Attempt is one try at a run. Each of its fields is set once.
type Attempt struct {
	Number int
	Reason Reason
	By     string // who asked for the retry or gave the approval

	// Trusted is the default branch's commit, from which the config comes. It is
	// empty until the attempt is prepared, and Start is the last attempt's till then.
	Trusted string
	Start
	// Settings include the time limit. The journal has the working time used so far.
	Settings *Settings
}

// Prepared reports whether the attempt's commits and settings have been chosen.
func (a Attempt) Prepared() bool { return a.Trusted != "" }

// Start is the commits that an attempt starts from.
type Start struct {
	Base    string
	Target  string // on a pull request, the commit of its base branch
	Carried string // on top of Base, the work of the run whose question this one answers
	Fork    bool   // Base comes from a fork
}

// KeepsStart reports whether the attempt, which is being prepared, must start
// from the commits of the one before it, given the state of the run's journal.
// Otherwise it takes the branches as they are now.
func (a Attempt) KeepsStart(journal State) bool {
	begun := journal.Attempt == a.Number // by the first release, which did not prepare retries
	return a.Base != "" && (journal.BuiltOnBase() || begun)
}
