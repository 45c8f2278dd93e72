// Package trial runs the gate on a commit with a given config, outside any run.
// It is how `swarm verify` and `init` learn whether a repository works.
package trial

import (
	"context"
	"errors"
	"slices"
	"time"

	"swarmbot/internal/config"
	"swarmbot/internal/git/workspace"
	"swarmbot/internal/project/detect"
	"swarmbot/internal/project/proof"
	"swarmbot/internal/run"
	"swarmbot/internal/text/message"
	"swarmbot/sandbox"
)

// Target is the commit to try configs on.
type Target struct {
	Server    *config.Server
	Workspace *workspace.Workspace // holds Commit, and is left as it is
	Repo      string               // owner/name, which decides the private registries
	Commit    string               // of the default branch
	Defaults  *config.Defaults     // the owner's, for a config that extends them; may be nil
}

// Own tries the repository's own config. A mistake in that is a *config.Error.
func (t Target) Own(ctx context.Context) (run.Result, error) {
	cfg, err := t.Defaults.LoadRepo(t.Workspace.Objects.FS(t.Commit))
	if err != nil {
		return run.Result{}, err
	}
	return t.try(ctx, options{config: cfg, from: t.Commit, base: t.Commit})
}

// Since makes the proof of the change from base to Commit. As in a run, the commands
// come from base, unless that has none.
func (t Target) Since(ctx context.Context, base string) (run.Result, error) {
	objects := t.Workspace.Objects
	cfg, err := t.Defaults.LoadRepo(objects.FS(base))
	if err != nil {
		return run.Result{}, err
	}
	own, err := t.Defaults.LoadRepo(objects.FS(t.Commit))
	if err != nil {
		return run.Result{}, err
	}
	if len(detect.Plan(objects.FS(base), cfg).Verify) == 0 {
		return t.try(ctx, options{config: own, from: t.Commit, base: base})
	}
	result, err := t.try(ctx, options{config: cfg, from: base, base: base})
	if err == nil && (!slices.Equal(cfg.Setup, own.Setup) || !slices.Equal(cfg.Verify, own.Verify)) {
		result.Check.Notes = append(result.Check.Notes, message.Render("project/other-config", nil))
	}
	return result, err
}

// Proposed tries a config that no maintainer has accepted. What its commands
// write is not kept for later runs.
func (t Target) Proposed(ctx context.Context, cfg config.Repo) (run.Result, error) {
	cfg, err := cfg.Extend(t.Defaults)
	if err != nil {
		return run.Result{}, err
	}
	return t.try(ctx, options{config: cfg, from: t.Commit, base: t.Commit, proposed: true})
}

type options struct {
	config   config.Repo
	from     string // the commit that stands for the default branch
	base     string // of the change; Commit if there is none
	proposed bool
}

// try returns a result that is Verified, Unverified or Failed.
func (t Target) try(ctx context.Context, opts options) (run.Result, error) {
	start, result := time.Now(), run.Result{Base: opts.base}
	space, err := t.Workspace.Twin(ctx)
	if err != nil {
		return result, err
	}
	defer space.Close()
	var blocked []string
	proxy, err := sandbox.NewProxy(sandbox.ProxyOptions{
		Sandbox: t.Server.Sandbox, Repo: t.Repo, Blocked: func(host string) { blocked = append(blocked, host) },
	})
	if err != nil {
		return result, err
	}
	plan, limits := detect.Plan(space.Objects.FS(opts.from), opts.config), t.Server.Limits.Lower(opts.config.Limits)
	space.Configure(workspace.Options{Trusted: opts.from, Base: opts.base, Plan: plan, Proposed: opts.proposed, Limits: limits, Jail: proxy.Spec()})
	var check run.Check
	if opts.from != t.Commit && plan.Compiles {
		_, err = space.Prepare(ctx, opts.from) // fills the build caches for all that follows
	}
	if err == nil {
		check, err = proof.Tester{Workspace: space, Objects: space.Objects, Plan: plan, HunkTime: limits.ProofTimeout}.Test(ctx, opts.base, t.Commit)
	}
	if err == nil && opts.base != t.Commit && !check.OK() && !check.TimedOut() {
		var onBase run.Check
		onBase, err = space.VerifyBase(ctx, opts.base)
		proof.Compare(&check, onBase)
		result.Head, result.BaseFailed = t.Commit, !onBase.OK()
	}
	proxy.Close()
	result.Check, result.Blocked, result.Duration = &check, blocked, time.Since(start)

	problem, isProblem := errors.AsType[*run.Problem](err)
	switch failed, hasFailed := check.FirstFailure(); {
	case isProblem:
		result.Status, result.Cause, result.Error = run.Failed, problem.Cause, problem.Message
	case err != nil:
		return result, err
	case hasFailed && failed.Stage == "setup":
		result.Status, result.Cause, result.Error = run.Failed, run.CauseSetup, failed.Failure()
	case hasFailed:
		result.Status, result.Cause, result.Error = run.Failed, run.CauseVerify, failed.Failure()
	case check.Doubt() == "":
		result.Status = run.Verified
	default:
		result.Status = run.Unverified
	}
	return result, nil
}
