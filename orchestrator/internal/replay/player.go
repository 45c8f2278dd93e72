package replay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"swarmbot/internal/config"
	"swarmbot/internal/run"
	"swarmbot/internal/tools"
	"swarmbot/sandbox"
)

// ErrDiverged means that a script made other requests than the recorded ones.
var ErrDiverged = errors.New("the script did not repeat its recorded requests; it may depend on the clock, on Python threads or on memory addresses")

// spareRequests is how many requests a cell may make on top of all that the
// run's limits allow. Refusals and controls cost nothing, but each is recorded,
// so a loop that retries for ever would flood the journal.
const spareRequests = 1000

// Request is a request of the script, with its key in the journal.
type Request struct {
	*sandbox.Request
	Key      string
	CallKeys []string // for each of Calls; the same whether it comes alone or in a batch

	answer func(sandbox.Reply)
}

// Response is a host's answer to a Request.
type Response struct {
	sandbox.Reply
	Bad  bool // a retry asks again
	Used run.Usage
}

// Host answers the requests that the recording does not.
type Host interface {
	// Serve is called for one request at a time, in the script's order. It must
	// not block, and calls respond once, from another goroutine.
	Serve(request Request, respond func(Response))
}

// Journal takes the answers that are given live.
type Journal interface {
	Add(events ...run.Event)
}

// Player sits between a script and its host, and records every answer. It gives
// recorded answers first: unchanged, in their order, and each at the point in
// the script where it first came, so that the script takes the same path.
type Player struct {
	journal      Journal
	host         Host
	stallTimeout time.Duration // for the script to make the next recorded request
	maxRequests  int           // of one cell

	mu      sync.Mutex
	due     []run.Answer
	held    []Request
	counts  map[string]int // requests by digest
	calls   tools.Keys
	seen    int // requests in all
	cell    int // the cell that runs, or runs next
	made    int // requests since it began, less those that were replayed
	running bool
	cellCtx context.Context
	abort   context.CancelCauseFunc // ends the running cell
	stall   *time.Timer
}

// NewPlayer returns a player that gives the recorded answers, and then asks host.
func NewPlayer(recorded []run.Answer, host Host, journal Journal, limits config.Limits) *Player {
	return &Player{
		journal: journal, host: host, due: recorded, counts: map[string]int{}, calls: tools.Keys{}, cell: 1,
		stallTimeout: limits.ScriptTimeout,
		maxRequests:  limits.LLMQueries + limits.ToolCalls + limits.ThreadsPerRun + spareRequests,
	}
}

// Receive takes the script's requests, in the order that it makes them.
func (p *Player) Receive(request *sandbox.Request, answer func(sandbox.Reply)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.made++; p.running && p.made > p.maxRequests+len(p.due) {
		p.abort(fmt.Errorf("the script was stopped after %d requests in one cell, far more than "+
			"limits.llm_queries, tool_calls and threads_per_run allow", p.maxRequests))
		return
	}
	digest := request.Digest()
	p.counts[digest]++
	p.seen++
	var callKeys []string
	for _, call := range request.Calls {
		callKeys = append(callKeys, p.calls.Next(call.Name, call.Args))
	}
	p.held = append(p.held, Request{request, fmt.Sprintf("%s:%d", digest, p.counts[digest]), callKeys, answer})
	p.advance()
}

// advance gives each recorded answer whose point in the script has been reached.
// When none is left, it passes the requests that it holds to the host.
func (p *Player) advance() {
	if p.stall != nil {
		p.stall.Stop()
	}
	for len(p.due) > 0 {
		next := p.due[0]
		if !p.running || next.Cell > p.cell || next.Seen > p.seen {
			if p.running && len(p.held) > 0 {
				abort := p.abort
				p.stall = time.AfterFunc(p.stallTimeout, func() { abort(ErrDiverged) })
			}
			return
		}
		var reply sandbox.Reply
		i := slices.IndexFunc(p.held, func(r Request) bool { return r.Key == next.Key })
		if i < 0 || json.Unmarshal(next.Reply, &reply) != nil {
			p.abort(ErrDiverged)
			return
		}
		p.held[i].answer(reply)
		p.held, p.due = slices.Delete(p.held, i, i+1), p.due[1:]
		p.made--
	}
	for _, request := range p.held {
		p.host.Serve(request, func(response Response) { p.respond(request, response) })
	}
	p.held = nil
}

// respond records a live answer and gives it.
func (p *Player) respond(request Request, response Response) {
	data, _ := json.Marshal(response.Reply) // strings and finite numbers
	p.mu.Lock()
	defer p.mu.Unlock()
	p.journal.Add(run.Event{Answer: &run.Answer{
		Key: request.Key, Cell: p.cell, Seen: p.seen, Bad: response.Bad, Used: response.Used, Reply: data,
	}})
	request.answer(response.Reply)
}

// BeginCell returns the number of the next cell, and a context for it that
// ends if the script diverges or makes too many requests.
func (p *Player) BeginCell(ctx context.Context) (context.Context, int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.running, p.made = true, 0
	p.cellCtx, p.abort = context.WithCancelCause(ctx)
	p.advance()
	return p.cellCtx, p.cell
}

// EndCell returns why the cell's context ended, if it did: ErrDiverged if the
// cell did not do what was recorded.
func (p *Player) EndCell() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.due) > 0 && p.due[0].Cell <= p.cell {
		p.abort(ErrDiverged)
	}
	err := context.Cause(p.cellCtx)
	p.abort(nil)
	p.running = false
	p.cell++
	p.advance()
	return err
}

// Reset drops the recording, so that a new script can begin.
func (p *Player) Reset() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.due, p.held, p.counts, p.calls, p.seen, p.cell = nil, nil, map[string]int{}, tools.Keys{}, 0, 1
	p.journal.Add(run.Event{Diverged: true})
}
