package store

import (
	"context"
	"encoding/json"
	"slices"
	"time"
)

// MaxDismissals is how many dismissed findings a repository keeps: the latest.
const MaxDismissals = 200

// Dismissal is a finding that a writer has rejected. Its JSON is stored.
type Dismissal struct {
	Pull `json:"-"`
	ID   string    `json:"-"` // the finding's
	At   time.Time `json:"-"`

	Repo    string   `json:"repo"` // owner/name
	Path    string   `json:"path"`
	Title   string   `json:"title"`
	Body    string   `json:"body"`
	By      string   `json:"by"`
	URL     string   `json:"url"` // of its thread
	Replies []string `json:"replies"`
}

const whereDismissal = ` WHERE repo_id = $1 AND number = $2 AND finding_id = $3`

// SaveDismissals adds or updates dismissals of one pull request, but for those that
// were removed, and forgets the findings with the ids in others.
func (s *Store) SaveDismissals(ctx context.Context, p Pull, dismissed []Dismissal, others []string) error {
	return wrap("saving dismissed findings", s.write(ctx, func(tx session) error {
		for _, id := range others {
			if _, err := tx.exec(`DELETE FROM dismissals`+whereDismissal, p.RepoID, p.Number, id); err != nil {
				return err
			}
		}
		for _, d := range dismissed {
			content, _ := json.Marshal(d) // only strings
			if _, err := tx.exec(`INSERT INTO dismissals (repo_id, number, finding_id, content, created_at) VALUES ($1, $2, $3, $4, $now)
				ON CONFLICT (repo_id, number, finding_id) DO UPDATE SET content = $4 WHERE dismissals.content IS NOT NULL`,
				p.RepoID, p.Number, d.ID, content); err != nil {
				return err
			}
		}
		_, err := tx.exec(`DELETE FROM dismissals WHERE repo_id = $1 AND content IS NOT NULL AND (number, finding_id) NOT IN (
			SELECT number, finding_id FROM dismissals WHERE repo_id = $1 AND content IS NOT NULL`+newestDismissalFirst+` LIMIT $2)`, p.RepoID, MaxDismissals)
		return err
	}))
}

const newestDismissalFirst = ` ORDER BY created_at DESC, number DESC, finding_id DESC`

// Dismissals returns those of some repositories or, with nil, of all, newest first.
func (s *Store) Dismissals(ctx context.Context, repoIDs []int64) (all []Dismissal, err error) {
	if repoIDs == nil {
		repoIDs, err = collect(s.read(ctx), single[int64], `SELECT DISTINCT repo_id FROM dismissals`)
	}
	for _, id := range repoIDs {
		var some []Dismissal
		if err == nil {
			some, err = collect(s.read(ctx), scanDismissal, `SELECT repo_id, number, finding_id, created_at, content FROM dismissals
				WHERE repo_id = $1 AND content IS NOT NULL`+newestDismissalFirst, id)
		}
		all = append(all, some...)
	}
	slices.SortStableFunc(all, func(a, b Dismissal) int { return b.At.Compare(a.At) })
	return all, wrap("reading dismissed findings", err)
}

func scanDismissal(row scanner) (d Dismissal, err error) {
	var at int64
	err = row.Scan(&d.RepoID, &d.Number, &d.ID, &at, fromJSON(&d))
	d.At = moment(at)
	return d, err
}

// RemoveDismissal keeps a dismissed finding from later reviews. It stays dismissed on its own pull request.
func (s *Store) RemoveDismissal(ctx context.Context, p Pull, id string) error {
	_, err := s.change(ctx, `UPDATE dismissals SET content = NULL`+whereDismissal, p.RepoID, p.Number, id)
	return wrap("removing a dismissed finding", err)
}
