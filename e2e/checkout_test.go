package e2e

import (
	"testing"

	githubsim "swarmbot/internal/sim/github"
	"swarmbot/internal/testutil"
)

func TestTheCheckoutHasTagsSubmodulesAndLFSContent(t *testing.T) {
	s := parallelStage(t)
	inner := testutil.Must(s.GitHub.CreateRepo("other/inner", files{"c": "inner\n"}))(t)
	lib := testutil.Must(s.GitHub.CreateRepo("other/lib", files{".gitmodules": "[submodule \"inner\"]\npath = inner\nurl = ../inner.git\n"}))(t)
	libHead := testutil.Must(lib.Push("maintainer", githubsim.Change{Pins: files{"inner": inner.Branches()["main"]}}))(t)
	testutil.Must(s.Repo.Push("maintainer", githubsim.Change{
		Pins: files{"lib": libHead, "foreign": libHead},
		Files: files{
			".gitmodules": "[submodule \"lib\"]\npath = lib\nurl = " + s.GitHub.URL + "/other/lib\n" +
				"[submodule \"foreign\"]\npath = foreign\nurl = https://git.example/other/lib\n",
			".gitattributes":    "*.bin filter=lfs -text\n",
			"model.bin":         s.Repo.UploadLFS("weights\n"),
			".github/swarm.yml": "verify: git describe --tags | grep ^v1.2.3 && grep -x inner lib/inner/c && grep -x weights model.bin\n",
		},
	}))(t)
	s.Git("tag", "v1.2.3", "main")

	summary := s.Say(s.issue(), "/swarm $ echo 2 | tee a.txt model.bin lib/inner/c")
	testutil.Contains(t, summary, "model.bin", "tracked by Git LFS", "lib/inner/c", "inside a submodule")
	testutil.Equal(t, s.changed(s.pull().Head), []string{"a.txt"})
	testutil.Contains(t, summary, "Incomplete", "`verify` passed")
	testutil.Contains(t, s.pull().Body, "the submodule foreign is missing", "Swarm fetches from no other host")
}
