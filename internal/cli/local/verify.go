package local

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"swarmbot/internal/config"
	"swarmbot/internal/project/trial"
	"swarmbot/internal/run"
	"swarmbot/orchestrator"
)

// Verify runs the gate on the repository's HEAD and, if base is set, makes the proof
// of the change since that commit. It calls no model and records no run.
func Verify(ctx context.Context, server *config.Server, engine *orchestrator.Engine, source *Repository, base string) (run.Result, error) {
	space, err := source.checkout(ctx, engine, "verify")
	if err != nil {
		return run.Result{}, err
	}
	defer space.Close()
	target := trial.Target{Server: server, Workspace: space, Repo: source.Name(), Commit: source.head}
	for _, commit := range slices.Compact([]string{source.head, cmp.Or(base, source.head)}) {
		cfg, err := source.extended(ctx, space.Objects.FS(commit), "")
		if err != nil {
			return run.Result{}, err
		}
		target.Defaults = cmp.Or(target.Defaults, cfg.Defaults)
	}
	if base == "" {
		return target.Own(ctx)
	}
	return target.Since(ctx, base)
}

// ForkPoint returns the last commit that HEAD shares with ref.
func (r *Repository) ForkPoint(ctx context.Context, ref string) (string, error) {
	commit, err := r.git(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{commit}")
	if err != nil {
		return "", fmt.Errorf("--base: the repository has no branch, tag or commit %q", ref)
	}
	if commit, err = r.git(ctx, "merge-base", commit, r.head); err != nil {
		return "", fmt.Errorf("--base: %s and HEAD have no commit in common; a shallow clone may need `git fetch --unshallow`", ref)
	}
	return commit, nil
}
