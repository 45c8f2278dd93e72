package workspace

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"swarmbot/internal/config"
	"swarmbot/internal/git/repo"
	"swarmbot/internal/testutil"
	"swarmbot/sandbox"
)

func diskUsage(dir string) (total int64) {
	eachFile(dir, func(_ string, entry fs.DirEntry) {
		if info, err := entry.Info(); err == nil {
			total += info.Size()
		}
	})
	return total
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func TestAnIdleOverlayTakesNoRoom(t *testing.T) {
	t.Parallel()
	s := newFixture(t, testutil.Repo(t, files{"big": strings.Repeat("x", 2<<20)}), true)
	r := s.run()
	r.open(r.head)
	before := diskUsage(s.manager.dir)
	r.open(r.head)
	testutil.Equal(t, diskUsage(s.manager.dir)-before < 64<<10, s.manager.overlays)
}

// The worktree is gone before the rest is closed, which the race detector must find in order too.
func TestClosingWaitsForEveryDeletion(t *testing.T) {
	onBoth(t, files{"a": ""}, func(t *testing.T, s *fixture) {
		r := s.run()
		wt := r.open(r.head)
		s.manager.Close()
		wt.Close()
		for exists(wt.dir) {
			runtime.Gosched()
		}
		r.CloseLater()
		s.manager.Close()
		for _, name := range []string{"runs", "trash"} {
			testutil.Equal(t, len(testutil.Must(os.ReadDir(filepath.Join(s.manager.dir, name)))(t)), 0)
		}
	})
}

func TestFinishedCopiesAreReused(t *testing.T) {
	t.Parallel()
	s := newFixture(t, testutil.Repo(t, files{"kept": "1\n", "edited": "2\n", "d/gone": "3\n", "e/f": "4\n"}), false)
	const listing = "find . -path ./.git -prune -o -printf '%p %y %m\\n' | sort; cat kept edited d/gone e/f; git status -sb; stat -c '%i %z' kept"
	r := s.run()
	pristine := r.look(r.head, listing)
	const mess = `touch -r edited /tmp/time; echo X >edited; touch -r /tmp/time edited; git commit -qm x --allow-empty
		mv d tmp; mv e d; ln -s d e; mkdir -p junk/deep; chmod 0 junk/deep junk; chmod 500 d`
	for _, use := range []func(*testRun, string, string) string{(*testRun).look, (*testRun).edit} {
		use(r, r.head, mess)
		r.end()
		r = s.run()
		testutil.Equal(t, r.look(r.head, listing), pristine)
	}
	testutil.Equal(t, len(children(r.repo, "copies")), 1)
	testutil.Equal(t, strings.Count(s.log.String(), "worktrees are copies"), 1)
}

func TestEvictionTakesTheOldestAndSparesWhatIsInUse(t *testing.T) {
	t.Parallel()
	s := newFixture(t, testutil.Repo(t, nil), true)
	use := func(name string) *testRun {
		s.options.Plan.Setup = commands("head -c 2000000 /dev/zero >" + name + "; cat /proc/sys/kernel/random/uuid")
		return s.run()
	}
	stamp := func(name string) string {
		r := use(name)
		defer r.end()
		return testutil.Must(r.Prepare(t.Context(), r.head))(t).Commands[0].Output
	}
	s.manager.config.CacheMB = 5
	if !s.manager.overlays {
		s.manager.config.CacheMB++ // for the copy
	}
	older, newer := stamp("older"), stamp("newer")
	stamp("third")
	testutil.Equal(t, stamp("newer"), newer)
	testutil.Lacks(t, stamp("older"), older)

	busy := use("newer")
	wt := busy.open(busy.head)
	s.manager.config.CacheMB = 0
	testutil.OK(t, s.manager.Evict(t.Context()))
	testutil.Equal(t, sh(t, wt, "wc -c <newer; git log --format=%s"), "2000000\nChange files")
	wt.Close()
	busy.end()
	testutil.Equal(t, diskUsage(s.manager.dir), 0)
}

func TestLongUnusedRepositoriesAreEvicted(t *testing.T) {
	t.Parallel()
	s := newFixture(t, testutil.Repo(t, nil), true)
	r := s.run()
	r.end()
	testutil.Equal(t, exists(r.repo), true)
	testutil.OK(t, os.Chtimes(r.repo, time.Time{}, time.Now().Add(-maxIdle-time.Hour)))
	testutil.OK(t, s.manager.Evict(t.Context()))
	testutil.Equal(t, exists(r.repo), false)
}

func TestForgetWaitsForTheLastRun(t *testing.T) {
	t.Parallel()
	s := newFixture(t, testutil.Repo(t, files{"a": "1\n"}), true)
	testutil.OK(t, s.manager.Forget("acme/app"))
	r := s.run()
	testutil.OK(t, s.manager.Forget("acme/app"))
	testutil.Equal(t, r.look(r.head, "cat a"), "1")
	r.end()
	testutil.Equal(t, diskUsage(s.manager.dir), 0)

	s.run().end()
	testutil.OK(t, s.manager.Forget("acme/app"))
	testutil.Equal(t, exists(r.repo), false)
}

func TestADamagedMirrorIsFetchedAnew(t *testing.T) {
	t.Parallel()
	pack := func(mirror string) string {
		name := testutil.Must(filepath.Glob(mirror + "/objects/pack/*.pack"))(t)[0]
		testutil.OK(t, os.Chmod(name, 0o644))
		return name
	}
	write := func(name, content string) func(string) error {
		return func(mirror string) error { return os.WriteFile(filepath.Join(mirror, name), []byte(content), 0o644) }
	}
	noise := make([]byte, 50_000)
	rand.Read(noise)
	for name, damage := range map[string]func(mirror string) error{
		"lost pack":    func(mirror string) error { return os.Remove(pack(mirror)) },
		"short pack":   func(mirror string) error { return os.Truncate(pack(mirror), 100) },
		"lost objects": func(mirror string) error { return os.RemoveAll(mirror + "/objects") },
		"empty ref":    write("refs/heads/main", ""),
		"wrong ref":    write("refs/heads/main", strings.Repeat("1", 40)+"\n"),
		"packed refs":  write("packed-refs", "garbage"),
		"stale lock":   write("refs/heads/main.lock", ""),
		"config":       write("config", "["),
		"flipped bits": func(mirror string) error {
			data := testutil.Must(os.ReadFile(pack(mirror)))(t)
			clear(data[20_000:20_100])
			return os.WriteFile(pack(mirror), data, 0o644)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newFixture(t, testutil.Repo(t, files{"a": "1\n", "noise": string(noise)}), true)
			r := s.run()
			r.end()
			testutil.OK(t, damage(r.Mirror.Dir()))
			testutil.Commit(t, s.upstream, files{"b": "2\n"})
			r = s.run()
			testutil.Equal(t, r.look(r.head, "cat a b; git fsck"), "1\n2")
		})
	}
}

func TestAnOutageCostsNoMirror(t *testing.T) {
	t.Parallel()
	s := newFixture(t, testutil.Repo(t, nil), true)
	r := s.run()
	if err := r.Sync(t.Context(), repo.Remote{URL: t.TempDir()}, "main"); !errors.Is(err, repo.ErrNoRepository) {
		t.Errorf("got %v", err)
	}
	testutil.OK(t, r.Mirror.Check(t.Context()))
	testutil.Equal(t, testutil.Must(r.Mirror.Resolve(t.Context(), "main"))(t), r.head)
}

func TestShallowHistoryWorksInsideAWorktree(t *testing.T) {
	t.Parallel()
	upstream, shallow := testutil.Repo(t, files{"a": "1\n"}), t.TempDir()
	testutil.Commit(t, upstream, files{"a": "2\n"})
	testutil.Git(t, shallow, "clone", "-q", "--depth=1", "file://"+upstream, ".")
	r := newFixture(t, shallow, true).run()
	testutil.Equal(t, r.look(r.edit(r.head, "echo 3 >a"), "git rev-list --count HEAD; git fsck"), "2")
}

func TestWorktreeHasNoDanglingLink(t *testing.T) {
	t.Parallel()
	r := newFixture(t, testutil.Repo(t, files{"a": "1\n"}), true).run()
	testutil.Equal(t, r.look(r.head, "find -L . -type l -o -name a"), "./a")
}

// inChild runs the calling test again in another process, whose data directory
// is dataDir, behind the words of prefix. There it returns that process's site.
func inChild(t *testing.T, dataDir, upstream string, prefix ...string) (*exec.Cmd, *fixture) {
	if dir := os.Getenv("CHILD_DATA"); dir != "" {
		cfg := config.Default()
		s := &fixture{t: t, upstream: os.Getenv("CHILD_UPSTREAM"), remote: repo.Remote{URL: os.Getenv("CHILD_UPSTREAM")}, options: Options{Limits: cfg.Limits}}
		s.start(dir, cfg.Sandbox)
		return nil, s
	}
	args := slices.Concat(prefix, []string{testutil.Must(os.Executable())(t), "-test.run=^" + t.Name() + "$"})
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Env = append(os.Environ(), "CHILD_DATA="+dataDir, "CHILD_UPSTREAM="+upstream, "TMPDIR="+t.TempDir())
	return cmd, nil
}

func TestSweepClearsUpAfterAKilledProcessOnly(t *testing.T) {
	t.Parallel()
	s := newFixture(t, testutil.Repo(t, files{"a": "1\n"}), true)
	cmd, child := inChild(t, filepath.Dir(s.manager.dir), s.upstream)
	if child != nil {
		r := child.run()
		sh(t, r.open(r.head), "echo 2 >a; mkdir -p locked/in; chmod 0 locked/in locked")
		fmt.Println("working")
		testutil.Must(io.ReadAll(os.Stdin))(t)
		return
	}
	defer testutil.Must(cmd.StdinPipe())(t).Close()
	out := bufio.NewReader(testutil.Must(cmd.StdoutPipe())(t))
	testutil.OK(t, cmd.Start())
	testutil.Equal(t, testutil.Must(out.ReadString('\n'))(t), "working\n")
	testutil.OK(t, s.manager.Sweep())
	testutil.Equal(t, len(children(s.manager.dir, "runs")), 1)

	testutil.OK(t, cmd.Process.Kill())
	testutil.Contains(t, fmt.Sprint(cmd.Wait()), "killed")
	testutil.OK(t, errors.Join(s.manager.Sweep(), s.manager.Close()))
	testutil.Equal(t, slices.Concat(children(s.manager.dir, "runs"), children(s.manager.dir, "trash")), nil)
	r := s.run()
	testutil.Equal(t, r.look(r.head, "cat a; ls"), "1\na")
}

func TestAFullDiskIsNamedAndRecoveredFrom(t *testing.T) {
	t.Parallel()
	small := t.TempDir()
	cmd, s := inChild(t, small, testutil.Repo(t, files{"big": strings.Repeat("x", 1<<20)}),
		"bwrap", "--dev-bind", "/", "/", "--size", fmt.Sprint(reserve+16<<20), "--tmpfs", small)
	if s == nil {
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	full := func(err error) {
		t.Helper()
		if !errors.Is(err, ErrDiskFull) {
			t.Fatalf("got %v, want a full disk", err)
		}
		testutil.Contains(t, err.Error(), s.manager.dir, "sandbox.cache_mb")
	}
	s.options.Plan.Verify = commands("cat /dev/zero >flood")
	r := s.run()
	ballast := filepath.Join(filepath.Dir(s.manager.dir), "ballast")
	fill := func() {
		testutil.Contains(t, fmt.Sprint(os.WriteFile(ballast, make([]byte, 2*reserve), 0o644)), "no space")
	}

	fill()
	testutil.Commit(t, s.upstream, files{"more": rand.Text()})
	full(r.Sync(t.Context(), repo.Remote{URL: s.upstream}, "+main:refs/heads/main"))
	_, err := r.Open(t.Context(), r.head, "", sandbox.Spec{})
	full(err)

	testutil.OK(t, os.Remove(ballast))
	wt := r.open(r.head)
	sh(t, wt, "echo work >new")
	fill()
	_, err = wt.Capture(t.Context())
	full(err)
	testutil.OK(t, os.Remove(ballast))
	testutil.Equal(t, r.changes(r.commit(wt, r.head)), files{"new": "work\n"})

	_, err = r.Verify(t.Context(), r.head, false)
	full(err)
}
