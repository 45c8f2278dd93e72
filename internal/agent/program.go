package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"swarmbot/internal/config"
	"swarmbot/internal/llm/gateway"
	"swarmbot/internal/text"
	"swarmbot/sandbox"
)

const (
	// stateDir is the program's own place in the jail, outside the worktree.
	stateDir = "/run/agent"
	taskFile = stateDir + "/task.txt"
)

// A program is an agent that runs inside the jail, and reaches models only
// through the gateway.
type program struct {
	args    []string
	paths   []string // of the host, to be mounted read-only
	adapter *adapter // nil for a plain command
}

// findCommand checks that a jail will be able to start the configured command.
func findCommand(jailer *sandbox.Jailer, name string, settings config.Agent) (*program, error) {
	if err := checkPaths(name, settings); err != nil {
		return nil, err
	}
	p := &program{args: settings.Command, paths: settings.ReadOnlyPaths}
	if _, err := jailer.LookPath(p.args[0]); err != nil && !p.resolveInOwnPaths() {
		return nil, fmt.Errorf("%w; install it, or correct agents.%s.command or agents.%[2]s.read_only_paths", err, name)
	}
	return p, nil
}

func checkPaths(name string, settings config.Agent) error {
	for _, path := range settings.ReadOnlyPaths {
		if _, err := os.Stat(path); err != nil {
			return fmt.Errorf("%w; correct agents.%s.read_only_paths", err, name)
		}
	}
	return nil
}

// resolveInOwnPaths reports whether the program is in its own read-only paths, or
// in the worktree, which does not exist yet. In the first case it sets the full path.
func (p *program) resolveInOwnPaths() bool {
	name := p.args[0]
	if strings.Contains(name, "/") && !filepath.IsAbs(name) || within(name, sandbox.WorkspaceDir) {
		return true
	}
	return slices.ContainsFunc(p.paths, func(dir string) bool {
		for _, candidate := range []string{name, filepath.Join(dir, "bin", name), filepath.Join(dir, name)} {
			if path, err := exec.LookPath(candidate); err == nil && within(path, dir) {
				p.args = append([]string{path}, p.args[1:]...)
				return true
			}
		}
		return false
	})
}

func within(path, dir string) bool { return path == dir || strings.HasPrefix(path, dir+"/") }

func (p *program) spec() sandbox.Spec {
	mounts := []sandbox.Mount{{Target: stateDir, Empty: true, Writable: true}}
	for _, path := range p.paths {
		mounts = append(mounts, sandbox.Mount{Target: path, Source: path})
	}
	if p.adapter != nil {
		mounts = append(mounts, p.adapter.masks...)
	}
	return sandbox.Spec{Mounts: mounts}
}

func (s *Session) runProgram(ctx context.Context, jail *sandbox.Jail) (string, error) {
	p := s.choice.program
	prompt, err := s.programPrompt(ctx, jail)
	if err != nil {
		return "", err
	}
	stdout, stderr := text.NewClip(maxReport-100), text.NewClip(maxStep-100)
	cmd := sandbox.Cmd{
		Args:   p.args,
		Env:    gateway.Env(s.choice.model.ID),
		Stdin:  strings.NewReader(prompt + "\n"),
		Stdout: stdout,
		Stderr: stderr,
	}
	cmd.Env["SWARM_TASK_FILE"] = taskFile
	m := s.choice.model
	use := modelUse{m, s.roster.models.OutputCap(m, s.assignment.Limits.OutputTokens), m.Effort(s.effort, s.assignment.Repair)}
	if use.effort != "" {
		cmd.Env["SWARM_EFFORT"] = string(use.effort)
	}
	files := map[string]string{taskFile: s.assignment.Task}

	var events *events
	if p.adapter != nil {
		l := p.adapter.launch(use)
		cmd.Args = slices.Concat(p.args, l.args)
		maps.Copy(cmd.Env, l.env)
		maps.Copy(files, l.files)
		events = newEvents(p.adapter.read, s.record)
		cmd.Stdout = events
	}
	for name, content := range files {
		if err := jail.WriteFile(ctx, name, []byte(content)); err != nil {
			return "", fmt.Errorf("preparing %s: %w", s.choice.name, err)
		}
	}

	status, err := jail.Run(ctx, cmd)
	report, failure := stdout.String(), ""
	if events != nil {
		events.flush()
		report, failure = events.report, events.failure
	} else {
		s.record(s.choice.name, strings.Join(p.args, " "), stderr.String())
		s.record("", report, "")
	}
	switch {
	case err != nil:
		return report, fmt.Errorf("running %s: %w", s.choice.name, err)
	case status == 0 && failure == "":
		return report, nil
	case s.Refusal() != nil:
		return report, fmt.Errorf("%s stopped: %w", s.choice.name, s.Refusal())
	}
	message := fmt.Sprintf("%s exited with status %d", s.choice.name, status)
	if failure == "" {
		failure = stderr.String()
	}
	if failure = strings.TrimSpace(readable(failure)); failure != "" {
		message += ": " + failure
	}
	if cause := cmp.Or(s.choice.noKey, s.gateway.Outage()); cause != nil {
		message += "\nIt had no model to call: " + cause.Error()
	}
	return report, errors.New(message)
}
