package detect

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"swarmbot/internal/config"
	"swarmbot/internal/project"
	"swarmbot/internal/project/ci"
)

// runtimes names what a tool runs on.
var runtimes = map[string]string{"pnpm": "node", "yarn": "node", "maven": "java", "gradle": "java", "golangci-lint": "go"}

// toolsCalledBy returns the tools whose programs commands call, also through a
// Makefile. They are optional, since a setup command may install them.
func (r *repository) toolsCalledBy(commands []project.Command) (tools []project.Tool) {
	add := func(script, source string) (makeTargets []string) {
		for _, s := range ci.Parse(script, ".", nil) {
			for _, call := range s.Calls {
				name, ok := project.ToolFor(call[0])
				if !ok {
					continue
				}
				if runtime, ok := runtimes[name]; ok {
					tools = append(tools, project.Tool{Name: runtime, Source: source, Optional: true})
				}
				if tools = append(tools, project.Tool{Name: name, Source: source, Optional: true}); name == "make" {
					makeTargets = append(makeTargets, call[1:]...)
				}
			}
		}
		return makeTargets
	}
	for _, c := range commands {
		for _, target := range add(c.Line, c.Source) {
			recipe, _ := r.root().recipe(target)
			for line := range strings.Lines(recipe) {
				add(line, r.root().makefile())
			}
		}
	}
	return tools
}

// settleVersions joins the mentions of each tool, and gives it its versions from
// the first of these that has any: the config, a version file, or the manifests
// together with the workflows or the devcontainer.
func (r *repository) settleVersions(mentions []project.Tool, cfg config.Repo, projects []project.Project, container devcontainer) []project.Tool {
	for _, name := range slices.Sorted(maps.Keys(cfg.Tools)) {
		mentions = append(mentions, project.Tool{Name: name, Source: cfg.FileOf("tools." + name)})
	}
	tools := joinTools(mentions)
	if len(tools) == 0 {
		return nil
	}
	pins, tested := r.versionFiles(projects), r.ciVersions()
	for i := range tools {
		t := &tools[i]
		if versions, ok := cfg.Tools[t.Name]; ok {
			t.Need, t.Prefer, t.Source, t.Pinned = []string{versions}, nil, cfg.FileOf("tools."+t.Name), true
		} else if pin, ok := pins[t.Name]; ok && r.applyPin(t, pin) {
			continue
		} else if len(t.Prefer) == 0 {
			if evidence := cmp.Or(tested[t.Name], container.versions[t.Name]); evidence != nil {
				t.Prefer, t.Source = evidence.ranges, evidence.source
			}
		}
	}
	fitPnpmToNode(tools)
	return tools
}

func joinTools(mentions []project.Tool) (tools []project.Tool) {
	for _, m := range mentions {
		i := slices.IndexFunc(tools, func(t project.Tool) bool { return t.Name == m.Name })
		if i < 0 {
			tools, i = append(tools, project.Tool{Name: m.Name, Source: m.Source, Optional: true}), len(tools)
		}
		t := &tools[i]
		if len(t.Need) == 0 && len(m.Need) > 0 {
			t.Source = m.Source
		}
		for _, need := range m.Need {
			if !slices.Contains(t.Need, need) {
				t.Need = append(t.Need, need)
			}
		}
		t.Prefer, t.Optional = append(t.Prefer, m.Prefer...), t.Optional && m.Optional
	}
	return tools
}
