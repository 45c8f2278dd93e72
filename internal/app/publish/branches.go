package publish

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"

	"swarmbot/internal/app/job"
	"swarmbot/internal/git/repo"
)

// branches is what GitHub has now of the two branches that a change concerns.
type branches struct {
	tip       string // of the branch that takes the commits; empty if there is none
	target    string // the branch that its pull request is to be merged into
	targetTip string // empty if that is gone
	renamed   bool   // target has changed since the branches were last read
}

// readBranches fetches, and brings the run's plan up to date with what it finds.
func readBranches(ctx context.Context, j *job.Job) (b branches, err error) {
	if j.Info, err = j.API.Info(ctx); err != nil {
		return b, err
	}
	if err := j.SyncMirror(ctx); err != nil {
		return b, err
	}
	if err := chooseNames(ctx, j); err != nil {
		return b, err
	}
	if b.target, err = targetOf(ctx, j); err != nil {
		return b, err
	}
	if j.Pull() == 0 {
		b.renamed, j.BranchPlan.Into = b.target != j.BranchPlan.Into, b.target
	}
	if b.targetTip, err = tipOf(ctx, j, b.target); err != nil {
		return b, err
	}
	b.tip, err = tipOf(ctx, j, j.BranchPlan.Branch)
	return b, err
}

// chooseNames gives the run's branches the config's prefix, unless it has pushed
// under another. They do without slashes if a branch is in the way of one.
func chooseNames(ctx context.Context, j *job.Job) error {
	before := j.OwnBranch()
	if j.Pushed.Head == "" && j.Opened == 0 && len(j.LeftBehind) == 0 {
		j.Prefix = j.RepoConfig.BranchPrefix
	}
	for dir := path.Dir(j.OwnBranch()); dir != "." && !j.FlatNames; dir = path.Dir(dir) {
		tip, err := tipOf(ctx, j, dir)
		if err != nil {
			return err
		}
		j.FlatNames = tip != ""
	}
	if j.OwnBranch() == before {
		return nil
	}
	if j.Pull() == 0 {
		j.BranchPlan.Branch = j.OwnBranch()
	}
	return j.Save(ctx)
}

// targetOf returns the present name of the branch that the work is to be merged into.
func targetOf(ctx context.Context, j *job.Job) (string, error) {
	if j.Pull() == 0 && !j.Current.Fork {
		return cmp.Or(j.BranchPlan.Base, j.Info.DefaultBranch), nil
	}
	pr, err := j.API.PullRequest(ctx, cmp.Or(j.Pull(), j.Number))
	return pr.Base.Name, err
}

// tipOf returns the commit of a branch as it was last fetched, or "".
func tipOf(ctx context.Context, j *job.Job, branch string) (string, error) {
	tip, err := j.Tip(ctx, branch)
	if errors.Is(err, repo.ErrNotFound) {
		return "", nil
	}
	return tip, err
}

// holds reports whether commit is in the history of one of tips.
func holds(ctx context.Context, objects *repo.Repo, commit string, tips ...string) (bool, error) {
	if _, err := objects.Show(commit); errors.Is(err, repo.ErrNotFound) {
		return false, nil
	}
	for _, tip := range tips {
		if tip == "" {
			continue
		}
		if found, err := objects.IsAncestor(ctx, commit, tip); found || err != nil {
			return found, err
		}
	}
	return false, nil
}

// bringsBack reports whether commit has history from one of origins that none of tips has.
func bringsBack(ctx context.Context, objects *repo.Repo, commit string, origins []string, tips ...string) (bool, error) {
	for _, origin := range origins {
		if origin == "" || slices.Contains(tips, origin) {
			continue
		}
		shared, err := objects.MergeBase(ctx, commit, origin)
		if errors.Is(err, repo.ErrUnrelated) {
			continue
		} else if err != nil {
			return false, err
		}
		if held, err := holds(ctx, objects, shared, tips...); !held {
			return err == nil, err
		}
	}
	return false, nil
}

// restoresDropped reports whether pushing commit would put back what a force push has removed during the run.
func (b branches) restoresDropped(ctx context.Context, j *job.Job, commit string) (bool, error) {
	if b.targetTip == "" {
		return false, nil
	}
	origins := []string{j.Current.Target}
	// The branch of a pull request is often deleted when that is merged, which drops nothing.
	if !j.Current.Fork && (j.Pull() == 0 || b.tip != "") {
		origins = slices.Concat(origins, []string{j.Current.Base}, j.Bases)
	}
	return bringsBack(ctx, j.Workspace.Objects, commit, origins, b.tip, b.targetTip)
}

// workflowsDiffer reports whether two commits have different workflow files.
// GitHub refuses an App a branch with a version of one that no other branch has.
func workflowsDiffer(objects *repo.Repo, a, b string) (bool, error) {
	var entries [2]repo.Entry
	for i, commit := range []string{a, b} {
		tree, err := objects.Tree(commit)
		if err == nil {
			entries[i], err = tree.Entry(".github/workflows")
		}
		if err != nil {
			return false, err
		}
	}
	return entries[0] != entries[1], nil
}
