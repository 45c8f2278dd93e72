package publish

import (
	"cmp"
	"context"

	"swarmbot/internal/app/fault"
	"swarmbot/internal/app/job"
	"swarmbot/internal/app/render"
	"swarmbot/internal/git/repo"
	"swarmbot/internal/github"
	"swarmbot/internal/run"
	"swarmbot/internal/store"
)

// ensurePull returns the pull request of the planned branch, and opens it if there is none.
func ensurePull(ctx context.Context, j *job.Job, result run.Result) (pr github.PullRequest, _ error) {
	plan := j.BranchPlan
	if plan.Pull != 0 {
		if err := j.Lease.AddedToPull(ctx, plan.Pull); err != nil {
			return pr, err
		}
		return j.API.PullRequest(ctx, plan.Pull)
	}
	view, err := j.Outcome(ctx, result)
	if err != nil {
		return pr, err
	}
	view.Opened = true
	body, err := j.Writer.PullRequest(view)
	if err != nil {
		return pr, err
	}
	title := cmp.Or(asTitle(j, result.Title), asTitle(j, j.Request.Title))
	pr, err = j.API.EnsurePullRequest(ctx, github.NewPullRequest{
		Head: plan.Branch, Base: plan.Into, Title: title, Body: body, Draft: result.Status == run.Incomplete,
	})
	if err != nil {
		return pr, err
	}
	if err := j.Lease.OpenedPull(ctx, pr.Number, store.PullStateOf(pr.Open, pr.Merged)); err != nil {
		return pr, err
	}
	if !pr.Open && j.Opened != 0 && j.Attempt > 1 {
		return pr, fault.Closed(pr.Number)
	}
	if pr.Title == title {
		j.Titled = title
	}
	if pr.Title == title && pr.Body == body {
		j.Wording = render.Wording{Pull: pr.Number, Description: render.Written}
	}
	j.Opened = pr.Number
	return pr, j.Save(ctx)
}

// pullFiles returns what GitHub shows as the changes of a pull request from head into target.
func pullFiles(ctx context.Context, objects *repo.Repo, target, head string) (files []run.Change, _ error) {
	if target == "" {
		return nil, nil
	}
	shared, err := objects.MergeBase(ctx, head, target)
	if err != nil {
		return nil, err
	}
	changes, err := objects.ChangesWithRenames(ctx, shared, head)
	for _, c := range changes {
		files = append(files, run.Change{Path: c.Path, Status: c.Status, Added: c.Added, Removed: c.Removed})
	}
	return files, err
}

// updatePull brings a pull request of ours up to date, and asks for a review.
// It is a draft for as long as it is incomplete.
func updatePull(ctx context.Context, j *job.Job, pr github.PullRequest, result run.Result, files []run.Change) error {
	if !pr.Ours || !pr.Open {
		return nil
	}
	if j.Wording.Pull == 0 { // it was not opened with these words
		if err := j.Tolerate(reword(ctx, j, pr.Number, result, files)); err != nil {
			return err
		}
	}
	if draft := result.Status == run.Incomplete; draft != pr.Draft {
		if err := j.Tolerate(j.API.SetDraft(ctx, pr.Number, draft)); err != nil {
			return err
		}
	}
	if j.Sender == "" || j.ByBot || j.Repairs != "" {
		return nil
	}
	return j.Tolerate(j.API.RequestReview(ctx, pr.Number, j.Sender))
}
