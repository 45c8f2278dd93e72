package store

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"swarmbot/internal/llm/meter"
	"swarmbot/internal/run"
)

// Run is one request and what has become of it.
type Run struct {
	ID           string
	Key          string // names the intent; one key is one run, for ever
	Installation int64  // 0 for a local run, which no worker takes
	RepoID       int64
	Repo         string
	Number       int
	Root         int    // where the work began: Number, or the issue that this pull request of ours was opened for
	Lane         string // runs that share one go one at a time, in order; "" blocks nothing
	Request      run.Request
	Origin       json.RawMessage // the creator's own, fixed at creation
	State        json.RawMessage // the creator's own, kept by Lease.SaveState

	run.Lifecycle
	Current       run.Attempt
	CancelReason  string
	Result        *run.Result // of the latest attempt that ended; it stays while the next is under way
	CostUSD       float64     // so far, over all attempts
	CostEstimated bool        // for at least one of its model calls
	ModelDown     bool        // this attempt waits for a model that does not answer

	CreatedAt  time.Time
	RetriedAt  time.Time // when a comment asked for this attempt as a retry, by GitHub's clock; or else zero
	StartedAt  time.Time // of this attempt; zero before
	FinishedAt time.Time // zero until Status is an outcome
}

// ChangeLane returns the lane of the runs that change code for r's root.
func (r Run) ChangeLane() string { return fmt.Sprint(r.RepoID, "#", r.Root) }

// Report returns the run's public form.
func (r Run) Report() run.Report {
	var result run.Result
	if r.Result != nil && r.Result.Status == r.Status { // or else it is an earlier attempt's
		result = *r.Result
	}
	result.Status, result.CostUSD, result.CostEstimated = r.Status, r.CostUSD, r.CostEstimated
	report := result.Report(r.ID)
	report.Repo, report.Number, report.CreatedAt = r.Repo, r.Number, r.CreatedAt.UTC()
	report.Kind, report.Mode = r.Request.Kind, r.Request.Mode
	if r.Request.RepoURL != "" && r.Number != 0 {
		report.URL = fmt.Sprint(r.Request.RepoURL, "/issues/", r.Number) // GitHub leads on to a pull request
	}
	return report
}

// CreateRun queues a run from the fields of r up to State; ID, Key and Root may
// be left empty. If a run with that Key exists, it returns that one and false.
func (s *Store) CreateRun(ctx context.Context, r Run) (stored Run, created bool, err error) {
	err = s.write(ctx, func(tx session) error {
		stored, created, err = s.createRun(tx, r)
		return err
	})
	return stored, created && err == nil, wrap("creating the run", err)
}

func (s *Store) createRun(tx session, r Run) (stored Run, created bool, err error) {
	r.ID = cmp.Or(r.ID, run.NewID())
	r.Key = cmp.Or(r.Key, r.ID)
	request, err := json.Marshal(r.Request)
	if err != nil {
		return Run{}, false, err
	}
	created, err = tx.exec(`
		INSERT INTO runs (id, key, installation, repo_id, repo, number, lane, root,
			status, serial, position, created_at, due_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8,
			'queued', (SELECT coalesce(max(serial), 0) + 1 FROM runs), `+endOfQueue+`, $now, $now)
		ON CONFLICT (key) DO NOTHING`,
		r.ID, r.Key, r.Installation, r.RepoID, cmp.Or(r.Repo, r.Request.Repo), r.Number, r.Lane, cmp.Or(r.Root, r.Number))
	if err == nil && created {
		_, err = tx.exec(`INSERT INTO contents (run_id, request, origin, state) VALUES ($1, $2, $3, $4)`,
			r.ID, request, []byte(r.Origin), []byte(r.State))
	}
	if err == nil && created {
		_, err = tx.exec(`INSERT INTO attempts (run_id, number, reason) VALUES ($1, 1, $2)`, r.ID, string(run.ReasonFirst))
	}
	if err == nil && created && r.Installation != 0 {
		err = s.wake(tx, RunJob{})
	}
	if err == nil {
		stored, err = scanRun(tx.row(selectRuns+` WHERE key = $1`, r.Key))
	}
	return stored, created, err
}

// Run returns the run with this id, or ErrNotFound.
func (s *Store) Run(ctx context.Context, id string) (Run, error) {
	r, err := s.read(ctx).run(id)
	return r, wrap(fmt.Sprintf("reading run %q", id), err)
}

// Filter selects runs. A field left at zero selects all.
type Filter struct {
	Key          string
	Installation int64
	RepoID       int64
	RepoIDs      []int64 // if not nil, only these: an empty list selects nothing
	Repo         string  // owner/name, in any letter case; it selects the runs from before a rename too
	Number       int
	Root         int
	Pull         int  // the pull request that it opened or pushed to
	Opened       bool // it opened a pull request
	Lane         string
	Status       run.Status
	Unfinished   bool
	Since, Until time.Time // when it was created; Until is not included
	Before       string    // a run's id: only older runs, for paging
	Limit        int
}

// Runs returns the runs that f selects, newest first.
func (s *Store) Runs(ctx context.Context, f Filter) ([]Run, error) {
	const newestFirst = ` ORDER BY serial DESC, id DESC`
	where, args := f.where()
	if f.Limit > 0 { // choose first, or SQLite would read the contents of all that match
		where = fmt.Sprintf(` WHERE id IN (SELECT id FROM runs%s LIMIT %d)`, where+newestFirst, f.Limit)
	}
	list, err := collect(s.read(ctx), scanRun, selectRuns+where+newestFirst, args...)
	return list, wrap("listing runs", err)
}

func (f Filter) where() (clause string, args []any) {
	terms := []string{"TRUE"}
	add := func(set bool, term string, arg any) {
		if set {
			args = append(args, arg)
			terms = append(terms, strings.ReplaceAll(term, "?", fmt.Sprint("$", len(args))))
		}
	}
	add(f.Key != "", `key = ?`, f.Key)
	add(f.Installation != 0, `installation = ?`, f.Installation)
	add(f.RepoID != 0, `repo_id = ?`, f.RepoID)
	add(f.Repo != "", `(lower(repo) = lower(?) OR repo_id = (
		SELECT nullif(n.repo_id, 0) FROM runs n WHERE lower(n.repo) = lower(?) ORDER BY n.serial DESC LIMIT 1))`, f.Repo)
	add(f.Number != 0, `runs.number = ?`, f.Number)
	add(f.Root != 0, `root = ?`, f.Root)
	add(f.Pull != 0, `pull = ?`, f.Pull)
	add(f.Lane != "", `lane = ?`, f.Lane)
	add(f.Status != "", `status = ?`, string(f.Status))
	add(!f.Since.IsZero(), `created_at >= ?`, f.Since.UnixMilli())
	add(!f.Until.IsZero(), `created_at < ?`, f.Until.UnixMilli())
	add(f.Before != "", `(serial, id) < (SELECT b.serial, b.id FROM runs b WHERE b.id = ?)`, f.Before)
	if f.Opened {
		terms = append(terms, `EXISTS (SELECT 1 FROM pulls opened WHERE opened.run_id = runs.id)`)
	}
	if f.Unfinished {
		terms = append(terms, `status IN ('queued', 'running', 'awaiting_approval')`)
	}
	if f.RepoIDs != nil {
		ids := []string{"NULL"} // an empty list is not SQL
		for _, id := range f.RepoIDs {
			ids = append(ids, fmt.Sprint(id))
		}
		terms = append(terms, `repo_id IN (`+strings.Join(ids, ", ")+`)`)
	}
	return ` WHERE ` + strings.Join(terms, ` AND `), args
}

const selectRuns = `
	SELECT id, key, installation, repo_id, repo, runs.number, root, lane, request, origin, state,
		stage, status, attempt, cancelling, runs.cancel_reason, pruned, c.result, created_at, started_at, finished_at, cost,
		cost_estimated, model_down, retried_at,
		reason, asked_by, trusted, base, target, carried, fork, settings
	FROM runs JOIN contents c ON c.run_id = id JOIN attempts a ON a.run_id = id AND a.number = attempt`

func (s session) run(id string) (Run, error) {
	return scanRun(s.row(selectRuns+` WHERE id = $1`, id))
}

func scanRun(row scanner) (Run, error) {
	var r Run
	var created, retried, started, finished, cost int64
	a := &r.Current
	err := row.Scan(&r.ID, &r.Key, &r.Installation, &r.RepoID, &r.Repo, &r.Number, &r.Root, &r.Lane,
		fromJSON(&r.Request), (*[]byte)(&r.Origin), (*[]byte)(&r.State),
		&r.Stage, &r.Status, &r.Attempt, &r.Cancelling, &r.CancelReason, &r.Pruned, fromJSON(&r.Result), &created, &started, &finished, &cost,
		&r.CostEstimated, &r.ModelDown, &retried,
		&a.Reason, &a.By, &a.Trusted, &a.Base, &a.Target, &a.Carried, &a.Fork, fromJSON(&a.Settings))
	r.Local, a.Number, r.RetriedAt = r.Installation == 0, r.Attempt, moment(retried)
	r.CreatedAt, r.StartedAt, r.FinishedAt, r.CostUSD = moment(created), moment(started), moment(finished), meter.USD(cost)
	return r, err
}
