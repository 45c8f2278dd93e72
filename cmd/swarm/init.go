package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"swarmbot/internal/cli/local"
	"swarmbot/internal/run"
	"swarmbot/internal/text/message"
)

func newInit() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init",
		Short: message.Render("help/init", nil),
		Long:  message.Render("help/init-long", nil),
		Args:  cobra.NoArgs,
	}
	dir := cmd.Flags().String("repo", ".", message.Render("help/run--repo", nil))
	write := cmd.Flags().Bool("write", false, message.Render("help/init--write", nil))
	cmd.RunE = action(func(cmd *cobra.Command, _ []string) error {
		cfg, err := loadConfig(cmd)
		if err != nil {
			return err
		}
		job := local.Job{ID: run.NewID(), Request: run.Request{Mode: run.ModeInit, Title: "init"}}
		if job.Repository, err = local.Find(cmd.Context(), *dir); err != nil {
			return usageError{err}
		}
		var file string
		if *write {
			if file, err = job.Repository.ConfigFile(cmd.Context()); err != nil {
				return usageError{err}
			}
		}
		return runLocally(cmd, cfg, job, func(result run.Result, err error) error { return reportConfig(cmd, job, file, result, err) })
	})
	return cmd
}

// reportConfig prints the config that result proposes, or writes it to file if that is set.
func reportConfig(cmd *cobra.Command, job local.Job, file string, result run.Result, err error) error {
	switch {
	case result.Config == "":
		cmd.SetOut(cmd.ErrOrStderr()) // standard output is for the config alone
		return errors.Join(err, printResult(cmd, false, job.ID, job.Repository, result), exitError(result))
	case file == "":
		_, printErr := fmt.Fprint(cmd.OutOrStdout(), stripControls(result.Config))
		return errors.Join(err, printErr)
	}
	if writeErr := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, []byte(result.Config), 0o644)); writeErr != nil {
		fmt.Fprint(cmd.OutOrStdout(), stripControls(result.Config))
		return errors.Join(err, writeErr)
	}
	fmt.Fprintln(cmd.OutOrStdout(), message.Render("terminal/config-written", file))
	return err
}
