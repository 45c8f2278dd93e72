package config

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
)

// Kind is a kind of config file.
type Kind string

// The kinds of config file.
const (
	ServerKind Kind = "server"
	RepoKind   Kind = "repository"
)

// KindOf tells which kind of config the named file is: by its place in
// .github, else by which kind its keys are nearer to. Both kinds have agent
// and limits, and a file with nothing else passes as a repository's.
func KindOf(name string) Kind {
	if abs, err := filepath.Abs(name); err == nil && filepath.Base(filepath.Dir(abs)) == ".github" {
		return RepoKind
	}
	doc, err := readDocument(name)
	if err != nil || doc.root == nil {
		return RepoKind // both readers report the same error
	}
	server, repo := keysOf(reflect.TypeFor[Server]()), keysOf(reflect.TypeFor[Repo]())
	lead := 0 // server keys minus repository keys
	for pair := range slices.Chunk(doc.root.Content, 2) {
		key := pair[0].Value
		if !slices.Contains(server, key) && !slices.Contains(repo, key) {
			var near bool
			if key, near = nearest(key, slices.Concat(repo, server)); !near {
				continue
			}
		}
		if slices.Contains(server, key) {
			lead++
		}
		if slices.Contains(repo, key) {
			lead--
		}
	}
	if lead > 0 {
		return ServerKind
	}
	return RepoKind
}

// LoadRepoFile reads a repository config from a file of this machine.
func LoadRepoFile(name string) (Repo, error) {
	if dir := filepath.Dir(name); slices.Contains(RepoFiles, filepath.Base(dir)+"/"+filepath.Base(name)) {
		// As a run would, so that a second file with the other extension is noticed.
		if _, err := os.Stat(name); err == nil {
			return LoadRepo(os.DirFS(filepath.Dir(dir)))
		}
	}
	data, err := readFile(name)
	if err != nil {
		return DefaultRepo(), err
	}
	return ParseRepo(name, data)
}
