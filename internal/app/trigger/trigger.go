// Package trigger has the types that the webhook hands to the app: what
// happened on GitHub, and what a comment asked for.
package trigger

import "time"

// Kind is what happened.
type Kind string

// The kinds of trigger, each with the fields that it sets beyond those that all have.
const (
	Commented       Kind = "commented"        // Issue, Comment, Command or Mistake: in the conversation
	ReviewCommented Kind = "review_commented" // Issue, Comment, Command or Mistake: on a line of the diff
	Reviewed        Kind = "reviewed"         // Issue, Comment; it requests changes, or has a Command or Mistake

	Labeled   Kind = "labeled"   // Issue, Label
	Unlabeled Kind = "unlabeled" // Issue, Label
	Closed    Kind = "closed"    // Issue; also when it was deleted or transferred

	PullOpened Kind = "pull_opened" // Issue; also when it was reopened
	PullReady  Kind = "pull_ready"  // Issue: no longer a draft
	PullPushed Kind = "pull_pushed" // Issue: it has a new head or, with the Action "edited", a new base

	ThreadResolved   Kind = "thread_resolved"   // Issue, Comment: the thread's first
	ThreadUnresolved Kind = "thread_unresolved" // Issue, Comment: the thread's first

	CheckFailed Kind = "check_failed" // Check
	CheckRerun  Kind = "check_rerun"  // Check
	CheckAction Kind = "check_action" // Check, with its Button
	SuiteRerun  Kind = "suite_rerun"  // Check: only ID (the suite's), AppID, HeadSHA, HeadBranch and Pulls
	MergeQueued Kind = "merge_queued" // Check: only HeadSHA, HeadBranch and Pulls

	DefaultPushed Kind = "default_pushed" // Check, as for SuiteRerun: the default branch has a new commit

	Uninstalled  Kind = "uninstalled"   // Repos, if GitHub lists them; no Repo
	Suspended    Kind = "suspended"     // no Repo
	ReposRemoved Kind = "repos_removed" // Repos; no Repo
)

// Trigger is a delivery that may need an answer. Its text is raw, and as it
// stood when the event happened. Nothing in it has been authorised.
type Trigger struct {
	Kind   Kind
	Action string // GitHub's word, which tells "reopened" from "opened"

	// Intent is the same however often this event is delivered, and so is fit to
	// be a run's key. Labels that were put on together share one. It is empty for
	// the kinds about threads and for ReposRemoved, which nothing tells apart
	// from their repetition.
	Intent string

	Installation int64
	Repo         Repo
	Sender       User

	Issue   Issue
	Comment Comment
	Command *Command
	Mistake *Mistake // the comment has a command, but a malformed one
	// Unparsed says that the comment has /swarm after Markdown that may quote it. Command and Mistake are then not set yet.
	Unparsed bool
	Label    string
	Check    Check
	Repos    []Repo // only ID, Owner and Name
}

// Repo is a repository.
type Repo struct {
	ID            int64
	Owner, Name   string
	DefaultBranch string
	URL           string // of its page
}

// FullName returns owner/name.
func (r Repo) FullName() string { return r.Owner + "/" + r.Name }

// User is a person's or a bot's account.
type User struct {
	Login string
	Bot   bool
}

// Issue is an issue or a pull request.
type Issue struct {
	Number      int
	Title, Body string
	Labels      []string
	Author      User
	Open        bool
	UpdatedAt   time.Time

	IsPull bool
	Draft  bool
	Merged bool
	// GitHub leaves these out of a Commented event.
	Head, Base Branch
}

// Branch is one end of a pull request.
type Branch struct {
	Name, SHA string
	RepoID    int64 // 0 if the fork was deleted
}

// Comment is a comment in the conversation, a comment on the diff, or a review.
type Comment struct {
	ID        int64
	Author    User
	Body      string
	URL       string
	CreatedAt time.Time

	ReviewID int64  // the review that it is, or belongs to
	State    string // of a review: approved, changes_requested or commented
	Commit   string // what was reviewed

	InReplyTo       int64 // the first comment of its thread; 0 if it is the first
	Path            string
	StartLine, Line int // equal for one line; 0 for the whole file
	DiffHunk        string
}

// Check is a check run, or the commit that checks are wanted for.
type Check struct {
	ID         int64
	AppID      int64
	Name       string
	ExternalID string
	Conclusion string
	Button     string // the identifier of the action that was pressed
	HeadSHA    string
	HeadBranch string // empty on a fork
	Pulls      []int  // pull requests that have this head, or the one that was queued; empty on a fork
}
