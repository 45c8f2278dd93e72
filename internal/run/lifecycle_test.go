package run

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"swarmbot/internal/testutil"
)

func TestNext(t *testing.T) {
	t.Parallel()
	at := func(stage Stage, status Status) Lifecycle { return Lifecycle{Stage: stage, Status: status, Attempt: 1} }
	cancelling := func(l Lifecycle) Lifecycle { l.Cancelling = true; return l }
	on := func(cue Cue) LifecycleEvent { return LifecycleEvent{Cue: cue} }
	second := Lifecycle{Stage: StageQueued, Status: Queued, Attempt: 2}

	for name, c := range map[string]struct {
		from    Lifecycle
		event   LifecycleEvent
		want    Lifecycle
		refusal error
	}{
		"a worker begins":                {from: at(StageQueued, Queued), event: on(OnClaim), want: at(StagePreparing, Running)},
		"a release keeps the stage":      {from: at(StagePublishing, Running), event: on(OnRelease), want: at(StagePublishing, Queued)},
		"so does a resume":               {from: at(StagePublishing, Queued), event: on(OnClaim), want: at(StagePublishing, Running)},
		"and a takeover":                 {from: at(StageWorking, Running), event: on(OnClaim), want: at(StageWorking, Running)},
		"prepared":                       {from: at(StagePreparing, Running), event: on(OnPrepared), want: at(StageWorking, Running)},
		"a repeated step stays put":      {from: at(StageReporting, Running), event: on(OnWorked), want: at(StageReporting, Running)},
		"worked":                         {from: at(StageWorking, Running), event: on(OnWorked), want: at(StagePublishing, Running)},
		"no work before preparing":       {from: at(StagePreparing, Running), event: on(OnWorked), refusal: ErrStatus},
		"no step without a lease":        {from: at(StageWorking, Queued), event: on(OnWorked), refusal: ErrStatus},
		"an early failure is reported":   {from: at(StagePreparing, Running), event: on(OnDecided), want: at(StageReporting, Running)},
		"finished":                       {from: at(StageReporting, Running), event: Ending(Verified), want: at(StageEnded, Verified)},
		"planned":                        {from: at(StageReporting, Running), event: Ending(AwaitingApproval), want: at(StageWaiting, AwaitingApproval)},
		"a late cancellation is kept":    {from: cancelling(at(StageReporting, Running)), event: on(OnPlanned), want: cancelling(at(StageQueued, Queued))},
		"a waiting run is not claimed":   {from: at(StageWaiting, AwaitingApproval), event: on(OnClaim), refusal: ErrStatus},
		"cancel at work":                 {from: at(StageWorking, Running), event: on(OnCancel), want: cancelling(at(StageWorking, Running))},
		"cancel while waiting":           {from: at(StageWaiting, AwaitingApproval), event: on(OnCancel), want: cancelling(at(StageQueued, Queued))},
		"cancel after the end":           {from: at(StageEnded, Failed), event: on(OnCancel), refusal: ErrStatus},
		"approve":                        {from: at(StageWaiting, AwaitingApproval), event: on(OnApprove), want: second},
		"approve what is being planned":  {from: at(StageReporting, Running), event: on(OnApprove), refusal: ErrStatus},
		"retry a failure":                {from: at(StageEnded, Failed), event: on(OnRetry), want: second},
		"retry what is incomplete":       {from: at(StageEnded, Incomplete), event: on(OnRetry), want: second},
		"retry clears a cancellation":    {from: cancelling(at(StageEnded, Cancelled)), event: on(OnRetry), want: second},
		"retry a success":                {from: at(StageEnded, Verified), event: on(OnRetry), refusal: ErrStatus},
		"retry a question":               {from: at(StageEnded, NeedsInput), event: on(OnRetry), refusal: ErrStatus},
		"retry in place of an approval":  {from: at(StageWaiting, AwaitingApproval), event: on(OnRetry), refusal: ErrStatus},
		"retry a local run":              {from: Lifecycle{Stage: StageEnded, Status: Failed, Local: true}, event: on(OnRetry), refusal: ErrStatus},
		"retry without a journal":        {from: Lifecycle{Stage: StageEnded, Status: Failed, Pruned: true}, event: on(OnRetry), refusal: ErrPruned},
		"a local run's process has died": {from: at(StageWorking, Running), event: on(OnOrphaned), want: at(StageEnded, Failed)},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := Next(c.from, c.event)
			if !errors.Is(err, c.refusal) {
				t.Fatalf("got error %v, want %v", err, c.refusal)
			}
			if c.refusal != nil {
				c.want = c.from
			}
			testutil.Equal(t, got, c.want)
		})
	}
}

// successors returns the states that one event can lead to, with attempts not counted.
func successors(from Lifecycle, cues ...Cue) (all []Lifecycle) {
	for _, row := range lifecycle {
		for _, outcome := range append(Statuses(), "") {
			if next, err := Next(from, LifecycleEvent{row.cue, outcome}); err == nil && (cues == nil || slices.Contains(cues, row.cue)) {
				next.Attempt = 0
				all = append(all, next)
			}
		}
	}
	return all
}

func reachable(from Lifecycle, cues ...Cue) map[Lifecycle]bool {
	seen := map[Lifecycle]bool{}
	for open := []Lifecycle{from}; len(open) > 0; open = open[1:] {
		if !seen[open[0]] {
			seen[open[0]] = true
			open = append(open, successors(open[0], cues...)...)
		}
	}
	return seen
}

var created = Lifecycle{Stage: StageQueued, Status: Queued}

func TestEveryReachableStateIsConsistentAndCanEnd(t *testing.T) {
	t.Parallel()
	for state := range reachable(created) {
		ended := state.Stage == StageEnded
		if ended != state.Status.Finished() || (state.Stage == StageWaiting) != (state.Status == AwaitingApproval) || state.Status == "" {
			t.Errorf("stage and status disagree: %+v", state)
		}
		if state.Stage == StageWaiting && state.Cancelling {
			t.Errorf("a cancellation is lost: %+v", state)
		}
		ends := slices.Collect(maps.Keys(reachable(state, OnCancel, OnClaim, OnFinished)))
		if !slices.ContainsFunc(ends, func(l Lifecycle) bool { return l.Stage == StageEnded }) {
			t.Errorf("cancelling does not end %+v", state)
		}
	}
}

func TestDiagramShowsTheLifecycle(t *testing.T) {
	t.Parallel()
	want := map[string]bool{}
	for state := range reachable(created) {
		for _, row := range lifecycle {
			for _, next := range successors(state, row.cue) {
				if next.Stage != state.Stage {
					want[fmt.Sprintf("%s --> %s: %s", state.Stage, next.Stage, row.cue)] = true
				}
			}
		}
	}
	page := string(testutil.Must(os.ReadFile("../../docs/internals/lifecycle.md"))(t))
	drawn := map[string]bool{}
	for _, arrow := range regexp.MustCompile(`(\w+) --> (\w+): (.+)`).FindAllStringSubmatch(page, -1) {
		stages := func(name string) []Stage {
			if name == "started" { // the box around them
				return started
			}
			return []Stage{Stage(name)}
		}
		for _, from := range stages(arrow[1]) {
			for cue := range strings.SplitSeq(arrow[3], ", ") {
				drawn[fmt.Sprintf("%s --> %s: %s", from, arrow[2], cue)] = true
			}
		}
	}
	testutil.Equal(t, drawn, want)
}

func TestKeepsStart(t *testing.T) {
	t.Parallel()
	retry := Attempt{Number: 2, Start: Start{Base: "old"}}
	for name, c := range map[string]struct {
		attempt Attempt
		journal State
		want    bool
	}{
		"nothing was built":          {retry, State{Attempt: 1, Threads: []Thread{{ID: "t1"}}}, false},
		"a thread was merged":        {retry, State{Attempt: 1, Head: "merged"}, true},
		"a failed thread has work":   {retry, State{Attempt: 1, Threads: []Thread{{Commit: "half"}}}, true},
		"the engine has begun it":    {retry, State{Attempt: 2}, true},
		"no attempt was ever set up": {Attempt{Number: 2}, State{}, false},
	} {
		t.Run(name, func(t *testing.T) { testutil.Equal(t, c.attempt.KeepsStart(c.journal), c.want) })
	}
}

func TestStatusAfterTheEngine(t *testing.T) {
	t.Parallel()
	limited := Result{Status: Incomplete, Cause: CauseLimit, Error: "too many", Head: "h"}
	for _, c := range []struct{ got, want Result }{
		{limited.AsCancelled(), Result{Status: Cancelled, Head: "h"}},
		{limited.AsFailed(CauseDisk, "full"), Result{Status: Failed, Cause: CauseDisk, Error: "full", Head: "h"}},
		{Result{Branch: "b"}.AsFailed(CauseDisk, "full"), Result{Status: Incomplete, Cause: CauseDisk, Error: "full", Branch: "b"}},
		{Result{Status: NoChanges}.AsPlan(), Result{Status: AwaitingApproval}},
		{Result{Status: NeedsInput}.AsPlan(), Result{Status: NeedsInput}},
	} {
		testutil.Equal(t, c.got, c.want)
	}
}
