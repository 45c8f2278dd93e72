package control

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"swarmbot/internal/run"
	"swarmbot/internal/store"
)

// ErrNoText refuses a message that says nothing.
var ErrNoText = errors.New("the message is empty")

// Steer gives a run a message, for its planner and its built-in agents. If the run
// is a recipe or is past its work, the message becomes a follow-up at once, whose id
// the returned one has. It also does so later if the attempt ends, uncancelled,
// before the planner has heard it.
func (s *Service) Steer(ctx context.Context, r store.Run, m store.Message) (store.Message, error) {
	if err := MaySteer(r); err != nil {
		return m, fmt.Errorf("sending a message to run %q: %w", r.ID, err)
	}
	if m.Text = strings.TrimSpace(m.Text); m.Text == "" {
		return m, ErrNoText
	}
	m, err := s.store.AddMessage(ctx, r.ID, m)
	if err == nil {
		s.log.Info("message sent", "run", r.ID, "by", m.By, "follow_up", m.FollowUp)
	}
	return m, err
}

// MaySteer returns why r takes no message, not even for a follow-up, or nil.
func MaySteer(r store.Run) error {
	switch {
	case r.Local:
		return fmt.Errorf("%w: it runs on a local repository", run.ErrStatus)
	case !r.Request.Mode.Changes():
		return fmt.Errorf("%w: it changes no code", run.ErrStatus)
	}
	return nil
}

// AtWork reports whether r takes messages and has not come to rest.
func AtWork(r store.Run) bool {
	return MaySteer(r) == nil && !r.Cancelling && (r.Status == run.Queued || r.Status == run.Running)
}

// ChooseSteer returns the run that a message without an id means: the one that
// has begun, or else the next to begin. candidates are newest first.
func ChooseSteer(candidates []store.Run) (chosen store.Run, found bool) {
	for _, r := range slices.Backward(candidates) {
		if AtWork(r) && (!found || chosen.Stage == run.StageQueued && r.Stage != run.StageQueued) {
			chosen, found = r, true
		}
	}
	return chosen, found
}
