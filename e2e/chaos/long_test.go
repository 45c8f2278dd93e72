//go:build chaos

package chaos

import (
	"slices"
	"testing"
	"time"

	"swarmbot/e2e/internal/binary"
	"swarmbot/internal/store"
)

func TestLongCampaign(t *testing.T) {
	p := plan{
		runs: 100, gap: 2500 * time.Millisecond,
		traps:    []trap{{pause, lookForCheck, true}, {pause, secondTurn, true}, {pause, push, true}},
		blows:    slices.Concat(slices.Repeat([]blow{kill}, 12), slices.Repeat([]blow{terminate}, 4), slices.Repeat([]blow{pause}, 2)),
		restarts: 2, outage: store.LeaseTTL + 5*time.Second,

		from:         binary.FirstRelease,
		modelOutages: []time.Duration{outageWait / 2, 3 * outageWait},
		moves:        slices.Repeat([]move{newFile, forcePush, newWorkflow}, 6),
	}
	for _, s := range []step{firstComment, agentReport, secondTurn, push, pullRequest, check, summary} {
		p.traps = append(p.traps, trap{kill, s, false}, trap{kill, s, true}, trap{terminate, s, true})
	}
	// This run is given up before it has a commit, and retried after the base has moved.
	p.traps = append(p.traps, slices.Repeat([]trap{{kill, newStep("one run's first query", `POST /v1/.*job-80 stage-1`), true}}, 3)...)
	runCampaign(t, p)
}
