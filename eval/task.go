package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing/fstest"

	"github.com/rogpeppe/go-internal/txtar"
)

// The parts of a task. Its solution/ is only for checking the task itself.
const (
	issueFile = "issue.md"
	testFile  = "test.sh"
	repoDir   = "repo"
	hiddenDir = "hidden"
)

// A task is a directory, or the same as a txtar archive.
type task struct {
	name, path  string
	issue, test string
	files       fs.FS

	// A review task has these in place of issue and test.
	change string // its description
	faults []fault
}

func (t task) isReview() bool { return t.change != "" }

// loadTasks reads each path as a task, or as a folder of them.
func loadTasks(paths []string) ([]task, error) {
	var tasks []task
	for _, path := range paths {
		members, err := tasksAt(path)
		if err != nil {
			return nil, err
		}
		for _, member := range members {
			t, err := loadTask(member)
			if err != nil {
				return nil, fmt.Errorf("reading the task %s: %w", member, err)
			}
			tasks = append(tasks, t)
		}
	}
	return tasks, nil
}

func tasksAt(path string) ([]string, error) {
	for _, name := range []string{issueFile, changeFile} {
		if _, err := os.Stat(filepath.Join(path, name)); err == nil || isArchive(path) {
			return []string{path}, nil
		}
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, fmt.Errorf("reading the tasks: %w", err)
	}
	var members []string
	for _, entry := range entries {
		if name := entry.Name(); name[0] != '.' && (!entry.Type().IsRegular() || isArchive(name)) {
			members = append(members, filepath.Join(path, name))
		}
	}
	if len(members) == 0 {
		return nil, fmt.Errorf("%s holds no task: each is a .txtar file or a directory with %s or %s", path, issueFile, changeFile)
	}
	return members, nil
}

func isArchive(path string) bool { return filepath.Ext(path) == ".txtar" }

func loadTask(path string) (t task, err error) {
	if t.path, err = filepath.Abs(path); err != nil {
		return t, err
	}
	t.name = strings.TrimSuffix(filepath.Base(t.path), ".txtar")
	if t.path, err = filepath.EvalSymlinks(t.path); err != nil {
		return t, err
	}
	if t.files = os.DirFS(t.path); isArchive(path) {
		if t.files, err = readArchive(path); err != nil {
			return t, err
		}
	}

	texts := map[string]*string{issueFile: &t.issue, testFile: &t.test}
	if _, err := fs.Stat(t.files, changeFile); err == nil {
		texts = map[string]*string{changeFile: &t.change}
		if err := t.loadReview(); err != nil {
			return t, err
		}
	}
	for name, into := range texts {
		data, err := fs.ReadFile(t.files, name)
		if err != nil {
			return t, err
		}
		if *into = strings.TrimSpace(string(data)); *into == "" {
			return t, fmt.Errorf("%s is empty", name)
		}
	}
	if entries, _ := fs.ReadDir(t.files, repoDir); len(entries) == 0 {
		return t, fmt.Errorf("it has no files under %s/", repoDir)
	}
	if _, err := fs.Stat(t.files, repoDir+"/.git"); err == nil {
		return t, errors.New("remove repo/.git, since a history can give the answer away")
	}
	return t, nil
}

func readArchive(path string) (fs.FS, error) {
	archive, err := txtar.ParseFile(path)
	if err != nil {
		return nil, err
	}
	files := fstest.MapFS{}
	for _, f := range archive.Files {
		if !fs.ValidPath(f.Name) || files[f.Name] != nil {
			return nil, fmt.Errorf("the name %q is repeated, or is not a plain relative path", f.Name)
		}
		files[f.Name] = &fstest.MapFile{Data: f.Data}
	}
	return files, nil
}
