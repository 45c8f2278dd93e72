package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sys/unix"

	"swarmbot/internal/config"
	_ "swarmbot/internal/project/testreport/wrapper" // jails start this binary as that wrapper
	"swarmbot/sandbox/internal/bwrap"
	"swarmbot/sandbox/internal/helper"
	"swarmbot/sandbox/internal/hosttools"
	"swarmbot/sandbox/internal/seccomp"
)

// Init must be the first call of main, and of TestMain. Jails start this same
// binary for several jobs, and in those processes Init does not return.
func Init() {
	switch name := os.Args[0]; {
	case hosttools.Called():
		fmt.Fprintln(os.Stderr, name+":", hosttools.Exec())
	case name == bwrap.LauncherName:
		fmt.Fprintln(os.Stderr, "launcher:", bwrap.RunLauncher())
	default:
		return
	}
	os.Exit(1)
}

// Options are what all jails of a Jailer have in common.
type Options struct {
	// StateDir is Swarm's data directory. Overlays are tried on its file system,
	// and jails see only those parts of it that their Spec mounts.
	StateDir string
	// Hidden names more files and directories that no jail may see, even if they
	// lie in a system directory or in ReadOnlyPaths.
	Hidden        []string
	ReadOnlyPaths []string
	Env           map[string]string
}

// OptionsFor returns the options that a server's configuration implies.
func OptionsFor(cfg *config.Server) Options {
	return Options{
		StateDir:      cfg.DataDir,
		Hidden:        []string{cfg.File, cfg.GitHub.PrivateKeyFile},
		ReadOnlyPaths: cfg.Sandbox.ReadOnlyPaths,
		Env:           cfg.Sandbox.Env,
	}
}

// Jailer starts jails. It is safe for concurrent use, and needs no closing.
type Jailer struct {
	program string // bwrap
	user    bwrap.User
	filter  []byte
	view    *bwrap.View

	// starting lets jails start in turn. All at once, each would be ready as late as the last.
	starting *semaphore.Weighted

	noOverlays error
}

// NewJailer tries a real jail. If that fails, the error has the cause and the fix.
//
// Jails that root starts are another user, who must be able to read what the
// host prepares for them. So for root, NewJailer sets the umask to 022.
func NewJailer(ctx context.Context, opts Options) (*Jailer, error) {
	j, err := newJailer(opts)
	if err == nil {
		err = j.probe(ctx, opts.StateDir)
	}
	if err != nil {
		return nil, fmt.Errorf("the jail is unusable: %w", err)
	}
	return j, nil
}

func newJailer(opts Options) (*Jailer, error) {
	j := &Jailer{user: bwrap.JailUser(), starting: semaphore.NewWeighted(int64(runtime.GOMAXPROCS(0)) + 1)}
	if j.user.Other() {
		unix.Umask(0o022)
	}
	var err error
	if j.program, err = resolveProgram(exec.LookPath("bwrap")); err != nil {
		return nil, errors.New("bwrap is not on PATH: install bubblewrap 0.8 or newer (apt install bubblewrap, dnf install bubblewrap)")
	}
	if j.filter, err = seccomp.Filter(runtime.GOARCH); err != nil {
		return nil, err
	}
	self, err := resolveProgram(os.Executable())
	if err != nil {
		return nil, fmt.Errorf("finding our own binary: %w", err)
	}
	j.view, err = bwrap.NewView(j.user, bwrap.Mount{Target: helper.Path, Source: self},
		opts.ReadOnlyPaths, append([]string{opts.StateDir}, opts.Hidden...), opts.Env)
	return j, err
}

func resolveProgram(path string, err error) (string, error) {
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// LookPath returns the program that name means in a jail with the zero Spec.
// The error wraps exec.ErrNotFound, and says so if only the host has it.
func (j *Jailer) LookPath(name string) (string, error) { return j.view.LookPath(name) }

// Overlays reports whether a Mount may have Lower.
func (j *Jailer) Overlays() bool { return j.noOverlays == nil }

// OverlayError says why Overlays is false, and is nil otherwise.
func (j *Jailer) OverlayError() error { return j.noOverlays }
