package store

import (
	"context"
	"encoding/json"
	"fmt"

	"swarmbot/internal/run"
)

// maxMessages is how many messages one run hears. Each further one becomes a follow-up.
const maxMessages = 20

// Message is a message to a run, and what has become of it.
type Message struct {
	run.Message
	Intent string          // one intent is one message; it is also the Key of its follow-up
	Origin json.RawMessage // of that follow-up

	Heard    bool   // the planner has had it
	FollowUp string // or else the id of the run that it has become
}

const selectMessages = `SELECT number, sent_by, body, intent, origin, heard, follow_up FROM messages`

func scanMessage(row scanner) (m Message, err error) {
	var body []byte
	err = row.Scan(&m.Number, &m.By, &body, &m.Intent, (*[]byte)(&m.Origin), &m.Heard, &m.FollowUp)
	m.Text = string(body)
	return m, err
}

func scanSaid(row scanner) (run.Message, error) {
	m, err := scanMessage(row)
	return m.Message, err
}

// AddMessage keeps m for a run's worker or, if the run will not hear it, queues its
// follow-up. It returns m as it is stored. Commands reach it through the package control.
func (s *Store) AddMessage(ctx context.Context, runID string, m Message) (stored Message, err error) {
	err = s.write(ctx, func(tx session) error {
		// Lock the run, so that it cannot end between the look at its stage and the commit.
		if _, err := tx.exec(`UPDATE runs SET epoch = epoch WHERE id = $1`, runID); err != nil {
			return err
		}
		r, err := tx.run(runID)
		if err != nil {
			return err
		}
		added, err := tx.exec(`INSERT INTO messages (run_id, number, intent, sent_by, body, origin)
			VALUES ($1, (SELECT coalesce(max(number), 0) + 1 FROM messages WHERE run_id = $1), $2, $3, $4, $5)
			ON CONFLICT (intent) DO NOTHING`, runID, m.Intent, m.By, []byte(m.Text), []byte(m.Origin))
		if err == nil {
			stored, err = scanMessage(tx.row(selectMessages+` WHERE intent = $1`, m.Intent))
		}
		if err == nil && added && (!run.Steerable(r.Lifecycle, r.Request) || stored.Number > maxMessages) {
			stored.FollowUp, err = s.followUp(tx, r, stored)
		}
		return err
	})
	return stored, wrap(fmt.Sprintf("sending a message to run %q", runID), err)
}

// HasMessage reports whether the event with this intent has sent a message.
func (s *Store) HasMessage(ctx context.Context, intent string) (bool, error) {
	found, err := exists(s.read(ctx).row(`SELECT number FROM messages WHERE intent = $1`, intent).Scan(new(int)))
	return found, wrap("looking for a message", err)
}

// Messages returns a run's messages in order.
func (s *Store) Messages(ctx context.Context, runID string) ([]Message, error) {
	list, err := collect(s.read(ctx), scanMessage, selectMessages+` WHERE run_id = $1 ORDER BY number`, runID)
	return list, wrap("reading the run's messages", err)
}

// Messages returns the messages that follow the number after, apart from those that have become follow-ups.
func (l *Lease) Messages(ctx context.Context, after int) (messages []run.Message, err error) {
	err = persist(ctx, func(ctx context.Context) error {
		messages, err = collect(l.store.read(ctx), scanSaid, selectMessages+` WHERE run_id = $1 AND number > $2 AND follow_up = '' ORDER BY number`, l.run.ID, after)
		return err
	})
	return messages, wrap("reading the run's messages", err)
}

// markHeard goes with the journal's entry for the turn that has the messages up to a number.
func markHeard(tx session, runID string, number int) error {
	_, err := tx.exec(`UPDATE messages SET heard = TRUE WHERE run_id = $1 AND number <= $2 AND follow_up = ''`, runID, number)
	return err
}

// followUpUnheard goes with the end of an attempt, so that no message is left without a run.
func (s *Store) followUpUnheard(tx session, runID string) error {
	unheard, err := collect(tx, scanMessage, selectMessages+` WHERE run_id = $1 AND NOT heard AND follow_up = '' ORDER BY number`, runID)
	if err != nil || len(unheard) == 0 {
		return err
	}
	r, err := tx.run(runID)
	for _, m := range unheard {
		if err == nil {
			_, err = s.followUp(tx, r, m)
		}
	}
	return err
}

// followUp queues the run that takes m in place of r, with r's attachments.
func (s *Store) followUp(tx session, r Run, m Message) (id string, _ error) {
	earlier, err := collect(tx, scanSaid, selectMessages+` WHERE run_id = $1 AND number < $2 ORDER BY number`, r.ID, m.Number)
	if err != nil {
		return "", err
	}
	next, _, err := s.createRun(tx, Run{
		Key: m.Intent, Installation: r.Installation, RepoID: r.RepoID, Repo: r.Repo, Number: r.Number, Root: r.Root,
		Lane: r.Lane, Request: r.Request.FollowUp(m.Message, earlier), Origin: m.Origin,
	})
	if err == nil {
		err = copyAttachments(tx, r.ID, next.ID)
	}
	if err == nil {
		_, err = tx.exec(`UPDATE messages SET follow_up = $3 WHERE run_id = $1 AND number = $2`, r.ID, m.Number, next.ID)
	}
	return next.ID, err
}
