// Package doctor finds out whether Swarm can work here by trying each part that
// it depends on, and says how to fix what does not.
package doctor

import (
	"context"
	"fmt"
	"iter"
	"os"
	"slices"
	"strings"
	"time"

	"swarmbot/internal/config"
	"swarmbot/internal/llm"
	"swarmbot/internal/text"
	"swarmbot/internal/text/markdown"
	"swarmbot/internal/text/secret"
)

// checkTimeout bounds one check, so that a silent server does not hold up the rest.
const checkTimeout = time.Minute

// Status is the verdict on one part.
type Status string

// The verdicts. Only Failed keeps Swarm from working.
const (
	OK      Status = "ok"
	Warning Status = "warning"
	Failed  Status = "failed"
	Skipped Status = "skipped" // it depends on a part that is missing or has failed
)

// Finding is what trying one part showed. Its texts are plain, and hold no secret.
type Finding struct {
	Name   string
	Status Status
	Detail string // what was found, or the cause
	Fix    string // empty if there is nothing to do, or if Detail is an error that names its own
}

// Healthy reports whether nothing among findings has failed.
func Healthy(findings []Finding) bool {
	return !slices.ContainsFunc(findings, func(f Finding) bool { return f.Status == Failed })
}

// Machine tries the jail, overlays, git, Python and the toolchains. It needs no
// credentials and no network.
func Machine(ctx context.Context, cfg *config.Server) []Finding {
	var findings []Finding
	newChecker(cfg, func(f Finding) { findings = append(findings, f) }).machine(ctx)
	return findings
}

// Examine yields the findings of Machine, then tries the database, the App, the MCP
// servers, the models and the agents. Those last two cost money: one short call to each model, and
// at most agentBudget for each agent. If ctx ends, it stops and reports no further failure.
func Examine(ctx context.Context, cfg *config.Server) iter.Seq[Finding] {
	return func(yield func(Finding) bool) {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		c := newChecker(cfg, func(f Finding) {
			if ctx.Err() == nil && !yield(f) {
				stop()
			}
		})
		if !c.owner(os.Geteuid()) {
			return
		}
		jailer := c.machine(ctx)
		c.database(ctx)
		c.app(ctx)
		c.mcpServers(ctx, jailer)
		client := llm.NewClient(cfg)
		c.agents(ctx, jailer, client, c.models(ctx, client))
	}
}

// A checker runs one round of checks.
type checker struct {
	cfg     *config.Server
	secrets *secret.Set
	found   func(Finding)
}

func newChecker(cfg *config.Server, found func(Finding)) *checker {
	return &checker{cfg: cfg, secrets: secret.New(cfg.Secrets()...), found: found}
}

// report passes a finding on. Its detail, a string or an error, may quote a
// server or a program, so it is redacted and cleaned for a terminal.
func (c *checker) report(name string, status Status, detail any, fix string) {
	clean := func(s string) string {
		return text.Middle(c.secrets.Redact(markdown.Visible(strings.TrimSpace(s))), 1500)
	}
	said := strings.TrimPrefix(fmt.Sprint(detail), name+": ")
	c.found(Finding{Name: name, Status: status, Detail: clean(said), Fix: clean(fix)})
}
