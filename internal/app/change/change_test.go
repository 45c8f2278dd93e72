package change

import (
	"testing"

	"swarmbot/internal/app/record"
	"swarmbot/internal/app/render"
	"swarmbot/internal/github"
	"swarmbot/internal/run"
	"swarmbot/internal/store"
	"swarmbot/internal/testutil"
)

func TestPlanBranches(t *testing.T) {
	t.Parallel()
	type plan = record.BranchPlan
	pull := func(head string, open, fork bool) *github.PullRequest {
		return &github.PullRequest{Number: 7, Open: open, Fork: fork, Head: github.Branch{Name: head}, Base: github.Branch{Name: "develop"}}
	}
	theirs, fork, own := pull("feature", true, false), pull("feature", true, true), plan{Branch: "own", Into: "main"}
	const change = run.ModeChange

	for name, c := range map[string]struct {
		facts facts
		base  string
		plan  plan
		cause run.Cause
	}{
		"an issue":           {facts: facts{mode: change}, base: "head", plan: own},
		"a plan":             {facts: facts{mode: run.ModePlan}, base: "head", plan: plan{Branch: "own", Into: "main", Planning: true}},
		"approval is needed": {facts: facts{mode: change, plansFirst: true}, base: "head", plan: plan{Branch: "own", Into: "main", Planning: true}},
		"approval was given": {facts: facts{mode: change, plansFirst: true, approval: &store.Approval{}}, base: "head", plan: own},
		"a question":         {facts: facts{mode: run.ModeAsk, plansFirst: true, pull: pull("feature", false, true)}, base: "head", plan: own},
		"a pull request":     {facts: facts{mode: change, pull: theirs, pullTip: "tip"}, base: "tip", plan: plan{Branch: "feature", Pull: 7}},
		"from the default":   {facts: facts{mode: change, pull: pull("main", true, false), pullTip: "tip"}, base: "head", plan: own},
		"a named base":       {facts: facts{mode: change, base: "develop"}, base: "head", plan: plan{Branch: "own", Into: "develop", Base: "develop"}},
		"from the named base": {
			facts: facts{mode: change, base: "feature", pull: theirs, pullTip: "tip"}, base: "head", plan: plan{Branch: "own", Into: "feature", Base: "feature"},
		},
		"its branch is gone":  {facts: facts{mode: change, pull: theirs}, cause: render.CauseClosed},
		"it is closed":        {facts: facts{mode: change, pull: pull("feature", false, false), pullTip: "tip"}, cause: render.CauseClosed},
		"a fork":              {facts: facts{mode: change, pull: fork}, base: "head", plan: plan{Branch: "own", Into: "develop", Unapproved: true}},
		"only a plan is okay": {facts: facts{mode: change, pull: fork, approval: &store.Approval{}}, base: "head", plan: plan{Branch: "own", Into: "develop", Unapproved: true}},
		"an approved fork": {
			facts: facts{mode: change, pull: fork, approval: &store.Approval{ForkCommit: "read"}}, base: "read", plan: plan{Branch: "own", Into: "develop"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			c.facts.start.Base, c.facts.ownBranch, c.facts.defaultBranch = "head", "own", "main"
			start, plan, err := planBranches(c.facts)
			if c.cause != "" {
				testutil.Equal(t, run.CauseOf(err), c.cause)
				return
			}
			testutil.OK(t, err)
			testutil.Equal(t, start.Base, c.base)
			testutil.Equal(t, plan, c.plan)
		})
	}
}

func TestOpenQuestion(t *testing.T) {
	t.Parallel()
	ended := func(id string, mode run.Mode, status run.Status, branch string) (r record.Record) {
		r.ID, r.Request.Mode, r.Status, r.Result = id, mode, status, &run.Result{Branch: branch}
		return r
	}
	asker := ended("asker", run.ModeChange, run.NeedsInput, "kept")
	undid, retried := ended("b", run.ModeChange, run.NoChanges, ""), ended("b", run.ModeChange, run.Failed, "")
	undid.Current.Carried, retried.Pushed.Head = "work", "head"

	for name, c := range map[string]struct {
		since record.Record
		want  bool
	}{
		"only this run":                  {ended("self", run.ModeChange, run.Queued, "own"), true},
		"a question about the code":      {ended("b", run.ModeAsk, run.NoChanges, ""), true},
		"a run that failed at once":      {ended("b", run.ModeChange, run.Failed, ""), true},
		"another question, with no work": {ended("b", run.ModePlan, run.NeedsInput, ""), true},
		"a run that published":           {ended("b", run.ModeChange, run.Verified, "later"), false},
		"and whose retry failed at once": {retried, false},
		"a run that undid the work":      {undid, false},
	} {
		t.Run(name, func(t *testing.T) {
			got, found := openQuestion([]record.Record{c.since, asker}, "self")
			testutil.Equal(t, found && got.ID == "asker", c.want)
		})
	}
}

func TestEarlierBranches(t *testing.T) {
	t.Parallel()
	first := run.Result{Branch: "head-1", Threads: []run.Thread{{Commit: "c1", Branch: "t1-c1"}}}
	for name, c := range map[string]struct {
		now  run.Result
		want []string
	}{
		"the engine did not run":     {run.Result{}, []string{"head-1", "t1-c1"}},
		"the thread is still named":  {run.Result{Branch: "own", Threads: first.Threads}, nil},
		"it is named as earlier":     {run.Result{Branch: "own", Threads: []run.Thread{{Earlier: []run.EarlierWork{{Branch: "t1-c1"}}}}}, nil},
		"it was merged":              {run.Result{Branch: "own", Threads: []run.Thread{{Commit: "c1", Merged: true}}}, nil},
		"it was merged, not pushed":  {run.Result{Threads: []run.Thread{{Commit: "c1", Merged: true}}}, []string{"head-1", "t1-c1"}},
		"its branch got no new push": {run.Result{Branch: "own", Threads: []run.Thread{{Commit: "c1"}}}, []string{"t1-c1"}},
	} {
		t.Run(name, func(t *testing.T) { testutil.Equal(t, earlierBranches([]run.Result{first, first}, c.now), c.want) })
	}
}
