package job

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"swarmbot/internal/app/fault"
	"swarmbot/internal/app/record"
	"swarmbot/internal/app/render"
	"swarmbot/internal/config"
	"swarmbot/internal/git/repo"
	"swarmbot/internal/github"
	"swarmbot/internal/run"
)

// Chooser is a workflow's part in [Job.Prepare]. It is not asked if the attempt
// has to keep the base that the run already has.
type Chooser interface {
	// FindPull returns the pull request to work on, or nil. It runs during the fetch.
	FindPull(context.Context) (*github.PullRequest, error)
	// Choose returns where the attempt starts and where its work goes. start is
	// the head of pr or, without one, of the default branch.
	Choose(ctx context.Context, pr *github.PullRequest, start run.Start) (run.Start, record.BranchPlan, error)
}

// Prepare brings the mirror up to date and completes j.Current, the attempt.
//
//	A resume keeps all of it.
//	Any other attempt takes the default branch's config as it is now,
//	and a new base too unless the run has built on the old one, or was interrupted.
func (j *Job) Prepare(ctx context.Context, chooser Chooser) error {
	attempt := &j.Current
	keepStart, err := j.keepsStart(ctx)
	if err != nil {
		return err
	}
	var pr *github.PullRequest
	if j.Info, err = j.API.Info(ctx); err != nil {
		return err
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error { return j.SyncMirror(groupCtx) })
	group.Go(func() error {
		user, err := j.API.Bot(groupCtx)
		j.Author = repo.Identity{Name: user.Login, Email: user.Email}
		return err
	})
	if !keepStart {
		group.Go(func() (err error) { pr, err = chooser.FindPull(groupCtx); return err })
	}
	if err := group.Wait(); err != nil {
		return err
	}

	if err := j.loadConfig(ctx); err != nil {
		return err
	}
	if !keepStart {
		if err := j.chooseStart(ctx, chooser, pr); err != nil {
			return err
		}
	}
	if attempt.Settings == nil {
		attempt.Settings = new(j.Engine.Settings(j.RepoConfig, j.Request))
	}
	if err := j.Lease.Prepared(ctx, *attempt, j.State); err != nil {
		return err
	}
	if attempt.Fork {
		// To the run's own store: every jail can read the mirror, so a fork stays out of it.
		ref := fmt.Sprintf("refs/pull/%d/head", j.Number)
		if err := j.Workspace.Objects.Fetch(ctx, j.API.Remote(), "+"+ref+":"+ref); err != nil {
			return err
		}
	}
	return j.fetchCommits(ctx, append([]string{attempt.Base, attempt.Target, attempt.Carried}, j.Bases...)...)
}

func (j *Job) keepsStart(ctx context.Context) (bool, error) {
	if j.Current.Prepared() || j.Current.Base == "" {
		return j.Current.Prepared(), nil
	}
	journal, err := j.Store.Journal(ctx, j.ID)
	return j.Current.KeepsStart(journal), err
}

// SyncMirror fetches every branch.
func (j *Job) SyncMirror(ctx context.Context) error {
	return fault.NamePermission("contents: read", j.Workspace.Sync(ctx, j.API.Remote(), "+refs/heads/*:refs/heads/*"))
}

// loadConfig reads the config at the attempt's trusted commit, which for a new attempt is the default branch's tip.
func (j *Job) loadConfig(ctx context.Context) (err error) {
	if j.Current.Prepared() {
		err = j.fetchCommits(ctx, j.Current.Trusted)
	} else if j.Current.Trusted, err = j.Tip(ctx, j.Info.DefaultBranch); errors.Is(err, repo.ErrNotFound) {
		err = repo.ErrEmpty
	}
	if err == nil {
		j.RepoConfig, err = config.LoadRepo(j.Workspace.Objects.FS(j.Current.Trusted))
	}
	if err != nil {
		return err
	}
	return j.extendConfig(ctx)
}

func (j *Job) chooseStart(ctx context.Context, chooser Chooser, pr *github.PullRequest) error {
	start := run.Start{Base: j.Current.Trusted}
	if pr != nil {
		start = run.Start{Base: pr.Head.Commit, Target: pr.Base.Commit, Fork: pr.Fork}
		if target, err := j.Tip(ctx, pr.Base.Name); err == nil {
			start.Target = target // the API's is where the base was when the head last moved
		}
	}
	start, plan, err := chooser.Choose(ctx, pr, start)
	if err != nil {
		return err
	}
	if stays, err := j.staysOnBase(ctx, start, plan); err != nil {
		return err
	} else if stays {
		start.Base = j.Current.Base
	}
	// A retry on the same base replays the script, which should see the same context.
	if j.Current.Reason == run.ReasonRetry && start.Base == j.Current.Base {
		plan.Background = j.BranchPlan.Background
	} else if plan.Background, err = j.background(ctx, pr); err != nil {
		return err
	}
	if start.Carried != "" && j.Current.Reason == run.ReasonFirst {
		j.Current.Reason = run.ReasonAnswer
	}
	j.Current.Start, j.BranchPlan = start, plan
	return nil
}

// fetchCommits gets those of commits that no branch holds any more.
func (j *Job) fetchCommits(ctx context.Context, commits ...string) error {
	for _, commit := range commits {
		if commit == "" {
			continue
		}
		_, err := j.Workspace.Objects.Resolve(ctx, commit)
		if errors.Is(err, repo.ErrNotFound) {
			err = j.Workspace.Objects.Fetch(ctx, j.API.Remote(), commit)
		}
		if errors.Is(err, repo.ErrNotFound) {
			return &run.Problem{Cause: render.CauseRewritten, Message: "GitHub no longer has the commit " + commit}
		} else if err != nil {
			return err
		}
	}
	return nil
}
