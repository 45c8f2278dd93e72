package control

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"testing"
	"time"

	"swarmbot/internal/run"
	"swarmbot/internal/store"
	"swarmbot/internal/testutil"
)

// ran returns a run on #1 that ended at the given second, or has not.
func ran(id string, mode run.Mode, status run.Status, second int64) store.Run {
	r := store.Run{ID: id, Number: 1, Root: 1, Request: run.Request{Mode: mode}, FinishedAt: time.Unix(second, 0)}
	if r.Status, r.Stage = status, run.StageWorking; status.Finished() {
		r.Stage = run.StageEnded
	}
	return r
}

func TestChooseRetry(t *testing.T) {
	t.Parallel()
	const change, plan, ask, review = run.ModeChange, run.ModePlan, run.ModeAsk, run.ModeReview
	elsewhere := ran("b", review, run.NoChanges, 2)
	elsewhere.Number = 2
	for name, c := range map[string]struct {
		newestFirst []store.Run
		want        string
	}{
		"none":                         {nil, ""},
		"a success":                    {[]store.Run{ran("a", change, run.Verified, 1)}, ""},
		"a failure":                    {[]store.Run{ran("a", change, run.Failed, 1)}, "a"},
		"behind a later change":        {[]store.Run{ran("b", change, run.Verified, 2), ran("a", change, run.Failed, 1)}, ""},
		"behind a change at work":      {[]store.Run{ran("b", change, run.Running, 0), ran("a", change, run.Failed, 1)}, ""},
		"behind a later plan":          {[]store.Run{ran("b", plan, run.AwaitingApproval, 0), ran("a", change, run.Failed, 1)}, ""},
		"behind one that did nothing":  {[]store.Run{ran("b", change, run.NoChanges, 2), ran("a", change, run.Incomplete, 1)}, "a"},
		"the later of two changes":     {[]store.Run{ran("b", change, run.Cancelled, 1), ran("a", change, run.Cancelled, 2)}, "b"},
		"a review behind a question":   {[]store.Run{ran("b", ask, run.NoChanges, 2), ran("a", review, run.Failed, 1)}, "a"},
		"a review behind a review":     {[]store.Run{ran("b", review, run.NoChanges, 2), ran("a", review, run.Failed, 1)}, ""},
		"behind another pull's review": {[]store.Run{elsewhere, ran("a", review, run.Failed, 1)}, "a"},
		"the one that ended last":      {[]store.Run{ran("b", review, run.Failed, 1), ran("a", change, run.Failed, 2)}, "a"},
		"a cancelled review":           {[]store.Run{ran("a", review, run.Cancelled, 1)}, "a"},
		"but not once it is old":       {[]store.Run{ran("b", change, run.Verified, 2), ran("a", review, run.Cancelled, 1)}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			chosen, found := ChooseRetry(c.newestFirst, c.newestFirst)
			testutil.Equal(t, chosen.ID, c.want)
			testutil.Equal(t, found, c.want != "")
		})
	}
}

func TestChooseSteer(t *testing.T) {
	t.Parallel()
	at := func(id string, mode run.Mode, stage run.Stage, status run.Status) store.Run {
		return store.Run{ID: id, Request: run.Request{Mode: mode}, Lifecycle: run.Lifecycle{Stage: stage, Status: status}}
	}
	older, newer := at("older", run.ModeChange, run.StageQueued, run.Queued), at("newer", run.ModeChange, run.StageQueued, run.Queued)
	begun, stopping := at("begun", run.ModePlan, run.StageWorking, run.Running), at("stopping", run.ModeChange, run.StageWorking, run.Running)
	stopping.Cancelling = true
	for want, newestFirst := range map[string][]store.Run{
		"older": {newer, older},
		"begun": {newer, begun, older},
		"newer": {newer, stopping},
		"":      {at("a", run.ModeReview, run.StageWorking, run.Running), at("b", run.ModePlan, run.StageWaiting, run.AwaitingApproval)},
	} {
		chosen, _ := ChooseSteer(newestFirst)
		testutil.Equal(t, chosen.ID, want)
	}
}

type fixture struct {
	*Service
	t *testing.T
}

func newFixture(t *testing.T) fixture {
	db := testutil.Must(store.Open(t.Context(), t.TempDir(), ""))(t)
	t.Cleanup(func() { db.Close() })
	return fixture{New(db, 10, slog.New(slog.DiscardHandler)), t}
}

// add stores a run on an issue, and ends it with status unless that is Queued.
func (f fixture) add(number int, mode run.Mode, status run.Status) store.Run {
	ctx := f.t.Context()
	r, _, err := f.store.CreateRun(ctx, store.Run{Installation: 1, RepoID: 1, Number: number, Request: run.Request{Mode: mode, Agent: "shell"}})
	testutil.OK(f.t, err)
	if status != run.Queued {
		testutil.OK(f.t, testutil.Must(f.store.Acquire(ctx, r.ID))(f.t).Finish(ctx, run.Result{Status: status, Summary: "The plan."}))
	}
	return f.reload(r)
}

func (f fixture) reload(r store.Run) store.Run {
	return testutil.Must(f.store.Run(f.t.Context(), r.ID))(f.t)
}

func TestAllowedIsWhatIsAccepted(t *testing.T) {
	t.Parallel()
	f, ctx, number := newFixture(t), t.Context(), 0
	for _, status := range run.Statuses() {
		for _, replaced := range []bool{false, true} {
			if status == run.Running {
				continue
			}
			next := func() store.Run {
				number++
				r := f.add(number, run.ModeChange, status)
				if replaced {
					f.add(number, run.ModeChange, run.Verified)
				}
				return r
			}
			sent, err := f.Steer(ctx, next(), store.Message{Message: run.Message{Text: "Go on."}, Intent: fmt.Sprint(number), Origin: []byte("{}")})
			testutil.OK(t, err)
			accepted := Allowed{
				Steer:   sent.FollowUp == "",
				Cancel:  f.Cancel(ctx, next().ID, OnCommandLine) == nil,
				Retry:   f.Retry(ctx, next(), Command{}) == nil,
				Approve: f.Approve(ctx, next(), Command{}) == nil,

				RetryOnGitHub: f.Retry(ctx, next(), Command{UnlessReplaced: true}) == nil,
			}
			testutil.Equal(t, testutil.Must(f.Allowed(ctx, next()))(t), accepted)
			testutil.Equal(t, accepted.Retry, status == run.Failed || status == run.Cancelled || status == run.Incomplete)
			testutil.Equal(t, accepted.RetryOnGitHub, accepted.Retry && !replaced)
		}
	}
}

func TestApprovalCarriesThePlanAndItsOptions(t *testing.T) {
	t.Parallel()
	f, ctx := newFixture(t), t.Context()
	r := f.add(7, run.ModePlan, run.AwaitingApproval)
	for _, budget := range []float64{-1, 10.01, math.NaN()} {
		if err := f.Approve(ctx, r, Command{BudgetUSD: budget}); !errors.As(err, new(*BudgetError)) {
			t.Errorf("a budget of %g gives %v", budget, err)
		}
	}
	unannounced := errors.New("GitHub is down")
	if err := f.Approve(ctx, r, Command{Announce: func(store.Run) error { return unannounced }}); !errors.Is(err, unannounced) {
		t.Errorf("got %v", err)
	}
	testutil.OK(t, f.Approve(ctx, r, Command{By: "ann", BudgetUSD: 2, Model: "sim/other"}))

	r = f.reload(r)
	testutil.Equal(t, r.Request, run.Request{Mode: run.ModeChange, Plan: "The plan.", BudgetUSD: 2, Model: "sim/other", Agent: "shell"})
	testutil.Equal(t, r.Current, run.Attempt{Number: 2, Reason: run.ReasonApproval, By: "ann"})
	testutil.Equal(t, r.Lane, "1#7")
}

func TestEveryReasonHasWords(t *testing.T) {
	t.Parallel()
	for reason, want := range map[Reason]string{
		CancelledBy("ann"):    "ann cancelled it",
		OnDashboard("admin"):  "admin cancelled it on the dashboard",
		OnCommandLine:         "the operator cancelled it on the command line",
		WasClosed(7):          "#7 was closed",
		LabelRemoved("swarm"): "the label swarm was removed",
		AccessWithdrawn:       "the App was suspended or uninstalled",
		NewerCommit:           "a newer commit was pushed",
		OtherBase:             "the base branch was changed",
	} {
		testutil.Equal(t, testutil.Must(reason.Text())(t), want)
	}
}
