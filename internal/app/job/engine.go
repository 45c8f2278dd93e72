package job

import (
	"context"
	"slices"

	"swarmbot/internal/app/discussion"
	"swarmbot/internal/app/record"
	"swarmbot/internal/github"
	"swarmbot/internal/run"
	"swarmbot/internal/store"
	"swarmbot/internal/text/message"
	"swarmbot/orchestrator"
)

// How many earlier runs a model is told of. A schedule pays for them each time, so it gets fewer.
const maxBackground, maxScheduleBackground = 10, 3

// EngineJob returns the prepared attempt as the engine takes it. Pass the engine
// the lease's context, through which it learns of a cancellation.
func (j *Job) EngineJob() orchestrator.Job {
	request, attempt := j.Request, j.Current
	request.Repo, request.RepoURL = j.Info.FullName(), j.Info.URL
	request.Discussion = slices.Concat(j.BranchPlan.Background, request.Discussion)
	request.Pull = j.BranchPlan.Shown
	if j.BranchPlan.Planning {
		request.Mode = run.ModePlan
	}
	return orchestrator.Job{
		ID: j.ID, Attempt: attempt.Number, Request: request, Record: j.Lease, Workspace: j.Workspace,
		Trusted: attempt.Trusted, Base: attempt.Base, Target: attempt.Target, Carry: attempt.Carried, Fork: attempt.Fork, Settings: attempt.Settings,
		Author: j.Author, Tools: discussion.Tools(j.API, request, j.At, attempt.Base), Observe: j.progress.observe,
		Resumable: j.CanWait(),
		Mainline:  j.BranchPlan.Base != "" && j.BranchPlan.Base == j.RepoConfig.Base && request.Base == "" && attempt.Target == "",
	}
}

// background returns what the frozen discussion lacks: the issue behind a pull
// request of ours, and the results from the other of the two or from runs that
// ended while this one was queued.
func (j *Job) background(ctx context.Context, pr *github.PullRequest) ([]run.Comment, error) {
	var background []run.Comment
	known := j.Knows
	filters := []store.Filter{j.Here()}
	if pr != nil {
		filters = append(filters, store.Filter{RepoID: j.RepoID, Number: pr.Number})
		opener, found, err := record.Opener(ctx, j.Store, j.RepoID, *pr)
		if err != nil {
			return nil, err
		}
		if found && opener.Number != j.Number {
			filters = append(filters, opener.Here())
			background = discussion.Original(opener.Request)
			known = slices.Concat(known, opener.Knows)
		}
	}
	earlier, err := record.List(ctx, j.Store, filters...)
	if err != nil {
		return nil, err
	}
	earlier = slices.DeleteFunc(earlier, func(r record.Record) bool {
		return r.ID == j.ID || r.Result == nil || slices.Contains(known, r.ID)
	})
	most := maxBackground
	if j.Scheduled() {
		most = maxScheduleBackground
	}
	for _, r := range slices.Backward(earlier[:min(len(earlier), most)]) {
		result := *r.Result
		if result.Describes && j.BranchPlan.Shown != nil && j.BranchPlan.Shown.Ours && r.Pull() == j.BranchPlan.Pull {
			result.Summary = "" // the run is shown the description as it is now
		}
		digest, err := discussion.Digest(result)
		if err != nil {
			return nil, err
		}
		background = append(background, run.Comment{Author: j.Author.Name, Where: message.Render("discussion/subject", r.Number), Body: digest})
	}
	return background, nil
}
