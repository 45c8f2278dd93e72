package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
)

// commitPart makes dir a repository whose branch main holds one part of a
// task, or nothing if the task lacks that part.
func commitPart(ctx context.Context, t task, part, dir string) error {
	files, err := fs.Sub(t.files, part)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if _, err := fs.Stat(files, "."); !errors.Is(err, fs.ErrNotExist) {
		if err := os.CopyFS(dir, files); err != nil {
			return fmt.Errorf("copying %s/: %w", part, err)
		}
	}
	if err := git(ctx, dir, "init", "--quiet", "--initial-branch=main"); err != nil {
		return err
	}
	return commitAll(ctx, dir, "Start")
}

func commitAll(ctx context.Context, dir, message string) error {
	if err := git(ctx, dir, "add", "--all", "--force"); err != nil {
		return err
	}
	return git(ctx, dir, "-c", "user.name=Swarm", "-c", "user.email=swarm@localhost", "commit", "--quiet", "--allow-empty", "--message="+message)
}

func git(ctx context.Context, dir string, args ...string) error {
	cmd := exec.CommandContext(ctx, "git", args...)
	// The user's own settings and GIT_* variables would change what is committed, or where.
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("committing the task's files: %w: %s", err, out)
	}
	return nil
}
