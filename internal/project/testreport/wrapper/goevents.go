package wrapper

import (
	"encoding/json"
	"path"
	"regexp"
	"strings"

	"swarmbot/internal/run/testresult"
)

// goEvent is a line of `go test -json`, as `go doc test2json` describes it.
type goEvent struct {
	Action, Package, Test, Output string
}

// goNotBuilt matches the line for a package that could not be built.
var goNotBuilt = regexp.MustCompile(`^FAIL\t(\S+) \[(build|setup) failed\]\n`)

// parseGoEvent takes a line that is no JSON for output outside any package.
func parseGoEvent(line string) (e goEvent) {
	if json.Unmarshal([]byte(line), &e) != nil || e.Action == "" {
		return goEvent{Action: "output", Output: line}
	}
	return e
}

func (e goEvent) isResult() bool {
	return e.Action == "pass" || e.Action == "fail" || e.Action == "skip"
}

// goEvents records the tests of each package when it ends.
type goEvents struct {
	record  func(testresult.Test)
	modules map[string]string // their directories, by their paths
	failed  bool              // some package has

	actions map[string]map[string]string // the state of each test, by package
	unbuilt map[string]bool
	passed  map[string]bool // the packages whose test program has printed its verdict
}

func (g *goEvents) add(e goEvent) {
	if g.actions == nil {
		g.actions, g.unbuilt, g.passed = map[string]map[string]string{}, map[string]bool{}, map[string]bool{}
	}
	switch match := goNotBuilt.FindStringSubmatch(e.Output); {
	// Before Go 1.24, this line is outside the JSON.
	case match != nil && e.Test == "" && len(g.actions[e.Package]) == 0:
		dir := g.dir(match[1])
		g.failed, g.unbuilt[match[1]] = true, true
		g.record(testresult.Test{Name: match[1], Group: dir, Outcome: testresult.Unbuilt, Whole: true})
	case e.Output == "PASS\n":
		g.passed[e.Package] = true
	// Its TestMain or an init function has ended it. One with no test files prints no "ok".
	case strings.HasPrefix(e.Output, "ok  \t") && !g.passed[e.Package] && len(g.actions[e.Package]) == 0:
		g.record(testresult.Test{Name: e.Package, Group: g.dir(e.Package), Outcome: testresult.Skipped, Whole: true})
	case e.Test == "" && e.isResult() && !g.unbuilt[e.Package]:
		g.finish(e.Package, e.Action == "fail")
	case e.Test != "" && (e.isResult() || e.Action == "run" || e.Action == "pause" || e.Action == "cont"):
		if g.actions[e.Package] == nil {
			g.actions[e.Package] = map[string]string{}
		}
		if tests := g.actions[e.Package]; tests[e.Test] != "fail" { // -count runs it again
			tests[e.Test] = e.Action
		}
	}
}

// finish records the leaves of a package, and each failure that no failure below it explains.
func (g *goEvents) finish(pkg string, failed bool) {
	tests := map[string]testresult.Outcome{}
	isParent, failsBelow := map[string]bool{}, map[string]bool{}
	for name, action := range g.actions[pkg] {
		switch {
		case action == "pass":
			tests[name] = testresult.Passed
		case action == "skip":
			tests[name] = testresult.Skipped
		case action == "fail", failed && action != "pause": // it was running when the process ended
			tests[name] = testresult.Failed
		default:
			continue
		}
		for parent := name; parent != ""; {
			parent = parentTest(parent)
			isParent[parent], failsBelow[parent] = true, failsBelow[parent] || tests[name] == testresult.Failed
		}
	}
	dir := g.dir(pkg)
	prefix := dir
	if dir == "." {
		prefix = ""
	}
	for name, outcome := range tests {
		if !isParent[name] || outcome == testresult.Failed && !failsBelow[name] {
			g.record(testresult.Test{Name: Join(prefix, name), Group: dir, Outcome: outcome})
		}
	}
	if failed && !failsBelow[""] {
		g.record(testresult.Test{Name: pkg, Group: dir, Outcome: testresult.Failed, Whole: len(tests) == 0})
	}
	g.failed = g.failed || failed
	delete(g.actions, pkg)
}

// maxParent bounds the name of a parent, and with it the work for a test whose parameter is all slashes.
const maxParent = 1000

// parentTest returns "" for a test that is no subtest.
func parentTest(name string) string {
	return name[:max(0, strings.LastIndexByte(name[:min(len(name), maxParent)], '/'))]
}

// dir returns the directory of a package from the root, or else its import path.
func (g *goEvents) dir(pkg string) string {
	for module := pkg; module != ""; module = parentTest(module) {
		if dir, ok := g.modules[module]; ok {
			return path.Join(dir, pkg[len(module):])
		}
	}
	return pkg
}
