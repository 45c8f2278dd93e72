package server

import (
	"context"
	"errors"
	"slices"
	"time"

	"swarmbot/internal/github"
	"swarmbot/internal/queue"
	"swarmbot/internal/socket"
	"swarmbot/internal/store"
	"swarmbot/webhook"
)

const (
	// redeliveryWindow is how far back GitHub's list of deliveries reaches.
	redeliveryWindow = 72 * time.Hour
	// sweepOverlap covers deliveries that are listed late, and clocks that differ.
	sweepOverlap = 15 * time.Minute
	// sweepFailures is how many deliveries may fail before a sweep takes it for an outage.
	sweepFailures = 10
)

func (s *Server) work(ctx context.Context) error {
	return queue.Run(ctx, s.store, queue.Options{
		HandleDelivery: func(ctx context.Context, d store.Delivery) error {
			return s.worker.HandleDelivery(github.Guarded(ctx, queue.Check), d)
		},
		Execute: s.worker.Execute, Runs: s.config.Limits.Runs, Retention: s.config.Retention, Log: s.log,
		Periodic: []queue.Periodic{
			{Name: "missed deliveries", Every: 2 * time.Minute, Run: s.recoverDeliveries},
			{Name: "close abandoned checks", Every: 10 * time.Minute, Run: s.worker.CloseChecks},
			{Name: "check pull requests", Every: 10 * time.Minute, Run: s.worker.CheckPulls},
			{Name: "find schedules", Every: time.Minute, Run: s.worker.ScanSchedules},
			{Name: "fire schedules", Every: 10 * time.Second, Run: s.worker.FireSchedules},
			{Name: "tidy the disk", Every: 10 * time.Minute, Run: func(ctx context.Context) error {
				socket.Sweep()
				return s.worker.Tidy(ctx)
			}},
		},
	})
}

// recoverDeliveries takes in what GitHub failed to deliver, oldest first.
// GitHub itself never tries again.
func (s *Server) recoverDeliveries(ctx context.Context) error {
	began := time.Now()
	since, err := s.store.SweptAt(ctx)
	if err != nil {
		return err
	}
	if since.IsZero() {
		since = began.Add(-redeliveryWindow)
	}
	attempts, err := s.app.Deliveries(ctx, since.Add(-sweepOverlap))
	if err != nil {
		return err
	}
	arrived := map[string]bool{}
	for _, attempt := range attempts {
		arrived[attempt.GUID] = arrived[attempt.GUID] || attempt.Accepted
	}
	var failures []error
	for _, attempt := range slices.Backward(attempts) {
		// A payload costs a request, and after a long stop most are of no interest.
		if arrived[attempt.GUID] || attempt.Action != "" && !webhook.MayMatter(attempt.Event, attempt.Action) {
			continue
		}
		if err := s.recoverDelivery(ctx, attempt); err != nil {
			if failures = append(failures, err); len(failures) == sweepFailures {
				break
			}
		}
	}
	if failures != nil {
		return errors.Join(failures...) // the next sweep starts from the same point
	}
	return s.store.SaveSweptAt(ctx, began)
}

func (s *Server) recoverDelivery(ctx context.Context, d github.Delivery) error {
	if has, err := s.store.HasDelivery(ctx, d.GUID); has || err != nil {
		return err
	}
	payload, err := s.app.Payload(ctx, d.ID)
	if errors.Is(err, github.ErrNotFound) {
		return nil // it has just passed out of the window
	} else if err != nil {
		return err
	}
	wanted, err := s.intake.Recover(ctx, d.GUID, d.Event, payload)
	if wanted {
		s.log.Info("missed delivery taken in", "delivery", d.GUID, "event", d.Event)
	}
	return err
}
