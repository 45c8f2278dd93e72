package host

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/semaphore"

	"swarmbot/internal/run"
	"swarmbot/internal/text"
	"swarmbot/internal/tools"
	"swarmbot/orchestrator/internal/problem"
	"swarmbot/sandbox"
)

const maxCommandOutput = 200_000

// runTools are the tools that depend on the run's state.
type runTools struct {
	Options
	base         string
	commandSlots *semaphore.Weighted
}

// list returns those that this run's script may call, after the repository's.
func (r runTools) list() []tools.Tool {
	own := []tools.Tool{
		tools.Bind("diff", r.diff),
		tools.Bind("run_command", r.runCommand),
		tools.Bind("run_test", r.runTest),
		tools.Bind("progress", r.progress),
	}
	if r.Mode == run.ModeChange && r.Target != "" {
		own = append(own, tools.Bind("merge_base", r.mergeBase))
	}
	if r.Mode == run.ModeReview {
		own = append(own, tools.Bind("report_finding", r.reportFinding))
	}
	return slices.Concat(tools.Repository(r.Workspace.Objects, r.Journal.Head), own)
}

func (r runTools) diff(ctx context.Context, args tools.Args) (string, error) {
	id := args.String("thread")
	if id == "" {
		return r.Workspace.Objects.Diff(ctx, r.base, r.Journal.Head())
	}
	t, err := finishedThread(r.Journal, id)
	if err != nil || t.Commit == "" {
		return "", err
	}
	return r.Workspace.Objects.Diff(ctx, t.Base, t.Commit)
}

func (r runTools) runCommand(ctx context.Context, args tools.Args) (string, error) {
	commit, err := r.commitOf(ctx, args)
	if err != nil {
		return "", err
	}
	if err := r.commandSlots.Acquire(ctx, 1); err != nil {
		return "", err
	}
	defer r.commandSlots.Release(1)
	worktree, err := r.Workspace.Open(ctx, commit, "swarm/"+r.RunID, sandbox.Spec{})
	if err != nil {
		return "", err
	}
	defer worktree.Close()

	timeout := r.Settings.Limits.VerifyTimeout
	ctx, expire := context.WithTimeoutCause(ctx, timeout, problem.Limit("verify_timeout", timeout))
	defer expire()
	output := text.NewClip(maxCommandOutput)
	status, err := worktree.Jail.Run(ctx, sandbox.Cmd{
		Args: []string{"bash", "-c", args.String("command")}, Stdout: output, Stderr: output,
	})
	if err != nil {
		return "", fmt.Errorf("%w\n%s", problem.OrCause(ctx, err), output)
	}
	return fmt.Sprintf("exit status %d\n%s", status, output), nil
}

func (r runTools) progress(_ context.Context, args tools.Args) (string, error) {
	if note := text.Headline(args.String("text"), 200); note != "" {
		r.Journal.Add(run.Event{Note: note})
	}
	return "ok", nil
}

func (r runTools) mergeBase(ctx context.Context, _ tools.Args) (string, error) {
	merged, err := r.Merger.Absorb(ctx, r.Target, "Merge the base branch")
	switch {
	case err != nil:
		return "", err
	case merged:
		return "Merged the base branch.", nil
	}
	return "The branch already contains its base branch.", nil
}
