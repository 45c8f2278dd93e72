package store

import (
	"context"
	"strings"
	"time"

	"swarmbot/internal/run"
)

// orphanAfter is how long past its lease a local run is taken for dead. Nobody
// resumes one, and a laptop may only be asleep.
const orphanAfter = 24 * time.Hour

const (
	day = 24 * time.Hour
	// reviewRetention is long, since findings and waivers count for as long as a pull request is open.
	reviewRetention = 365 * day
	// deliveryIDRetention is far beyond the three days in which GitHub can send a delivery again.
	deliveryIDRetention = 90 * day
)

// shortLived lists the tables whose rows are of no use after a fixed time.
var shortLived = []struct {
	table, since string
	age          time.Duration
}{
	{"outbox", "created_at", 30 * day}, // its delivery is given up long before
	{"refusals", "created_at", 30 * day},
	{"repairs", "created_at", 30 * day},
	{"sign_ins", "updated_at", day},   // no session lasts that long
	{"used_links", "created_at", day}, // nor does a link
	{"quotas", "updated_at", quotaLife},
	{"dismissals", "created_at", reviewRetention},
	{"schedules", "removed_at", 90 * day},
}

// Prune drops the payloads of handled deliveries, and the journals and approvals
// of finished runs, that are older than the given ages; zero keeps them for ever.
// The rows of runs stay, with results and spend, until [Store.PruneRuns]. It
// works in small transactions, so as not to hold up intake.
func (s *Store) Prune(ctx context.Context, deliveries, journals time.Duration) error {
	if err := s.failOrphans(ctx); err != nil {
		return wrap("closing dead local runs", err)
	}
	if deliveries > 0 {
		const old = ` WHERE id IN (SELECT id FROM deliveries WHERE handled_at IS NOT NULL AND handled_at < $now - $1 AND `
		err := s.inBatches(ctx, `UPDATE deliveries SET payload = NULL`+old+`payload IS NOT NULL LIMIT 200)`, deliveries)
		if err == nil {
			err = s.inBatches(ctx, `DELETE FROM deliveries`+old+`payload IS NULL LIMIT 200)`, max(deliveries, deliveryIDRetention))
		}
		if err != nil {
			return wrap("pruning deliveries", err)
		}
	}
	for _, kept := range shortLived {
		if _, err := s.change(ctx, `DELETE FROM `+kept.table+` WHERE `+kept.since+` < $now - $1`, kept.age.Milliseconds()); err != nil {
			return wrap("pruning "+kept.table, err)
		}
	}
	if err := s.pruneAttachments(ctx); err != nil {
		return wrap("pruning attachments", err)
	}
	if journals == 0 {
		return nil
	}
	if err := s.pruneReviews(ctx, max(journals, reviewRetention)); err != nil {
		return wrap("pruning reviews", err)
	}
	return wrap("pruning journals", s.pruneJournals(ctx, journals))
}

// inBatches repeats a statement, which takes an age, until it changes nothing.
func (s *Store) inBatches(ctx context.Context, statement string, age time.Duration) error {
	for {
		if more, err := s.change(ctx, statement, age.Milliseconds()); !more || err != nil {
			return err
		}
	}
}

// PruneRuns deletes all that is left of the runs that ended longer ago than age; zero
// keeps them for ever. It spares those whose journals [Store.Prune] still keeps.
func (s *Store) PruneRuns(ctx context.Context, age time.Duration) error {
	if age == 0 {
		return nil
	}
	// A pruned run cannot be retried, so none of these changes any more.
	ids, err := collect(s.read(ctx), single[string], `SELECT id FROM runs WHERE pruned AND finished_at < $now - $1`, age.Milliseconds())
	for _, id := range ids {
		if err == nil {
			err = s.write(ctx, func(tx session) error { return deleteRun(tx, id) })
		}
	}
	return wrap("pruning runs", err)
}

func deleteRun(tx session, id string) error {
	for _, rows := range []string{
		"events WHERE run_id", "approvals WHERE run_id", "attempts WHERE run_id", "charges WHERE run_id", "contents WHERE run_id",
		"messages WHERE run_id", "removed_repos WHERE last_run", "runs WHERE id",
	} {
		if _, err := tx.exec(`DELETE FROM `+rows+` = $1`, id); err != nil {
			return err
		}
	}
	return nil
}

// pruneReviews forgets the pull requests that have had no push, review or waiver for so long.
func (s *Store) pruneReviews(ctx context.Context, age time.Duration) error {
	tables := []string{"pull_heads", "findings", "verdicts", "waivers"}
	var recent []string
	for _, table := range tables {
		recent = append(recent, `NOT EXISTS (SELECT 1 FROM `+table+` n
			WHERE n.repo_id = old.repo_id AND n.number = old.number AND n.updated_at >= $now - $1)`)
	}
	for _, table := range tables {
		_, err := s.change(ctx, `DELETE FROM `+table+` AS old WHERE updated_at < $now - $1 AND `+strings.Join(recent, ` AND `), age.Milliseconds())
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) pruneJournals(ctx context.Context, age time.Duration) error {
	const expired = `NOT pruned AND finished_at > 0 AND finished_at < $now - $1`
	ids, err := collect(s.read(ctx), single[string], `SELECT id FROM runs WHERE `+expired, age.Milliseconds())
	if err != nil {
		return err
	}
	for _, id := range ids {
		err := s.write(ctx, func(tx session) error {
			// The run may have been retried since it was listed.
			marked, err := tx.exec(`UPDATE runs SET pruned = TRUE WHERE id = $2 AND `+expired, age.Milliseconds(), id)
			for _, table := range []string{"events", "approvals", "messages", "attachments"} {
				if marked && err == nil {
					_, err = tx.exec(`DELETE FROM `+table+` WHERE run_id = $1`, id)
				}
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// failOrphans ends the local runs whose process died.
func (s *Store) failOrphans(ctx context.Context) error {
	result := run.Result{Status: run.Failed, Cause: run.CauseInternal, Error: "its process ended before the run did"}
	return s.write(ctx, func(tx session) error {
		ids, err := collect(tx, single[string], `UPDATE runs SET finished_at = $now
			WHERE status IN ('queued', 'running') AND installation = 0 AND due_at < $now - $1 RETURNING id`, orphanAfter.Milliseconds())
		for _, id := range ids {
			if err == nil {
				_, _, err = advance(tx, id, run.LifecycleEvent{Cue: run.OnOrphaned})
			}
			if err == nil {
				err = closeAttempt(tx, id, &result)
			}
		}
		return err
	})
}
