package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"swarmbot/internal/mcp"
	"swarmbot/internal/run"
	"swarmbot/internal/text"
	"swarmbot/internal/text/message"
	"swarmbot/internal/tools"
)

const (
	maxStoredMB = 100 // of the results that one attempt adds to the journal
	maxArgs     = 500 // characters of a call's arguments in the journal
)

// call answers from the journal if it can, and otherwise asks the server.
func (s *Servers) call(ctx context.Context, call tools.Call, readOnly bool) (string, error) {
	// A script that starts again after a failed replay can ask for a call that is still in flight.
	found, err, _ := s.flights.Do(call.Key, func() (any, error) {
		if old, ok := s.history.settled(call.Key); ok {
			return old, nil
		}
		return s.send(ctx, call, readOnly)
	})
	if err != nil {
		return "", err
	}
	switch e := found.(entry); {
	case !e.Done:
		server, tool, _ := strings.Cut(call.Name, ".")
		return "", errors.New(message.Render("tools/mcp-interrupted", message.Fields{"Server": server, "Tool": tool}) + "\n" + message.Render("tools/mcp-unknown", nil))
	case e.Failed && e.Repeatable():
		return "", tools.Temporary{Err: errors.New(e.text)}
	case e.Failed:
		return "", errors.New(e.text)
	default:
		return e.text, nil
	}
}

// send has the call on disk before the server gets it, and its result before the script does.
func (s *Servers) send(ctx context.Context, call tools.Call, readOnly bool) (entry, error) {
	args, _ := json.Marshal(call.Args) // what came from JSON goes back to it
	record := run.Call{Key: call.Key, Tool: call.Name, Args: text.Middle(s.opts.Redact(string(args)), maxArgs)}
	tool, err := s.find(ctx, call.Name)
	if err == nil && s.history.stored() > maxStoredMB<<20 {
		err = fmt.Errorf("%s: this attempt has had %d MB of results from MCP servers, which is the most", call.Name, maxStoredMB)
	}
	if err != nil {
		record.Done, record.Failed, record.NotSent = true, true, true
		return s.record(record, err.Error())
	}
	if readOnly && !tool.ReadOnly {
		return entry{}, fmt.Errorf("%s is not marked read-only, and a plan or an exploration may change nothing", call.Name)
	}
	if err := tool.Check(call.Args); err != nil {
		return entry{}, errors.New(s.opts.Redact(err.Error()))
	}
	record.ReadOnly, record.Idempotent = tool.ReadOnly, tool.Idempotent
	if _, err := s.record(record, ""); err != nil {
		return entry{}, err
	}

	result, err := tool.Call(ctx, call.Args)
	record.Done = true
	if failure, ok := errors.AsType[*mcp.Error](err); ok {
		record.Failed, record.NotSent, result = true, failure.Outcome == mcp.NotSent, err.Error()
		if failure.Outcome == mcp.Unknown && !record.Repeatable() {
			result += "\n" + message.Render("tools/mcp-unknown", nil)
		}
	}
	return s.record(record, result)
}

func (s *Servers) record(call run.Call, result string) (entry, error) {
	result = tools.Capped(s.opts.Redact(result))
	event := run.Event{Call: &call, Bundle: []byte(result)}
	s.history.apply(event)
	s.opts.Journal.Add(event)
	return entry{Call: call, text: result}, s.opts.Journal.Sync()
}
