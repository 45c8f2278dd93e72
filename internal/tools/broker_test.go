package tools

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"swarmbot/internal/testutil"
)

var echo = Bind("progress", func(_ context.Context, args Args) (string, error) {
	if args.String("text") == "fail" {
		return "partial", errors.New("it failed")
	}
	return args.String("text"), nil
})

func say(text string) Call { return Call{Name: "progress", Args: map[string]any{"text": text}} }

func TestFailuresAreResults(t *testing.T) {
	t.Parallel()
	got := NewBroker(10, echo).CallAll(t.Context(), []Call{say("a"), {Name: "run_command"}, {Name: "progress"}, say("fail")})
	testutil.Equal(t, got, []Result{
		{Text: "a"},
		{Error: `unknown tool "run_command"; this run has: progress`},
		{Error: `missing argument "text"; the call is progress(text: str)`},
		{Error: "it failed"},
	})
}

func TestBudgetIsSpentInCallOrder(t *testing.T) {
	t.Parallel()
	b := NewBroker(5, echo)
	b.Spend(2)
	b.Call(t.Context(), say("fail"))
	over := Result{Error: "the budget of 5 tool calls is used up (limits.tool_calls)"}
	testutil.Equal(t, b.CallAll(t.Context(), []Call{say("a"), say("b"), say("c")}), []Result{{Text: "a"}, {Text: "b"}, over})
	testutil.Equal(t, b.Call(t.Context(), say("d")), over)
}

func TestOversizedBatchRunsNothing(t *testing.T) {
	t.Parallel()
	b := NewBroker(maxBatch, echo)
	refusal := Result{Error: "a batch holds at most 25 calls, not 26"}
	testutil.Equal(t, b.CallAll(t.Context(), slices.Repeat([]Call{say("a")}, 26)), slices.Repeat([]Result{refusal}, 26))
	testutil.Equal(t, b.CallAll(t.Context(), slices.Repeat([]Call{say("a")}, 25)), slices.Repeat([]Result{{Text: "a"}}, 25))
}

func TestEightInFlightAndResultsInOrder(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var started atomic.Int32
		b := NewBroker(100, Bind("get_issue", func(_ context.Context, args Args) (string, error) {
			started.Add(1)
			time.Sleep(time.Duration(100-args.Int("number")) * time.Second) // later calls end sooner
			return strconv.Itoa(args.Int("number")), nil
		}))
		var calls []Call
		var want []Result
		for n := range maxBatch {
			calls, want = append(calls, Call{Name: "get_issue", Args: Args{"number": n}}), append(want, Result{Text: strconv.Itoa(n)})
		}
		got := make(chan []Result)
		for range 2 {
			go func() { got <- b.CallAll(t.Context(), calls) }()
		}
		synctest.Wait()
		testutil.Equal(t, started.Load(), 8)
		testutil.Equal(t, <-got, want)
		testutil.Equal(t, <-got, want)
	})
}

func TestCancellingStopsQueuedCalls(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	var started atomic.Int32
	b := NewBroker(100, Bind("failed_checks", func(ctx context.Context, _ Args) (string, error) {
		if started.Add(1) == maxInFlight {
			cancel(errors.New("stopped"))
		}
		<-ctx.Done()
		return "", context.Cause(ctx)
	}))
	got := b.CallAll(ctx, slices.Repeat([]Call{{Name: "failed_checks"}}, 20))
	testutil.Equal(t, got, slices.Repeat([]Result{{Error: "stopped"}}, 20))
	testutil.Equal(t, started.Load(), maxInFlight)
}

func TestLongResultsSayThatTheyAreCut(t *testing.T) {
	t.Parallel()
	b := NewBroker(10, echo)
	testutil.Equal(t, len(b.Call(t.Context(), say(strings.Repeat("x", maxResult))).Text), maxResult)
	for unit, ending := range map[string]string{"a whole line\n": "\na whole line\n[cut:", "€": "€\n[cut:"} {
		got := b.Call(t.Context(), say(strings.Repeat(unit, maxResult/2))).Text
		if len(got) > maxResult || !utf8.ValidString(got) {
			t.Errorf("got %d bytes, valid: %v", len(got), utf8.ValidString(got))
		}
		testutil.Contains(t, got[len(got)-200:], ending)
	}
}
