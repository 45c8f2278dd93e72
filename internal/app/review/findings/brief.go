package findings

import (
	"context"
	"errors"
	"maps"
	"slices"

	"swarmbot/internal/git/repo"
	"swarmbot/internal/project/proof"
	"swarmbot/internal/run"
	"swarmbot/internal/store"
)

// Brief is what a review starts from. With only a Change, it is that of a first review.
type Brief struct {
	*Change
	known      []Finding
	dismissals []store.Dismissal

	since   string // the commit of an earlier review, if only what has changed since needs a look
	changed []File
}

// NeedsRun reports whether there is anything for the engine to do: a file to
// review, or a test that a change to skipped files may have mended.
func (c *Change) NeedsRun(known []Finding) bool {
	return len(c.Files) > 0 || len(c.byPath) > 0 && slices.ContainsFunc(known, Finding.Reproduced)
}

// Brief returns the brief for a review of c. If mayNarrow is set, that can build on the last review.
func (p Pull) Brief(ctx context.Context, c *Change, known []Finding, mayNarrow bool) (b Brief, err error) {
	b = Brief{Change: c, known: known}
	if b.dismissals, err = p.dismissalsFor(ctx, c); err != nil || !mayNarrow {
		return b, err
	}
	commit, base, err := p.Store.Findings(ctx, p.key(), new([]Finding))
	if err != nil || commit == "" || commit == c.Head || base != p.Base {
		return b, err
	}
	var last Verdict
	if err := p.Store.Verdict(ctx, p.diff(commit), &last); err != nil {
		return b, err
	}
	return b, b.narrow(ctx, last)
}

// narrow limits b to what has changed since last, if that review has seen all the rest.
func (b *Brief) narrow(ctx context.Context, last Verdict) error {
	if !last.Complete() || !b.keepsBaseOf(ctx, last) || b.needsAnyOf(last.Skipped) {
		return nil
	}
	if _, err := b.objects.Resolve(ctx, last.Commit); errors.Is(err, repo.ErrNotFound) { // a force push has replaced it
		return nil
	}
	// What came in with a merge or a rebase is the base's change, not the author's.
	before, err := proof.BaseWith(ctx, b.objects, last.Commit, []string{b.Base})
	if err != nil {
		return ctx.Err() // as for histories that share no commit: all is reviewed
	}
	news, err := readSince(ctx, b.objects, before, b.at, b.config)
	if err != nil {
		return err
	}
	// An edit alone does not show that its file was moved to a path that is skipped.
	if len(news.Unreviewed) == 0 && !b.needsAnyOf(news.Skipped) {
		b.since, b.changed = last.Commit, news.Files
	}
	return nil
}

// needsAnyOf reports whether any of the skipped files needs a review in this change.
func (c *Change) needsAnyOf(skipped Groups) bool {
	names := map[string]bool{}
	for _, name := range slices.Concat(slices.Collect(maps.Values(skipped))...) {
		names[name] = true
	}
	return slices.ContainsFunc(c.Files, func(f File) bool { return names[f.Path] })
}

// keepsBaseOf reports whether the base still has all that it shared with an earlier head. If
// it was rewritten, the commits that it lost are now part of the change, and nobody has reviewed them.
func (b *Brief) keepsBaseOf(ctx context.Context, last Verdict) bool {
	if last.MergeBase == "" {
		return false
	}
	kept, err := b.objects.IsAncestor(ctx, last.MergeBase, b.Base)
	return err == nil && kept
}

// Request returns what a script finds in request["review"], given how the tests of
// known findings have ended. A finding whose test passes is closed, and left out.
func (b Brief) Request(retests map[string]run.Reproduction) any {
	last := lastReview{Findings: slices.Clone(b.known)}
	last.applyRetests(retests)
	known, rules, dismissals, reproduced := []map[string]any{}, []map[string]any{}, []map[string]any{}, []string{}
	for _, f := range last.Findings {
		known = append(known, map[string]any{
			"id": f.ID, "path": f.Path, "line": f.Line, "severity": f.Severity, "title": f.Title, "body": f.Body,
			"dismissed": f.DismissedBy != "", "edited": f.Edited,
		})
		if b.stillFails(f) {
			reproduced = append(reproduced, f.ID)
		}
	}
	for _, rule := range b.config.Rules {
		var paths []string
		for _, f := range b.Files {
			if rule.Covers(f.Path) || rule.Covers(f.OldPath) {
				paths = append(paths, f.Path)
			}
		}
		if len(paths) > 0 {
			rules = append(rules, map[string]any{"paths": paths, "instructions": rule.Instructions})
		}
	}
	for _, d := range b.dismissals {
		dismissals = append(dismissals, map[string]any{"path": d.Path, "title": d.Title, "body": d.Body, "replies": append([]string{}, d.Replies...)})
	}
	return map[string]any{
		"files": append([]File{}, b.Files...), "skipped": b.Skipped, "known": known, "reproduced": reproduced, "base": b.Base,
		"since": b.since, "changed": append([]File{}, b.changed...), "rules": rules, "dismissals": dismissals,
	}
}
