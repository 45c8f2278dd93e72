package orchestrator

import (
	"context"
	"fmt"

	"swarmbot/internal/project/convention"
	"swarmbot/internal/run"
	"swarmbot/orchestrator/internal/planner"
	"swarmbot/orchestrator/internal/recipe"
	"swarmbot/orchestrator/internal/thread"
)

// wording is what a run needs in order to write for the reviewer.
type wording struct {
	planned      bool // the planner drives it
	writing      thread.Writing
	agentRequest string // the request, as every agent of a planner gets it
}

// readWording sets r.wording.
func (r *Run) readWording(ctx context.Context) (err error) {
	job := r.job
	objects := job.Workspace.Objects
	chosen, unknown := recipe.Find(objects.FS(job.Trusted), job.defaults(), job.Request) // work reports the error
	if r.planned = chosen == nil && unknown == nil; r.planned {
		if r.agentRequest, err = planner.RequestForAgents(job.Request, job.Target); err != nil {
			return err
		}
	}
	if job.Request.Mode != run.ModeChange {
		return nil
	}
	found, err := convention.Read(ctx, objects, job.Trusted)
	if err != nil {
		return fmt.Errorf("reading the repository's history: %w", err)
	}
	redact := r.redactor(run.LeakFiles)
	for i := range found.Subjects {
		found.Subjects[i] = redact(found.Subjects[i])
	}
	for i := range found.Templates {
		found.Templates[i].Text = redact(found.Templates[i].Text)
	}
	r.writing = thread.Writing{Conventions: found, Messages: true, Description: job.Request.Pull == nil}
	return nil
}
