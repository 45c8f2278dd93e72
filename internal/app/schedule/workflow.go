package schedule

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"swarmbot/internal/app/change"
	"swarmbot/internal/app/env"
	"swarmbot/internal/app/job"
	"swarmbot/internal/app/record"
	"swarmbot/internal/app/render"
	"swarmbot/internal/github"
	"swarmbot/internal/run"
	"swarmbot/internal/store"
	"swarmbot/internal/text/message"
)

// Workflow prepares, runs and publishes as a change does. With no issue to
// answer in, it reports on the schedule's pull request and in the schedule's issue.
type Workflow struct {
	change.Workflow
	job *job.Job
}

// New returns the workflow of j.
func New(j *job.Job) Workflow { return Workflow{change.New(j), j} }

// Report posts what the run added to an open pull request, and brings the schedule's issue up to date.
func (w Workflow) Report(ctx context.Context, result run.Result) (run.Result, error) {
	j := w.job
	view, err := j.Outcome(ctx, result)
	if err == nil && result.Status == run.Cancelled {
		view.Reason, err = j.CancelledBecause(ctx)
	}
	if err != nil {
		return result, err
	}
	write := j.Writer.Summary
	if result.Status == run.AwaitingApproval {
		write = j.Writer.Plan
	}
	summary, err := write(view)
	if err != nil {
		return result, err
	}
	if pull := j.Pull(); pull != 0 && (result.Branch != "" && !view.Opened || j.Attempt > 1) {
		_, err := env.Post(ctx, j.API, github.Post{Number: pull, Key: j.CommentKey(), Body: summary})
		if err := j.Tolerate(err); err != nil {
			return result, err
		}
	}
	return result, w.keepIssue(ctx, view, summary)
}

func (w Workflow) keepIssue(ctx context.Context, view render.Outcome, summary string) error {
	j := w.job
	s, err := j.Store.Schedule(ctx, j.Root)
	if errors.Is(err, store.ErrNotFound) { // a retry, long after the schedule was removed
		return nil
	} else if err != nil {
		return err
	}
	if s.Private { // the issue would show its instructions
		if info, err := j.API.Info(ctx); err != nil || !info.Private {
			return err
		}
	}
	others, err := record.List(ctx, j.Store, store.OfRoot(j.RepoID, j.Root))
	if err != nil {
		return err
	}
	news := newsOf(j.Record, view.Result, others)
	if len(view.Leaks) > 0 { // the run may have no comment that says to replace the secret
		news = record.Digest(fmt.Sprint(news, view.Leaks))
	}
	var issue github.Issue
	if s.Issue != 0 {
		if issue, err = j.API.Issue(ctx, s.Issue); err != nil && !errors.Is(err, github.ErrNotFound) {
			return err
		}
	}
	// An issue that somebody has closed stays closed until there is something else to read.
	if !issue.Open && (news == "" || news == s.News && issue.Number != 0) {
		return w.remember(ctx, s.Issue, news, view.Status)
	}

	want := github.OwnIssue{Key: fmt.Sprint("schedule", j.Root), Title: j.Secrets.Redact(message.Render("comments/schedule issue title", s.Schedule))}
	if want.Body, err = j.Writer.ScheduleIssue(s.Schedule, j.CreatedAt, summary); err != nil {
		return err
	}
	if issue.Number == 0 {
		if issue, err = j.API.EnsureIssue(ctx, want, j.CreatedAt.Add(-time.Hour)); err != nil {
			return err
		}
	}
	// Closing the issue would cancel the runs that were asked for there.
	inUse := slices.ContainsFunc(others, func(r record.Record) bool { return r.Number == issue.Number && !r.Status.Finished() })
	at, err := j.API.UpdateIssue(ctx, issue, want, news != "" || !view.Status.Good() || inUse)
	if err != nil {
		return err
	}
	j.Shown(at)
	if view.Status == run.NeedsInput {
		if err := w.ask(ctx, issue.Number, view); err != nil {
			return err
		}
	}
	return w.remember(ctx, issue.Number, news, view.Status)
}

// remember stores the issue and its news. A good run with none clears it, so that the same failure counts as news again.
func (w Workflow) remember(ctx context.Context, issue int, news string, status run.Status) error {
	if w.job.Issue = issue; issue == 0 {
		return nil
	}
	if news == "" && !status.Good() {
		return nil
	}
	return w.job.Lease.SetScheduleIssue(ctx, issue, news)
}

// ask posts the run's question, unless an earlier run has posted the same.
func (w Workflow) ask(ctx context.Context, issue int, view render.Outcome) error {
	body, err := w.job.Writer.Question(view)
	if err == nil {
		_, err = env.Post(ctx, w.job.API, github.Post{Number: issue, Key: "question-" + record.Digest(view.Question), Body: body})
	}
	return err
}

// newsOf returns a digest of what a person should read about a result: an answer, a question, a plan
// or a repeated failure. It returns "" for any other. runs have the root of self, newest first.
func newsOf(self record.Record, result run.Result, runs []record.Record) string {
	switch {
	case result.Status == run.AwaitingApproval: // later runs wait for it, so it must not go unseen
		return self.AttemptName(self.Attempt)
	case result.Status == run.NeedsInput, result.Status == run.NoChanges && result.Summary != "":
		return record.Digest(result.Summary + "\n" + result.Question)
	case failed(result.Status):
		last := slices.IndexFunc(runs, func(r record.Record) bool {
			return r.ID != self.ID && r.Scheduled() && r.Status.Finished() && r.Status != run.Cancelled
		})
		if self.Attempt > 1 || last >= 0 && failed(runs[last].Status) {
			return record.Digest("failed: " + string(result.Cause))
		}
	}
	return ""
}

func failed(status run.Status) bool { return status == run.Failed || status == run.Incomplete }
