package finding

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"
	"time"

	"swarmbot/internal/git/repo"
	"swarmbot/internal/project/sides"
	"swarmbot/internal/run"
	"swarmbot/internal/text/markdown"
	"swarmbot/internal/text/message"
	"swarmbot/sandbox"
)

// The limits on a test, in bytes. It is shown whole in a comment.
const (
	maxPath    = 300
	maxContent = 20_000
	maxCommand = 1000
)

func normalize(test run.TestFile) run.TestFile {
	test.Path = path.Clean(strings.TrimPrefix(test.Path, sandbox.WorkspaceDir+"/"))
	test.Content, test.Command = strings.ReplaceAll(test.Content, "\r\n", "\n"), strings.TrimSpace(test.Command)
	return test
}

// admit says why a new test may not be run. It may be committed later, so it
// must show all that it holds, and replace nothing.
func (c *Checker) admit(test run.TestFile) error {
	all := test.Path + test.Content + test.Command
	switch {
	case !fs.ValidPath(test.Path) || test.Path == "." || len(test.Path) > maxPath || strings.ContainsAny(test.Path, "\n\t"):
		return errors.New(message.Render("prompts/test-outside", nil))
	case c.Protected(test.Path):
		return errors.New(message.Render("prompts/test-protected", nil))
	case strings.TrimSpace(test.Content) == "" || test.Command == "":
		return errors.New(message.Render("prompts/test-empty", nil))
	case len(test.Content) > maxContent || len(test.Command) > maxCommand:
		return errors.New(message.Render("prompts/test-large", message.Fields{"Content": maxContent, "Command": maxCommand}))
	case markdown.Visible(all) != all || c.Redact(all) != all:
		return errors.New(message.Render("prompts/test-hidden", nil))
	}
	name, entry, err := inTheWay(c.Objects, c.Head, test.Path)
	if name == "" || name == test.Path && sides.IsTest(name) && c.holds(entry, test.Content) { // a test of its own may show the fault
		return err
	}
	return errors.New(message.Render("prompts/test-exists", name))
}

// place returns a child of commit with content as the test's file. That takes the place of
// another version of the test, but of no source file, link or directory.
func (c *Checker) place(ctx context.Context, commit string, test run.TestFile, content string) (string, error) {
	switch name, entry, err := inTheWay(c.Objects, commit, test.Path); {
	case err != nil:
		return "", err
	case name == "", name == test.Path && isFile(entry) && (sides.IsTest(name) || c.holds(entry, test.Content)):
		return c.commitWith(ctx, commit, test.Path, modeOf(test), content)
	default:
		return "", errors.New(message.Render("prompts/test-exists", name))
	}
}

// AddTests returns commit's tree with those of tests whose paths are free.
func AddTests(objects *repo.Repo, commit string, tests []run.TestFile) (tree string, err error) {
	tree = commit
	for _, test := range tests {
		name, _, err := inTheWay(objects, tree, test.Path)
		if err == nil && name == "" {
			tree, err = withFile(objects, tree, test.Path, modeOf(test), test.Content)
		}
		if err != nil {
			return "", err
		}
	}
	return objects.TreeOf(tree)
}

// inTheWay returns what a new file at a path would replace: anything there, or a parent that is no directory.
func inTheWay(objects *repo.Repo, commit, file string) (name string, entry repo.Entry, err error) {
	tree, err := objects.Tree(commit)
	for name = file; name != "." && err == nil; name = path.Dir(name) {
		if entry, err = tree.Entry(name); entry != (repo.Entry{}) && (name == file || entry.Mode != repo.ModeDir) {
			return name, entry, err
		}
	}
	return "", repo.Entry{}, err
}

func modeOf(test run.TestFile) string {
	if strings.HasPrefix(test.Content, "#!/") {
		return repo.ModeExecutable
	}
	return repo.ModeFile
}

func withFile(objects *repo.Repo, tree, name, mode, content string) (string, error) {
	blob, err := objects.WriteBlob([]byte(content))
	if err != nil {
		return "", err
	}
	return objects.Edit(tree, map[string]repo.Entry{name: {Mode: mode, ID: blob}})
}

// commitWith makes a commit that is only for testing.
func (c *Checker) commitWith(ctx context.Context, parent, name, mode, content string) (string, error) {
	tree, err := withFile(c.Objects, parent, name, mode, content)
	if err != nil {
		return "", err
	}
	return c.Objects.Commit(ctx, repo.Commit{Tree: tree, Parents: []string{parent}, Message: "Test a finding", When: time.Unix(0, 0)})
}

func (c *Checker) entry(commit, name string) (repo.Entry, error) {
	tree, err := c.Objects.Tree(commit)
	if err != nil {
		return repo.Entry{}, err
	}
	return tree.Entry(name)
}

func (c *Checker) holds(entry repo.Entry, content string) bool {
	start, err := c.Objects.Head(entry.ID, len(content)+1)
	return isFile(entry) && err == nil && string(start) == content
}

func isFile(entry repo.Entry) bool {
	return entry.Mode == repo.ModeFile || entry.Mode == repo.ModeExecutable
}
