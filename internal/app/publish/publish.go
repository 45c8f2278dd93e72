// Package publish puts a change on GitHub: its branches, its pull request and
// the check swarm/verify. It never forces a push.
package publish

import (
	"context"

	"swarmbot/internal/app/job"
	"swarmbot/internal/github"
	"swarmbot/internal/run"
)

// CheckName is the name of the check that shows a change's outcome.
const CheckName = "swarm/verify"

// Result publishes result, and returns it with its branches. It also returns the
// pull request whose head is now that work, if there is one.
func Result(ctx context.Context, j *job.Job, result run.Result) (run.Result, *github.PullRequest, error) {
	if _, stranded := result.WithSideBranches(j.SideBranch); result.Head == "" && len(stranded) == 0 {
		return result, nil, j.Tolerate(rewordOnly(ctx, j, result))
	}
	result, b, err := pushHead(ctx, j, result)
	if err != nil && (j.Interrupted(err) || b.target == "") {
		return result, nil, err
	}
	if err := j.Tolerate(pushSideBranches(ctx, j, b, &result)); err != nil {
		return result, nil, err
	}
	if err != nil || result.Branch != j.BranchPlan.Branch {
		return result, nil, err
	}
	if !proposable(result) {
		return result, nil, j.Tolerate(setCheck(ctx, j, result))
	}
	files, err := pullFiles(ctx, j.Workspace.Objects, b.targetTip, result.Head)
	if err := j.Tolerate(err); err != nil {
		return result, nil, err
	}
	if j.BranchPlan.Pull == 0 {
		j.PullFiles = files
	}
	pr, err := ensurePull(ctx, j, result)
	if err != nil {
		return result, nil, err
	}
	if err := j.Tolerate(setCheck(ctx, j, result)); err != nil {
		return result, nil, err
	}
	return result, &pr, updatePull(ctx, j, pr, result, files)
}

// proposable reports whether the result belongs in a pull request. Other work is only kept.
func proposable(result run.Result) bool {
	return result.Status.Good() || result.Status == run.Incomplete
}

var conclusions = map[run.Status]github.CheckState{
	run.Verified:   github.Success,
	run.Unverified: github.Neutral,
	run.Incomplete: github.Failure,
	run.Failed:     github.Failure,
	run.NeedsInput: github.ActionRequired,
	run.Cancelled:  github.Cancelled,
}

func conclusion(result run.Result) github.CheckState {
	if result.Status == run.Unverified && result.Check.Doubt() == run.DoubtWeakened {
		return github.ActionRequired
	}
	return conclusions[result.Status]
}

// setCheck shows the outcome on the commit that was pushed.
func setCheck(ctx context.Context, j *job.Job, result run.Result) error {
	view, err := j.Outcome(ctx, result)
	if err != nil {
		return err
	}
	title, summary, err := j.Writer.Check(view)
	if err != nil {
		return err
	}
	_, err = j.API.EnsureCheck(ctx, github.Check{
		Name: CheckName, Commit: j.Pushed.Commit, ExternalID: j.AttemptName(j.Attempt),
		State: conclusion(result), DetailsURL: view.URL, Title: title, Summary: summary,
	})
	return err
}
