package store

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"swarmbot/internal/run"
)

// endOfQueue is the position behind every run that waits or works.
const endOfQueue = `(SELECT coalesce(max(position), 0) + 1 FROM runs WHERE status IN ('queued', 'running'))`

// advance applies an event to a run, and keeps others from changing the run
// until tx ends. Nothing else writes a run's stage, status or attempt.
func advance(tx session, id string, event run.LifecycleEvent) (before, after run.Lifecycle, err error) {
	// The update is a portable SELECT FOR UPDATE.
	err = tx.row(`UPDATE runs SET epoch = epoch WHERE id = $1
		RETURNING stage, status, attempt, cancelling, installation = 0, pruned`, id).
		Scan(&before.Stage, &before.Status, &before.Attempt, &before.Cancelling, &before.Local, &before.Pruned)
	if err != nil {
		return before, before, err
	}
	if after, err = run.Next(before, event); err != nil || after == before {
		return before, after, err
	}
	_, err = tx.exec(`UPDATE runs SET stage = $2, status = $3, attempt = $4, cancelling = $5 WHERE id = $1`,
		id, string(after.Stage), string(after.Status), after.Attempt, after.Cancelling)
	return before, after, err
}

// Cancel asks a run to stop. Its worker's lease ends with run.ErrCancelled. A
// run that has no worker is handed to one out of turn, already cancelled, so that
// its comment gets ended. Commands reach it through the package control.
func (s *Store) Cancel(ctx context.Context, id, reason string) error {
	return wrap(fmt.Sprintf("cancelling run %q", id), s.write(ctx, func(tx session) error {
		before, after, err := advance(tx, id, run.LifecycleEvent{Cue: run.OnCancel})
		if err != nil || before.Cancelling {
			return err
		}
		if _, err := tx.exec(`UPDATE runs SET cancel_reason = $2 WHERE id = $1`, id, reason); err != nil || after.Status == run.Running {
			return err
		}
		if _, err := tx.exec(`UPDATE runs SET due_at = $now WHERE id = $1`, id); err != nil {
			return err
		}
		return s.wake(tx, RunJob{Cancelled: true})
	}))
}

// Requeue describes the attempt that follows a retry or an approval.
type Requeue struct {
	Reason    run.Reason // ReasonRetry or ReasonApproval
	By        string
	Intent    string    // of the event that asks, if one does; see HasAttemptFor
	RetriedAt time.Time // see Run.RetriedAt
}

// Requeue queues another attempt of r, with the Request and the Lane that r has.
// It fails with run.ErrStatus if another attempt has begun since r was read.
// Commands reach it through the package control.
func (s *Store) Requeue(ctx context.Context, r Run, next Requeue) error {
	action, cue := "retrying", run.OnRetry
	if next.Reason == run.ReasonApproval {
		action, cue = "approving", run.OnApprove
	}
	return wrap(fmt.Sprintf("%s run %q", action, r.ID), s.write(ctx, func(tx session) error {
		before, _, err := advance(tx, r.ID, run.LifecycleEvent{Cue: cue})
		if err != nil {
			return err
		}
		if before.Attempt != r.Attempt {
			return fmt.Errorf("%w: it has had another attempt meanwhile", run.ErrStatus)
		}
		if err := addAttempt(tx, r, next); err != nil {
			return err
		}
		_, err = tx.exec(`UPDATE runs SET lane = $2, position = `+endOfQueue+`, due_at = $now,
			started_at = 0, finished_at = 0, crashes = 0, cancel_reason = '' WHERE id = $1`, r.ID, r.Lane)
		if err != nil {
			return err
		}
		request, err := json.Marshal(r.Request)
		if err != nil {
			return err
		}
		if _, err := tx.exec(`UPDATE contents SET request = $2 WHERE run_id = $1`, r.ID, request); err != nil {
			return err
		}
		return s.wake(tx, RunJob{})
	}))
}
