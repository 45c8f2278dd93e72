package detect

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"swarmbot/internal/project"
)

type node struct{}

// packageJSON takes any type where npm is lenient too.
type packageJSON struct {
	PackageManager                                                           any
	Scripts                                                                  map[string]any
	Dependencies, DevDependencies, OptionalDependencies, Workspaces, Engines any
}

func (m packageJSON) script(name string) string {
	script, _ := m.Scripts[name].(string)
	return script
}

func (f folder) packageJSON() (m packageJSON, valid bool) {
	valid = f.parse("package.json", json.Unmarshal, &m)
	return m, valid
}

var (
	nodeRunner = regexp.MustCompile(`\b(npm|pnpm|yarn|bun)( run)? test\b|\b(jest|vitest|mocha|ava|node --test)\b`)
	// nodeManagers are in the order in which their lock files count.
	nodeManagers = []string{"pnpm", "yarn", "bun", "npm"}
	nodeLocks    = map[string][]string{
		"pnpm": {"pnpm-lock.yaml"}, "yarn": {"yarn.lock"}, "bun": {"bun.lock", "bun.lockb"},
		"npm": {"package-lock.json", "npm-shrinkwrap.json"},
	}
)

func (node) manifests() []string { return []string{"package.json"} }

func (node) inspect(f folder, manifest string, outer *found) (found, bool) {
	if outer != nil && slices.Contains(outer.members, f.dir) {
		return found{}, false
	}
	m, valid := f.packageJSON()
	declared, _ := m.PackageManager.(string)
	manager, version, _ := strings.Cut(declared, "@")
	if !slices.Contains(nodeManagers, manager) {
		manager, version = "npm", ""
		if i := slices.IndexFunc(nodeManagers, func(name string) bool { return f.first(nodeLocks[name]...) != "" }); i >= 0 {
			manager = nodeManagers[i]
		}
	}
	lockfile := f.first(nodeLocks[manager]...)
	if outer != nil && len(outer.tests) > 0 && lockfile == "" { // most likely a part of the outer package
		return found{}, false
	}

	p := newFound(f, "Node", manifest)
	p.runner, p.members = nodeRunner, f.members(workspaceGlobs(f, m), manifest)
	engines, _ := m.Engines.(map[string]any)
	versions, _ := engines["node"].(string)
	runtime := f.tool("node", manifest, versions)
	runtime.Optional = manager == "bun"
	p.tools = []project.Tool{runtime}
	version, _, _ = strings.Cut(version, "+") // a checksum follows
	if manager != "npm" {
		p.tools = append(p.tools, nodeManager(f, manager, version, lockfile))
	}

	installs := !valid || len(p.members) > 0 || m.Dependencies != nil || m.DevDependencies != nil || m.OptionalDependencies != nil
	switch {
	case manager == "bun" && !installs: // it takes a lock file with no packages for an outdated one
	case lockfile != "" && manager == "npm":
		p.setup = []project.Command{f.command(lockfile, "npm ci")}
	case lockfile != "" && isYarnBerry(f, lockfile):
		p.setup = []project.Command{f.command(lockfile, "yarn install --immutable")}
	case lockfile != "":
		p.setup = []project.Command{f.command(lockfile, manager+" install --frozen-lockfile")}
	case installs:
		p.setup = []project.Command{f.command(manifest, manager+" install")}
	}

	p.tests, p.checks = nodeTests(f, m, manager)
	if len(p.tests) == 0 || onlyChecks(f, m.script("test")) && m.script("pretest")+m.script("posttest") == "" {
		own := p.tests
		p.tests = nil
		for _, dir := range p.members {
			if member := (folder{f.repository, dir}); !slices.ContainsFunc(strings.Split(dir, "/"), isSample.MatchString) {
				m, _ := member.packageJSON()
				tests, checks := nodeTests(member, m, manager)
				p.tests, p.checks = append(p.tests, tests...), append(p.checks, checks...)
			}
		}
		if own != nil {
			p.checks = append(p.checks, f.check(manifest, manager+" run test"))
		}
	}
	p.builds = ciBuild(f, manager)
	return p, true
}

func isYarnBerry(f folder, lockfile string) bool {
	return lockfile == "yarn.lock" && strings.Contains(f.read(lockfile), "__metadata:")
}

var pnpmLockVersion = regexp.MustCompile(`lockfileVersion: ['"]?(\d+)`)

// From 10 on, pnpm fetches the declared version and runs that.
const orNewPnpm = " || >=10"

// oldNode matches a release of Node that pnpm 10 does not run on.
var oldNode = regexp.MustCompile(`^[v^~]?(\d|1[0-7])(\.[\dx*]+)*$`)

// fitPnpmToNode keeps pnpm near its declared version if Node is old. Version 7,
// the first that can be installed, also reads earlier lock files.
func fitPnpmToNode(tools []project.Tool) {
	old := slices.ContainsFunc(tools, func(t project.Tool) bool {
		return t.Name == "node" && oldNode.MatchString(slices.Concat(t.Prefer, t.Need, []string{""})[0])
	})
	pnpm := slices.IndexFunc(tools, func(t project.Tool) bool { return t.Name == "pnpm" })
	if !old || pnpm < 0 {
		return
	}
	needs := tools[pnpm].Need
	for i, need := range needs {
		switch declared, ok := strings.CutSuffix(need, orNewPnpm); {
		case ok && project.InRange(declared, ">=8"):
			needs[i] = declared + " || 8"
		case ok:
			needs[i] = declared + " || 7"
		}
	}
}

// nodeManager returns the package manager in a version that reads the lock file.
func nodeManager(f folder, name, version, lockfile string) project.Tool {
	source := cmp.Or(lockfile, "package.json")
	if version != "" {
		source = "package.json"
	}
	major, _, _ := strings.Cut(version, ".")
	switch {
	case name == "pnpm" && version != "":
		return f.tool(name, source, version+orNewPnpm)
	case name == "pnpm":
		format := append(pnpmLockVersion.FindStringSubmatch(f.read(lockfile)), "", "")[1]
		return f.tool(name, source, map[string]string{"5": "7", "6": "8", "9": ">=9"}[format])
	case name == "yarn" && strings.Contains(f.read(".yarnrc.yml"), "yarnPath:"):
		return f.tool(name, ".yarnrc.yml") // any version hands over to the one in the repository
	case name == "yarn" && version == "" && isYarnBerry(f, lockfile):
		return f.tool(name, source, ">=2")
	case name == "yarn":
		return f.tool(name, source, cmp.Or(major, "1"))
	}
	tool := f.tool(name, source, major)
	if project.IsRange(version) {
		tool.Prefer = []string{version}
	}
	return tool
}

func workspaceGlobs(f folder, m packageJSON) (globs []string) {
	var pnpm struct{ Packages []string }
	f.parse("pnpm-workspace.yaml", yaml.Unmarshal, &pnpm)
	declared := m.Workspaces
	if object, ok := declared.(map[string]any); ok {
		declared = object["packages"]
	}
	list, _ := declared.([]any)
	for _, item := range list {
		if glob, ok := item.(string); ok {
			globs = append(globs, glob)
		}
	}
	return append(globs, pnpm.Packages...)
}
