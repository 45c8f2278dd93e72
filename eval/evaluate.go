package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"swarmbot/internal/config"
	"swarmbot/internal/run"
	"swarmbot/internal/text"
	"swarmbot/sandbox"
)

// A way says how a task is given to Swarm: to a recipe, or else to the planner.
type way struct{ name, recipe string }

var (
	ways = []way{
		{name: "planner"},
		{name: "thread", recipe: `FINAL(thread(request["body"]))`},
	}
	// warmUp runs the repository's setup and nothing else. So a broken task
	// costs nothing, and neither way's time includes what the other can reuse.
	warmUp = way{name: "warm-up", recipe: "pass"}
)

// An attempt is one task, done one way.
type attempt struct {
	run.Report
	task, way string
	took      time.Duration
	solved    bool
}

type evaluation struct {
	swarm    string
	cfg      *config.Server
	judge    *judge
	scratch  string
	progress io.Writer
}

// evaluate makes one attempt at a time, so that their times compare. With an
// error it returns those that were judged before it.
func evaluate(ctx context.Context, swarm string, cfg *config.Server, tasks []task, progress io.Writer) (attempts []attempt, err error) {
	e := &evaluation{swarm: swarm, cfg: cfg, progress: progress}
	if e.scratch, err = os.MkdirTemp("", "swarm-eval-"); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, sandbox.RemoveAll(e.scratch)) }()
	if err := checkHidden(ctx, cfg, e.scratch, tasks); err != nil {
		return nil, err
	}
	if e.judge, err = newJudge(ctx, cfg, filepath.Join(e.scratch, "judge")); err != nil {
		return nil, err
	}
	defer e.judge.close()

	for i, t := range tasks {
		made, err := e.try(ctx, t, filepath.Join(e.scratch, fmt.Sprint(i)))
		if attempts = append(attempts, made...); err != nil {
			return attempts, fmt.Errorf("%s: %w", t.name, err)
		}
	}
	return attempts, nil
}

// try gives t to Swarm in each way. A run reads only the repository's HEAD, so
// it cannot see the branch that another has left.
func (e *evaluation) try(ctx context.Context, t task, dir string) (attempts []attempt, err error) {
	repo, hidden := filepath.Join(dir, repoDir, t.name), filepath.Join(dir, hiddenDir)
	if err := errors.Join(commitPart(ctx, t, repoDir, repo), commitPart(ctx, t, hiddenDir, hidden)); err != nil {
		return nil, err
	}
	switch a, err := e.runSwarm(ctx, t, warmUp, repo); {
	case err != nil:
		return nil, err
	case !a.Status.Good():
		return nil, fmt.Errorf("preparing the repository: %s", a.Error)
	}
	if err := e.judge.checkTask(ctx, t, repo, hidden); err != nil {
		return nil, err
	}

	for _, w := range ways {
		a, err := e.runSwarm(ctx, t, w, repo)
		if err != nil {
			return attempts, err
		}
		if a.Error != "" {
			fmt.Fprintln(e.progress, a.Error)
		}
		if a.Branch != "" {
			check, err := e.judge.test(ctx, t, repo, a.Branch, hidden)
			if err != nil {
				return attempts, fmt.Errorf("judging run %s: %w", a.ID, err)
			}
			a.solved = check.OK()
			e.showFailures(check)
		}
		attempts = append(attempts, a)
	}
	return attempts, nil
}

func (e *evaluation) showFailures(check run.Check) {
	for _, c := range check.Commands {
		if !c.OK() {
			fmt.Fprintf(e.progress, "not solved: %s: %s\n%s\n", c.Line, cmp.Or(c.Error, "failed"), text.Middle(c.Output, 1500))
		}
	}
}

func (e *evaluation) runSwarm(ctx context.Context, t task, w way, repo string) (attempt, error) {
	a := attempt{task: t.name, way: w.name}
	args := []string{"run", "--json", "--config", e.cfg.File, "--repo", repo}
	if w.recipe != "" {
		file := filepath.Join(e.scratch, w.name+".py")
		if err := os.WriteFile(file, []byte(w.recipe), 0o600); err != nil {
			return a, err
		}
		args = append(args, "--recipe", file)
	}
	fmt.Fprintf(e.progress, "\n== %s: %s\n", t.name, w.name)
	var err error
	a.took, err = e.call(ctx, &a.Report, append(args, "--", t.issue)...)
	return a, err
}

// call runs Swarm, and decodes what it prints into report.
func (e *evaluation) call(ctx context.Context, report any, args ...string) (took time.Duration, err error) {
	cmd := exec.CommandContext(ctx, e.swarm, args...)
	cmd.Stderr = e.progress
	// In a group of its own it gets Ctrl-C once, from here, and has time to stop its jails.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }

	began := time.Now()
	out, err := cmd.Output()
	took = time.Since(began)
	if ctx.Err() != nil {
		return took, context.Cause(ctx)
	}
	// A bad outcome has an exit status of 1 too, but it comes with a report.
	if malformed := json.Unmarshal(out, report); malformed != nil {
		return took, fmt.Errorf("%s gave no report: %w", e.swarm, cmp.Or(err, malformed))
	}
	return took, nil
}
