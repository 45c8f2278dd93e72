package store

import (
	"context"
	"encoding/json"
	"sync"
	"sync/atomic"
	"time"

	"swarmbot/internal/run"
)

const (
	// watchInterval is how soon a lease notices a cancellation or a takeover.
	watchInterval = 200 * time.Millisecond
	// statementTimeout bounds one try of a lease's read or write.
	statementTimeout = 20 * time.Second
	// outageTimeout is how long a lease waits for a database that is away.
	outageTimeout = 2 * time.Minute
)

// Lease is the right to work on one run. It renews itself until Finish, Release
// or Abandon ends it. Once it has ended or another worker has taken over, every
// write fails with ErrLeaseLost.
//
// Its methods wait out a database restart. They also work with a context that
// has ended, since a cancelled run still has its work to record; such a context
// only stops them from waiting.
type Lease struct {
	store   *Store
	run     Run
	epoch   int64
	crashes int
	ttl     time.Duration

	ctx     context.Context
	cancel  context.CancelCauseFunc
	unwatch context.CancelFunc
	watcher sync.WaitGroup
	ended   atomic.Bool

	journal   sync.Mutex // keeps appends in order
	lastEvent int64

	lastCharge             atomic.Int64
	runBudget, dailyBudget atomic.Int64
}

// Context ends with the cause run.ErrCancelled when the run is cancelled, and
// ErrLeaseLost when the lease ends or is taken over.
func (l *Lease) Context() context.Context { return l.ctx }

// Run returns the run as it stood when the lease was taken.
func (l *Lease) Run() Run { return l.run }

// Crashes returns how many workers in a row died holding the run without its
// making progress in between: a planner turn, an answer to its script, its
// result, or a change to its stage or State.
func (l *Lease) Crashes() int { return l.crashes }

// Ended reports whether Finish, Release or Abandon has succeeded.
func (l *Lease) Ended() bool { return l.ended.Load() }

// Check renews the lease, or fails with ErrLeaseLost. Call it before doing
// anything that the epoch cannot fence, such as a push.
func (l *Lease) Check(ctx context.Context) error {
	return wrap("renewing the lease", confirmed(func() error {
		return l.write(ctx, func(session) error { return nil })
	}))
}

// confirmed calls renew, and again if it was slow to succeed. A process that was
// paused while the database answered would otherwise act on a yes that has lapsed.
func confirmed(renew func() error) error {
	began := time.Now()
	if err := renew(); err != nil || time.Since(began) < LeaseTTL/3 {
		return err
	}
	return renew()
}

// SaveState replaces the run's State with the JSON of state.
func (l *Lease) SaveState(ctx context.Context, state any) error {
	return wrap("saving the run's state", l.write(ctx, func(tx session) error { return l.saveState(tx, state) }))
}

// Advance is SaveState, and moves the run to the stage that cue leads to.
func (l *Lease) Advance(ctx context.Context, cue run.Cue, state any) error {
	return l.advance(ctx, cue, state, func(session) error { return nil })
}

func (l *Lease) advance(ctx context.Context, cue run.Cue, state any, also func(session) error) error {
	return wrap("saving the run's stage", l.write(ctx, func(tx session) error {
		before, after, err := advance(tx, l.run.ID, run.LifecycleEvent{Cue: cue})
		if err == nil && after != before {
			err = l.progressed(tx)
		}
		if err == nil {
			err = l.saveState(tx, state)
		}
		if err == nil {
			err = also(tx)
		}
		return err
	}))
}

func (l *Lease) saveState(tx session, state any) error {
	data, err := json.Marshal(state)
	if err != nil {
		return err
	}
	differs, err := tx.exec(`UPDATE contents SET state = $2 WHERE run_id = $1 AND state IS DISTINCT FROM $2`, l.run.ID, data)
	if differs {
		err = l.progressed(tx)
	}
	return err
}

// progressed resets the count of crashes: a run that makes progress is not their cause.
func (l *Lease) progressed(tx session) error {
	_, err := tx.exec(`UPDATE runs SET crashes = 0 WHERE id = $1 AND crashes > 0`, l.run.ID)
	return err
}

// Finish records the result, ends the lease, and queues a follow-up for each message
// that has not been heard, unless the run was cancelled. With the status AwaitingApproval
// the run waits, holding neither a worker nor its lane, until it is approved or cancelled.
func (l *Lease) Finish(ctx context.Context, result run.Result) error {
	return wrap("finishing the run", l.end(ctx, run.Ending(result.Status), &result,
		`due_at = $now, finished_at = CASE stage WHEN 'ended' THEN $now ELSE 0 END`))
}

var release = run.LifecycleEvent{Cue: run.OnRelease}

// Release ends the lease and queues the run again, keeping its place in its
// lane, to go on after the given time. It does not count as a crash.
func (l *Lease) Release(ctx context.Context, after time.Duration) error {
	return wrap("releasing the run", l.end(ctx, release, nil, `due_at = $now + $2`, after.Milliseconds()))
}

// Abandon is Release at once, counted as a crash.
func (l *Lease) Abandon(ctx context.Context) error {
	return wrap("abandoning the run", l.end(ctx, release, nil, `due_at = $now, crashes = crashes + 1`))
}

// end applies event and then assignments, whose arguments count from $2, to the
// run, and stores result if there is one. Should that fail, the lease stops
// renewing itself all the same, and lapses.
func (l *Lease) end(ctx context.Context, event run.LifecycleEvent, result *run.Result, assignments string, args ...any) error {
	defer l.cancel(ErrLeaseLost)
	defer l.stopWatching()
	err := l.write(ctx, func(tx session) error {
		_, after, err := advance(tx, l.run.ID, event)
		if err != nil {
			return err
		}
		if _, err := tx.exec(`UPDATE runs SET `+assignments+` WHERE id = $1`, append([]any{l.run.ID}, args...)...); err != nil {
			return err
		}
		if err := closeAttempt(tx, l.run.ID, result); err != nil || result == nil || after.Cancelling {
			return err
		}
		return l.store.followUpUnheard(tx, l.run.ID)
	})
	if err == nil {
		l.ended.Store(true)
	}
	return err
}

// closeAttempt charges what a run's worker has left open, and stores result if there is one.
func closeAttempt(tx session, runID string, result *run.Result) error {
	if err := chargeReservations(tx, runID); err != nil || result == nil {
		return err
	}
	data, err := json.Marshal(result)
	if err == nil {
		_, err = tx.exec(`UPDATE contents SET result = $2 WHERE run_id = $1`, runID, data)
	}
	if err == nil {
		_, err = tx.exec(`UPDATE runs SET proof = $2, model_down = FALSE WHERE id = $1`, runID, string(result.Verdict()))
	}
	return err
}

// write runs fn in a transaction in which the lease is known to hold. Since a
// commit's answer can be lost, fn must be safe to repeat.
func (l *Lease) write(ctx context.Context, fn func(session) error) error {
	return persist(ctx, func(ctx context.Context) error {
		return l.store.write(ctx, func(tx session) error {
			if err := l.renew(tx); err != nil {
				return err
			}
			return fn(tx)
		})
	})
}

// renew also locks the run's row, so no takeover can come before the commit.
func (l *Lease) renew(tx session) error {
	held, err := tx.exec(`UPDATE runs SET due_at = $now + $3 WHERE id = $1 AND epoch = $2 AND status = 'running'`,
		l.run.ID, l.epoch, l.ttl.Milliseconds())
	if err == nil && !held {
		l.cancel(ErrLeaseLost)
		l.unwatch()
		return ErrLeaseLost
	}
	return err
}

// persist calls try at least once, and again while the database is away and ctx lasts.
func persist(ctx context.Context, try func(context.Context) error) error {
	for began := time.Now(); ; {
		detached, cancel := context.WithTimeout(context.WithoutCancel(ctx), statementTimeout)
		err := try(detached)
		cancel()
		if err == nil || !transient(err) || time.Since(began) > outageTimeout || pause(ctx, watchInterval) != nil {
			return err
		}
	}
}

func (l *Lease) start(parent context.Context) {
	l.ctx, l.cancel = context.WithCancelCause(parent)
	if l.run.Cancelling {
		l.cancel(run.ErrCancelled)
	}
	// The heartbeat outlasts the lease's context: a cancelled run still has to publish.
	var ctx context.Context
	ctx, l.unwatch = context.WithCancel(context.WithoutCancel(parent))
	l.watcher.Go(func() {
		for pause(ctx, watchInterval) == nil {
			_ = l.watch(ctx) // a fault passes, or else the lease lapses
		}
	})
}

func (l *Lease) stopWatching() {
	l.unwatch()
	l.watcher.Wait()
}

// watch looks for a cancellation, and renews the lease once a fifth of it is
// gone, or if it cannot tell: others may keep every reader busy.
func (l *Lease) watch(ctx context.Context) error {
	looking, stopLooking := context.WithTimeout(ctx, l.ttl/5)
	defer stopLooking()
	var cancelling, fresh bool
	err := l.store.read(looking).row(`SELECT cancelling AND epoch = $2, epoch = $2 AND status = 'running' AND due_at > $now + $3
		FROM runs WHERE id = $1`, l.run.ID, l.epoch, (l.ttl*4/5).Milliseconds()).Scan(&cancelling, &fresh)
	if cancelling {
		l.cancel(run.ErrCancelled)
	}
	if err == nil && fresh {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, LeaseTTL/3)
	defer cancel()
	return l.store.write(ctx, l.renew)
}
