package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"swarmbot/internal/cli/local"
	"swarmbot/internal/config"
	"swarmbot/internal/run"
	"swarmbot/internal/text"
	"swarmbot/internal/text/message"
)

type runFlags struct {
	repo, recipe, branch, effort string
	budget                       float64
	json                         bool
}

func newRun() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:     "run [flags] [TASK]",
		Short:   message.Render("help/run", nil),
		Long:    message.Render("help/run-long", nil),
		Example: "  " + message.Render("help/run-example", nil),
		RunE:    action(f.run),
	}
	cmd.Flags().StringVar(&f.repo, "repo", ".", message.Render("help/run--repo", nil))
	cmd.Flags().StringVar(&f.recipe, "recipe", "", message.Render("help/run--recipe", nil))
	cmd.Flags().StringVar(&f.branch, "branch", "", message.Render("help/run--branch", nil))
	cmd.Flags().Float64Var(&f.budget, "budget", 0, message.Render("help/run--budget", nil))
	cmd.Flags().StringVar(&f.effort, "effort", "", message.Render("help/run--effort", nil))
	cmd.Flags().BoolVar(&f.json, "json", false, message.Render("help/run--json", nil))
	return cmd
}

func (f *runFlags) run(cmd *cobra.Command, args []string) error {
	cfg, err := loadConfig(cmd)
	if err != nil {
		return err
	}
	job, err := f.job(cmd, strings.Join(args, " "))
	if err != nil {
		return usageError{err}
	}
	// Whoever runs this command is the operator, so the flag may raise the limit too.
	cfg.Limits.RunBudgetUSD = cmp.Or(f.budget, cfg.Limits.RunBudgetUSD)

	return runLocally(cmd, cfg, job, func(result run.Result, err error) error {
		if err := errors.Join(err, printResult(cmd, f.json, job.ID, job.Repository, result)); err != nil {
			return err
		}
		return exitError(result)
	})
}

// job turns the command line into a job, or says what is wrong with it.
func (f *runFlags) job(cmd *cobra.Command, task string) (job local.Job, err error) {
	if strings.TrimSpace(task) == "" && f.recipe == "" {
		return job, errors.New(`say what to do, as in: swarm run "Fix the typo in the README"; or name a --recipe`)
	}
	if cmd.Flags().Changed("budget") && (!(f.budget > 0) || math.IsInf(f.budget, 0)) {
		return job, errors.New("--budget must be an amount of dollars above 0")
	}
	job.ID = run.NewID()
	job.Request = run.Request{
		Mode: run.ModeChange, Title: text.Headline(task, 120), Body: task, Instructions: task,
		Recipe: f.recipe, BudgetUSD: f.budget,
	}
	if job.Request.Effort, err = config.ParseEffort(f.effort); err != nil {
		return job, fmt.Errorf("--effort: %w", err)
	}
	if f.recipe == "ask" {
		job.Request.Mode = run.ModeAsk
	}
	if strings.HasSuffix(f.recipe, ".py") || strings.Contains(f.recipe, "/") {
		data, err := os.ReadFile(f.recipe)
		if err != nil {
			return job, fmt.Errorf("reading the recipe: %w", err)
		}
		if job.Request.Script, err = config.ParseRecipe(f.recipe, data); err != nil {
			return job, err
		}
		job.Request.Recipe = strings.TrimSuffix(filepath.Base(f.recipe), ".py")
	}
	if job.Repository, err = local.Find(cmd.Context(), f.repo); err != nil {
		return job, err
	}
	if job.Branch = cmp.Or(f.branch, job.Repository.OwnBranch(cmd.Context(), job.ID)); job.Request.Mode == run.ModeAsk {
		return job, nil
	}
	return job, job.Repository.CheckBranch(cmd.Context(), job.Branch)
}
