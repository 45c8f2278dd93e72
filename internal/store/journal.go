package store

import (
	"context"
	"encoding/json"

	"swarmbot/internal/run"
)

// Entry is an event with its place in the journal, counted from 1 without gaps.
type Entry struct {
	Seq int64
	run.Event
}

// Events returns the entries of a run's journal that follow the sequence number
// after, without their bundles.
func (s *Store) Events(ctx context.Context, runID string, after int64) ([]Entry, error) {
	entries, err := collect(s.read(ctx), func(row scanner) (e Entry, err error) {
		var data []byte
		if err = row.Scan(&e.Seq, &data); err == nil {
			err = json.Unmarshal(data, &e.Event)
		}
		return e, err
	}, `SELECT seq, event FROM events WHERE run_id = $1 AND seq > $2 ORDER BY seq`, runID, after)
	return entries, wrap("reading the journal", err)
}

// Events returns the run's whole journal, with bundles.
func (l *Lease) Events(ctx context.Context) (events []run.Event, err error) {
	err = persist(ctx, func(ctx context.Context) error {
		events, err = collect(l.store.read(ctx), func(row scanner) (e run.Event, err error) {
			var data []byte
			if err = row.Scan(&data, &e.Bundle); err == nil {
				err = json.Unmarshal(data, &e)
			}
			return e, err
		}, `SELECT event, bundle FROM events WHERE run_id = $1 ORDER BY seq`, l.run.ID)
		return err
	})
	return events, wrap("reading the journal", err)
}

// Append adds events to the run's journal, all or none, and returns once they are on disk.
func (l *Lease) Append(ctx context.Context, events ...run.Event) error {
	l.journal.Lock()
	defer l.journal.Unlock()
	err := l.write(ctx, func(tx session) error {
		// There is something to delete only if an append that seemed to fail was committed.
		if _, err := tx.exec(`DELETE FROM events WHERE run_id = $1 AND seq > $2`, l.run.ID, l.lastEvent); err != nil {
			return err
		}
		for i, e := range events {
			if err := l.insertEvent(tx, l.lastEvent+int64(i)+1, e); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		l.lastEvent += int64(len(events))
	}
	return wrap("writing the journal", err)
}

func (l *Lease) insertEvent(tx session, seq int64, e run.Event) error {
	data, err := json.Marshal(e)
	if err != nil {
		return err
	}
	_, err = tx.exec(`INSERT INTO events (run_id, seq, event, bundle) VALUES ($1, $2, $3, $4)`, l.run.ID, seq, data, e.Bundle)
	if err == nil && e.Wait != nil {
		_, err = tx.exec(`UPDATE runs SET model_down = $2 WHERE id = $1`, l.run.ID, e.Wait.Blocks())
	}
	if err == nil && e.Turn != nil && e.Turn.Heard > 0 {
		err = markHeard(tx, l.run.ID, e.Turn.Heard)
	}
	if err == nil && l.crashes > 0 && (e.Turn != nil || e.Answer != nil || e.Result != nil) {
		err = l.progressed(tx)
	}
	return err
}

// CurrentRun is Run, except that while an attempt is under way Result holds the
// threads that its journal shows so far.
func (s *Store) CurrentRun(ctx context.Context, id string) (Run, error) {
	r, err := s.Run(ctx, id)
	if err != nil || r.Status != run.Queued && r.Status != run.Running {
		return r, err
	}
	journal, err := s.Journal(ctx, id)
	r.Result = &run.Result{Status: r.Status, Threads: journal.Threads}
	return r, err
}

// Journal returns the state that a run's events lead to.
func (s *Store) Journal(ctx context.Context, runID string) (state run.State, _ error) {
	entries, err := s.Events(ctx, runID, 0)
	for _, e := range entries {
		state.Apply(e.Event)
	}
	return state, err
}
