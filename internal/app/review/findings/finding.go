package findings

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"io/fs"
	"path"
	"slices"
	"strings"

	"swarmbot/internal/git/repo"
	"swarmbot/internal/github"
	"swarmbot/internal/run"
)

// Finding is a reported fault as it is remembered from one commit to the next.
// Its JSON is stored, so a field may be added but never renamed.
type Finding struct {
	run.Finding
	ID     string `json:"id"`               // the key of its thread
	Inline bool   `json:"inline,omitempty"` // it was given a thread

	// A line is known again by its text and that of its neighbours, which
	// takes no history and so survives a rebase.
	Blob   string `json:"blob,omitempty"` // of its file, when it was last judged
	Around around `json:"around"`
	Common bool   `json:"common,omitempty"` // the file had that line more than once
	Edited bool   `json:"edited,omitempty"` // its line is no more, and Line is the likeliest place

	// Read from its thread:
	DismissedBy string `json:"dismissed_by,omitempty"` // the writer who resolved it
	URL         string `json:"url,omitempty"`
	replies     []github.Comment

	// Of one that was reproduced:
	Undecided run.ReproductionState `json:"undecided,omitempty"` // why the latest run of its test proved nothing
	ClosedAt  string                `json:"closed_at,omitempty"` // the commit on which its test passed
}

// Severities are those that a finding can have, lowest first.
var Severities = []string{"low", "medium", "high"}

// rank orders severities. What is none, such as "never", ranks above them all.
func rank(severity string) int {
	if i := slices.Index(Severities, severity); i >= 0 {
		return i
	}
	return len(Severities)
}

func mostSevereFirst(a, b Finding) int {
	return cmp.Or(cmp.Compare(rank(b.Severity), rank(a.Severity)), cmp.Compare(a.Path, b.Path), cmp.Compare(a.Line, b.Line))
}

// around holds the checksums of a line, in the middle, and of its neighbours.
type around [5]uint32

const middle = len(around{}) / 2

// lines holds a checksum for each line of a file, whatever its indentation.
type lines []uint32

func (l lines) around(line int) (a around) {
	for i := range a {
		if n := line - 1 + i - middle; 0 <= n && n < len(l) {
			a[i] = l[n]
		}
	}
	return a
}

// find returns the line that is most like f's and, of equals, nearest to where
// it was. A unique line outweighs all its neighbours; a "}" is just one of them.
func (l lines) find(f Finding) (line int, edited bool) {
	want, was := f.Around, f.Line
	line, best := min(was, max(len(l), 1)), 0
	for n := 1; n <= len(l); n++ {
		score := 0
		for i, sum := range l.around(n) {
			switch {
			case sum != want[i] || sum == 0: // a blank line tells nothing
			case i == middle && !f.Common:
				score += len(want)
			default:
				score++
			}
		}
		if score > best || score == best && distance(n, was) < distance(line, was) {
			line, best = n, score
		}
	}
	return line, l.around(line)[middle] != want[middle]
}

func distance(a, b int) int { return max(a-b, b-a) }

// source returns the blob and the lines of a file at the head; nothing if there is no such file.
func (c *Change) source(name string) (blob string, sums lines) {
	if blob = c.blob(name); blob == "" {
		return "", nil
	}
	data, _ := c.objects.Blob(blob) // a directory or a submodule has no lines
	for line := range strings.Lines(string(data)) {
		sums = append(sums, crc32.ChecksumIEEE([]byte(strings.TrimSpace(line))))
	}
	return blob, sums
}

func (c *Change) blob(name string) string {
	if !fs.ValidPath(name) {
		return ""
	}
	entry, _ := c.tree.Entry(name) // zero if it cannot be read
	return entry.ID
}

// pin ties a reported finding to its line.
func (c *Change) pin(reported run.Finding) Finding {
	f := Finding{Finding: reported}
	f.Path = strings.TrimPrefix(path.Clean(f.Path), "/")
	blob, sums := c.source(f.Path)
	f.Blob, f.Around = blob, sums.around(f.Line)
	f.Common = len(slices.DeleteFunc(sums, func(sum uint32) bool { return sum != f.Around[middle] })) > 1
	return f
}

func (c *Change) pinAll(reported []run.Finding) (all []Finding) {
	for _, f := range reported {
		all = append(all, c.pin(f))
	}
	slices.SortStableFunc(all, mostSevereFirst)
	return all
}

// follow returns an earlier finding at the place where its line is now.
func (c *Change) follow(f Finding) Finding {
	if f.Blob != "" && c.blob(f.Path) == "" {
		if i := slices.IndexFunc(c.Files, func(file File) bool {
			return file.Status == renamed && file.OldPath == f.Path || file.Status == repo.Added && c.blob(file.Path) == f.Blob
		}); i >= 0 {
			f.Path = c.Files[i].Path
		}
	}
	if blob, sums := c.source(f.Path); blob != "" {
		was := f.Line
		if f.Line, f.Edited = sums.find(f); f.EndLine != 0 {
			f.EndLine += f.Line - was
		}
	} else {
		f.Edited = f.Blob != ""
	}
	return f
}

// sameness lists the ways to know a finding again, the surest first. Models do
// not repeat their words, so the line alone will do.
var sameness = []func(known, reported Finding) bool{
	func(k, r Finding) bool { return k.Line == r.Line && strings.EqualFold(k.Title, r.Title) },
	func(k, r Finding) bool { return k.Line == r.Line && !k.Edited && k.covers(r) },
	func(k, r Finding) bool { return strings.EqualFold(k.Title, r.Title) && k.covers(r) },
}

// covers reports whether f's dismissal or test, if it has one, may extend to other: one
// that is no more severe, and is beside f's line if that is still there.
func (f Finding) covers(other Finding) bool {
	return f.DismissedBy == "" && !f.proven() ||
		rank(other.Severity) <= rank(f.Severity) && (f.Edited || distance(f.Line, other.Line) <= middle)
}

// recognise gives each of reported the identity of the known finding that it
// repeats, or else a new id that starts with prefix. It returns the known ones
// that nothing repeats.
func recognise(known, reported []Finding, prefix string) (rest []Finding) {
	rest = slices.Clone(known)
	for _, same := range sameness {
		for i := range reported {
			r := &reported[i]
			if at := slices.IndexFunc(rest, func(k Finding) bool { return k.Path == r.Path && same(k, *r) }); r.ID == "" && at >= 0 {
				r.ID, r.Inline, r.DismissedBy = rest[at].ID, rest[at].Inline, rest[at].DismissedBy
				if rest[at].proven() || !r.Reproduced() && rest[at].Reproduced() { // only its own test closes it
					r.Test, r.Undecided = rest[at].Test, rest[at].Undecided
				}
				if (r.Blob == rest[at].Blob || rest[at].proven()) && rank(r.Severity) < rank(rest[at].Severity) {
					r.Severity = rest[at].Severity // or re-running the check could turn it green
				}
				rest = slices.Delete(rest, at, at+1)
			}
		}
	}
	for i := range reported {
		reported[i].ID = cmp.Or(reported[i].ID, fmt.Sprint(prefix, i+1))
	}
	return rest
}
