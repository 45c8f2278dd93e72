// Package job is one worker's time with a run. It takes a [Workflow] through
// its steps, moves the run's stage along, and has the parts of those steps that
// all workflows share.
package job

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"swarmbot/internal/app/env"
	"swarmbot/internal/app/fault"
	"swarmbot/internal/app/record"
	"swarmbot/internal/app/render"
	"swarmbot/internal/config"
	"swarmbot/internal/git/repo"
	"swarmbot/internal/git/workspace"
	"swarmbot/internal/github"
	"swarmbot/internal/run"
	"swarmbot/internal/store"
)

// Job is a leased run with the services to work on it.
type Job struct {
	*env.Env
	record.Record
	Lease *store.Lease
	API   *github.Repo
	Log   *slog.Logger

	Workspace *workspace.Workspace // from Prepare until Publish returns

	// Set by [Job.Prepare].
	Info       github.Repository
	Author     repo.Identity
	RepoConfig config.Repo // at the attempt's trusted commit

	// Set while a change is run and published.
	Rules     Rules
	PullFiles []run.Change   // all that the pull request changes, if the run opened it
	Wording   render.Wording // what became of the run's title and description

	progress  *progress
	comment   github.Post // the run's one comment, with its ID once posted
	commentAt time.Time   // when it was last written
	warnings  []string    // what went wrong without changing the outcome
}

// Rules are what GitHub requires of the commits that a run pushes.
type Rules struct{ Signed, Linear bool }

// New returns the job of a leased run.
func New(services *env.Env, lease *store.Lease) (*Job, error) {
	r, err := record.Decode(lease.Run())
	if err != nil {
		return nil, err
	}
	log := services.Log.With("run", r.ID, "repo", r.Repo, "number", r.Number)
	return &Job{
		Env: services, Record: r, Lease: lease, API: services.RepoOf(r.Run), Log: log,
		comment: github.Post{Number: r.Number, ReplyTo: r.ReplyTo, Key: r.CommentKey()},
	}, nil
}

// Save stores the run's State.
func (j *Job) Save(ctx context.Context) error { return j.Lease.SaveState(ctx, j.State) }

// Cancelled reports whether somebody has cancelled the run.
func (j *Job) Cancelled() bool {
	return errors.Is(context.Cause(j.Lease.Context()), run.ErrCancelled)
}

// stopped reports whether the worker is shutting down or has lost the run.
func (j *Job) stopped() bool { return j.Lease.Context().Err() != nil && !j.Cancelled() }

// Interrupted reports whether err says nothing about the run itself, which will be resumed.
func (j *Job) Interrupted(err error) bool {
	return j.stopped() || fault.IsOutage(err) || errors.Is(err, store.ErrLeaseLost)
}

// Tolerate turns the failure of a step that the outcome can do without into a
// warning in the summary.
func (j *Job) Tolerate(err error) error {
	if err == nil || j.Interrupted(err) || fault.IsAccessLost(err) {
		return err
	}
	j.Warn(err.Error())
	return nil
}

// Warn adds a line of plain text to the summary.
func (j *Job) Warn(text string) {
	if !slices.Contains(j.warnings, text) {
		j.warnings = append(j.warnings, text)
	}
}

// Tip returns the commit of a branch as it was last fetched.
func (j *Job) Tip(ctx context.Context, branch string) (string, error) {
	return j.Workspace.Mirror.Resolve(ctx, "refs/heads/"+branch)
}
