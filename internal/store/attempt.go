package store

import (
	"context"
	"encoding/json"

	"swarmbot/internal/run"
)

// addAttempt stores the attempt that follows r's, and the approval that began it if one did.
func addAttempt(tx session, r Run, next Requeue) error {
	_, err := tx.exec(`UPDATE attempts SET result = (SELECT result FROM contents WHERE run_id = $1),
		cancel_reason = (SELECT cancel_reason FROM runs WHERE id = $1) WHERE run_id = $1 AND number = $2`, r.ID, r.Attempt)
	if err != nil {
		return err
	}
	_, err = tx.exec(`INSERT INTO attempts (run_id, number, reason, asked_by, intent, retried_at, base, target, carried, fork)
		SELECT run_id, number + 1, $3, $4, $5, CAST($6 AS BIGINT), base, target, carried, fork FROM attempts WHERE run_id = $1 AND number = $2`,
		r.ID, r.Attempt, string(next.Reason), next.By, next.Intent, max(next.RetriedAt.UnixMilli(), 0))
	if err != nil || next.Reason != run.ReasonApproval {
		return err
	}
	_, err = tx.exec(`INSERT INTO approvals (run_id, attempt, approved_by, fork_commit)
		SELECT run_id, number, $3, CASE WHEN fork THEN base ELSE '' END FROM attempts WHERE run_id = $1 AND number = $2`,
		r.ID, r.Attempt, next.By)
	return err
}

// Prepared stores what was chosen for the current attempt together with the
// run's State, and moves the run on to the stage working.
func (l *Lease) Prepared(ctx context.Context, a run.Attempt, state any) error {
	settings, err := json.Marshal(a.Settings)
	if err != nil {
		return wrap("saving the attempt", err)
	}
	return l.advance(ctx, run.OnPrepared, state, func(tx session) error {
		_, err := tx.exec(`UPDATE attempts SET reason = $3, trusted = $4, base = $5, target = $6, carried = $7, fork = $8, settings = $9
			WHERE run_id = $1 AND number = $2`,
			l.run.ID, l.run.Attempt, string(a.Reason), a.Trusted, a.Base, a.Target, a.Carried, a.Fork, settings)
		return err
	})
}

// HasAttemptFor reports whether the event with this intent has already retried or approved a run.
func (s *Store) HasAttemptFor(ctx context.Context, intent string) (bool, error) {
	has, err := single[bool](s.read(ctx).row(`SELECT count(*) > 0 FROM attempts WHERE intent = $1 AND intent <> ''`, intent))
	return has, wrap("looking for the event's attempt", err)
}

// EarlierResults returns how a run's attempts before the current one ended, oldest first.
func (s *Store) EarlierResults(ctx context.Context, runID string) ([]run.Result, error) {
	results, err := collect(s.read(ctx), func(row scanner) (result run.Result, err error) {
		err = row.Scan(fromJSON(&result))
		return result, err
	}, `SELECT result FROM attempts WHERE run_id = $1 AND result IS NOT NULL ORDER BY number`, runID)
	return results, wrap("reading earlier attempts", err)
}

// EndedAttempt is an attempt that another has followed.
type EndedAttempt struct {
	Number       int
	CancelReason string
	Result       *run.Result // nil if the first release made the attempt: then only the journal has it
}

// EndedAttempts returns a run's attempts before the one with the given number, oldest first.
func (s *Store) EndedAttempts(ctx context.Context, runID string, before int) ([]EndedAttempt, error) {
	ended, err := collect(s.read(ctx), func(row scanner) (a EndedAttempt, err error) {
		err = row.Scan(&a.Number, &a.CancelReason, fromJSON(&a.Result))
		return a, err
	}, `SELECT number, cancel_reason, result FROM attempts WHERE run_id = $1 AND number < $2 ORDER BY number`, runID, before)
	return ended, wrap("reading earlier attempts", err)
}

// Approval is somebody's go-ahead for a run.
type Approval struct {
	By         string
	ForkCommit string // the commit of a fork that they agreed to copy here, if any
}

// Approval returns a run's latest approval, or nil.
func (s *Store) Approval(ctx context.Context, runID string) (*Approval, error) {
	var a Approval
	found, err := exists(s.read(ctx).row(`SELECT approved_by, fork_commit FROM approvals
		WHERE run_id = $1 ORDER BY attempt DESC LIMIT 1`, runID).Scan(&a.By, &a.ForkCommit))
	if !found {
		return nil, wrap("reading the approval", err)
	}
	return &a, nil
}

// OpenChecks returns the attempts of a review, up to and including last, whose checks may still be open.
func (s *Store) OpenChecks(ctx context.Context, runID string, last int) ([]int, error) {
	open, err := collect(s.read(ctx), single[int],
		`SELECT number FROM attempts WHERE run_id = $1 AND number <= $2 AND NOT check_closed ORDER BY number`, runID, last)
	return open, wrap("listing open checks", err)
}

// CloseCheck records that the check of one attempt of a review has its conclusion.
func (s *Store) CloseCheck(ctx context.Context, runID string, attempt int) error {
	_, err := s.change(ctx, `UPDATE attempts SET check_closed = TRUE WHERE run_id = $1 AND number = $2`, runID, attempt)
	return wrap("recording the check's end", err)
}
