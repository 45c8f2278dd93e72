package orchestrator

import (
	"context"

	"swarmbot/internal/config"
	"swarmbot/internal/project"
	"swarmbot/internal/project/detect"
	"swarmbot/internal/project/guidance"
	"swarmbot/internal/run"
)

// trustedProject is what a run reads from the default branch's commit.
type trustedProject struct {
	config   config.Repo
	plan     project.Plan
	guidance *guidance.Library
}

// readProject returns the defaults along with an error.
func readProject(ctx context.Context, job Job) (trustedProject, error) {
	objects := job.Workspace.Objects
	trusted := objects.FS(job.Trusted)
	library := guidance.New(trusted, func() ([]string, error) { return objects.Files(ctx, job.Trusted) }, job.Request.Mode == run.ModeReview)
	library.Commit = job.Trusted
	repo, err := job.defaults().LoadRepo(trusted)
	return trustedProject{config: repo, plan: detect.Plan(trusted, repo), guidance: library}, err
}

// defaults returns the owner's files that the attempt keeps, or nil.
func (job Job) defaults() *config.Defaults {
	if job.Settings == nil {
		return nil
	}
	return job.Settings.Defaults
}

// verifyLines returns the verify commands as models are shown them.
func (p trustedProject) verifyLines() (lines []string) {
	for _, c := range p.plan.Verify {
		if c.Added {
			c.Line += " # counts only if it passes without the change"
		}
		lines = append(lines, c.Line)
	}
	return lines
}
