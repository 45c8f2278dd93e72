// Package detect works out from a repository's files how to prepare and test it.
//
// Later sources fill only what earlier ones leave open: the repository's config,
// then its manifests, lock files and version files, then its workflows and
// devcontainer. Each ecosystem is one file here.
package detect

import (
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"swarmbot/internal/config"
	"swarmbot/internal/project"
	"swarmbot/internal/project/ci"
)

// Plan returns the plan for a tree and its config. A file that cannot be read
// gets a note, and the rest is still used.
func Plan(tree fs.FS, cfg config.Repo) project.Plan {
	r := newRepository(tree)
	plan := project.Plan{
		Setup:    commands(cfg.FileOf("setup"), cfg.Setup...),
		Services: commands(cfg.FileOf("services"), cfg.Services...),
		Verify:   commands(cfg.FileOf("verify"), cfg.Verify...),
		Env:      map[string]string{},
		Image:    project.Image{Ref: cfg.Image, Source: cfg.FileOf("image")},

		TestReports:   cfg.TestReports,
		KnownFailures: cfg.KnownFailures,
	}
	for i, c := range plan.Verify {
		plan.Verify[i].NoProxy, plan.Verify[i].Lints = onlyRunsTests(c.Line), onlyLints(c.Line)
	}
	r.configured, r.configuresVerify = slices.Concat(cfg.Setup, cfg.Services, cfg.Verify), cfg.Verify != nil
	r.configuresSetup = cfg.Setup != nil

	projects := r.findProjects()
	if cfg.Verify == nil {
		plan.Verify = r.verifyCommands(projects)
	}
	var tools []project.Tool
	for _, p := range projects {
		plan.Projects = append(plan.Projects, p.Project)
		plan.Venv = plan.Venv || p.venv
		plan.Compiles = plan.Compiles || p.compiles && len(plan.Verify) > 0
		plan.BuildDirs = append(plan.BuildDirs, p.buildDirs...)
		if cfg.Setup == nil {
			plan.Setup = append(plan.Setup, p.setup...)
			maps.Copy(plan.Env, p.env)
		}
		if cfg.Setup == nil && cfg.Verify == nil {
			maps.Copy(plan.Env, r.testVariables(p))
		}
		used := cfg.Setup == nil && len(p.setup) > 0 || cfg.Verify == nil && len(p.tests) > 0
		for _, tool := range p.tools {
			tool.Optional = tool.Optional || !used
			tools = append(tools, tool)
		}
	}
	if cfg.Setup == nil && slices.ContainsFunc(cfg.Verify, runsPytest.MatchString) && !slices.ContainsFunc(plan.Setup, installsPytest) {
		plan.Setup = append(plan.Setup, commands(cfg.FileOf("verify"), installPytest)...)
	}
	plan.Venv = plan.Venv || slices.ContainsFunc(r.configured, usesPython.MatchString) ||
		slices.ContainsFunc(plan.Verify, func(c project.Command) bool { return c.Added && usesPython.MatchString(c.Line) })
	if plan.Venv {
		tools = append(tools, project.Tool{Name: "python", Source: cfg.File, Optional: true})
	}
	maps.Copy(plan.Env, cfg.Env)

	container := r.devcontainer()
	if cfg.Image == "" {
		plan.Image = container.image
	}
	tools = append(tools, r.toolsCalledBy(slices.Concat(plan.Setup, plan.Services, plan.Verify))...)
	plan.Tools = r.settleVersions(tools, cfg, plan.Projects, container)
	if cfg.Extends && cfg.Defaults == nil {
		r.note("no defaults", note{File: cfg.File})
	}
	plan.Notes = r.notes
	return plan
}

var (
	usesPython = regexp.MustCompile(`\b(pip3?|pytest|python)(\s|$)`)
	runsPytest = regexp.MustCompile(`^(python3? -m )?pytest(\s|$)`)
	testRunner = regexp.MustCompile(`^((python3? -m )?pytest|python3? -m unittest|node --test|go test|cargo test|ctest)(\s|$)`)
)

func installsPytest(c project.Command) bool { return c.Line == installPytest }

// onlyRunsTests reports whether a configured line calls test runners and nothing
// else. Any other might install something.
func onlyRunsTests(line string) bool {
	statements := ci.Parse(line, ".", nil)
	return len(statements) > 0 && !slices.ContainsFunc(statements, func(s ci.Statement) bool {
		return len(s.Calls) != 1 || !testRunner.MatchString(s.Line)
	})
}

// onlyLints reports whether a configured line calls linters and nothing else.
func onlyLints(line string) bool {
	statements := ci.Parse(line, ".", nil)
	return len(statements) > 0 && !slices.ContainsFunc(statements, func(s ci.Statement) bool {
		return len(s.Calls) != 1 || !isLinter(unwrap(s.Calls[0]))
	})
}

// isConfigured reports whether a configured command mentions word.
func (r *repository) isConfigured(word string) bool {
	return slices.ContainsFunc(r.configured, func(line string) bool { return strings.Contains(line, word) })
}

// verifyCommands returns the builds that the tests need, the tests, and then the
// added checks. Without tests there are none: a change that only a linter has seen
// is not verified.
func (r *repository) verifyCommands(projects []found) []project.Command {
	var builds, checks []project.Command
	for _, p := range projects {
		builds, checks = append(builds, p.builds...), append(checks, p.checks...)
	}
	tests := r.testsWithMakefile(projects)
	if len(tests) == 0 || !r.coversRoot(projects, tests) {
		return nil
	}
	var all []project.Command
	for _, c := range slices.Concat(builds, tests, checks, r.ciChecks()) {
		if !slices.ContainsFunc(all, func(other project.Command) bool { return other.Line == c.Line }) {
			all = append(all, c)
		}
	}
	return all
}

// otherManifests make the root a project that no ecosystem here has found tests in.
var otherManifests = regexp.MustCompile(`^(composer\.json|.*\.(sln|csproj|cabal)|mix\.exs|Package\.swift|pubspec\.yaml|build\.(sbt|zig)|` +
	`meson\.build|configure\.ac|CMakeLists\.txt|MODULE\.bazel|WORKSPACE|deno\.json)$`)

// coversRoot reports whether tests can stand for the repository. Those of a
// frontend cannot, if the root is a project in a language that Swarm does not know.
func (r *repository) coversRoot(projects []found, tests []project.Command) bool {
	if slices.ContainsFunc(tests, func(c project.Command) bool { return path.Dir(c.Source) == "." }) || projects[0].Dir == "." {
		return true
	}
	entries, _ := fs.ReadDir(r.tree, ".")
	if i := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return otherManifests.MatchString(e.Name()) }); i >= 0 {
		r.note("unknown project", note{File: entries[i].Name()})
		return false
	}
	var dirs []string
	for _, p := range projects {
		dirs = append(dirs, p.Dir)
	}
	r.note("only subfolders", note{File: projects[0].Source, Detail: strings.Join(slices.Compact(dirs), ", ")})
	return true
}

// commands returns a command for each line that is not blank.
func commands(source string, lines ...string) []project.Command {
	var list []project.Command
	for _, line := range lines {
		if line = strings.TrimSpace(line); line != "" {
			list = append(list, project.Command{Line: line, Source: source})
		}
	}
	return list
}
