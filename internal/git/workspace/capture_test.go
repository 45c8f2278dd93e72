package workspace

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"swarmbot/internal/testutil"
	"swarmbot/sandbox"
)

// randomEdit draws one shell command. Many fail, on every kind of worktree alike.
func randomEdit(t *rapid.T) string {
	paths := rapid.SampledFrom([]string{
		"a", "b.txt", "run", "link", "d", "d/a", "d/b.txt", "d/e", "d/e/f", "d/e/g.log", "kept.log", "new", "new/x",
		"new/y.log", "new/z.txt", "build", "build/out", "link/a", ":odd *name", "d/\xff\n",
	})
	a, b := "'./"+paths.Draw(t, "a")+"'", "'./"+paths.Draw(t, "b")+"'"
	return rapid.SampledFrom([]string{
		"echo more >>" + a,
		"printf 'x\\r\\n' >" + a,
		"cp -p " + a + " /tmp/old && printf 'Z\\n' >" + a + " && touch -r /tmp/old " + a,
		"mkdir -p " + a + " && echo in >" + a + "/a",
		"rm -rf " + a,
		"rm -rf " + a + " && mkdir " + a,
		"rm -rf " + a + " && echo file >" + a,
		"rm -rf " + a + " && ln -s " + b + " " + a,
		"[ ! -e " + b + " ] && mv -T " + a + " " + b,
		"mv " + a + " tmp && { mv -T " + b + " " + a + "; mv -T tmp " + b + "; }",
		"rm -rf /tmp/c && cp -R " + a + " /tmp/c && cp -RT /tmp/c " + b,
		"[ -f " + a + " ] && chmod +x " + a,
		"[ -f " + a + " ] && chmod -x " + a,
		"touch " + a,
		"echo '*.txt' >>d/.gitignore",
		"echo '!y.log' >>.gitignore",
		"rm -f .gitignore",
		"git add -A; git commit -qm work",
	}).Draw(t, "edit")
}

// plainAdd is what capture must agree with: git rereads every file.
const plainAdd = `export GIT_INDEX_FILE=/tmp/index; git read-tree "$0"; git add -A 2>/dev/null; git write-tree`

func TestCaptureEqualsAPlainGitAdd(t *testing.T) {
	t.Parallel()
	// Quick and repeatable, unless -rapid.seed or -rapid.checks asks for more.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "12"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			testutil.OK(t, f.Value.Set(value))
		}
	}
	upstream := testutil.Repo(t, files{"a": "1\n", "b.txt": "2\n", "run": "3\n", "d/a": "4\n", "d/b.txt": "5\n", "d/e/f": "6\n", "kept.log": "7\n"})
	testutil.OK(t, errors.Join(os.Symlink("d", filepath.Join(upstream, "link")), os.Chmod(filepath.Join(upstream, "run"), 0o755)))
	testutil.Commit(t, upstream, files{".gitignore": "*.log\n/build/\n", ".gitattributes": "*.txt text eol=crlf\n"})
	kinds := []*testRun{newFixture(t, upstream, true).run(), newFixture(t, upstream, false).run()}

	rapid.Check(t, func(rt *rapid.T) {
		// The second wave works on a layer made from the first.
		waves := rapid.SliceOfN(rapid.SliceOfN(rapid.Custom(randomEdit), 3, 12), 1, 2).Draw(rt, "waves")
		var trees [2][]string
		for kind, r := range kinds {
			head := r.head
			for _, edits := range waves {
				wt := r.open(head)
				want := sh(t, wt, "set +e; {\n"+strings.Join(edits, "\n")+"\n} >/dev/null 2>&1\n"+strings.Replace(plainAdd, "$0", head, 1))
				head = r.commit(wt, head)
				wt.Close()
				got := testutil.Must(r.Objects.TreeOf(head))(t)
				if trees[kind] = append(trees[kind], got); got != want {
					rt.Fatalf("kind %d captured %s, git add gives %s; the change: %q", kind, got, want, r.changes(head))
				}
			}
		}
		if fmt.Sprint(trees[0]) != fmt.Sprint(trees[1]) {
			rt.Fatalf("overlays gave %s, copies %s", trees[0], trees[1])
		}
	})
}

func TestCaptureGoesByTheFilesAlone(t *testing.T) {
	onBoth(t, files{"a": "1\n", ".gitignore": "*.log\n"}, func(t *testing.T, s *fixture) {
		r := s.run()
		for _, script := range []string{
			"git commit -qam one; git checkout -qb other; git reset -q --soft HEAD^",
			"git update-index --assume-unchanged a; echo x >x.log; git add -f x.log",
			"echo a >.git/info/exclude; echo '* eol=crlf ident' >.git/info/attributes; git config core.worktree /tmp",
			"rm -rf .git",
			"mkdir -p $(printf '%0250d/' $(seq 20))",
			"mkdir -p __pycache__ node_modules/x; touch __pycache__/a.pyc node_modules/x/i.js; mkfifo pipe",
			"chmod 0 a .git /workspace /swarm/scratch",
		} {
			testutil.Equal(t, r.changes(r.edit(r.head, "echo 2 >a; "+script)), files{"a": "2\n"})
		}
		testutil.Equal(t, r.changes(r.edit(r.head, "true")), files{})
	})
}

func TestAReplacedDirectoryLosesItsOldFiles(t *testing.T) {
	onBoth(t, files{"d/old": "1\n", "d/deep/old": "2\n", "e/f": "3\n"}, func(t *testing.T, s *fixture) {
		r := s.run()
		head := r.edit(r.head, "rm -r d; mv e d; mkdir d/deep")
		testutil.Equal(t, r.changes(head), files{"d/old": "deleted", "d/deep/old": "deleted", "e/f": "deleted", "d/f": "3\n"})
	})
}

func TestNestedRepositoriesBecomePlainFiles(t *testing.T) {
	onBoth(t, files{"a": "1\n"}, func(t *testing.T, s *fixture) {
		s.addSubmodule("module")
		r := s.run()
		script := "git init -q lib; echo x >lib/x; git -C lib add x; git -C lib commit -qm x; git add -A; echo y >module/y"
		testutil.Equal(t, r.changes(r.edit(r.head, script)), files{"lib/x": "x\n"})
		testutil.Equal(t, r.changes(r.edit(r.head, "rmdir module; mkdir module")), files{})
		testutil.Equal(t, r.changes(r.edit(r.head, "rmdir module")), files{"module": "deleted"})
	})
}

func TestCaptureRunsAndFollowsNothingPlanted(t *testing.T) {
	onBoth(t, files{"a": "1\n", "d/secret": "old\n"}, func(t *testing.T, s *fixture) {
		outside := t.TempDir()
		testutil.WriteFiles(t, outside, files{"secret": "host only"})
		testutil.OK(t, os.Chmod(filepath.Join(outside, "secret"), 0o200))
		r := s.run()
		wt := r.open(r.head)
		sh(t, wt, `
			printf '#!/bin/sh\necho RAN; echo RAN >/workspace/a\n' >~/trap; chmod +x ~/trap
			for scope in --local --global; do git config $scope filter.x.clean ~/trap; done
			echo '* filter=x' >.gitattributes
			git hash-object -w a; grep RAN a
			git config core.fsmonitor ~/trap; cp ~/trap .git/hooks/post-index-change
			echo 2 >a; rm -r d; ln -s `+outside+` d; ln -s `+outside+`/secret .gitignore; ln -s a .gitmodules`)
		testutil.Equal(t, r.changes(r.commit(wt, r.head)), files{
			"a": "2\n", ".gitattributes": "* filter=x\n", "d/secret": "deleted",
			"d": "120000 " + outside, ".gitignore": "120000 " + outside + "/secret",
		})
		wt.Close()
		testutil.Equal(t, r.look(r.head, "cat d/secret"), "old")
		r.end()
		info := testutil.Must(os.Stat(filepath.Join(outside, "secret")))(t)
		testutil.Equal(t, fmt.Sprint(info.Mode(), info.Size()), "--w------- 9")
	})
}

func TestCaptureAppliesAttributes(t *testing.T) {
	onDefault(t, files{".gitattributes": "*.txt text\n*.utf16 working-tree-encoding=UTF-16\n"}, func(t *testing.T, s *fixture) {
		r := s.run()
		script := `printf 'a\r\n' | tee a.txt b.raw; printf 'no BOM' >c.utf16; mkdir d; echo '*.raw text' >d/.gitattributes; cp b.raw d`
		testutil.Equal(t, r.changes(r.edit(r.head, script)), files{
			"a.txt": "a\n", "b.raw": "a\r\n", "c.utf16": "no BOM", "d/.gitattributes": "*.raw text\n", "d/b.raw": "a\n",
		})
	})
}

func TestCaptureOfAFewFilesAgreesWithGit(t *testing.T) {
	onDefault(t, files{"a": "1\n", "d/.gitattributes": "*.txt text\n"}, func(t *testing.T, s *fixture) {
		r := s.run()
		for _, script := range []string{
			`printf 'b\r\n' >a; chmod +x a; mkdir -p e/f; echo c >e/f/new; : >empty`,
			`mkdir d/e; printf 'b\r\n' >d/e/below.txt`,
			`ln -s a link`,
		} {
			wt := r.open(r.head)
			want := sh(t, wt, script+"\n"+strings.Replace(plainAdd, "$0", r.head, 1))
			got := testutil.Must(wt.Capture(t.Context()))(t)
			wt.Close()
			testutil.Equal(t, got.Tree, strings.TrimSpace(want))
		}
	})
}

func TestCaptureStopsProcessesAndSurvivesLimits(t *testing.T) {
	onBoth(t, files{"a": "1\n", ".gitignore": "big\n"}, func(t *testing.T, s *fixture) {
		s.options.Limits.ThreadDiskMB = 2
		r := s.run()
		wt := r.open(r.head)
		sh(t, wt, "echo 2 >a; setsid sleep 1000 & echo $! >/tmp/pid; kill -0 $!")
		testutil.Equal(t, r.changes(r.commit(wt, r.head)), files{"a": "2\n"})
		sh(t, wt, "! kill -0 $(cat /tmp/pid)")

		wt = r.open(r.head)
		_, _, err := try(t.Context(), wt, "echo 3 >a; head -c 9000000 /dev/zero >big || sleep 1000")
		if _, ok := errors.AsType[*sandbox.LimitError](err); !ok {
			t.Fatalf("got %v, want the disk limit", err)
		}
		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		if _, err := wt.Capture(cancelled); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v from a cancelled capture", err)
		}
		testutil.Equal(t, r.changes(r.commit(wt, r.head)), files{"a": "3\n"})
	})
}
