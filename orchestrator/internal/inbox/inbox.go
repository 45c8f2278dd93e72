// Package inbox holds what a run's models get besides the request's text: its
// attachments, and the messages that people send while it is at work.
package inbox

import (
	"context"
	"slices"
	"sync"

	"swarmbot/internal/run"
	"swarmbot/orchestrator/internal/journal"
)

// Source is where both are stored. Any process may add to it at any time.
type Source interface {
	Messages(ctx context.Context, after int) ([]run.Message, error)
	Attachments(ctx context.Context) ([]run.Attachment, error)
}

// Inbox is safe for concurrent use. If its source cannot be read, it stops the
// journal, which interrupts the run: no model goes on without what it was sent.
type Inbox struct {
	source  Source // nil if the run has none
	journal *journal.Journal

	mu          sync.Mutex
	attachments []run.Attachment
	loaded      bool // since the latest message
}

// New returns the inbox of a run.
func New(source Source, journal *journal.Journal) *Inbox {
	return &Inbox{source: source, journal: journal}
}

// Messages returns the messages that follow the number after, and journals those that are new.
func (in *Inbox) Messages(ctx context.Context, after int) []run.Message {
	if in.source == nil {
		return nil
	}
	messages, err := in.source.Messages(ctx, after)
	in.check(ctx, err)
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, m := range messages {
		if !slices.Contains(in.journal.State().Messages, m) {
			in.journal.Add(run.Event{Message: &m})
			in.loaded = false
		}
	}
	return messages
}

// Attachments returns those of the request and of the messages.
func (in *Inbox) Attachments(ctx context.Context) []run.Attachment {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.source != nil && !in.loaded {
		var err error
		in.attachments, err = in.source.Attachments(ctx)
		in.check(ctx, err)
		in.loaded = err == nil
	}
	return in.attachments
}

func (in *Inbox) check(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		in.journal.Stop(err)
	}
}

// Unseen records that a model has answered without the images that it was sent.
func (in *Inbox) Unseen(model string) {
	if !slices.Contains(in.journal.State().Unseen, model) {
		in.journal.Add(run.Event{Unseen: model})
	}
}
