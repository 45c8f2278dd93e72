package change

import (
	"cmp"
	"context"
	"errors"

	"swarmbot/internal/app/record"
	"swarmbot/internal/git/repo"
	"swarmbot/internal/github"
	"swarmbot/internal/run"
	"swarmbot/internal/text/message"
)

// chooseBase returns the branch that the request or the config names as the base, or "" for
// the default branch. Unless there is a pull request, it moves start to that branch's tip.
func (w Workflow) chooseBase(ctx context.Context, pr *github.PullRequest, start run.Start) (base string, _ run.Start, err error) {
	j := w.job
	asked := j.Request.Base
	if pr != nil {
		if asked != "" && asked != pr.Base.Name {
			return "", start, configProblem(message.Render("comments/other base", message.Fields{"Pull": pr.Number, "Has": pr.Base.Name, "Asked": asked}))
		}
		return j.RepoConfig.Base, start, nil
	}
	earlier, err := record.List(ctx, j.Store, j.Here())
	if err != nil {
		return "", start, err
	}
	asked = askedBase(j.Record, earlier)
	if base = cmp.Or(asked, j.RepoConfig.Base); base == "" || base == j.Info.DefaultBranch {
		return "", start, nil
	}
	if start.Base, err = j.Tip(ctx, base); errors.Is(err, repo.ErrNotFound) {
		err = configProblem(message.Render("comments/no base", message.Fields{"Base": base, "Asked": asked, "File": j.RepoConfig.FileOf("base")}))
	}
	return base, start, err
}

// askedBase returns the --base of a run or, if it answers questions, of the run that first
// asked one. earlier are the runs of its issue, newest first.
func askedBase(self record.Record, earlier []record.Record) string {
	base := self.Request.Base
	for _, r := range earlier {
		if r.ID == self.ID || !r.Changes() || r.Result == nil {
			continue
		}
		if r.Status != run.NeedsInput {
			break
		}
		base = cmp.Or(base, r.Request.Base)
	}
	return base
}

func configProblem(words string) error { return &run.Problem{Cause: run.CauseConfig, Message: words} }
