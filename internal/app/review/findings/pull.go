package findings

import (
	"context"
	"errors"
	"slices"

	"swarmbot/internal/app/render"
	"swarmbot/internal/github"
	"swarmbot/internal/run"
	"swarmbot/internal/store"
)

// maxInline is how many threads one review starts; the rest go in its body.
// Larger reviews are reported to meet GitHub's limit on creating content each time.
const maxInline = 30

// Pull is the reviews of one pull request. Each of its methods is safe to run
// twice. Reviews take turns, so that only one at a time records findings.
type Pull struct {
	Repo   *github.Repo
	RepoID int64
	Name   string // of the repository, as owner/name
	Number int
	Base   string // the branch that it is taken to be for; verdicts and waivers hold for no other
	Store  *store.Store
	Writer *render.Writer
}

// lastReview is what the last review left for the next.
type lastReview struct {
	Commit, Base string
	Findings     []Finding
	Closed       []Finding // by their tests, on the commit under review
}

func (p Pull) key() store.Pull { return store.Pull{RepoID: p.RepoID, Number: p.Number} }

// diff names the diff between commit and the base.
func (p Pull) diff(commit string) store.Diff {
	return store.Diff{Pull: p.key(), BaseID: p.baseID(), Head: commit}
}

// Recall returns the findings of earlier reviews, where they are in c.
func (p Pull) Recall(ctx context.Context, c *Change) ([]Finding, error) {
	m, err := p.recall(ctx, c)
	return m.Findings, err
}

func (p Pull) recall(ctx context.Context, c *Change) (m lastReview, err error) {
	if m.Commit, m.Base, err = p.Store.Findings(ctx, p.key(), &m.Findings); err != nil {
		return m, err
	}
	m.Closed = slices.DeleteFunc(slices.Clone(m.Findings), func(f Finding) bool { return f.ClosedAt != c.Head })
	m.Findings = slices.DeleteFunc(m.Findings, func(f Finding) bool { return f.ClosedAt != "" })
	for i, f := range m.Findings {
		m.Findings[i] = c.follow(f)
	}
	return m, p.readThreads(ctx, m.Findings)
}

// readThreads notes which findings a writer has dismissed. It asks GitHub, since
// the events about threads may come late, out of order or never.
func (p Pull) readThreads(ctx context.Context, findings []Finding) error {
	if !slices.ContainsFunc(findings, func(f Finding) bool { return f.Inline }) {
		return nil
	}
	threads, err := p.Repo.Threads(ctx, p.Number)
	if err != nil {
		return err
	}
	byKey, writes := map[string]github.Thread{}, map[string]bool{}
	for _, t := range threads {
		byKey[t.Comments[0].Key] = t
	}
	for i := range findings {
		f := &findings[i]
		f.DismissedBy, f.URL = "", ""
		t, ok := byKey[f.ID]
		if !ok {
			continue
		}
		if _, asked := writes[t.ResolvedBy]; t.Resolved && !asked {
			if writes[t.ResolvedBy], err = p.Repo.CanWrite(ctx, t.ResolvedBy); err != nil {
				return err
			}
		}
		if f.URL = t.Comments[0].URL; t.Resolved && writes[t.ResolvedBy] {
			f.DismissedBy, f.replies = t.ResolvedBy, t.Comments[1:]
		}
	}
	return nil
}

// Record completes v with the result of reviewing c. It posts the findings that
// are new as one review, under the given name, and remembers all for the next.
func (p Pull) Record(ctx context.Context, name string, v Verdict, c *Change, result run.Result) (Verdict, error) {
	fixed := v.judge(c, result)
	if v.Status == run.Cancelled {
		return v, nil
	}
	known, err := p.recall(ctx, c)
	if err != nil {
		return v, err
	}
	known.applyRetests(result.Retests)
	v.All, v.Closed = c.pinAll(result.Findings), known.Closed
	rest := recognise(known.Findings, v.All, name+"-")

	var fresh []*Finding
	for i, f := range v.All {
		if !slices.ContainsFunc(known.Findings, func(k Finding) bool { return k.ID == f.ID }) {
			fresh = append(fresh, &v.All[i])
		}
	}
	if err := p.post(ctx, name, v, c, fresh); err != nil {
		return v, err
	}

	var hidden []Finding // dismissed and since edited; remembered in case a later review finds them again
	for _, k := range rest {
		switch {
		case k.DismissedBy != "" && k.Edited:
			hidden = append(hidden, k)
		case k.DismissedBy != "", known.Commit == v.Commit && known.Base == p.Base: // nothing can have fixed it
			v.All = append(v.All, k)
		case c.stillFails(k): // whatever a model says
			v.All = append(v.All, k)
		case slices.Contains(fixed, k.ID):
		case c.untouched(k), !v.Complete():
			v.All = append(v.All, k)
		}
	}
	slices.SortStableFunc(v.All, mostSevereFirst)
	all := slices.Concat(v.All, hidden, v.Closed)
	if err := p.Store.SaveFindings(ctx, p.key(), v.Commit, p.Base, all); err != nil {
		return v, err
	}
	return v, p.learn(ctx, all)
}

// untouched reports whether f stays open although it was not reported again,
// because its file has not changed. Only a finding with a thread does,
// since only that can be dismissed.
func (c *Change) untouched(f Finding) bool {
	_, inDiff := c.byPath[f.Path]
	return f.Inline && inDiff && c.blob(f.Path) == f.Blob
}

// post submits the review of the fresh findings, and marks those that got a thread.
func (p Pull) post(ctx context.Context, name string, v Verdict, c *Change, fresh []*Finding) error {
	if len(fresh) == 0 {
		return nil
	}
	err := p.submit(ctx, name, v, c, fresh, maxInline)
	if errors.Is(err, github.ErrInvalid) {
		// GitHub's diff may not be ours, and it does not say which comment it refuses.
		return p.submit(ctx, name, v, c, fresh, 0)
	}
	return err
}

func (p Pull) submit(ctx context.Context, name string, v Verdict, c *Change, fresh []*Finding, threads int) (err error) {
	review := github.NewReview{Number: p.Number, Key: name, Commit: v.Commit}
	view := reviewView{Verdict: v, New: len(fresh)}
	for _, f := range fresh {
		if f.Inline = len(review.Comments) < threads && c.byPath[f.Path].shows(f.Line); !f.Inline {
			view.Unthreaded = append(view.Unthreaded, *f)
			continue
		}
		comment := github.InlineComment{Path: f.Path, Line: f.Line, Key: f.ID}
		fits := c.byPath[f.Path].showsRange(f.Line, f.LastLine())
		if fits {
			comment.StartLine, comment.Line = f.Line, f.LastLine()
		}
		if comment.Body, err = render.Render(p.Writer, v.Run, inlineText, inlineView{*f, fits}); err != nil {
			return err
		}
		review.Comments = append(review.Comments, comment)
	}
	if review.Body, err = render.Render(p.Writer, v.Run, reviewText, view); err != nil {
		return err
	}
	_, err = p.Repo.EnsureReview(ctx, review)
	return err
}
