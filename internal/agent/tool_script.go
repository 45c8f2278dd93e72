package agent

import (
	"context"
	"fmt"
	"sync"

	"swarmbot/internal/text"
	"swarmbot/internal/tools"
	"swarmbot/sandbox"
)

// runScript runs Python in the agent's jail. What its tool calls return stays
// there; the model gets only what it prints, even if it then fails.
func (box *toolbox) runScript(ctx context.Context, args tools.Args) (string, error) {
	var serving sync.WaitGroup
	defer serving.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	result, err := sandbox.RunScript(ctx, box.jail, args.String("source"), sandbox.ScriptOptions{
		Timeout: box.limits.ScriptTimeout,
		Handle:  func(r *sandbox.Request) { serving.Go(func() { r.Answer(box.serve(ctx, r)) }) },
	})
	if err != nil {
		return "", err
	}
	printed := text.Middle(result.Stdout, box.forModel.output)
	if result.Error != "" {
		return "", fmt.Errorf("%s\n%s", text.Middle(result.Error, box.forModel.output/4), printed)
	}
	return printed, nil
}

func (box *toolbox) serve(ctx context.Context, r *sandbox.Request) sandbox.Reply {
	calls := make([]tools.Call, len(r.Calls))
	for i, call := range r.Calls {
		calls[i] = tools.Call{Name: call.Name, Args: call.Args}
		box.rules.notice(calls[i])
	}
	var replies []sandbox.Reply
	for _, result := range box.scripted.CallAll(ctx, calls) {
		replies = append(replies, sandbox.Reply{Text: result.Text, Error: result.Error})
	}
	if r.Kind == sandbox.KindCall {
		return replies[0]
	}
	return sandbox.Reply{Results: replies}
}
