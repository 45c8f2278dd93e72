package github_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"swarmbot/internal/github"
	githubsim "swarmbot/internal/sim/github"
	"swarmbot/internal/testutil"
)

func TestCanWrite(t *testing.T) {
	w := setup(t)
	for role, want := range map[string]bool{"admin": true, "maintain": true, "write": true, "triage": false, "read": false} {
		w.shop.Grant("has-"+role, role)
		testutil.Equal(t, testutil.Must(w.repo.CanWrite(t.Context(), "has-"+role))(t), want)
	}
	for _, login := range []string{"outsider", "never-seen", "dependabot[bot]", ""} {
		testutil.Equal(t, testutil.Must(w.repo.CanWrite(t.Context(), login))(t), false)
	}

	w.shop.Grant("has-write", "")
	testutil.Equal(t, testutil.Must(w.repo.CanWrite(t.Context(), "has-write"))(t), false)

	w.sim.SetOutage(true)
	may, err := w.repo.CanWrite(t.Context(), "has-admin")
	is(t, err, github.ErrUnavailable)
	testutil.Equal(t, may, false)
}

func TestBot(t *testing.T) {
	w := setup(t)
	bot := testutil.Must(w.repo.Bot(t.Context()))(t)
	testutil.Equal(t, bot.User, github.User{ID: bot.ID, Login: "swarm[bot]", Bot: true})
	testutil.Equal(t, bot.Email, fmt.Sprintf("%d+swarm[bot]@users.noreply.127.0.0.1", bot.ID))
	if bot.ID == w.sim.Config().AppID {
		t.Error("the bot user's id is the App's")
	}
}

func TestFile(t *testing.T) {
	w := setup(t)
	const utf16 = "\xff\xfea\x00"
	testutil.Must(w.shop.Push("maintainer", githubsim.Change{Files: map[string]string{
		".github/a b#.yml": utf16, "large": strings.Repeat("x", 1<<20+1),
	}}))(t)
	testutil.Equal(t, string(testutil.Must(w.repo.File(t.Context(), ".github/a b#.yml"))(t)), utf16)
	is(t, second(w.repo.File(t.Context(), "absent")), github.ErrNotFound)
	is(t, second(w.repo.File(t.Context(), "large")), github.ErrInvalid)

	empty := testutil.Must(w.sim.CreateRepo("acme/empty", nil))(t)
	is(t, second(w.app.Repo(empty.InstallationID(), empty.ID, "acme", "empty").BranchHead(t.Context(), "main")), github.ErrNotFound)
}

func TestOneTokenServesOneRepository(t *testing.T) {
	w := setup(t)
	vault := testutil.Must(w.sim.CreateRepo("acme/vault", nil))(t)
	vault.Configure(githubsim.Settings{Private: true})
	vault.OpenIssue("maintainer", "Private", "")

	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			if _, err := w.app.Repo(w.shop.InstallationID(), w.shop.ID, "acme", "shop").Issue(t.Context(), 1); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	testutil.Equal(t, len(w.sim.Requests("access_tokens")), 1)
	testutil.Equal(t, w.secrets.Contains([]byte(testutil.Must(w.repo.Remote().Token(t.Context()))(t))), true)

	is(t, second(w.app.Repo(w.shop.InstallationID(), w.shop.ID, "acme", "vault").Issue(t.Context(), 1)), github.ErrNotFound)
	testutil.Must(w.app.Repo(vault.InstallationID(), vault.ID, "acme", "vault").Issue(t.Context(), 1))(t)
}

func TestAnExpiredTokenIsRenewedOnce(t *testing.T) {
	w := setup(t)
	testutil.Must(w.repo.Issue(t.Context(), 1))(t)
	w.sim.ExpireTokens()
	testutil.OK(t, w.repo.ReactToIssue(t.Context(), 1, "eyes"))
	testutil.Equal(t, len(w.sim.Requests("access_tokens")), 2)

	w.sim.OnRequest(func(r githubsim.Request) githubsim.Fault {
		if strings.HasPrefix(r.Path, "/repos/") {
			return githubsim.Fault{Status: http.StatusUnauthorized}
		}
		return githubsim.Fault{}
	})
	is(t, second(w.repo.Issue(t.Context(), 1)), github.ErrCredentials)
	testutil.Equal(t, len(w.sim.Requests("access_tokens")), 3)
}

func TestAMissingPermissionIsNamedAndNoticedOnceGranted(t *testing.T) {
	w := setup(t)
	w.sim.SetPermission("acme", "issues", "read")
	err := w.repo.ReactToIssue(t.Context(), 1, "eyes")
	is(t, err, github.ErrPermission)
	testutil.Equal(t, err.Error(), "reacting to #1: the App lacks a permission (issues: write): 403 Resource not accessible by integration")

	w.sim.SetPermission("acme", "issues", "write")
	testutil.OK(t, w.repo.ReactToIssue(t.Context(), 1, "eyes"))
}

func TestLosingTheInstallation(t *testing.T) {
	for name, c := range map[string]struct {
		lose func(fixture)
		want error
	}{
		"suspended":   {func(w fixture) { w.sim.Suspend("acme", true) }, github.ErrSuspended},
		"uninstalled": {func(w fixture) { w.sim.Uninstall("acme") }, github.ErrUninstalled},
		"deselected":  {func(w fixture) { w.shop.Deselect() }, github.ErrUninstalled},
	} {
		t.Run(name, func(t *testing.T) {
			w := setup(t)
			testutil.OK(t, w.repo.ReactToIssue(t.Context(), 1, "eyes"))
			c.lose(w)
			is(t, w.repo.ReactToIssue(t.Context(), 1, "eyes"), c.want)
			is(t, second(w.repo.Info(t.Context())), c.want)
		})
	}
}

// A private repository that is out of reach is a 404, as if the issue were gone.
func TestInfoTellsADeselectedRepositoryFromADeletedIssue(t *testing.T) {
	w := setup(t)
	w.shop.Configure(githubsim.Settings{Private: true})
	testutil.Must(w.repo.Issue(t.Context(), 1))(t)
	w.shop.Deselect()
	is(t, second(w.repo.Issue(t.Context(), 1)), github.ErrNotFound)
	is(t, second(w.repo.Info(t.Context())), github.ErrUninstalled)
}

func TestARenameIsFollowed(t *testing.T) {
	w := setup(t)
	w.shop.Rename("store")
	testutil.Must(w.repo.EnsureComment(t.Context(), github.Post{Number: 1, Key: "a", Body: "by redirect"}))(t)

	usurper := testutil.Must(w.sim.CreateRepo("acme/shop", nil))(t)
	usurper.OpenIssue("outsider", "Unrelated", "")
	info := testutil.Must(w.repo.Info(t.Context()))(t)
	testutil.Equal(t, info, github.Repository{
		ID: w.shop.ID, Owner: "acme", Name: "store", DefaultBranch: "main", URL: w.sim.URL + "/acme/store", PushedAt: info.PushedAt,
	})
	testutil.Equal(t, info.PushedAt.IsZero(), false)
	testutil.Must(w.repo.EnsureComment(t.Context(), github.Post{Number: 1, Key: "b", Body: "by id"}))(t)
	testutil.Equal(t, len(w.shop.Comments(1)), 2)
	testutil.Equal(t, len(usurper.Comments(1)), 0)
}

func TestQuota(t *testing.T) {
	w := setup(t)
	w.sim.SetQuota("acme", 2, time.Hour)
	for range 3 { // an unchanged issue costs nothing
		testutil.Equal(t, testutil.Must(w.repo.Issue(t.Context(), 1))(t).Title, "The cart forgets")
	}
	testutil.Equal(t, w.app.Quotas(), []github.Quota{{Installation: w.shop.InstallationID(), Resource: "core", Remaining: 1}})
	testutil.Equal(t, []bool{w.app.HasFewerThan(w.shop.InstallationID(), 1), w.app.HasFewerThan(w.shop.InstallationID(), 2)}, []bool{false, true})
	w.shop.Edit("outsider", 1, "Edited", "")
	testutil.Equal(t, testutil.Must(w.repo.Issue(t.Context(), 1))(t).Title, "Edited")

	for range 2 {
		_, err := w.repo.Issue(t.Context(), 1)
		is(t, err, github.ErrUnavailable)
		if failure, _ := errors.AsType[*github.Error](err); time.Until(failure.RetryAt) < 30*time.Minute {
			t.Errorf("RetryAt = %v, want the reset in an hour", failure.RetryAt)
		}
	}
	testutil.Equal(t, len(w.sim.Requests("/issues/1")), 5) // the last was never sent
}

func TestAGuardStopsEveryTryOfAWrite(t *testing.T) {
	w := setup(t)
	lost := errors.New("lease lost")
	ctx := github.Guarded(t.Context(), func(context.Context) error {
		if len(w.sim.Requests("POST .*/comments")) > 0 {
			return lost
		}
		return nil
	})
	w.sim.FailNext("POST .*/comments", githubsim.Fault{Status: http.StatusTooManyRequests})
	is(t, second(w.repo.EnsureComment(ctx, github.Post{Number: 1, Key: "a", Body: "late"})), lost)
	testutil.Equal(t, len(testutil.Must(w.repo.Comments(ctx, 1))(t)), 0)
}

func TestIssueLabelsInEitherForm(t *testing.T) {
	w := setup(t)
	w.shop.Label("maintainer", 1, "swarm")
	testutil.Equal(t, testutil.Must(w.repo.Issue(t.Context(), 1))(t).Labels, []string{"bug", "swarm"})
}
