package config

import (
	"fmt"
	"testing"
	"testing/fstest"
	"time"

	"swarmbot/internal/testutil"
)

const ownersConfig = `
setup: make deps
verify: make test
env: {A: owner, B: owner}
approval: true
review: {auto: true, fail_on: low}
protected_paths: [secrets]
limits: {run_budget_usd: 2, threads: 3, run_timeout: 10m}
schedules: [{cron: "@daily", recipe: tidy}]
`

func extend(t *testing.T, owners, own string) (Repo, error) {
	return testutil.Must(ParseRepo(".github/swarm.yml", []byte(own)))(t).Extend(&Defaults{File: "acme/.github/swarm.yml", Config: []byte(owners)})
}

func TestARepositoryGoesOnTopOfItsOwnersConfig(t *testing.T) {
	t.Parallel()
	r := testutil.Must(extend(t, ownersConfig, `
extends: true
setup:
verify: [npm test]
env: {B: own}
approval: false
review: {fail_on: HIGH}
protected_paths: [docs]
limits: {run_budget_usd: 5, threads: 1, agent_steps: 7}
`))(t)
	testutil.Equal(t, [][]string{r.Setup, r.Verify, r.ProtectedPaths}, [][]string{{"make deps"}, {"npm test"}, {"secrets", "docs"}})
	testutil.Equal(t, r.Env, map[string]string{"A": "owner", "B": "own"})
	testutil.Equal(t, r.Approval, false)
	testutil.Equal(t, r.Review, Review{Auto: true, FailOn: "high"})
	testutil.Equal(t, r.Limits, Limits{RunBudgetUSD: 2, Threads: 1, RunTimeout: 10 * time.Minute, AgentSteps: 7})
	testutil.Equal(t, r.Schedules, []Schedule{{Cron: "@daily", Recipe: "tidy"}})
	testutil.Equal(t, []string{r.FileOf("setup"), r.FileOf("verify")}, []string{"acme/.github/swarm.yml", ".github/swarm.yml"})

	r = testutil.Must(extend(t, ownersConfig, "{extends: true, protected_paths: [], schedules: [], limits: {}}"))(t)
	testutil.Equal(t, r.Protected("secrets/key"), true)
	testutil.Equal(t, r.Limits.RunBudgetUSD, 2)
	testutil.Equal(t, len(r.Schedules), 0)

	testutil.Equal(t, testutil.Must(extend(t, ownersConfig, "extends: false"))(t).Verify, nil)
}

func TestAMistakeInTheOwnersConfigNamesThatFile(t *testing.T) {
	t.Parallel()
	_, err := extend(t, "verify: make\nlimits: {threads: 0}", "{extends: true, limits: {threads: 2}}")
	testutil.Contains(t, fmt.Sprint(err), "acme/.github/swarm.yml: line 2: limits.threads: must be more than 0")
}

func TestWhereDefaultsAreFound(t *testing.T) {
	t.Parallel()
	tree := fstest.MapFS{".github/swarm.yml": {}, ".github/swarm/tidy.py": {}, "secret.py": {}}
	found := func(recipe string) string {
		d := testutil.Must(ReadDefaultsIn(tree, "acme/.github", recipe))(t)
		return d.File + " " + d.RecipeFile
	}
	testutil.Equal(t, found("Tidy"), "acme/.github/.github/swarm.yml acme/.github/.github/swarm/tidy.py")
	tree["swarm.yml"], tree["swarm/tidy.py"] = &fstest.MapFile{}, &fstest.MapFile{}
	testutil.Equal(t, found("tidy"), "acme/.github/swarm.yml acme/.github/swarm/tidy.py")
	testutil.Equal(t, found("../secret"), "acme/.github/swarm.yml ")

	_, err := ReadDefaultsIn(fstest.MapFS{}, "acme/.github", "")
	testutil.Contains(t, fmt.Sprint(err), "acme/.github: it has no swarm.yml")
}
