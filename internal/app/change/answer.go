package change

import (
	"cmp"
	"context"
	"errors"

	"swarmbot/internal/app/record"
	"swarmbot/internal/git/repo"
	"swarmbot/internal/run"
	"swarmbot/internal/store"
)

// carryOver returns start with the work that an earlier run had merged when it
// asked a question. That work is taken from its branch, so deleting the branch drops it.
func (w Workflow) carryOver(ctx context.Context, start run.Start) (run.Start, error) {
	j := w.job
	related, err := record.List(ctx, j.Store, store.OfRoot(j.RepoID, j.Root))
	asker, found := openQuestion(related, j.ID)
	// Of a fork, only the commit that this run's approval names may be used.
	if !found || start.Fork && asker.Current.Base != start.Base {
		return start, err
	}
	carried := start
	carried.Base = cmp.Or(asker.Result.Base, asker.Current.Base)
	carried.Carried, err = j.Tip(ctx, asker.Result.Branch)
	var applies bool
	if err == nil {
		applies, err = stillApplies(ctx, j.Workspace.Objects, carried, start.Base)
	}
	if errors.Is(err, repo.ErrNotFound) {
		return start, nil
	} else if !applies {
		return start, err
	}
	return carried, nil
}

// openQuestion returns the run that asked a question after it had merged work,
// unless a run has published or undone work since. runs are newest first.
func openQuestion(runs []record.Record, self string) (asker record.Record, found bool) {
	for _, r := range runs {
		if r.ID == self || !r.Changes() || r.Result == nil {
			continue
		}
		if r.Result.Branch != "" {
			return r, r.Status == run.NeedsInput
		}
		if r.Pushed.Head != "" || r.Current.Carried != "" && r.Status == run.NoChanges {
			break
		}
	}
	return record.Record{}, false
}

// stillApplies reports whether carried work can go on top of tip: no history was
// rewritten, and nobody has merged the work by hand.
func stillApplies(ctx context.Context, objects *repo.Repo, work run.Start, tip string) (bool, error) {
	for _, descendant := range []string{work.Carried, tip} {
		if intact, err := objects.IsAncestor(ctx, work.Base, descendant); !intact {
			return false, err
		}
	}
	merged, err := objects.IsAncestor(ctx, work.Carried, tip)
	return err == nil && !merged, err
}
