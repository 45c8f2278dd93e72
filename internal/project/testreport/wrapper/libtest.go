package wrapper

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"swarmbot/internal/run/testresult"
)

var (
	libtestStart   = regexp.MustCompile(`^running (\d+) tests?$`)
	libtestLine    = regexp.MustCompile(`test (\S+|\S+ - .*?\(line \d+\))(?: - [a-z ]+)? \.\.\. (ok|FAILED|ignored)?`)
	libtestEnd     = regexp.MustCompile(`^test result: \w+\. \d+ passed; (\d+) failed`)
	libtestDoc     = regexp.MustCompile(`^(\S+) - (.*?) ?\(line \d+\)$`)
	libtestSection = regexp.MustCompile(`^---- (.+?)(?: - [a-z ]+)? stdout ----$`)
)

// libtest reads the output of Rust's test programs. What a test prints can come between
// its name and its result, so the list of failures at the end decides.
type libtest struct {
	record func(testresult.Test)
	begun  bool
	source string // of the target
	seen   Numbering

	depth    int // above 1 in the output of a test program that a test has started
	expected int
	names    []string
	outcomes map[string]testresult.Outcome
	failures []string // the last list of them
	section  string   // the test whose output is being shown
	unbuilt  map[string]bool
}

func (l *libtest) running() bool { return l.depth > 0 }

// begin starts on the output of a target.
func (l *libtest) begin(source string) {
	l.finish()
	l.begun, l.source, l.seen = true, source, Numbering{}
}

func (l *libtest) read(line string) {
	if match := libtestStart.FindStringSubmatch(line); match != nil {
		if l.depth++; l.depth == 1 {
			l.expected, _ = strconv.Atoi(match[1])
			l.names, l.failures, l.outcomes, l.unbuilt = nil, nil, map[string]testresult.Outcome{}, map[string]bool{}
		}
		return
	}
	switch end, section := libtestEnd.FindStringSubmatch(line), libtestSection.FindStringSubmatch(line); {
	case l.depth == 0:
	case end != nil && l.depth == 1:
		count, _ := strconv.Atoi(end[1])
		for _, name := range l.failures[max(0, len(l.failures)-count):] {
			l.set(name, testresult.Failed)
		}
		l.flush(testresult.Passed)
	case end != nil:
		l.depth--
	case l.depth > 1:
	case line == "failures:":
		l.failures = []string{}
	case section != nil:
		l.section = section[1]
	case strings.HasPrefix(line, "Couldn't compile the test."):
		l.unbuilt[l.section] = true
	case l.failures != nil && strings.HasPrefix(line, "    "):
		l.failures = append(l.failures, strings.TrimSpace(line))
	case len(l.names) < l.expected:
		for _, match := range libtestLine.FindAllStringSubmatch(line, -1) {
			l.set(match[1], map[string]testresult.Outcome{"ok": testresult.Passed, "FAILED": testresult.Failed, "ignored": testresult.Skipped}[match[2]])
		}
	}
}

func (l *libtest) set(name string, outcome testresult.Outcome) {
	if _, known := l.outcomes[name]; !known {
		l.names = append(l.names, name)
	}
	l.outcomes[name] = outcome
}

// terse reads a line, and returns it as a quiet run prints it.
func (l *libtest) terse(plain, line string) string {
	before := len(l.names)
	l.read(plain)
	switch {
	case len(l.names) <= before:
		return line
	case l.outcomes[l.names[before]] == testresult.Failed:
		line = l.names[before] + " --- FAILED\n"
	case l.outcomes[l.names[before]] == testresult.Skipped:
		line = "i"
	case l.outcomes[l.names[before]] == testresult.Passed:
		line = "."
	}
	return line
}

// finish records a program that ended before its summary.
func (l *libtest) finish() {
	if l.running() {
		l.flush(testresult.Failed)
		l.record(testresult.Test{Name: l.source + " did not finish", Group: l.source, Outcome: testresult.Failed, Whole: true})
	}
}

// flush records the tests. Those whose lines gave no result get fallback.
func (l *libtest) flush(fallback testresult.Outcome) {
	// The tests of one item's documentation differ only in their lines, and are numbered in that order.
	slices.SortStableFunc(l.names, func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) })
	for _, name := range l.names {
		test := testresult.Test{Name: Join(l.source, name), Group: l.source, Outcome: cmp.Or(l.outcomes[name], fallback)}
		if doc := libtestDoc.FindStringSubmatch(name); doc != nil {
			test.Name = l.seen.Unique(Join(l.source, strings.TrimSpace("doc "+cmp.Or(doc[2], doc[1]))))
		}
		if l.unbuilt[name] && test.Failed() {
			test.Outcome = testresult.Unbuilt
		}
		l.record(test)
	}
	l.depth, l.names = 0, nil
}
