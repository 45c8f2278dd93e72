package host

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"swarmbot/internal/git/repo"
	"swarmbot/internal/text"
	"swarmbot/internal/tools"
	"swarmbot/orchestrator/internal/finding"
)

const (
	maxTestRuns   = 100
	maxTestOutput = 8000 // characters
)

func (r runTools) runTest(ctx context.Context, args tools.Args) (string, error) {
	times := cmp.Or(args.Int("times"), 1)
	if times < 1 || times > maxTestRuns {
		return "", fmt.Errorf("times must be from 1 to %d, not %d", maxTestRuns, times)
	}
	commit, err := r.commitOf(ctx, args)
	if id := args.String("files_of"); id != "" && err == nil {
		commit, err = r.withFilesOf(ctx, commit, id)
	}
	if err != nil {
		return "", err
	}
	if err := r.commandSlots.Acquire(ctx, 1); err != nil {
		return "", err
	}
	defer r.commandSlots.Release(1)
	check, err := r.Workspace.Repeat(ctx, commit, args.String("command"), times, 0)
	if err != nil {
		return "", err
	}
	runs, output := finding.Outcomes(check)
	answer, err := json.Marshal(map[string]any{"runs": runs, "output": text.Middle(r.Redact(output), maxTestOutput)})
	return string(answer), err
}

// commitOf returns the commit that a call names, or else the integration head.
func (r runTools) commitOf(ctx context.Context, args tools.Args) (string, error) {
	if rev := args.String("commit"); rev != "" {
		return r.Workspace.Objects.Resolve(ctx, rev)
	}
	return r.Journal.Head(), nil
}

// withFilesOf returns a child of commit, for testing only, with the files that a thread changed.
func (r runTools) withFilesOf(ctx context.Context, commit, id string) (string, error) {
	t, err := finishedThread(r.Journal, id)
	if err != nil || t.Commit == "" {
		return commit, err
	}
	tree, err := r.Workspace.Objects.Restore(ctx, commit, t.Commit, t.Files)
	if err != nil {
		return "", err
	}
	return r.Workspace.Objects.Commit(ctx, repo.Commit{Tree: tree, Parents: []string{commit}, Message: "Test with the files of " + id, When: time.Unix(0, 0)})
}
