package workspace

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"regexp"

	"swarmbot/internal/git/repo"
	"swarmbot/sandbox"
)

// Up to here, reading files one by one is faster than hash with its six processes.
const (
	maxPlainFiles = 8
	maxPlainSize  = 256 << 10
)

// plainPath matches paths that git neither refuses nor reads as its own.
var plainPath = regexp.MustCompile(`^[\w-][\w.-]*(/[\w-][\w.-]*)*$`)

// storePlain is hash for a few regular files that git would store as they are,
// since no attributes bear on them. For any others it reports false.
func (wt *Worktree) storePlain(ctx context.Context, files entries, written []node) (entries, bool) {
	if len(files) > maxPlainFiles {
		return nil, false
	}
	stored, checked := entries{}, map[string]bool{}
	for _, n := range written {
		if _, wanted := files[n.Path]; !wanted {
			continue
		}
		if !n.Mode.IsRegular() || n.Size > maxPlainSize || !plainPath.MatchString(n.Path) {
			return nil, false
		}
		for dir := path.Dir(n.Path); !checked[dir]; dir = path.Dir(dir) {
			checked[dir] = true
			if _, err := wt.Jail.ReadFile(ctx, path.Join(sandbox.WorkspaceDir, dir, ".gitattributes")); !errors.Is(err, fs.ErrNotExist) {
				return nil, false
			}
		}
		data, err := wt.Jail.ReadFile(ctx, path.Join(sandbox.WorkspaceDir, n.Path))
		if err != nil {
			return nil, false
		}
		e := repo.Entry{Mode: repo.ModeFile}
		if n.Mode&0o100 != 0 {
			e.Mode = repo.ModeExecutable
		}
		if e.ID, err = wt.w.Objects.WriteBlob(data); err != nil {
			return nil, false
		}
		stored[n.Path] = e
	}
	return stored, len(stored) == len(files)
}
