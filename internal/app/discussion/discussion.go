// Package discussion reads GitHub on behalf of a model. It passes on only what
// writers and the requester have written, as it was at a given moment and without
// hidden text.
package discussion

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"swarmbot/internal/github"
	"swarmbot/internal/run"
	"swarmbot/internal/text"
	"swarmbot/internal/text/markdown"
	"swarmbot/internal/text/message"
)

// maxAuthorBytes bounds what is read of one author's entries, since the author may be anybody.
const maxAuthorBytes = 500_000

// Scope says which discussion to read.
type Scope struct {
	Number      int
	PullRequest bool
	Author      string    // who opened it, and so is included without write access
	Asker       string    // who was allowed to ask, and so is included even as a bot
	At          time.Time // later comments and edits are not seen
	Trigger     int64     // the comment or review that asks; its words are the instructions
	Thread      int64     // if set, the only review thread that counts, by its first comment
	OnlyTrigger bool      // nothing counts but the review threads in which Trigger has a comment

	// Results holds what our earlier runs concluded, by the key of their
	// comment. Any writer can edit our comments, so their text is not used.
	Results map[string]string
}

// entry is a comment, a review or a review comment.
type entry struct {
	github.Text
	at      time.Time
	where   string
	hunk    string // the code that a review thread is about
	finding bool   // it opens a review thread
}

// Read returns the conversation in order, and then each open review thread.
func Read(ctx context.Context, repo *github.Repo, scope Scope) ([]run.Comment, error) {
	entries, err := gather(ctx, repo, scope)
	if err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(e entry) bool { return e.at.After(scope.At) })
	included, unasked, err := includedAuthors(ctx, repo, entries, scope.Author, scope.Asker)
	if err != nil {
		return nil, err
	}
	entries, wordy := withinAuthorLimit(entries, included)
	var comments []run.Comment
	if unasked > 0 || wordy > 0 {
		note := message.Render("discussion/left out", message.Fields{"People": unasked, "Lookups": maxLookups, "Comments": wordy, "KB": maxAuthorBytes / 1000})
		comments = append(comments, run.Comment{Author: "Swarm", Body: note})
	}
	for _, e := range entries {
		body := scope.visibleText(e, included[e.Author.Login])
		if e.hunk != "" && (body != "" || scope.Thread != 0) {
			body = text.Fence("diff", markdown.Visible(e.hunk)) + "\n\n" + body
		}
		if body != "" {
			comments = append(comments, run.Comment{Author: e.Author.Login, Where: e.where, Body: body})
		}
	}
	return comments, nil
}

// withinAuthorLimit drops the earliest entries of each included author who is past maxAuthorBytes.
func withinAuthorLimit(entries []entry, included map[string]bool) (kept []entry, dropped int) {
	written := map[string]int{}
	for _, e := range slices.Backward(entries) {
		if written[e.Author.Login] += len(e.Body); included[e.Author.Login] && written[e.Author.Login] > maxAuthorBytes {
			dropped++
		} else {
			kept = append(kept, e)
		}
	}
	slices.Reverse(kept)
	return kept, dropped
}

// visibleText returns what a model may read of e.
func (s Scope) visibleText(e entry, included bool) string {
	switch {
	case e.ID == s.Trigger:
		return ""
	case e.Ours && !e.finding:
		return s.Results[e.Key]
	case !e.Ours && !included:
		return ""
	case !e.EditedAt.Before(s.At): // within the same second, it may have come after
		return message.Render("discussion/edited", nil)
	}
	return markdown.Clean(e.Body)
}

func gather(ctx context.Context, repo *github.Repo, scope Scope) ([]entry, error) {
	var (
		comments []github.Comment
		reviews  []github.Review
		threads  []github.Thread
	)
	group, ctx := errgroup.WithContext(ctx)
	if !scope.OnlyTrigger {
		group.Go(func() (err error) { comments, err = repo.Comments(ctx, scope.Number); return err })
	}
	if scope.PullRequest && !scope.OnlyTrigger {
		group.Go(func() (err error) { reviews, err = repo.Reviews(ctx, scope.Number); return err })
	}
	if scope.PullRequest {
		group.Go(func() (err error) { threads, err = repo.Threads(ctx, scope.Number); return err })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}

	var entries []entry
	for _, c := range comments {
		entries = append(entries, entry{Text: c.Text, at: c.CreatedAt})
	}
	for _, r := range reviews {
		entries = append(entries, entry{Text: r.Text, at: r.SubmittedAt, where: message.Render("discussion/whole change", r.State)})
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return a.at.Compare(b.at) })
	for _, thread := range threads {
		first := thread.Comments[0]
		if first.ID != scope.Thread && (scope.Thread != 0 || thread.Resolved) {
			continue
		}
		if scope.OnlyTrigger && !slices.ContainsFunc(thread.Comments, scope.isOfTrigger) {
			continue
		}
		where := Place(first.Path, first.StartLine, first.Line)
		entries = append(entries, entry{first.Text, first.CreatedAt, where, first.DiffHunk, true})
		for _, c := range thread.Comments[1:] {
			entries = append(entries, entry{Text: c.Text, at: c.CreatedAt, where: where})
		}
	}
	return entries, nil
}

func (s Scope) isOfTrigger(c github.Comment) bool {
	return c.ID == s.Trigger || c.ReviewID == s.Trigger
}

// Place names lines of a file. A line of 0 is the whole file.
func Place(path string, start, end int) string {
	return message.Render("discussion/place", message.Fields{"Path": path, "Start": cmp.Or(start, end), "End": end})
}
