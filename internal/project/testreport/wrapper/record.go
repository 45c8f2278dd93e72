package wrapper

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"swarmbot/internal/run/testresult"
)

// Paths in a jail. The hooks for the shell, Python and Node spell them too.
const (
	HooksDir    = "/run/swarm/test-hooks"
	Path        = HooksDir + "/wrapper"
	StateDir    = "/run/swarm/tests"
	OptionsFile = StateDir + "/options.json"
	ResultsDir  = StateDir + "/results"
	runningDir  = StateDir + "/running" // a file for each process that is a runner, named by its id
	binDir      = StateDir + "/bin"
	rootDir     = "/workspace"
)

// Options is the content of OptionsFile. See project.Command.
type Options struct {
	Select    []string `json:"select,omitempty"`
	KeepGoing bool     `json:"keep_going,omitempty"`
}

// Record is a line of JSON in a file of ResultsDir. The first names the runner, and
// its Group if it runs only one. Tests follow, and the last is Done.
type Record struct {
	Runner string `json:"runner,omitempty"`
	testresult.Test
	Done bool `json:"done,omitempty"`
}

// Join makes a test's name from those of its parts that are not empty.
func Join(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "::")
}

// Numbering tells apart tests that have one name.
type Numbering map[string]int

// Unique returns name the first time, and later name with a number.
func (n Numbering) Unique(name string) string {
	if n[name]++; n[name] > 1 {
		return fmt.Sprintf("%s #%d", name, n[name])
	}
	return name
}

// A recorder writes the records of this process. If a write fails, the last record is missing.
type recorder struct{ encoder *json.Encoder }

func (r recorder) start(runner string)      { _ = r.encoder.Encode(Record{Runner: runner}) }
func (r recorder) add(test testresult.Test) { _ = r.encoder.Encode(Record{Test: test}) }
func (r recorder) done()                    { _ = r.encoder.Encode(Record{Done: true}) }

// nothingBuilt records that a build failed, so that tests are missing.
func (r recorder) nothingBuilt(program string) {
	r.add(testresult.Test{Name: program + " build", Outcome: testresult.Unbuilt, Whole: true})
}

// isNested reports whether a test runner is among the ancestors of this process.
func isNested() bool {
	for pid := strconv.Itoa(os.Getppid()); ; {
		if _, err := os.Stat(runningDir + "/" + pid); err == nil {
			return true
		}
		stat, _ := os.ReadFile("/proc/" + pid + "/stat") // empty above the first process
		fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
		if len(fields) < 2 {
			return false
		}
		pid = fields[1]
	}
}

// claim marks this process as a runner until release is called, and takes the hooks
// out of the variables that its tests will see.
func claim() (release func()) {
	for name, hook := range map[string]string{
		"PATH": binDir + ":", "PYTHONPATH": HooksDir + "/python:", "NODE_OPTIONS": "--require=" + HooksDir + "/node/preload.cjs ",
	} {
		separator := hook[len(hook)-1:]
		if rest := strings.TrimSuffix(strings.ReplaceAll(os.Getenv(name)+separator, hook, ""), separator); rest == "" {
			os.Unsetenv(name)
		} else {
			os.Setenv(name, rest)
		}
	}
	mark := runningDir + "/" + strconv.Itoa(os.Getpid())
	_ = os.WriteFile(mark, nil, 0o644) // without it, the variables still keep most hooks away
	return func() { os.Remove(mark) }
}
