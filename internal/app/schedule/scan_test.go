package schedule

import (
	"log/slog"
	"net/http"
	"testing"
	"time"

	"swarmbot/internal/app/env"
	"swarmbot/internal/app/fault"
	"swarmbot/internal/config"
	"swarmbot/internal/github"
	githubsim "swarmbot/internal/sim/github"
	"swarmbot/internal/store"
	"swarmbot/internal/testutil"
	"swarmbot/internal/text/secret"
)

// installation has two schedules in each of its repositories.
type installation struct {
	*env.Env
	t     *testing.T
	sim   *githubsim.Server
	repos []*githubsim.Repo
}

func install(t *testing.T, names ...string) installation {
	t.Helper()
	t.Parallel()
	in := installation{t: t, sim: testutil.Must(githubsim.Start(githubsim.Options{Dir: t.TempDir()}))(t)}
	t.Cleanup(in.sim.Close)
	for _, name := range names {
		in.repos = append(in.repos, testutil.Must(in.sim.CreateRepo(name, map[string]string{
			".github/swarm.yml": `schedules: [{cron: "@yearly", recipe: a}, {cron: "@yearly", recipe: b}]`,
		}))(t))
	}
	in.Env = &env.Env{Config: &config.Server{GitHub: in.sim.Config()}, Secrets: secret.New(), Log: slog.New(slog.DiscardHandler)}
	in.Config.GitHub.AllowedOwners = []string{"acme"}
	in.GitHub = testutil.Must(github.NewApp(in.Config.GitHub, in.Secrets))(t)
	t.Cleanup(in.GitHub.Close)
	in.Store = testutil.Must(store.Open(t.Context(), t.TempDir(), ""))(t)
	t.Cleanup(func() { in.Store.Close() })
	return in
}

func (in installation) known() map[int64]store.ScheduleRepo {
	return testutil.Must(in.Store.ScheduleRepos(in.t.Context()))(in.t)
}

// scan returns how many schedules there are afterwards.
func (in installation) scan() (int, error) {
	err := scanInstallation(in.t.Context(), in.Env, in.repos[0].InstallationID(), in.known())
	return len(testutil.Must(in.Store.Schedules(in.t.Context(), time.Time{}))(in.t)), err
}

// fireAll makes every schedule due, and returns the runs that there are once they were fired.
func (in installation) fireAll() ([]store.Run, error) {
	ctx := in.t.Context()
	for _, r := range in.known() {
		testutil.OK(in.t, in.Store.SaveSchedules(ctx, r, func(all []store.Schedule) []store.Schedule {
			for i := range all {
				all[i].Next = time.Now().Add(-time.Hour)
			}
			return all
		}))
	}
	err := FireDue(ctx, in.Env)
	return testutil.Must(in.Store.Runs(ctx, store.Filter{}))(in.t), err
}

// failNextRead fails the next read of a config, with all of its tries.
func (in installation) failNextRead() {
	for range 4 {
		in.sim.FailNext(`GET .*/contents/`, githubsim.Fault{Status: http.StatusInternalServerError})
	}
}

func TestAScanGoesPastAFailingRepositoryAndSparesTheQuota(t *testing.T) {
	in := install(t, "acme/one", "acme/two")
	in.sim.SetQuota("acme", keptForRuns-1, time.Hour)
	testutil.Equal(t, testutil.Must(in.scan())(t), 0)

	in.sim.SetQuota("acme", 2*keptForRuns, time.Hour)
	in.failNextRead()
	found, err := in.scan()
	testutil.Equal(t, []any{found, fault.IsOutage(err)}, []any{2, true})
	testutil.Equal(t, testutil.Must(in.scan())(t), 4)
}

func TestAFailingRepositoryKeepsNoOtherFromFiring(t *testing.T) {
	in := install(t, "acme/one", "acme/two")
	testutil.Must(in.scan())(t)
	in.failNextRead()
	runs, err := in.fireAll()
	testutil.Equal(t, []any{len(runs), fault.IsOutage(err)}, []any{2, true})
}

func TestFiringReadsAConfigOnceAndUsesThePresentName(t *testing.T) {
	in := install(t, "acme/old")
	testutil.Must(in.scan())(t)
	in.repos[0].Rename("new")
	runs := testutil.Must(in.fireAll())(t)
	testutil.Equal(t, []any{len(runs), runs[0].Request.Repo, len(in.sim.Requests(`GET .*/new/contents/`))}, []any{2, "acme/new", 1})
}

func TestAForkRunsItsSchedulesOnceItsIssuesAreOn(t *testing.T) {
	in := install(t, "acme/theirs")
	fork := in.repos[0]
	fork.Configure(githubsim.Settings{Fork: true, NoIssues: true})
	testutil.Equal(t, testutil.Must(in.scan())(t), 0)
	testutil.Contains(t, in.known()[fork.ID].Mistake, "issues are turned on")

	fork.Configure(githubsim.Settings{Fork: true})
	testutil.Equal(t, testutil.Must(in.scan())(t), 2)

	fork.Configure(githubsim.Settings{Fork: true, NoIssues: true})
	testutil.Equal(t, len(testutil.Must(in.fireAll())(t)), 0)
}
