package remote

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"swarmbot/internal/run"
)

// maxEffects is how many of its earlier calls an agent is told of: the latest.
const maxEffects = 50

// entry is the latest record of a call.
type entry struct {
	run.Call
	text    string // its result or its error
	attempt int
	order   int
}

// history holds a run's calls, over all its attempts.
type history struct {
	mu      sync.Mutex
	calls   map[string]entry
	records int
	attempt int
	mode    run.Mode
	size    int // of this attempt's results
}

func newHistory(events []run.Event) *history {
	h := &history{calls: map[string]entry{}}
	for _, e := range events {
		h.apply(e)
	}
	return h
}

func (h *history) apply(e run.Event) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch e.Kind() {
	case run.EventAttempt:
		if e.Mode != h.mode { // what was read for a plan may be days old at its approval
			maps.DeleteFunc(h.calls, func(_ string, old entry) bool { return old.ReadOnly })
		}
		h.attempt, h.mode, h.size = e.Attempt, e.Mode, 0
	case run.EventCall:
		h.records++
		h.calls[e.Call.Key] = entry{*e.Call, string(e.Bundle), h.attempt, h.records}
		h.size += len(e.Bundle)
	}
}

// settled returns the record that answers a call, or false if the call has to be sent.
func (h *history) settled(key string) (entry, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	old, ok := h.calls[key]
	switch {
	case !ok:
		return old, false
	case !old.Done:
		return old, !old.Repeatable()
	case old.Failed && old.Repeatable() && old.attempt < h.attempt:
		return old, h.madeUpFor(key)
	}
	return old, true
}

// madeUpFor reports whether the caller went on to make the same call again, with an
// effect. It must then get its failure again, or that effect would come twice.
func (h *history) madeUpFor(key string) bool {
	colon := strings.LastIndexByte(key, ':')
	occurrence, _ := strconv.Atoi(key[colon+1:])
	for {
		occurrence++
		later, ok := h.calls[key[:colon+1]+strconv.Itoa(occurrence)]
		if !ok || !later.Repeatable() {
			return ok
		}
	}
}

// effects returns, in order, the calls that match and must not be made twice.
func (h *history) effects(match func(entry) bool) []entry {
	h.mu.Lock()
	defer h.mu.Unlock()
	all := slices.DeleteFunc(slices.Collect(maps.Values(h.calls)), func(e entry) bool {
		return e.Repeatable() || !match(e)
	})
	slices.SortFunc(all, func(a, b entry) int { return a.order - b.order })
	return all[max(len(all)-maxEffects, 0):]
}

func (h *history) stored() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.size
}
