package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"swarmbot/internal/app/review/findings"
	"swarmbot/internal/cli/local"
	"swarmbot/internal/github"
	"swarmbot/internal/run"
	"swarmbot/internal/text/message"
)

type reviewFlags struct {
	repo, base string
	json       bool
}

func newReview() *cobra.Command {
	var f reviewFlags
	cmd := &cobra.Command{
		Use:   "review",
		Short: message.Render("help/review", nil),
		Long:  message.Render("help/review-long", nil),
		Args:  cobra.NoArgs,
		RunE:  action(f.run),
	}
	cmd.Flags().StringVar(&f.repo, "repo", ".", message.Render("help/run--repo", nil))
	cmd.Flags().StringVar(&f.base, "base", "", message.Render("help/review--base", nil))
	cmd.Flags().BoolVar(&f.json, "json", false, message.Render("help/run--json", nil))
	return cmd
}

func (f *reviewFlags) run(cmd *cobra.Command, _ []string) error {
	cfg, err := loadConfig(cmd)
	if err != nil {
		return err
	}
	job, err := f.job(cmd)
	if err != nil {
		return usageError{err}
	}
	return runLocally(cmd, cfg, job, func(result run.Result, err error) error { return f.report(cmd, job, result, err) })
}

func (f *reviewFlags) report(cmd *cobra.Command, job local.Job, result run.Result, err error) error {
	verdict := job.Review.Verdict(result)
	verdict.ID = job.ID
	switch err := errors.Join(err, f.print(cmd, job.Repository, verdict)); {
	case err != nil:
		return err
	case verdict.State() == github.Success:
		return nil
	case result.Cause == run.CauseConfig:
		return usageError{errors.New(result.Error)}
	}
	return errReported
}

func (f *reviewFlags) job(cmd *cobra.Command) (local.Job, error) {
	ctx := cmd.Context()
	source, err := local.Find(ctx, f.repo)
	if err == nil && !cmd.Flags().Changed("base") {
		f.base, err = source.BaseBranch(ctx)
	}
	if err != nil {
		return local.Job{}, err
	}
	base, err := source.ForkPoint(ctx, f.base)
	if err != nil {
		return local.Job{}, err
	}
	return source.ReviewJob(ctx, base)
}

func (f *reviewFlags) print(cmd *cobra.Command, source *local.Repository, v findings.Verdict) error {
	if f.json {
		encoder := json.NewEncoder(cmd.OutOrStdout())
		encoder.SetEscapeHTML(false)
		report := v.Report()
		report.Repo, report.CreatedAt = source.Name(), time.Now().Add(-v.Duration).UTC()
		return encoder.Encode(report)
	}
	described, err := v.Describe()
	if err == nil {
		_, err = fmt.Fprintln(cmd.OutOrStdout(), described)
	}
	return err
}
