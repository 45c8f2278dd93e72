package github_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"swarmbot/internal/github"
	githubsim "swarmbot/internal/sim/github"
	"swarmbot/internal/testutil"
)

func TestWhoMayReadTheOwnersDefaults(t *testing.T) {
	w := setup(t)
	read := func() string {
		defaults, err := w.repo.Defaults(t.Context())
		if err != nil {
			return err.Error()
		}
		return string(testutil.Must(defaults.File(t.Context(), "swarm.yml"))(t))
	}
	testutil.Equal(t, read(), github.ErrDefaultsNotPublic.Error())
	owners := testutil.Must(w.sim.CreateRepo("acme/.github", map[string]string{"swarm.yml": "defaults"}))(t)
	testutil.Equal(t, read(), "defaults")
	owners.Configure(githubsim.Settings{Private: true, Archived: true})
	testutil.Equal(t, read(), github.ErrDefaultsNotPublic.Error())
	w.shop.Configure(githubsim.Settings{Private: true})
	testutil.Equal(t, read(), "defaults")

	listed := testutil.Must(w.app.Repositories(t.Context(), w.shop.InstallationID()))(t)
	testutil.Equal(t, fmt.Sprint(len(listed), listed[0].Archived, listed[1].Archived), "2 false true")

	owners.Rename("retired")
	testutil.Equal(t, read(), github.ErrDefaultsUncovered.Error())
	owners.Rename(".github")
	owners.Deselect()
	testutil.Equal(t, read(), github.ErrDefaultsUncovered.Error())
	owners.Configure(githubsim.Settings{})
	testutil.Equal(t, read(), "defaults")
}

func TestAnIssueIsOpenedOnce(t *testing.T) {
	w := setup(t)
	ctx, since, want := t.Context(), time.Now().Add(-time.Hour), github.OwnIssue{Key: "k", Title: "News", Body: "first"}
	w.shop.OpenIssue("outsider", "News", "<!-- swarm:k -->\nnot ours")
	w.sim.FailNext("POST .*/issues$", githubsim.Fault{Status: 502, Applied: true})
	issue := testutil.Must(w.repo.EnsureIssue(ctx, want, since))(t)
	testutil.Equal(t, []int{issue.Number, testutil.Must(w.repo.EnsureIssue(ctx, want, since))(t).Number}, []int{3, 3})

	want.Body = "second"
	testutil.Must(w.repo.UpdateIssue(ctx, issue, want, false))(t)
	testutil.Equal(t, fmt.Sprint(w.shop.Issue(3).Open, " ", w.shop.Issue(3).Body), "false <!-- swarm:k -->\nsecond")
	_, err := w.repo.Issue(ctx, 4)
	testutil.Equal(t, errors.Is(err, github.ErrNotFound), true)
}
