// Package convention reads how a repository words its commits and pull requests.
package convention

import (
	"context"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"swarmbot/internal/git/repo"
	"swarmbot/internal/text"
	"swarmbot/internal/text/markdown"
)

const (
	searchedCommits = 60
	shownSubjects   = 10
	maxTemplates    = 5
	maxTemplate     = 12_000 // characters
)

// Conventions are what a model follows when it writes for the reviewer.
type Conventions struct {
	Subjects  []string // of people's recent commits, newest first
	Templates []Template
}

// Template is a pull request template.
type Template struct{ Path, Text string }

// Read returns the conventions at a commit, which must be a trusted one.
func Read(ctx context.Context, objects *repo.Repo, commit string) (Conventions, error) {
	subjects, err := Subjects(ctx, objects, commit)
	return Conventions{subjects, Templates(objects.FS(commit))}, err
}

// pullNumber is what GitHub adds to the subject of a squashed pull request.
var pullNumber = regexp.MustCompile(`\s*\(#\d+\)$`)

// Subjects returns the subjects of the latest commits that are neither merges nor by bots or Swarm.
func Subjects(ctx context.Context, objects *repo.Repo, commit string) (subjects []string, _ error) {
	history, err := objects.Log(ctx, commit, "", searchedCommits)
	for _, c := range history {
		byProgram := strings.HasSuffix(c.Author.Name, "[bot]") || strings.Contains(c.Message, "\nSwarm-Run: ")
		if len(c.Parents) < 2 && !byProgram && len(subjects) < shownSubjects {
			subjects = append(subjects, pullNumber.ReplaceAllString(text.Headline(markdown.Visible(c.Message), 200), ""))
		}
	}
	return subjects, err
}

var templateName = regexp.MustCompile(`(?i)^pull_request_template(\.(md|markdown|txt))?$`)

// Templates returns the template that GitHub would fill in. A repository that has
// none may have a directory of them to choose from, and then it returns those.
func Templates(tree fs.FS) []Template {
	var choices []Template
	for _, dir := range []string{".github", ".", "docs"} {
		entries, _ := fs.ReadDir(tree, dir) // most repositories lack one of them
		for _, entry := range entries {
			name := path.Join(dir, entry.Name())
			if !templateName.MatchString(entry.Name()) {
				continue
			}
			if found := readTemplate(tree, name); found != nil {
				return found
			}
			several, _ := fs.Glob(tree, name+"/*.md") // the pattern is valid
			for _, one := range several {
				choices = append(choices, readTemplate(tree, one)...)
			}
		}
	}
	return choices[:min(len(choices), maxTemplates)]
}

// readTemplate returns the template in a file, or none if that is empty or no file.
func readTemplate(tree fs.FS, name string) []Template {
	data, err := fs.ReadFile(tree, name)
	content := strings.TrimSpace(markdown.Visible(string(data)))
	if err != nil || content == "" {
		return nil
	}
	return []Template{{name, text.Middle(content, maxTemplate)}}
}
