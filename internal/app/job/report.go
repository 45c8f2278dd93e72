package job

import (
	"cmp"
	"context"
	"slices"
	"time"

	"swarmbot/internal/app/env"
	"swarmbot/internal/app/render"
	"swarmbot/internal/run"
	"swarmbot/internal/text/message"
)

// Comment replaces the text of the run's one comment.
func (j *Job) Comment(ctx context.Context, body string) error {
	j.comment.Body = body
	posted, err := env.Post(ctx, j.API, j.comment)
	if err == nil {
		j.comment.ID, j.commentAt = posted.ID, posted.UpdatedAt
	}
	return err
}

// Shown records when the outcome showed, for a run that reports elsewhere than in its comment.
func (j *Job) Shown(at time.Time) { j.commentAt = at }

// Offers returns what a text may recommend about an attempt that ends with status.
func (j *Job) Offers(ctx context.Context, status run.Status) (offers render.Offers, err error) {
	ended := j.Run
	if ended.Lifecycle, err = run.Next(j.Lifecycle, run.Ending(status)); err != nil {
		return offers, err
	}
	allowed, err := j.Control.Allowed(ctx, ended)
	return render.Offers{CanRetry: allowed.RetryOnGitHub}, err
}

// CancelledBecause returns the reason that was given for cancelling the run, or "".
func (j *Job) CancelledBecause(ctx context.Context) (string, error) {
	now, err := j.Store.Run(ctx, j.ID)
	return now.CancelReason, err
}

// Outcome returns the view of result.
func (j *Job) Outcome(ctx context.Context, result run.Result) (view render.Outcome, err error) {
	view = render.Outcome{
		Run: j.Writer.Run(j.ID), Result: result, Mode: j.Request.Mode, Plan: j.Request.Plan,
		RepoURL: cmp.Or(j.Info.URL, j.Request.RepoURL), Number: j.Number, Closes: j.Request.Kind == run.KindIssue,
		Fork: j.Current.Fork, Warnings: j.allWarnings(), PullFiles: j.PullFiles, Wording: j.Wording,
	}
	if view.Leaks == nil { // the engine never had the run
		view.Leaks = j.Request.Leaks()
	}
	view.CostUSD = max(result.CostUSD, j.CostUSD)
	if j.Current.Base != "" && result.Branch == j.BranchPlan.Branch {
		view.Head, view.Pull, view.Opened = j.Pushed.Commit, j.Pull(), j.Opened != 0
	}
	if err := j.addInputs(ctx, &view); err != nil {
		return view, err
	}
	view.Offers, err = j.Offers(ctx, result.Status)
	// A message that was not heard gets a run of its own, after which this one cannot be retried.
	view.CanRetry = view.CanRetry && !slices.ContainsFunc(view.Messages, func(m render.Message) bool { return !m.Heard && !m.Held })
	return view, err
}

// allWarnings adds to this worker's warnings those that must outlast a resume.
func (j *Job) allWarnings() []string {
	all := slices.Clone(j.warnings)
	for _, branch := range j.LeftBehind {
		all = append(all, message.Render("comments/branch left behind", branch))
	}
	return all
}
