package findings

import (
	"context"
	"slices"

	"swarmbot/internal/store"
	"swarmbot/internal/text"
	"swarmbot/internal/text/markdown"
)

// What later reviews are shown of dismissed findings.
const (
	maxShown      = 20  // findings, the latest
	maxReplies    = 3   // of each, the latest by writers
	maxRepliesTry = 10  // how many are looked at to find those
	maxWords      = 600 // characters of a finding's body, and of a reply
)

// Learn brings the repository's list of dismissed findings up to date with the
// threads of this pull request, whose head is given.
func (p Pull) Learn(ctx context.Context, head string) error {
	var all []Finding
	reviewed, _, err := p.Store.Findings(ctx, p.key(), &all)
	if err == nil {
		err = p.readThreads(ctx, all)
	}
	if err != nil {
		return err
	}
	if reviewed != head { // the thread may be resolved because of a fix, which only the next review can tell
		all = slices.DeleteFunc(all, func(f Finding) bool { return f.DismissedBy != "" })
	}
	return p.learn(ctx, all)
}

// learn stores those of all that a writer has dismissed, and forgets the others.
// A finding whose line was then edited, or whose test passes, was fixed, not rejected.
func (p Pull) learn(ctx context.Context, all []Finding) error {
	var dismissed []store.Dismissal
	var others []string
	writes := map[string]bool{}
	for _, f := range all {
		if !f.Inline {
			continue
		}
		if f.DismissedBy == "" || f.Edited || f.ClosedAt != "" {
			others = append(others, f.ID)
			continue
		}
		replies, err := p.writersReplies(ctx, f, writes)
		if err != nil {
			return err
		}
		dismissed = append(dismissed, store.Dismissal{
			Repo: p.Name, ID: f.ID, Path: f.Path, Title: f.Title, Body: text.Middle(f.Body, maxWords), By: f.DismissedBy, URL: f.URL, Replies: replies,
		})
	}
	if len(dismissed)+len(others) == 0 {
		return nil
	}
	return p.Store.SaveDismissals(ctx, p.key(), dismissed, others)
}

// writersReplies returns each reply as "login: text". It adds to writes, which says who has write access.
func (p Pull) writersReplies(ctx context.Context, f Finding, writes map[string]bool) (replies []string, err error) {
	for _, reply := range f.replies[max(len(f.replies)-maxRepliesTry, 0):] {
		login := reply.Author.Login
		if _, asked := writes[login]; !asked && !reply.Author.Bot {
			if writes[login], err = p.Repo.CanWrite(ctx, login); err != nil {
				return nil, err
			}
		}
		if !writes[login] {
			continue
		}
		if words := markdown.Clean(reply.Body); words != "" {
			replies = append(replies, login+": "+text.Middle(words, maxWords))
		}
	}
	return replies[max(len(replies)-maxReplies, 0):], nil
}

// dismissalsFor returns what was dismissed in the files of c on other pull requests, under their present paths.
func (p Pull) dismissalsFor(ctx context.Context, c *Change) (shown []store.Dismissal, err error) {
	all, err := p.Store.Dismissals(ctx, []int64{p.RepoID})
	for _, d := range all {
		i := slices.IndexFunc(c.Files, func(f File) bool { return f.Path == d.Path || f.OldPath == d.Path })
		if i >= 0 && d.Number != p.Number && len(shown) < maxShown {
			d.Path = c.Files[i].Path
			shown = append(shown, d)
		}
	}
	return shown, err
}
