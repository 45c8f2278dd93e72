// Package propose is `init`: it works out a repository config that passes.
//
// Detection comes first, and costs nothing. What that cannot solve goes to an agent,
// in a run like any other, whose script is templates/project/init.py. A config is
// offered only after the host has run it on a clean checkout.
package propose

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"

	"swarmbot/internal/config"
	"swarmbot/internal/project"
	"swarmbot/internal/project/detect"
	"swarmbot/internal/project/trial"
	"swarmbot/internal/run"
	"swarmbot/internal/text/message"
	"swarmbot/internal/tools"
	"swarmbot/orchestrator"
	"swarmbot/templates"
)

// CauseNoConfig means that no config passed.
const CauseNoConfig run.Cause = "no_config"

// answer is what try_config returns, and what the script ends with.
type answer struct {
	Config string `json:"config"` // the whole file, if it passed
	Report string `json:"report"` // how the commands ended, or what is wrong with the proposal
}

// Execute carries out job, whose mode is run.ModeInit. The result has a Config, or has failed.
func Execute(ctx context.Context, engine *orchestrator.Engine, server *config.Server, job orchestrator.Job) (run.Result, error) {
	script, err := fs.ReadFile(templates.Files(), "project/init.py")
	if err != nil {
		return run.Result{}, err
	}
	target := trial.Target{Server: server, Workspace: job.Workspace, Repo: job.Request.Repo, Commit: job.Trusted}
	if job.Settings != nil {
		target.Defaults = job.Settings.Defaults
	}
	job.Request.Recipe, job.Request.Script = "init", string(script)
	job.Extra = map[string]any{"task": taskText()}
	job.Tools = []tools.Tool{{
		Name: "try_config", Params: []tools.Param{{Name: "proposal", Type: tools.String}},
		Run: func(ctx context.Context, args tools.Args) (string, error) {
			tried, err := try(ctx, target, args.String("proposal"))
			if err != nil {
				return "", err
			}
			encoded, err := json.Marshal(tried)
			return string(encoded), err
		},
	}}
	result, err := engine.Execute(ctx, job)
	if err != nil {
		return result, err
	}
	ending := result.Summary
	result.Summary, result.Script = "", "" // both are Swarm's own, and say nothing of the repository
	if result.Status != run.NoChanges {
		return result, nil
	}
	var last answer
	if err := json.Unmarshal([]byte(ending), &last); err != nil {
		return result, fmt.Errorf("reading the answer of init: %w", err)
	}
	if result.Config = last.Config; last.Config == "" {
		return result.AsFailed(CauseNoConfig, last.Report), nil
	}
	return result, nil
}

// try runs a proposal or, with none, what the repository has or detection finds.
func try(ctx context.Context, target trial.Target, proposal string) (answer, error) {
	tree := target.Workspace.Objects.FS(target.Commit)
	own, err := target.Defaults.LoadRepo(tree)
	if err != nil {
		return answer{}, err
	}
	var existing []byte
	if own.File != "" {
		if existing, err = fs.ReadFile(tree, own.File); err != nil {
			return answer{}, err
		}
	}
	if proposal == "" {
		result, err := target.Own(ctx)
		if err != nil || result.Status != run.Verified && !fewTestsFail(result.Check) {
			return answer{Report: report(result)}, err
		}
		if own.Setup != nil && own.Verify != nil && result.Status == run.Verified {
			return answer{Config: string(existing)}, nil
		}
		if proposal, err = spellOut(*result.Check, detect.Plan(tree, own)); err != nil {
			return answer{}, err
		}
	}

	text, cfg, err := merge(cmp.Or(own.File, File), existing, proposal)
	if err != nil {
		return answer{Report: err.Error()}, nil //nolint:nilerr // the mistake is the agent's to correct
	}
	result, err := target.Proposed(ctx, cfg)
	if err != nil || result.Status != run.Verified {
		return answer{Report: report(result)}, err
	}
	return answer{Config: text}, nil
}

func report(result run.Result) string { return message.Render("project/init-report", result) }

func taskText() string { return message.Render("project/init-task", project.ToolNames()) }
