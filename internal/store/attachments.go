package store

import (
	"context"

	"swarmbot/internal/run"
)

// AddAttachments stores attachments for the run with this id, which need not exist yet. Those that it has already stay as they are.
func (s *Store) AddAttachments(ctx context.Context, runID string, attachments []run.Attachment) error {
	for _, a := range attachments { // one by one, so as not to hold up intake
		_, err := s.change(ctx, `INSERT INTO attachments (run_id, url, position, created_at, name, media_type, problem, late, data)
			VALUES ($1, $2, (SELECT count(*) FROM attachments WHERE run_id = $1), $now, $3, $4, $5, $6, $7)
			ON CONFLICT (run_id, url) DO NOTHING`, runID, a.URL, a.Name, a.Type, a.Problem, a.Late, a.Data)
		if err != nil {
			return wrap("storing an attachment", err)
		}
	}
	return nil
}

// Attachments returns a run's attachments in order, without their data.
func (s *Store) Attachments(ctx context.Context, runID string) ([]run.Attachment, error) {
	list, err := s.attachments(ctx, runID, `NULL`)
	return list, wrap("reading the run's attachments", err)
}

// Attachments returns the run's attachments in order, with their data.
func (l *Lease) Attachments(ctx context.Context) (list []run.Attachment, err error) {
	err = persist(ctx, func(ctx context.Context) error {
		list, err = l.store.attachments(ctx, l.run.ID, `data`)
		return err
	})
	return list, wrap("reading the run's attachments", err)
}

func (s *Store) attachments(ctx context.Context, runID, data string) ([]run.Attachment, error) {
	return collect(s.read(ctx), func(row scanner) (a run.Attachment, err error) {
		err = row.Scan(&a.URL, &a.Name, &a.Type, &a.Problem, &a.Late, &a.Data)
		return a, err
	}, `SELECT url, name, media_type, problem, late, `+data+` FROM attachments WHERE run_id = $1 ORDER BY position, url`, runID)
}

// copyAttachments gives a follow-up the attachments of the run before it, as those of its request.
func copyAttachments(tx session, from, to string) error {
	_, err := tx.exec(`INSERT INTO attachments (run_id, url, position, created_at, name, media_type, problem, late, data)
		SELECT CAST($2 AS TEXT), url, position, $now, name, media_type, problem, FALSE, data FROM attachments WHERE run_id = $1
		ON CONFLICT (run_id, url) DO NOTHING`, from, to)
	return err
}

// pruneAttachments drops those whose run was never created, long after its delivery is given up.
func (s *Store) pruneAttachments(ctx context.Context) error {
	_, err := s.change(ctx, `DELETE FROM attachments WHERE created_at < $now - $1
		AND NOT EXISTS (SELECT 1 FROM runs WHERE runs.id = attachments.run_id)`, (30 * day).Milliseconds())
	return err
}
