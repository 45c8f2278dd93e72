package render

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"swarmbot/internal/run"
)

// The causes of a bad outcome that arise on the GitHub side of a run.
const (
	CauseEmpty      run.Cause = "empty"      // the repository has no commits
	CauseClosed     run.Cause = "closed"     // the pull request was closed before the work reached it
	CausePermission run.Cause = "permission" // the App lacks one
	CauseUnsigned   run.Cause = "unsigned"   // a ruleset wants signed commits
	CauseNoSigning  run.Cause = "no_signing" // GitHub did not sign the commits that it was asked to make
	CauseRejected   run.Cause = "rejected"   // GitHub refused the push for another reason
	CauseMoved      run.Cause = "moved"      // a person's push could not be merged
	CauseRewritten  run.Cause = "rewritten"  // the work builds on commits that a force push has removed
	CauseRule       run.Cause = "rule"       // a ruleset or branch protection refuses the push
	CauseWorkflows  run.Cause = "workflows"  // the branch would have a workflow file that no other has
	CauseSecret     run.Cause = "secret"     // GitHub's push protection found a secret
	CauseRefused    run.Cause = "refused"    // GitHub refused a request to its API
	CauseOutage     run.Cause = "outage"     // GitHub was down for a day
	CauseCrashes    run.Cause = "crashes"    // one worker after another crashed on the run
)

// Offers says what a text may recommend. It comes from the control service, so
// that no text recommends a command that would be refused.
type Offers struct {
	CanRetry bool `json:"can_retry,omitempty"`
	Closed   bool `json:"closed,omitempty"` // the issue or pull request must be reopened first
}

// Outcome is the view of a run that has ended or waits for approval.
type Outcome struct {
	Run
	run.Result
	Offers

	Mode     run.Mode
	RepoURL  string
	Number   int    // the issue or pull request where it was asked for
	Closes   bool   // Number is an issue, which the pull request closes
	Fork     bool   // Number is a pull request from a fork
	Plan     string // the approved plan that it carried out
	Pull     int    // the pull request that has Head
	Opened   bool   // this run opened Pull
	Reason   string // why it was cancelled
	EditURL  string // of the editor on Config
	Warnings []string
	Messages []Message
	Unread   []run.Attachment // those that could not be had
	Earlier  []Branch         // with work of earlier attempts that nothing else here names

	PullFiles []run.Change // if set, all that Pull changes, which is then listed in place of Changes
	Wording   Wording
	Stale     bool // the description of Pull was written for an earlier result
}

// Pointer reports whether the run's comment need only point to the pull request, which has the rest.
func (o Outcome) Pointer() bool { return o.Opened && o.Wording.Description == Written }

// Reworded reports whether the run changed the words of a pull request, and no code.
func (o Outcome) Reworded() bool {
	return o.Head == "" && (o.Wording.Title == Written || o.Wording.Description == Written)
}

// Description returns the summary without a last line that only closes the run's
// issue, as the report begins with that. One that fills in a heading stays.
func (o Outcome) Description() string {
	if !o.Closes {
		return o.Summary
	}
	closing := regexp.MustCompile(fmt.Sprintf(`(?i)(?m:^([^#\s].*))\n\s*\n(?:closes|fixes|resolves):? #%d\.?\s*$`, o.Number))
	return closing.ReplaceAllString(o.Summary, "$1")
}

// FailingChecks returns the added checks that do not count, as they fail on the base too.
func (o Outcome) FailingChecks() *Some[string] {
	var lines []string
	if o.Check != nil {
		for _, c := range o.Check.Commands {
			if c.LeftOut {
				lines = append(lines, c.Line)
			}
		}
	}
	return some(lines, 5)
}

// Unfinished reports whether a thread's work is missing from the result, or is kept on a branch.
func (o Outcome) Unfinished() bool {
	return slices.ContainsFunc(o.Threads, func(t run.Thread) bool { return !t.Merged && !t.Discarded || len(t.Earlier) > 0 })
}

// Room is how many bytes the script's own words may take. With no change
// to report, they are the whole answer and get more.
func (o Outcome) Room() int {
	if o.Head == "" {
		return 40_000
	}
	return 20_000
}

// Tested reports whether a verify command ran on Head.
func (o Outcome) Tested() bool {
	return o.Check != nil && slices.ContainsFunc(o.Check.Commands, run.Command.Verifies)
}

// Failures returns the commands that fail the check.
func (o Outcome) Failures() []run.Command {
	if o.Check == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(o.Check.Commands), func(c run.Command) bool { return !c.Failed() })
}

// Added returns how many lines the change adds.
func (o Outcome) Added() (lines int) {
	for _, c := range o.Listed() {
		lines += c.Added
	}
	return lines
}

// Removed returns how many lines the change removes.
func (o Outcome) Removed() (lines int) {
	for _, c := range o.Listed() {
		lines += c.Removed
	}
	return lines
}

// Listed returns the changed files.
func (o Outcome) Listed() []run.Change {
	if o.PullFiles != nil {
		return o.PullFiles
	}
	return o.Changes
}

// Files returns the first of Listed.
func (o Outcome) Files() *Some[run.Change] { return some(o.Listed(), 50) }

// OldTests returns the changed tests that a reader should look at.
func (o Outcome) OldTests() *Some[run.Change] { return some(o.UnjudgedTests(), 20) }

// Held returns the changes that were withheld.
func (o Outcome) Held() *Some[run.Withheld] { return some(o.Withheld, 20) }

// ByProducts returns the changed files that were left out at no cost to the outcome.
func (o Outcome) ByProducts() *Some[run.Withheld] { return some(o.LeftOut(), 10) }

// BlockedHosts returns the refused hosts as the items of a YAML list. They are
// quoted because a jail chose them and an operator will paste them.
func (o Outcome) BlockedHosts() string {
	var hosts []string
	for _, host := range o.Blocked[:min(len(o.Blocked), 20)] {
		hosts = append(hosts, strconv.QuoteToASCII(host))
	}
	return strings.Join(hosts, ", ")
}

// Checklist returns the threads.
func (o Outcome) Checklist() []Thread {
	threads := make([]Thread, len(o.Threads))
	for i, t := range o.Threads {
		threads[i] = Thread{Thread: t, Kept: o.Link(t.Branch)}
		for _, work := range t.Earlier {
			if work.Branch != "" {
				threads[i].KeptEarlier = append(threads[i].KeptEarlier, o.Link(work.Branch))
			}
		}
	}
	return threads
}

// Link returns the repository's branch of that name.
func (o Outcome) Link(branch string) Branch {
	return Branch{branch, o.RepoURL + "/tree/" + strings.ReplaceAll(url.PathEscape(branch), "%2F", "/")}
}

// Branch is a branch and its page.
type Branch struct{ Name, URL string }

// Thread is one line of a checklist.
type Thread struct {
	run.Thread
	Live bool   // the run is still going, so the thread may yet be merged
	Kept Branch // where its work was put aside

	KeptEarlier []Branch // and the work of its earlier attempts
}

// Some is the start of a list that may be too long to show.
type Some[T any] struct {
	Shown []T
	More  int
}

func some[T any](all []T, n int) *Some[T] {
	if len(all) == 0 {
		return nil
	}
	n = min(n, len(all))
	return &Some[T]{all[:n], len(all) - n}
}
