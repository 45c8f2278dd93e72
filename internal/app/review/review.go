// Package review is the workflow that reviews a pull request, and the handling
// of the events that start, stop or overrule a review. The package findings has
// what a review reads and what it shows.
package review

import (
	"context"

	"swarmbot/internal/app/env"
	"swarmbot/internal/app/fault"
	"swarmbot/internal/app/job"
	"swarmbot/internal/app/record"
	"swarmbot/internal/app/review/findings"
	"swarmbot/internal/github"
	"swarmbot/internal/run"
	"swarmbot/internal/run/control"
	"swarmbot/orchestrator"
)

// Workflow is a [job.Workflow] that pushes nothing.
type Workflow struct {
	job     *job.Job
	pull    findings.Pull
	change  *findings.Change // set by Run
	verdict findings.Verdict // each step adds to it
}

// New returns the workflow of j.
func New(j *job.Job) *Workflow {
	return &Workflow{job: j, pull: pullOf(j.Env, j.API, j.Record), verdict: findings.Verdict{Run: j.Writer.Run(j.ID), Commit: j.Commit}}
}

func pullOf(services *env.Env, repo *github.Repo, r record.Record) findings.Pull {
	return findings.Pull{Repo: repo, RepoID: r.RepoID, Name: r.Repo, Number: r.Number, Base: r.Against, Store: services.Store, Writer: services.Writer}
}

// Prepare shows the check as in progress, and fetches the commit to review.
func (w *Workflow) Prepare(ctx context.Context) error {
	j := w.job
	if err := closeChecks(ctx, j.Env, w.pull, j.Record, j.Attempt-1); err != nil {
		return err
	}
	if j.Stage != run.StageReporting {
		if err := w.pull.Show(ctx, j.AttemptName(j.Attempt), j.Commit, w.verdict.Run, github.InProgress); err != nil {
			return err
		}
	}
	return j.Prepare(ctx, w)
}

// FindPull returns the pull request under review.
func (w *Workflow) FindPull(ctx context.Context) (*github.PullRequest, error) {
	pr, err := w.job.API.PullRequest(ctx, w.job.Number)
	return &pr, err
}

// Choose starts from the commit that the review was asked for.
func (w *Workflow) Choose(_ context.Context, _ *github.PullRequest, start run.Start) (run.Start, record.BranchPlan, error) {
	start.Base = w.job.Commit
	return start, record.BranchPlan{}, nil
}

// Run has the engine run the review recipe on the diff.
func (w *Workflow) Run(ctx context.Context) (result run.Result, err error) {
	j := w.job
	at := findings.Commits{Trusted: j.Current.Trusted, Target: j.Current.Target, Head: j.Commit}
	if w.change, err = findings.Read(ctx, j.Workspace.Objects, at, j.RepoConfig.Review); err != nil {
		return result, err
	}
	result = run.Result{Status: run.NoChanges, Base: j.Commit}
	if err := w.checkDiff(ctx); err != nil || w.verdict.Reason != "" {
		return result, err
	}
	// Every attempt is told the same, so that a retry does not pay again for what was reviewed.
	if j.Known == nil {
		known, err := w.pull.Recall(ctx, w.change)
		if err != nil {
			return result, err
		}
		j.Known = append([]findings.Finding{}, known...)
		if err := j.Save(ctx); err != nil {
			return result, err
		}
	}
	if !w.change.NeedsRun(j.Known) {
		return result, nil
	}
	brief, err := w.pull.Brief(ctx, w.change, j.Known, j.Request.Instructions == "")
	if err != nil {
		return result, err
	}
	engineJob := j.EngineJob()
	engineJob.Review = orchestrator.Review{Tests: brief.Tests(), Request: brief.Request}
	if result, err = j.Engine.Execute(j.Lease.Context(), engineJob); err != nil {
		return result, err
	}
	return result, w.checkDiff(ctx)
}

// checkDiff notes in the verdict if the pull request no longer has the diff under
// review. The event that says so may be late or lost, and a retry may come after it.
func (w *Workflow) checkDiff(ctx context.Context) (err error) {
	j := w.job
	if j.Info, err = j.API.Info(ctx); err != nil {
		return err
	}
	pr, err := env.ReadPull(ctx, j.API, j.Number)
	switch {
	case err != nil:
	case pr.Head.Commit != j.Commit:
		w.verdict.Reason, err = control.NewerCommit.Text()
	case pr.Base.Name != j.Against:
		w.verdict.Reason, err = control.OtherBase.Text()
	}
	return err
}

// Publish posts the new findings as one review.
func (w *Workflow) Publish(ctx context.Context, result run.Result) (_ run.Result, err error) {
	j := w.job
	if w.verdict.Reason != "" || j.Cancelled() {
		result = result.AsCancelled()
	}
	w.verdict.FailOn = j.RepoConfig.Review.FailOn
	w.verdict, err = w.pull.Record(ctx, j.AttemptName(j.Attempt), w.verdict, w.change, result)
	return w.verdict.Result, err
}

// Report concludes the check, whatever became of the review, and ends the run's comment.
func (w *Workflow) Report(ctx context.Context, result run.Result) (_ run.Result, err error) {
	j := w.job
	if j.Cancelled() {
		if w.verdict.Reason, err = j.CancelledBecause(ctx); err != nil {
			return result, err
		}
	}
	if err := w.setResult(ctx, result); err != nil {
		return result, err
	}
	switch w.verdict, err = w.pull.Conclude(ctx, j.AttemptName(j.Attempt), w.verdict); {
	case err == nil:
		if w.verdict.Status == run.Cancelled && result.Status != run.Cancelled { // retargeted at the last moment
			result = result.AsCancelled()
		}
		if err := j.Store.CloseCheck(ctx, j.ID, j.Attempt); err != nil || j.Quiet {
			return result, err
		}
	case fault.IsRefusal(err): // then only the comment can say so, and the run must be one that can be retried
		result = fault.Result(result, err, j.Secrets)
		if err := w.setResult(ctx, result); err != nil {
			return result, err
		}
		if err := closeChecks(ctx, j.Env, w.pull, j.Record, j.Attempt); err != nil {
			return result, err
		}
	default:
		return result, err
	}
	body, err := w.pull.Comment(w.verdict)
	if err != nil {
		return result, err
	}
	return result, j.Comment(ctx, body)
}

func (w *Workflow) setResult(ctx context.Context, result run.Result) (err error) {
	w.verdict.Result = result
	w.verdict.CostUSD = max(result.CostUSD, w.job.CostUSD)
	w.verdict.Offers, err = w.job.Offers(ctx, result.Status)
	return err
}
