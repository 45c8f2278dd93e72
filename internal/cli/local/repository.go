package local

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"

	"swarmbot/internal/config"
	"swarmbot/internal/git/repo"
	"swarmbot/internal/git/workspace"
	"swarmbot/internal/project/propose"
	"swarmbot/orchestrator"

	"golang.org/x/sys/unix"
)

// Repository is a user's own git repository. Nothing here writes to its
// working tree or its index.
type Repository struct {
	dir    string
	gitDir string
	head   string
}

// Find returns the repository that dir is in.
func Find(ctx context.Context, dir string) (*Repository, error) {
	r := &Repository{dir: dir}
	var err error
	if r.gitDir, err = r.git(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir"); err != nil {
		return nil, fmt.Errorf("opening the repository at %s: %w", dir, err)
	}
	if r.head, err = r.git(ctx, "rev-parse", "--verify", "--quiet", "HEAD^{commit}"); err != nil {
		return nil, fmt.Errorf("the repository at %s has no commits; make one first", dir)
	}
	if len(r.head) != 40 {
		return nil, fmt.Errorf("the repository at %s names its objects by SHA-256; Swarm reads only SHA-1 repositories", dir)
	}
	return r, nil
}

// Root returns the top of the working tree that dir is in, or else dir.
func Root(ctx context.Context, dir string) string {
	up, _ := (&Repository{dir: dir}).git(ctx, "rev-parse", "--show-cdup") // empty outside a working tree
	return filepath.Join(dir, up)
}

// Name returns the name of the repository's directory.
func (r *Repository) Name() string {
	return filepath.Base(strings.TrimSuffix(strings.TrimSuffix(r.gitDir, ".git"), "/"))
}

func (r *Repository) remote(ctx context.Context) repo.Remote {
	return repo.Local(r.gitDir, Root(context.WithoutCancel(ctx), r.dir))
}

// checkout returns a workspace whose mirror has the repository's HEAD.
func (r *Repository) checkout(ctx context.Context, engine *orchestrator.Engine, id string) (*workspace.Workspace, error) {
	space, err := engine.Workspaces().Checkout(ctx, fmt.Sprintf("local-%.8x", sha256.Sum256([]byte(r.gitDir))), id)
	if err != nil {
		return nil, err
	}
	if err := space.Sync(ctx, r.remote(ctx), "+"+r.head+":refs/heads/local"); err != nil {
		space.Close()
		return nil, fmt.Errorf("reading the repository: %w", err)
	}
	return space, nil
}

// ConfigFile returns the path of the repository's config in the working tree,
// if writing it there would lose nothing.
func (r *Repository) ConfigFile(ctx context.Context) (string, error) {
	const pattern = ".github/swarm.y*ml"
	changed, err := r.git(ctx, "status", "--porcelain", "--ignored", "--untracked-files=all", "--", ":/"+pattern)
	if err != nil {
		return "", fmt.Errorf("looking at the working tree: %w", err)
	} else if changed != "" {
		return "", errors.New("the repository's config has uncommitted changes; commit them, or leave out --write")
	}
	root := Root(ctx, r.dir)
	names, _ := fs.Glob(os.DirFS(root), pattern) // the pattern is valid
	name := append(names, propose.File)[0]
	for _, part := range []string{path.Dir(name), name} {
		if _, err := os.Readlink(filepath.Join(root, part)); err == nil {
			return "", fmt.Errorf("%s is a symbolic link; leave out --write", part)
		}
	}
	return filepath.Join(root, name), nil
}

// OwnBranch returns the branch of a run for which none was named. It has the
// branch_prefix of the config at HEAD. The run itself reports a mistake in that.
func (r *Repository) OwnBranch(ctx context.Context, id string) string {
	for _, name := range config.RepoFiles {
		if data, err := r.git(ctx, "cat-file", "blob", r.head+":"+name); err == nil {
			parsed, _ := config.ParseRepo(name, []byte(data))
			parsed, _ = Extend(ctx, r.dir, parsed, "")
			return parsed.BranchPrefix + id
		}
	}
	return DefaultBranch(id)
}

// Dirty reports whether the working tree holds changes that HEAD lacks.
func (r *Repository) Dirty(ctx context.Context) bool {
	// A run is starting meanwhile, and comes first.
	status, err := exec.CommandContext(ctx, "nice", "-n19", "git", "--no-optional-locks", "-C", r.dir, "status", "--porcelain").Output()
	return err == nil && len(status) > 0 // a bare repository has no status
}

// CheckBranch says why a run could not leave its result on the named branch.
// It is better to learn that before the run is paid for.
func (r *Repository) CheckBranch(ctx context.Context, name string) error {
	if _, err := r.git(ctx, "check-ref-format", "refs/heads/"+name); err != nil || strings.HasPrefix(name, "-") || name == "HEAD" {
		return fmt.Errorf("%q is not a valid branch name", name)
	}
	if err := unix.Access(filepath.Join(r.gitDir, "objects"), unix.W_OK); err != nil {
		return fmt.Errorf("cannot write a branch to %s: %w; work in a clone of your own", r.gitDir, err)
	}
	top, _, _ := strings.Cut(name, "/")
	taken, err := r.git(ctx, "for-each-ref", "--format=%(refname:lstrip=2)", path.Join("refs/heads", top))
	if err != nil {
		return fmt.Errorf("listing branches: %w", err)
	}
	for other := range strings.FieldsSeq(taken) {
		if other == name {
			return fmt.Errorf("the branch %s exists already; name another with --branch", name)
		}
		if strings.HasPrefix(other, name+"/") || strings.HasPrefix(name, other+"/") {
			return fmt.Errorf("git cannot have a branch %s beside the branch %s; name another with --branch", name, other)
		}
	}
	return nil
}

func (r *Repository) git(ctx context.Context, args ...string) (string, error) {
	out, err := exec.CommandContext(ctx, "git", append([]string{"--no-optional-locks", "-C", r.dir}, args...)...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		err = errors.New(strings.TrimPrefix(strings.TrimSpace(string(exit.Stderr)), "fatal: "))
	}
	return strings.TrimSpace(string(out)), err
}
