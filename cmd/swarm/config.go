package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"swarmbot/internal/cli/local"
	"swarmbot/internal/config"
	"swarmbot/internal/project"
	"swarmbot/internal/project/detect"
	"swarmbot/internal/text/message"
	"swarmbot/orchestrator"
)

// loadConfig returns the server config that --config and the environment give.
func loadConfig(cmd *cobra.Command) (*config.Server, error) {
	cfg, err := config.LoadServer(cmd.Flag("config").Value.String(), os.Getenv)
	if err != nil {
		return nil, usageError{err}
	}
	return cfg, nil
}

func newConfig() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "config",
		Short: message.Render("help/config", nil),
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return errors.New("usage: swarm config check [FILE]") },
	}
	cmd.AddCommand(&cobra.Command{
		Use:   "check [FILE]",
		Short: message.Render("help/config-check", nil),
		Long:  message.Render("help/config-check-long", nil),
		Args:  cobra.MaximumNArgs(1),
		RunE: action(func(cmd *cobra.Command, args []string) error {
			var err error
			if out := cmd.OutOrStdout(); len(args) == 1 {
				err = checkFile(cmd, args[0])
			} else {
				err = errors.Join(checkServer(out, cmd.Flag("config").Value.String()), checkRepository(cmd, local.Root(cmd.Context(), ".")))
			}
			if err != nil {
				return usageError{err}
			}
			return nil
		}),
	})
	return cmd
}

func checkFile(cmd *cobra.Command, name string) error {
	info, err := os.Stat(name)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return checkRepository(cmd, name)
	case config.KindOf(name) == config.ServerKind:
		return checkServer(cmd.OutOrStdout(), name)
	}
	repo, err := config.LoadRepoFile(name)
	if err != nil {
		return err
	}
	return printPlan(cmd, repositoryOf(name), name, repo)
}

// repositoryOf returns the root of the repository that the named config is for.
func repositoryOf(name string) string {
	if dir := filepath.Dir(name); filepath.Base(dir) == ".github" {
		return filepath.Dir(dir)
	}
	return filepath.Dir(name)
}

func checkServer(out io.Writer, name string) error {
	if _, err := config.LoadServer(name, os.Getenv); err != nil {
		return err
	}
	_, err := fmt.Fprintln(out, message.Render("terminal/config-server", name))
	return err
}

func checkRepository(cmd *cobra.Command, dir string) error {
	repo, err := config.LoadRepo(os.DirFS(dir))
	if err != nil {
		return err
	}
	var file string
	if repo.File != "" {
		file = filepath.Join(dir, repo.File)
	}
	return printPlan(cmd, dir, file, repo)
}

// printPlan shows the commands that a run would use, and whether they can run here.
func printPlan(cmd *cobra.Command, dir, file string, repo config.Repo) error {
	repo, err := local.Extend(cmd.Context(), dir, repo, "")
	if err != nil {
		return err
	}
	view := struct {
		Dir, File string
		Plan      project.Plan
		Config    config.Repo
		Now       time.Time
		local.Readiness
	}{Dir: dir, File: file, Plan: detect.Plan(os.DirFS(dir), repo), Config: repo, Now: time.Now()}
	// A mistake in the server's config is reported where that is checked.
	if server, err := loadConfig(cmd); err == nil {
		if view.Readiness, err = local.Assess(cmd.Context(), server, view.Plan); err != nil {
			return err
		}
	}
	for _, s := range repo.Schedules {
		if lacksRecipe(cmd.Context(), dir, repo, s.Recipe) {
			view.Warnings = append(view.Warnings, message.Render("terminal/no-recipe", s))
		}
	}
	_, err = fmt.Fprintln(cmd.OutOrStdout(), stripControls(message.Render("terminal/config-repository", view)))
	return err
}

// lacksRecipe reports whether a recipe is known to be missing. The owner may have it, if its files are not here.
func lacksRecipe(ctx context.Context, dir string, repo config.Repo, name string) bool {
	if slices.ContainsFunc(orchestrator.Recipes(os.DirFS(dir)), func(known string) bool { return strings.EqualFold(known, name) }) {
		return false
	}
	extended, err := local.Extend(ctx, dir, repo, name)
	return !repo.Extends || err == nil && extended.Defaults != nil && extended.Defaults.RecipeFile == ""
}
