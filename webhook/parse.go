package webhook

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"swarmbot/internal/app/trigger"
)

// kinds lists the events that we act on, as event.action. A label counts only
// as "labeled", which GitHub also sends for those that an issue is opened with,
// and a comment only as "created", since others can edit it.
var kinds = map[string]trigger.Kind{
	"issue_comment.created":                 trigger.Commented,
	"issues.labeled":                        trigger.Labeled,
	"issues.unlabeled":                      trigger.Unlabeled,
	"issues.closed":                         trigger.Closed,
	"issues.deleted":                        trigger.Closed,
	"issues.transferred":                    trigger.Closed,
	"pull_request.labeled":                  trigger.Labeled,
	"pull_request.unlabeled":                trigger.Unlabeled,
	"pull_request.closed":                   trigger.Closed,
	"pull_request.opened":                   trigger.PullOpened,
	"pull_request.reopened":                 trigger.PullOpened,
	"pull_request.ready_for_review":         trigger.PullReady,
	"pull_request.edited":                   trigger.PullPushed,
	"pull_request.synchronize":              trigger.PullPushed,
	"pull_request_review.submitted":         trigger.Reviewed,
	"pull_request_review_comment.created":   trigger.ReviewCommented,
	"pull_request_review_thread.resolved":   trigger.ThreadResolved,
	"pull_request_review_thread.unresolved": trigger.ThreadUnresolved,
	"check_run.completed":                   trigger.CheckFailed,
	"check_run.rerequested":                 trigger.CheckRerun,
	"check_run.requested_action":            trigger.CheckAction,
	"check_suite.rerequested":               trigger.SuiteRerun,
	"merge_group.checks_requested":          trigger.MergeQueued,
	"installation.deleted":                  trigger.Uninstalled,
	"installation.suspend":                  trigger.Suspended,
	"installation_repositories.removed":     trigger.ReposRemoved,
}

// MayMatter reports whether a delivery with this event and action can be a
// trigger, which only its payload settles.
func MayMatter(event, action string) bool { return kinds[event+"."+action] != "" }

// Parse reads a delivery as a trigger, or reports false if it is of no interest.
// Only a payload that is not a JSON object is an error: a field that is unknown,
// null or of an odd type is not.
func Parse(event string, body []byte) (trigger.Trigger, bool, error) {
	t, ok, err := ParseWithoutMarkdown(event, body)
	if !t.Unparsed {
		return t, ok, err
	}
	t.Unparsed = false
	if t.Command, err = ParseCommand(t.Comment.Body); !errors.As(err, &t.Mistake) && t.Command == nil && t.Comment.State != "changes_requested" {
		return trigger.Trigger{}, false, nil
	}
	return t, true, nil
}

// ParseWithoutMarkdown is Parse for a delivery whose sender may be a stranger. A comment
// whose command only a Markdown parser can find is marked Unparsed, for [ParseCommand].
func ParseWithoutMarkdown(event string, body []byte) (trigger.Trigger, bool, error) {
	p, err := decode(body)
	if err != nil {
		return trigger.Trigger{}, false, err
	}
	action := p["action"].Str
	t := trigger.Trigger{
		Kind: kinds[event+"."+action], Action: action, Installation: p["installation"].Get("id").Int(),
		Repo: repository(p["repository"]), Sender: user(p["sender"]),
	}
	var ok bool
	switch t.Kind {
	case "":
		// The App does not subscribe to pushes, but GitHub asks it for checks on each.
		// MayMatter leaves this out: a missed one is not worth a request.
		if event == "check_suite" && action == "requested" {
			t.Kind, t.Check = trigger.DefaultPushed, check(p["check_suite"])
			ok = t.Repo.ID > 0 && t.Check.HeadBranch != "" && t.Check.HeadBranch == t.Repo.DefaultBranch
		}
	case trigger.Uninstalled, trigger.Suspended, trigger.ReposRemoved:
		for _, repo := range slices.Concat(p["repositories"].Array(), p["repositories_removed"].Array()) {
			t.Repos = append(t.Repos, repository(repo))
		}
		ok = true
	case trigger.CheckFailed, trigger.CheckRerun, trigger.CheckAction, trigger.SuiteRerun, trigger.MergeQueued:
		ok = t.Repo.ID > 0 && readCheck(&t, p)
	default:
		ok = t.Repo.ID > 0 && readIssue(&t, p)
	}
	if !ok || t.Installation <= 0 {
		return trigger.Trigger{}, false, nil
	}
	t.Intent = intent(t, p, body)
	return t, true, nil
}

// readIssue completes a trigger about an issue or a pull request, and reports whether it matters.
func readIssue(t *trigger.Trigger, p payload) bool {
	if t.Issue = issue(p["issue"]); p["pull_request"].IsObject() {
		t.Issue = issue(p["pull_request"])
		t.Issue.IsPull = true
	}
	if t.Issue.Number <= 0 {
		return false
	}
	switch t.Kind {
	case trigger.Commented, trigger.ReviewCommented:
		t.Comment = comment(p["comment"])
		return readCommand(t)
	case trigger.Reviewed:
		t.Comment = comment(p["review"])
		t.Comment.ReviewID = t.Comment.ID
		return readCommand(t) || t.Comment.State == "changes_requested"
	case trigger.ThreadResolved, trigger.ThreadUnresolved:
		t.Comment = comment(p["thread"].Get("comments.0"))
		return t.Comment.ID != 0
	case trigger.PullPushed:
		// Of all edits, only a new base changes the diff.
		return t.Action != "edited" || p["changes"].Get("base").IsObject()
	case trigger.Labeled, trigger.Unlabeled:
		t.Label = p["label"].Get("name").Str
		return t.Label != ""
	}
	return true
}

func readCommand(t *trigger.Trigger) bool {
	if t.Unparsed = needsMarkdown(t.Comment.Body); t.Unparsed {
		return true
	}
	var err error
	t.Command, err = ParseCommand(t.Comment.Body)
	return errors.As(err, &t.Mistake) || t.Command != nil
}

// queuedPull finds the number in a branch such as gh-readonly-queue/main/pr-104-929f8209.
var queuedPull = regexp.MustCompile(`/pr-(\d{1,9})-[^/]*$`)

// readCheck completes a trigger about checks, and reports whether it matters.
func readCheck(t *trigger.Trigger, p payload) bool {
	switch t.Kind {
	case trigger.SuiteRerun:
		t.Check = check(p["check_suite"])
	case trigger.MergeQueued:
		t.Check.HeadSHA = p["merge_group"].Get("head_sha").Str
		t.Check.HeadBranch = strings.TrimPrefix(p["merge_group"].Get("head_ref").Str, "refs/heads/")
		if match := queuedPull.FindStringSubmatch(t.Check.HeadBranch); match != nil {
			number, _ := strconv.Atoi(match[1]) // nine digits fit
			t.Check.Pulls = []int{number}
		}
	default:
		t.Check = check(p["check_run"])
		t.Check.Button = p["requested_action"].Get("identifier").Str
	}
	if t.Kind == trigger.CheckFailed && t.Check.Conclusion != "failure" && t.Check.Conclusion != "timed_out" {
		return false
	}
	return t.Check.HeadSHA != ""
}

// intent names what happened by the facts that set it apart from the next event
// of its kind. The signature does not cover the delivery's id, and one event may
// come under several.
func intent(t trigger.Trigger, p payload, body []byte) string {
	scope := t.Repo.ID
	var what, when string
	switch t.Kind {
	case trigger.ThreadResolved, trigger.ThreadUnresolved, trigger.ReposRemoved:
		return ""
	case trigger.Commented, trigger.ReviewCommented, trigger.Reviewed:
		if t.Comment.ID != 0 {
			return fmt.Sprintf("%s:%d:%d", t.Kind, scope, t.Comment.ID)
		}
	case trigger.MergeQueued:
		return fmt.Sprintf("%s:%d:%.64s", t.Kind, scope, t.Check.HeadSHA)
	case trigger.Uninstalled, trigger.Suspended:
		scope, when = t.Installation, p["installation"].Get("suspended_at").Str
	case trigger.SuiteRerun, trigger.DefaultPushed:
		what, when = fmt.Sprint(t.Check.ID), p["check_suite"].Get("updated_at").Str
	case trigger.CheckFailed, trigger.CheckRerun, trigger.CheckAction:
		what, when = fmt.Sprint(t.Check.ID, "/", t.Check.Button), p["check_run"].Get("completed_at").Str
	default:
		what = fmt.Sprint(t.Issue.Number, "/", t.Action, "/", t.Issue.Head.SHA, "/", t.Issue.Base.Name)
		when = p["issue"].Get("updated_at").Str + p["pull_request"].Get("updated_at").Str
	}
	if when == "" {
		when = fmt.Sprintf("%.16x", sha256.Sum256(body))
	}
	return fmt.Sprintf("%s:%d:%.400s:%.64s", t.Kind, scope, what, when)
}
