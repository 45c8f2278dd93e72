// Package recipe finds and runs the scripts that take the planner's place.
package recipe

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"swarmbot/internal/config"
	"swarmbot/internal/run"
	"swarmbot/internal/text"
	"swarmbot/orchestrator/internal/problem"
	"swarmbot/orchestrator/internal/replay"
	"swarmbot/orchestrator/internal/script"
	"swarmbot/templates"
)

const (
	plannerName = "solve" // the planner itself, unless the repository has a file of that name
	repoDir     = ".github/swarm"
	builtinDir  = "recipes"
)

var planText = templates.Text[Recipe]("prompts/recipe-plan.md")

// Recipe is a script that runs as one cell.
type Recipe struct {
	Name, Source string
}

// Names returns the built-in recipes and those of the trusted tree.
func Names(trusted fs.FS) []string {
	builtin, _ := fs.Glob(templates.Files(), builtinDir+"/*.py") // the patterns are valid
	own, _ := fs.Glob(trusted, repoDir+"/*.py")
	names := []string{plannerName}
	for _, file := range slices.Concat(builtin, own) {
		names = append(names, strings.TrimSuffix(path.Base(file), ".py"))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Find returns the recipe that request names, or nil for the planner. The repository's
// own comes first, then that of defaults, which may be nil, and then the built-in one.
func Find(trusted fs.FS, defaults *config.Defaults, request run.Request) (*Recipe, error) {
	if request.Script != "" {
		return &Recipe{request.Recipe, request.Script}, nil
	}
	name, known := request.RecipeName(), Names(trusted)
	inherited := defaults != nil && defaults.RecipeFile != ""
	if inherited && !slices.ContainsFunc(known, func(k string) bool { return strings.EqualFold(k, name) }) {
		known = append(known, name)
	}
	i := slices.Index(known, name)
	if i < 0 {
		i = slices.IndexFunc(known, func(k string) bool { return strings.EqualFold(k, name) })
	}
	if i < 0 {
		if defaults != nil {
			known = append(known, "and those beside "+defaults.File)
		}
		return nil, problem.Wrap(run.CauseConfig, fmt.Errorf("there is no recipe %q; known recipes: %s", name, strings.Join(known, ", ")))
	}
	name = known[i]
	source, err := config.ReadRecipe(trusted, path.Join(repoDir, name+".py"))
	if errors.Is(err, fs.ErrNotExist) && inherited {
		source, err = config.ParseRecipe(defaults.RecipeFile, defaults.Recipe)
	} else if errors.Is(err, fs.ErrNotExist) {
		if name == plannerName {
			return nil, nil
		}
		source, err = config.ReadRecipe(templates.Files(), path.Join(builtinDir, name+".py"))
	}
	if err != nil {
		return nil, problem.Wrap(run.CauseConfig, err)
	}
	return &Recipe{name, source}, nil
}

// Plan returns what a maintainer is asked to approve.
func (r Recipe) Plan() (string, error) { return planText.Render(r) }

// Run runs the recipe, and returns its answer if it gave one.
func (r Recipe) Run(ctx context.Context, s *script.Script) (string, error) {
	c, err := s.Exec(ctx, r.Source)
	switch {
	case errors.Is(err, replay.ErrDiverged):
		return "", fmt.Errorf("resuming the recipe %s: %w", r.Name, err)
	case err != nil:
		return "", err
	case c.Stopped != nil:
		return "", problem.Wrap(run.CauseLimit, fmt.Errorf("the recipe %s was stopped: %w", r.Name, c.Stopped))
	case c.Failed:
		return c.Answer, problem.Wrap(run.CauseScript, fmt.Errorf("the recipe %s failed:\n%s", r.Name, text.Middle(c.Stderr, 4000)))
	}
	return c.Answer, nil
}
