// Command eval measures how well a model does with Swarm. It gives each task to
// `swarm run` twice, to the planner and to a single thread, and has hidden tests
// judge the results. A review task goes to `swarm review`. See docs/internals/evaluation.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"swarmbot/internal/config"
	"swarmbot/internal/llm"
	"swarmbot/sandbox"
)

func main() {
	sandbox.Init()
	swarm := flag.String("swarm", "bin/swarm", "the `program` to measure")
	file := flag.String("config", os.Getenv("SWARM_CONFIG"), "its server config `file`")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	if err := evaluateAll(ctx, *swarm, *file, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "eval:", err)
		os.Exit(1)
	}
}

func evaluateAll(ctx context.Context, swarm, file string, paths []string) error {
	if len(paths) == 0 {
		return errors.New("name a task or a folder of tasks, such as eval/tasks")
	}
	cfg, err := config.LoadServer(file, os.Getenv)
	if err != nil {
		return err
	}
	// Without a key every run would fail, which would look like a score of zero.
	for _, name := range cfg.Models.Names() {
		if _, err := llm.NewClient(cfg).Resolve(name); err != nil {
			return err
		}
	}
	tasks, err := loadTasks(paths)
	if err != nil {
		return err
	}

	// What was paid for is shown, also when the rest was cut short.
	if changes := slices.DeleteFunc(slices.Clone(tasks), task.isReview); len(changes) > 0 {
		attempts, err := evaluate(ctx, swarm, cfg, changes, os.Stderr)
		if len(attempts) > 0 {
			err = errors.Join(err, printTable(os.Stdout, cfg, attempts))
		}
		if err != nil {
			return err
		}
	}
	scores, err := evaluateReviews(ctx, swarm, cfg, slices.DeleteFunc(tasks, func(t task) bool { return !t.isReview() }), os.Stderr)
	if len(scores) == 0 {
		return err
	}
	return errors.Join(err, printScores(os.Stdout, cfg, scores))
}
