package tools

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"swarmbot/internal/text"
	"swarmbot/internal/text/message"
)

const (
	maxBatch    = 25 // calls in one call_tools
	maxInFlight = 8  // calls in flight

	// maxResult keeps a whole batch well within one protocol line.
	maxResult = 1_000_000
)

// Call asks for one tool to be run.
type Call struct {
	Name string
	Args map[string]any
	Key  string // from Keys, if the caller is a script that can be replayed
}

// Result is how a call ended: with Text, or with an Error that says why not.
type Result struct {
	Text  string
	Error string

	Temporary bool // see the type of that name
}

// Broker runs the calls of one script. It is safe for concurrent use.
type Broker struct {
	tools  []Tool
	remote Remote
	budget int
	spent  atomic.Int64
	slots  chan struct{}
}

// NewBroker returns a broker that allows the given tools and no others, for
// budget calls in all. Calls that fail count too.
func NewBroker(budget int, tools ...Tool) *Broker {
	return &Broker{tools: tools, budget: budget, slots: make(chan struct{}, maxInFlight)}
}

// Add allows the tools of remote as well. It must come before the first call.
func (b *Broker) Add(remote Remote) { b.remote = remote }

// Reference describes the allowed tools, but for those of a Remote, for a model's prompt.
func (b *Broker) Reference() string { return message.Render("tools/reference.md", b.tools) }

// Spend counts n calls that were answered elsewhere, such as from a journal.
func (b *Broker) Spend(n int) { b.spent.Add(int64(n)) }

// Call runs one call.
func (b *Broker) Call(ctx context.Context, call Call) Result {
	tool, err := b.admit(ctx, call)
	if err != nil {
		return failure(err)
	}
	return b.run(ctx, tool, call)
}

// CallAll runs calls concurrently and returns one result for each, in order.
// They start, and draw on the budget, in that order too.
func (b *Broker) CallAll(ctx context.Context, calls []Call) []Result {
	if len(calls) > maxBatch {
		refusal := failure(fmt.Errorf("a batch holds at most %d calls, not %d", maxBatch, len(calls)))
		return slices.Repeat([]Result{refusal}, len(calls))
	}
	results := make([]Result, len(calls))
	var running sync.WaitGroup
	for i, call := range calls {
		tool, err := b.admit(ctx, call)
		if err != nil {
			results[i] = failure(err)
			continue
		}
		running.Go(func() { results[i] = b.run(ctx, tool, call) })
	}
	running.Wait()
	return results
}

// admit checks a call and takes a slot for it, which run gives back.
func (b *Broker) admit(ctx context.Context, call Call) (Tool, error) {
	if b.spent.Add(1) > int64(b.budget) {
		return Tool{}, fmt.Errorf("the budget of %d tool calls is used up (limits.tool_calls)", b.budget)
	}
	tool, err := b.find(call.Name)
	if err != nil {
		return Tool{}, err
	}
	if tool.Send == nil {
		if err := tool.Check(call.Args); err != nil {
			return Tool{}, err
		}
	}
	if ctx.Err() != nil {
		return Tool{}, context.Cause(ctx)
	}
	select {
	case b.slots <- struct{}{}:
		return tool, nil
	case <-ctx.Done():
		return Tool{}, context.Cause(ctx)
	}
}

func (b *Broker) find(name string) (Tool, error) {
	var names []string
	for _, tool := range slices.Concat(b.tools, b.remote.Tools) {
		if tool.Name == name {
			return tool, nil
		}
		names = append(names, tool.Name)
	}
	return Tool{}, fmt.Errorf("unknown tool %q; this run has: %s", text.Cut(name, 100), strings.Join(names, ", "))
}

func (b *Broker) run(ctx context.Context, tool Tool, call Call) Result {
	defer func() { <-b.slots }()
	var out string
	var err error
	if tool.Send != nil {
		out, err = tool.Send(ctx, call)
	} else {
		out, err = tool.Run(ctx, call.Args)
	}
	if err != nil {
		return failure(err)
	}
	return Result{Text: Capped(out)}
}

func failure(err error) Result {
	return Result{Error: Capped(err.Error()), Temporary: errors.As(err, new(Temporary))}
}

// Capped cuts a long result, at the end of a line where it can, and says so in
// a last line of its own.
func Capped(s string) string {
	if len(s) <= maxResult {
		return s
	}
	notice := "\n" + message.Render("tools/result-cut", maxResult)
	kept := text.Cut(s, maxResult-len(notice))
	if end := strings.LastIndexByte(kept, '\n'); end > len(kept)/2 {
		kept = kept[:end]
	}
	return kept + notice
}
