package workspace

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/go-git/go-git/v5/plumbing"

	"swarmbot/sandbox"
)

// scripts are all that the host ever runs on a worktree, always in its jail.
//
//go:embed scripts
var scripts embed.FS

//go:embed scripts/lfs.sh
var lfsFilter string

// Every worktree has these mounts. Only the last is writable.
const (
	hostGitDir = "/swarm/git" // what our scripts use in place of the worktree's .git
	objectsDir = "/swarm/objects"
	mirrorDir  = "/swarm/mirror"
	lfsDir     = "/swarm/lfs"
	scratchDir = "/swarm/scratch"
)

// ownIndex is the index of the worktree's .git, and cleanIndex a copy from before
// setup, which may stage what it does.
const (
	ownIndex   = sandbox.WorkspaceDir + "/.git/index"
	cleanIndex = scratchDir + "/index"
)

// hostGitConfig makes an index that is still good after its files were copied
// or mounted elsewhere, by comparing only sizes and modification times.
const hostGitConfig = `[core]
	repositoryformatversion = 0
	checkStat = minimal
	trustctime = false
	safecrlf = false
	fsync = none
	excludesFile = ` + hostGitDir + `/ignore
[filter "lfs"]
	clean = sh ` + hostGitDir + `/lfs.sh ` + lfsDir + ` clean %f
	smudge = sh ` + hostGitDir + `/lfs.sh ` + lfsDir + ` smudge %f
[gc]
	auto = 0
[maintenance]
	auto = false
`

// mountGit gives the jail the run's objects, and a git directory that it cannot change.
func (wt *Worktree) mountGit() error {
	w := wt.w
	gitDir, scratch := filepath.Join(wt.dir, "git"), filepath.Join(wt.dir, "scratch")
	files := map[string]string{
		"HEAD": "ref: refs/heads/none\n", "config": hostGitConfig, "ignore": alwaysIgnored, "tags": w.upstream.tags, "lfs.sh": lfsFilter,
	}
	trusted, err := w.Objects.Tree(w.opts.Trusted)
	if err != nil {
		return err
	}
	if e, _ := trusted.Entry(nodeModules); e.Mode == "" {
		files["ignore"] += nodeModules + "/\n"
	}
	if shallow, err := os.ReadFile(filepath.Join(w.Mirror.Dir(), "shallow")); err == nil {
		files["shallow"] = string(shallow)
	}
	err = errors.Join(os.MkdirAll(filepath.Join(gitDir, "refs"), 0o755), w.m.jailer.MkdirAll(scratch))
	for name, content := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(gitDir, name), []byte(content), 0o644))
	}
	wt.mounts = append(wt.mounts,
		sandbox.Mount{Target: hostGitDir, Source: gitDir},
		sandbox.Mount{Target: objectsDir, Source: filepath.Join(w.Objects.Dir(), "objects")},
		sandbox.Mount{Target: objectsDir + "/info/alternates", Data: []byte(mirrorDir + "\n")},
		sandbox.Mount{Target: mirrorDir, Source: filepath.Join(w.Mirror.Dir(), "objects")},
		sandbox.Mount{Target: lfsDir, Source: filepath.Join(w.dir, lfsStore)},
		sandbox.Mount{Target: scratchDir, Source: scratch, Writable: true},
	)
	return err
}

// script runs one of our scripts, untouched by the variables, programs and git
// config that the repository or an agent may have set up.
func (wt *Worktree) script(ctx context.Context, name, stdin string, stdout io.Writer, args ...string) error {
	return wt.pipe(ctx, name, strings.NewReader(stdin), stdout, args...)
}

// pipe is script with a stream for its input.
func (wt *Worktree) pipe(ctx context.Context, name string, stdin io.Reader, stdout io.Writer, args ...string) error {
	source, err := scripts.ReadFile("scripts/" + name + ".sh")
	if err != nil {
		return err
	}
	var stderr logBuffer
	code, err := wt.Jail.Run(ctx, sandbox.Cmd{
		Args: append([]string{"/bin/sh", "-euc", string(source), name}, args...),
		Env: map[string]string{
			"PATH": sandbox.HostToolsDir + ":" + wt.w.m.gitPath, "LC_ALL": "C", "GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1",
			"GIT_DIR": hostGitDir, "GIT_OBJECT_DIRECTORY": objectsDir, "GIT_WORK_TREE": sandbox.WorkspaceDir,
		},
		OnlyEnv: true, Dir: sandbox.WorkspaceDir, Stdin: stdin, Stdout: stdout, Stderr: &stderr,
	})
	if err != nil || code == 0 {
		return err
	}
	message := strings.TrimSpace(stderr.String())
	if strings.Contains(message, "No space left on device") || wt.w.m.shortage() > 0 {
		return fmt.Errorf("%s: %w", name, syscall.ENOSPC)
	}
	return fmt.Errorf("%s: exit status %d: %s", name, code, message)
}

// list runs a script that prints records ending in NUL.
func (wt *Worktree) list(ctx context.Context, name, stdin string, args ...string) ([]string, error) {
	var out bytes.Buffer
	err := wt.script(ctx, name, stdin, &out, args...)
	return strings.FieldsFunc(out.String(), func(r rune) bool { return r == 0 }), err
}

// checkout brings the files to commit, and puts HEAD on a branch there, or
// detaches it if branch is empty.
func (wt *Worktree) checkout(ctx context.Context, commit, branch string) error {
	if branch != "" && plumbing.NewBranchReferenceName(branch).Validate() != nil {
		return fmt.Errorf("%q is not a valid name for a branch", branch)
	}
	if _, err := wt.w.Objects.Show(commit); err != nil {
		return err
	}
	var fetched extras
	if wt.snapshot.Commit == "" || wt.w.upstream.usesLFS.Load() {
		var err error
		if fetched, err = wt.w.fetchExtras(ctx, commit); err != nil {
			return err
		}
	}
	err := wt.script(ctx, "checkout", "", nil, wt.snapshot.Commit, commit, branch)
	if err != nil && wt.snapshot.Commit != commit && wt.w.repairMirror(ctx) {
		err = wt.script(ctx, "checkout", "", nil, wt.snapshot.Commit, commit, branch)
	}
	for i := 0; err == nil && wt.snapshot.Commit == "" && i < len(fetched.submodules); i++ {
		err = wt.checkoutSubmodule(ctx, fetched.submodules[i])
	}
	if err == nil {
		wt.snapshot.Commit = commit
	}
	return err
}

// beforeSetup replaces the snapshot's tags with the run's, and saves cleanIndex.
func (wt *Worktree) beforeSetup(ctx context.Context) error {
	if err := wt.checkout(ctx, wt.snapshot.Commit, ""); err != nil {
		return err
	}
	return wt.saveIndex(ctx)
}

func (wt *Worktree) saveIndex(ctx context.Context) error {
	_, err := wt.Jail.Run(ctx, sandbox.Cmd{Args: []string{"/bin/cp", "-p", ownIndex, cleanIndex}})
	return err
}
