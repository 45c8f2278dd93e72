package local

import (
	"context"
	"errors"
	"strings"

	"swarmbot/internal/app/review/findings"
	"swarmbot/internal/config"
	"swarmbot/internal/run"
	"swarmbot/internal/text"
	"swarmbot/orchestrator"
)

// Review is the review of a repository's HEAD. The base stands for the default
// branch: the config, the rules and the recipe come from it.
type Review struct {
	Base    string // where HEAD left its base branch
	verdict findings.Verdict
}

// BaseBranch returns the branch that a change is most likely for.
func (r *Repository) BaseBranch(ctx context.Context) (string, error) {
	for _, name := range []string{"origin/HEAD", "origin/main", "origin/master", "main", "master"} {
		if _, err := r.git(ctx, "rev-parse", "--verify", "--quiet", name+"^{commit}"); err == nil {
			return name, nil
		}
	}
	return "", errors.New("the repository has no main or master branch; name the base with --base")
}

// ReviewJob returns the job of reviewing what HEAD has changed since base. The
// messages of its commits take the place of a pull request's description.
func (r *Repository) ReviewJob(ctx context.Context, base string) (Job, error) {
	messages, err := r.git(ctx, "log", "--reverse", "--no-merges", "--no-show-signature", "--max-count=50", "--format=%B", base+".."+r.head)
	title, body, _ := strings.Cut(messages, "\n")
	return Job{
		ID: run.NewID(), Repository: r, Review: &Review{Base: base},
		Request: run.Request{Mode: run.ModeReview, Title: text.Headline(title, 200), Body: text.Middle(strings.TrimSpace(body), 50_000)},
	}, err
}

func (r *Review) execute(ctx context.Context, engine *orchestrator.Engine, job orchestrator.Job) (result run.Result, err error) {
	objects := job.Workspace.Objects
	var defaults *config.Defaults
	if job.Settings != nil {
		defaults = job.Settings.Defaults
	}
	settings, err := defaults.LoadRepo(objects.FS(r.Base))
	if errors.As(err, new(*config.Error)) {
		return result, &run.Problem{Cause: run.CauseConfig, Message: err.Error()}
	} else if err != nil {
		return result, err
	}
	change, err := findings.Read(ctx, objects, findings.Commits{Trusted: r.Base, Target: r.Base, Head: job.Base}, settings.Review)
	if err != nil {
		return result, err
	}
	result = run.Result{Status: run.NoChanges, Base: job.Base}
	if change.NeedsRun(nil) {
		job.Trusted, job.Target, job.Review.Request = r.Base, r.Base, findings.Brief{Change: change}.Request
		if result, err = engine.Execute(ctx, job); err != nil {
			return result, err
		}
	}
	r.verdict = findings.Judge(change, result)
	return r.verdict.Result, nil
}

// Verdict returns what the check would say, given the result of the job.
func (r *Review) Verdict(result run.Result) findings.Verdict {
	v := r.verdict
	v.Result, v.MergeBase = result, r.Base
	return v
}
