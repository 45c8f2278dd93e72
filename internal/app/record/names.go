package record

import (
	"cmp"
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"regexp"
	"strings"

	"swarmbot/internal/config"
)

// Every name is derived, so a step that is repeated finds what it made before.

// Digest shortens a text, such as the key of an intent, to a name fit for a run or a marker.
func Digest(key string) string {
	sum := sha256.Sum256([]byte(key))
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:10])
}

// OwnBranch returns the branch that belongs to this run alone.
func (r Record) OwnBranch() string {
	subject := fmt.Sprint(r.Number)
	if r.Scheduled() {
		subject = "schedule"
	}
	name := cmp.Or(r.Prefix, config.DefaultBranchPrefix) + subject + "-" + r.ID
	if r.FlatNames {
		return flatten(name)
	}
	return name
}

func flatten(branch string) string { return strings.ReplaceAll(branch, "/", "-") }

// OwnBranchOn returns the branch that replaces OwnBranch when pushed work is moved onto base.
func (r Record) OwnBranchOn(base string) string { return fmt.Sprintf("%s-%.7s", r.OwnBranch(), base) }

// ownBranch matches both of those names under any prefix, and captures the run's id.
var ownBranch = regexp.MustCompile(`(?:\d|schedule)-([^-/]+)(?:-[0-9a-f]{7})?$`)

// SideBranch returns the branch for work that is kept aside. It names the commit too, so it never has to move.
func (r Record) SideBranch(name, commit string) string {
	return fmt.Sprintf("%s-%s-%.7s", r.OwnBranch(), name, commit)
}

// CommentKey returns the key of the run's one comment.
func (r Record) CommentKey() string { return "run-" + r.ID }

// AttemptName returns the name of one attempt, for its check and its review.
func (r Record) AttemptName(attempt int) string { return fmt.Sprint(r.ID, ".", attempt) }

// ReviewLane makes the reviews of a pull request take turns, so that each knows the findings of the last.
func ReviewLane(repoID int64, number int) string { return fmt.Sprint(repoID, "#", number, "/review") }
