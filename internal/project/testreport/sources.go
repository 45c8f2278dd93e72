package testreport

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"swarmbot/internal/project"
	"swarmbot/internal/project/testreport/wrapper"
	"swarmbot/sandbox"
)

// A source is a place where reports appear.
type source struct {
	runner string // who leaves JUnit XML there; empty for the hooks' records
	glob   string // absolute
}

var ownSources = []source{{"", wrapper.ResultsDir + "/*.jsonl"}, {"ctest", wrapper.ResultsDir + "/ctest.*.xml"}}

// sourcesOf returns the places in the worktree. Only a Java project is searched
// without being asked, since that takes time.
func sourcesOf(plan project.Plan) (sources []source) {
	add := func(runner, glob string) {
		sources = append(sources, source{runner, path.Join(sandbox.WorkspaceDir, strings.TrimSpace(glob))})
	}
	if slices.ContainsFunc(plan.Tools, func(t project.Tool) bool { return slices.Contains([]string{"java", "maven", "gradle"}, t.Name) }) {
		add("maven", "**/{surefire,failsafe}-reports/TEST-*.xml")
		add("gradle", "**/test-results/*/TEST-*.xml")
	}
	for _, glob := range plan.TestReports {
		add("test_reports", glob)
	}
	return sources
}

// A file is a report that has been found.
type file struct {
	runner  string
	version string // differs after any write
}

// list returns the regular files of sources by their paths.
func (r *recording) list(ctx context.Context, sources []source) (map[string]file, error) {
	if len(sources) == 0 {
		return nil, nil
	}
	var searches [][2]string
	args := []string{"/bin/sh", wrapper.HooksDir + "/list.sh"}
	for _, s := range sources {
		dir, _ := doublestar.SplitPattern(s.glob)
		name := path.Base(s.glob)
		if strings.Contains(name, "}") || dir == wrapper.ResultsDir {
			name = "*" // find knows no alternatives, and one search of our own directory is enough
		}
		if search := [2]string{dir, name}; !slices.Contains(searches, search) {
			searches, args = append(searches, search), append(args, dir, name)
		}
	}
	var out listing
	env := map[string]string{"PATH": sandbox.HostToolsDir + ":/usr/bin:/bin", "LD_PRELOAD": "", "LD_LIBRARY_PATH": ""}
	if _, err := r.jail.Run(ctx, sandbox.Cmd{Args: args, Env: env, Dir: "/", Stdout: &out}); err != nil {
		return nil, fmt.Errorf("looking for test reports: %w", err)
	}
	if out.Len() > maxBytes {
		return nil, fmt.Errorf("looking for test reports: the names of the files exceed %d MB", maxBytes>>20)
	}
	files := map[string]file{}
	for entry := range strings.SplitSeq(out.String(), "\x00") {
		version, name, _ := strings.Cut(entry, " ")
		if i := slices.IndexFunc(sources, func(s source) bool { return doublestar.MatchUnvalidated(s.glob, name) }); i >= 0 {
			files[name] = file{sources[i].runner, version}
		}
	}
	return files, nil
}

// A listing drops what is written to it once it has more than maxBytes.
type listing struct{ strings.Builder }

func (l *listing) Write(p []byte) (int, error) {
	if l.Len() > maxBytes {
		return len(p), nil
	}
	return l.Builder.Write(p)
}
