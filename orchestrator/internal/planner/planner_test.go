package planner

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"swarmbot/internal/config"
	"swarmbot/internal/llm"
	"swarmbot/internal/run"
	"swarmbot/internal/testutil"
	"swarmbot/orchestrator/internal/gate"
	"swarmbot/orchestrator/internal/replay"
	"swarmbot/orchestrator/internal/script"
)

// fixture is a model that always writes the same cell, a script and a journal.
type fixture struct {
	code  string
	calls int
}

func block(code string) string { return "```python\n" + code + "\n```" }

func (f *fixture) Complete(context.Context, string, llm.Request) (llm.Reply, error) {
	f.calls++
	return llm.Reply{Message: llm.Message{Text: block(f.code)}, Stop: llm.Done}, nil
}

func (*fixture) Exec(_ context.Context, code string) (script.Cell, error) {
	return script.Cell{Final: strings.HasPrefix(code, "FINAL")}, nil
}

func (*fixture) Messages(context.Context, int) []run.Message { return nil }

func (*fixture) Add(...run.Event) {}
func (*fixture) State() run.State { return run.State{} }

func TestHowOftenTheModelIsAsked(t *testing.T) {
	passed, failed := &run.Check{}, &run.Check{Commands: []run.Command{{ExitCode: 1}}}
	turn := func(code string, repair bool) run.Turn {
		return run.Turn{Text: block(code), Repair: repair, Message: json.RawMessage("{}")}
	}
	looked := []run.Turn{turn("look()", false), turn("look()", false)}
	repaired := []run.Turn{turn("FINAL()", false), turn("FINAL()", true)}
	for name, c := range map[string]struct {
		code      string
		limit     int
		verdict   gate.Verdict
		recording replay.Recording
		calls     int
		hitsLimit bool
	}{
		"the work passes":           {code: "FINAL()", limit: 9, verdict: gate.Verdict{Head: passed}, calls: 1},
		"two repairs":               {code: "FINAL()", limit: 9, verdict: gate.Verdict{Head: failed, Base: passed}, calls: 3},
		"one if the base fails too": {code: "FINAL()", limit: 9, verdict: gate.Verdict{Head: failed, Base: failed}, calls: 2},
		"no turn left to repair":    {code: "FINAL()", limit: 1, verdict: gate.Verdict{Head: failed, Base: passed}, calls: 1},
		"a resume counts repairs":   {code: "FINAL()", limit: 9, verdict: gate.Verdict{Head: failed, Base: passed}, recording: replay.Recording{Turns: repaired}, calls: 1},
		"a retry does not":          {code: "FINAL()", limit: 9, verdict: gate.Verdict{Head: failed, Base: passed}, recording: replay.Recording{Turns: repaired, EarlierTurns: 2}, calls: 2},
		"no answer":                 {code: "look()", limit: 3, calls: 3, hitsLimit: true},
		"a resume counts turns":     {code: "look()", limit: 3, recording: replay.Recording{Turns: looked}, calls: 1, hitsLimit: true},
		"a retry has them all":      {code: "look()", limit: 3, recording: replay.Recording{Turns: looked, EarlierTurns: 2}, calls: 3, hitsLimit: true},
	} {
		t.Run(name, func(t *testing.T) {
			f := &fixture{code: c.code}
			_, err := Planner{
				Model: f, Script: f, Journal: f, Inbox: f, Settings: run.Settings{Limits: config.Limits{PlannerTurns: c.limit}},
				Test: func(context.Context) (gate.Verdict, error) { return c.verdict, nil },
			}.Run(t.Context(), c.recording)
			testutil.Equal(t, f.calls, c.calls)
			if c.hitsLimit {
				testutil.Equal(t, run.CauseOf(err), run.CauseLimit)
			} else {
				testutil.OK(t, err)
			}
		})
	}
}
