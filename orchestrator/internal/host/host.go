// Package host answers a script's requests: queries, threads, tools and controls.
package host

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"swarmbot/internal/agent"
	"swarmbot/internal/git/workspace"
	"swarmbot/internal/run"
	"swarmbot/internal/text/secret"
	"swarmbot/internal/tools"
	"swarmbot/orchestrator/internal/finding"
	"swarmbot/orchestrator/internal/gate"
	"swarmbot/orchestrator/internal/integrate"
	"swarmbot/orchestrator/internal/journal"
	"swarmbot/orchestrator/internal/model"
	"swarmbot/orchestrator/internal/problem"
	"swarmbot/orchestrator/internal/replay"
	"swarmbot/orchestrator/internal/thread"
	"swarmbot/sandbox"
)

// refusedThread is the id in the reply to a request for a thread that is not allowed.
const refusedThread = "refused"

// Options are the parts of a run that a script can use.
type Options struct {
	RunID    string
	Mode     run.Mode
	Target   string // on a pull request, the commit of its base branch
	Settings run.Settings

	Journal   *journal.Journal
	Problems  problem.Recorder
	Secrets   *secret.Set
	Workspace *workspace.Workspace
	Model     model.Caller
	Threads   *thread.Pool
	Agents    *thread.Agents
	Findings  *finding.Checker // in a review
	Merger    *integrate.Merger
	Gate      gate.Gate

	Tools  []tools.Tool               // on top of the host's own
	Redact func(string) string        // applied to what each of those returns
	Saved  map[string]json.RawMessage // earlier answers, by key
}

// Host serves one script.
type Host struct {
	ctx      context.Context
	opts     Options
	used     run.Usage // in this attempt
	broker   *tools.Broker
	queries  queries
	controls controls

	mu      sync.Mutex
	pending int
	idle    *sync.Cond
}

// task does the work for a request that has been admitted.
type task func() replay.Response

// New returns a host that works under ctx.
func New(ctx context.Context, opts Options) *Host {
	limits, state := opts.Settings.Limits, opts.Journal.State()
	commandSlots := semaphore.NewWeighted(int64(limits.Threads))
	all := slices.Concat(runTools{opts, state.Base, commandSlots}.list(), opts.Tools)
	h := &Host{
		ctx: ctx, opts: opts, used: state.Used,
		broker:   tools.NewBroker(limits.ToolCalls, tools.Redacted(opts.Redact, all)...),
		queries:  queries{opts, semaphore.NewWeighted(maxQueriesInFlight)},
		controls: controls{opts, commandSlots},
	}
	h.broker.Add(opts.Agents.Servers.ForScript())
	h.broker.Spend(h.used.ToolCalls)
	h.idle = sync.NewCond(&h.mu)
	return h
}

// ToolReference describes the script's tools, for a prompt.
func (h *Host) ToolReference() string { return h.broker.Reference() }

// Serve implements replay.Host.
func (h *Host) Serve(request replay.Request, respond func(replay.Response)) {
	work := h.admit(request)
	h.mu.Lock()
	h.pending++
	h.mu.Unlock()
	go func() {
		response := work()
		response.Bad = response.Bad || h.ctx.Err() != nil
		respond(response)
		h.mu.Lock()
		defer h.mu.Unlock()
		h.pending--
		h.idle.Broadcast()
	}()
}

// Wait returns when no request is being worked on.
func (h *Host) Wait() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for h.pending > 0 {
		h.idle.Wait()
	}
}

// admit does what depends on the order of requests, such as counting them
// against a limit, and returns the rest.
func (h *Host) admit(request replay.Request) task {
	switch {
	case request.Kind == sandbox.KindQuery:
		return h.admitQuery(request)
	case request.Kind == sandbox.KindThread:
		return h.admitThread(request)
	case request.Kind == sandbox.KindMerge:
		return func() replay.Response { return h.controls.merge(h.ctx, nil) }
	case request.Kind == sandbox.KindCall && request.Calls[0].Name == exploreCall.Name:
		return h.admitExploration(request)
	case request.Kind == sandbox.KindCall && isControl(request.Calls[0].Name):
		return func() replay.Response { return h.controls.call(h.ctx, request.Calls[0]) }
	}
	return h.admitToolCalls(request)
}

func (h *Host) admitQuery(request replay.Request) task {
	// A query depends on nothing but its text, so an earlier answer is as good, and free.
	var saved replay.Response
	if data, ok := h.opts.Saved[request.Key]; ok && json.Unmarshal(data, &saved.Reply) == nil {
		return done(saved)
	}
	return h.countQuery(func() task {
		return func() replay.Response { return h.queries.answer(h.ctx, request.Request) }
	})
}

// countQuery counts a request against llm_queries and, if that allows it, calls admit.
func (h *Host) countQuery(admit func() task) task {
	limit := h.opts.Settings.Limits.LLMQueries
	if h.used.Queries++; h.used.Queries > limit {
		err := problem.Limit("llm_queries", limit)
		h.opts.Problems.Record(h.ctx, err)
		return done(failure(err))
	}
	work := admit()
	return func() replay.Response {
		response := work()
		response.Used.Queries = 1
		return response
	}
}

func (h *Host) admitThread(request replay.Request) task {
	if h.opts.Mode != run.ModeChange && h.opts.Mode != run.ModeInit {
		return done(threadResponse(run.Thread{ID: refusedThread, Error: "this run may not change anything, so it has no threads"}))
	}
	wait, err := h.opts.Threads.Request(h.ctx, request.Key, thread.Order{
		Message: request.Message, HandOver: request.HandOver,
		Assignment: agent.Assignment{
			Agent: request.Agent, Model: request.Model, Effort: request.Effort,
			Task: request.Task, Context: request.Context, Files: request.Files,
		},
	})
	if err != nil {
		h.opts.Problems.Record(h.ctx, err)
		return done(threadResponse(run.Thread{ID: refusedThread, Error: err.Error()}))
	}
	return func() replay.Response { return threadResponse(wait()) }
}

func (h *Host) admitToolCalls(request replay.Request) task {
	calls := make([]tools.Call, len(request.Calls))
	for i, call := range request.Calls {
		calls[i] = tools.Call{Name: call.Name, Args: call.Args, Key: request.CallKeys[i]}
	}
	limit := h.opts.Settings.Limits.ToolCalls
	h.used.ToolCalls += len(calls)
	response := replay.Response{Bad: h.used.ToolCalls > limit, Used: run.Usage{ToolCalls: len(calls)}}
	if response.Bad {
		h.opts.Problems.Record(h.ctx, problem.Limit("tool_calls", limit))
	}
	return func() replay.Response {
		for _, result := range h.broker.CallAll(h.ctx, calls) {
			response.Results = append(response.Results, sandbox.Reply{Text: result.Text, Error: result.Error})
			response.Bad = response.Bad || result.Temporary
		}
		if request.Kind == sandbox.KindCall {
			response.Reply = response.Results[0]
		}
		return response
	}
}

func threadResponse(t run.Thread) replay.Response {
	reply, err := thread.Reply(t)
	if err != nil {
		return failure(err)
	}
	return replay.Response{Reply: reply, Bad: !t.OK}
}

func done(response replay.Response) task { return func() replay.Response { return response } }

// failure answers a request that may succeed in a retry.
func failure(err error) replay.Response {
	return replay.Response{Reply: sandbox.Reply{Error: err.Error()}, Bad: true}
}

// mistake answers a request that is wrong in itself, so a retry replays the answer.
func mistake(err error) replay.Response {
	return replay.Response{Reply: sandbox.Reply{Error: err.Error()}}
}
