package local

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"swarmbot/internal/config"
	"swarmbot/internal/run"
	"swarmbot/orchestrator"
)

// Extend puts the config of the repository that dir is in on top of its owner's defaults. They come
// from the clone that git's setting swarm.defaults names. Without one, own is returned as it is.
func Extend(ctx context.Context, dir string, own config.Repo, recipe string) (config.Repo, error) {
	if !own.Extends {
		return own, nil
	}
	clone, _ := (&Repository{dir: dir}).git(ctx, "config", "--type=path", "--get", "swarm.defaults") // empty if it is not set
	if clone == "" {
		return own, nil
	}
	path := clone
	if !filepath.IsAbs(path) {
		path = filepath.Join(Root(ctx, dir), path)
	}
	defaults, err := config.ReadDefaultsIn(os.DirFS(path), clone, recipe)
	if err != nil {
		return own, err
	}
	return own.Extend(defaults)
}

// extended is Extend for the config in a tree. Whoever uses that config reports a mistake in it.
func (r *Repository) extended(ctx context.Context, tree fs.FS, recipe string) (config.Repo, error) {
	own, _ := config.LoadRepo(tree)
	return Extend(ctx, r.dir, own, recipe)
}

// settings returns those of a job whose config has its owner's defaults, and otherwise nil.
func (job Job) settings(ctx context.Context, engine *orchestrator.Engine, trusted fs.FS) (*run.Settings, error) {
	cfg, err := job.Repository.extended(ctx, trusted, job.Request.RecipeName())
	if errors.As(err, new(*config.Error)) {
		return nil, &run.Problem{Cause: run.CauseConfig, Message: err.Error()}
	} else if err != nil || cfg.Defaults == nil {
		return nil, err
	}
	return new(engine.Settings(cfg, job.Request)), nil
}
