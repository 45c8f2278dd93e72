package findings

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"swarmbot/internal/git/repo"
)

const renamed = "renamed"

// File is one file of a change.
type File struct {
	Path    string `json:"path"`
	OldPath string `json:"old_path"` // differs after a rename
	Status  string `json:"status"`   // added, modified, deleted or renamed
	Patch   string `json:"patch"`    // its hunks, after any lines on its mode and name

	binary bool
	unread bool // the diff was cut before its end
	hunks  []span
}

// span is a range of lines in the new file; it is empty if last is before first.
type span struct{ first, last int }

// shows reports whether the diff has that line of the new file. GitHub refuses
// a whole review over one comment on a line that it lacks.
func (f File) shows(line int) bool { return f.showsRange(line, line) }

// showsRange reports whether one hunk has all those lines.
func (f File) showsRange(first, last int) bool {
	return slices.ContainsFunc(f.hunks, func(s span) bool { return s.first <= first && last <= s.last })
}

// parseDiff splits git's output by file. Every line of content has a prefix,
// so none can pass for a header.
func parseDiff(diff string) []File {
	var files []File
	for section := range strings.SplitSeq("\n"+strings.TrimSuffix(diff, "\n"), "\ndiff --git ") {
		if strings.TrimSpace(section) == "" {
			continue
		}
		f, last := parseSection(section+"\n"), len(files)-1
		if last >= 0 && files[last].Path == f.Path && files[last].Status == repo.Deleted { // a file that became a link, or the reverse
			f.Status, f.Patch = repo.Modified, files[last].Patch+f.Patch
			files = files[:last]
		}
		files = append(files, f)
	}
	return files
}

// parseWhole is parseDiff for a diff that may be cut. It leaves out the file in which that happened.
func parseWhole(diff string) []File {
	diff, cut := strings.CutSuffix(diff, repo.DiffCut)
	files := parseDiff(diff)
	if cut && len(files) > 0 {
		return files[:len(files)-1]
	}
	return files
}

var hunkHeader = regexp.MustCompile(`^@@ -\S+ \+(\d+)(?:,(\d+))? @@`)

func parseSection(section string) File {
	names, rest, _ := strings.Cut(section, "\n")
	// "a/NAME b/NAME": a name may hold spaces, but unless it is a rename, the two are equally long.
	f := File{Path: strings.TrimPrefix(unquote(names[min(len(names)/2+1, len(names)):]), "b/"), Status: repo.Modified}
	var patch strings.Builder
	patch.Grow(len(rest))
	for line := range strings.Lines(rest) {
		header := strings.TrimSuffix(line, "\n")
		switch word, _, _ := strings.Cut(header, " "); {
		case word == "@@":
			if m := hunkHeader.FindStringSubmatch(header); m != nil {
				first, _ := strconv.Atoi(m[1]) // git's own numbers
				count, _ := strconv.Atoi(cmp.Or(m[2], "1"))
				f.hunks = append(f.hunks, span{first, first + count - 1})
			}
		case f.hunks != nil:
		case word == "index", word == "---", word == "+++":
			continue
		case word == "Binary":
			f.binary = true
		case strings.HasPrefix(header, "new file "):
			f.Status = repo.Added
		case word == "deleted":
			f.Status = repo.Deleted
		case strings.HasPrefix(header, "rename from "):
			f.Status, f.OldPath = renamed, unquote(strings.TrimPrefix(header, "rename from "))
		case strings.HasPrefix(header, "rename to "):
			f.Path = unquote(strings.TrimPrefix(header, "rename to "))
		}
		patch.WriteString(line)
	}
	f.OldPath, f.Patch = cmp.Or(f.OldPath, f.Path), patch.String()
	return f
}

// unquote undoes the quoting that git gives a name with special characters.
func unquote(name string) string {
	if plain, err := strconv.Unquote(name); err == nil && name[0] == '"' {
		return plain
	}
	return name
}
