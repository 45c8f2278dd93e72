package detect

import (
	"maps"
	"path"
	"slices"
	"strings"

	"swarmbot/internal/project/ci"
)

// testVariables returns what is exported by the shell scripts that CI runs a project's
// tests through. Developers run those too, so their values suit any machine, which
// a workflow's own variables often do not: they name its databases and other services.
func (r *repository) testVariables(p found) map[string]string {
	vars := map[string]string{}
	for _, job := range r.jobs {
		for _, s := range job.Statements {
			if s.Dir != p.Dir || len(s.Calls) != 1 || len(p.tests) == 0 {
				continue
			}
			name := unwrap(s.Calls[0])[0]
			if path.Ext(name) != ".sh" && (path.Ext(name) != "" || !strings.Contains(name, "/")) {
				continue
			}
			script := ci.Parse(folder{r, s.Dir}.read(path.Clean(name)), s.Dir, nil)
			if i := slices.IndexFunc(script, func(s ci.Statement) bool { return p.runner.MatchString(s.Line) }); i >= 0 {
				for _, before := range script[:i] {
					maps.Copy(vars, before.Exports)
				}
			}
		}
	}
	return vars
}
