package store

import (
	"fmt"
	"testing"

	"golang.org/x/sync/errgroup"

	"swarmbot/internal/run"
	"swarmbot/internal/testutil"
)

func tell(t *testing.T, s *Store, runID, text string) Message {
	t.Helper()
	m := Message{Message: run.Message{By: "ann", Text: text}, Intent: fmt.Sprintf("%q", text), Origin: []byte("{}")}
	return testutil.Must(s.AddMessage(t.Context(), runID, m))(t)
}

func TestEveryMessageIsHeardOrBecomesAFollowUp(t *testing.T) {
	everywhere(t, func(t *testing.T, db database) {
		s, other, ctx := db.open(t), db.open(t), t.Context()
		request := run.Request{Mode: run.ModeChange, Title: "A cart", Instructions: "Mend it.", Plan: "1. Mend.", BudgetUSD: 2, Tests: []run.TestFile{{}}}
		l := start(t, s, Run{ID: "r", Installation: 1, Number: 7, Lane: "lane", Request: request})
		testutil.OK(t, s.AddAttachments(ctx, "r", []run.Attachment{{URL: "b", Data: []byte{0}, Late: true}, {URL: "a", Problem: "gone"}, {URL: "b"}}))
		for _, text := range []string{"first\x00", "second", "first\x00"} {
			testutil.Equal(t, tell(t, other, "r", text).FollowUp, "")
		}
		testutil.Equal(t, testutil.Must(l.Messages(ctx, 0))(t), []run.Message{{Number: 1, By: "ann", Text: "first\x00"}, {Number: 2, By: "ann", Text: "second"}})
		testutil.OK(t, l.Append(ctx, run.Event{Turn: &run.Turn{Heard: 1}}))

		testutil.OK(t, l.Advance(ctx, run.OnPrepared, nil))
		testutil.OK(t, l.Advance(ctx, run.OnWorked, nil))
		late := reload(t, s, tell(t, other, "r", "third").FollowUp)
		testutil.Equal(t, late.Request.Instructions, "third")
		nothingToClaim(t, s) // it waits in the lane

		finish(t, l, run.Verified)
		messages := testutil.Must(s.Messages(ctx, "r"))(t)
		testutil.Equal(t, []bool{messages[0].Heard, messages[0].FollowUp == "", messages[1].Heard}, []bool{true, true, false})
		unheard := reload(t, s, messages[1].FollowUp)
		testutil.Equal(t, unheard.Request, run.Request{
			Mode: run.ModeChange, Title: "A cart", Instructions: "second", BudgetUSD: 2,
			Discussion: []run.Comment{
				{Author: "instructions", Where: "the run before this one", Body: "Mend it."},
				{Author: "ann", Where: "the run before this one", Body: "first\x00"},
			},
		})
		testutil.Equal(t, count(t, s, "runs"), 3)
		testutil.Equal(t, testutil.Must(claim(t, s).Attachments(ctx))(t), []run.Attachment{{URL: "b", Data: []byte{0}}, {URL: "a", Problem: "gone"}})
	})
}

func TestMessagesThatComeAsTheRunEndsEachGetOneFollowUp(t *testing.T) {
	everywhere(t, func(t *testing.T, db database) {
		s, other, ctx := db.open(t), db.open(t), t.Context()
		l := start(t, s, Run{ID: "r", Installation: 1, Request: run.Request{Mode: run.ModeChange}})
		const messages = 6
		var senders errgroup.Group
		for i := range 2 * messages { // each is delivered twice
			senders.Go(func() error {
				_, err := other.AddMessage(ctx, "r", Message{Intent: fmt.Sprint("comment ", i/2), Origin: []byte("{}")})
				return err
			})
		}
		finish(t, l, run.Verified)
		testutil.OK(t, senders.Wait())
		testutil.Equal(t, []int{count(t, s, "messages"), count(t, s, "runs")}, []int{messages, 1 + messages})
	})
}

func TestACancelledRunKeepsItsMessagesForARetry(t *testing.T) {
	everywhere(t, func(t *testing.T, db database) {
		s, ctx := db.open(t), t.Context()
		l := start(t, s, Run{ID: "r", Installation: 1, Request: run.Request{Mode: run.ModeChange}})
		tell(t, s, "r", "first")
		testutil.OK(t, s.Cancel(ctx, "r", "of a test"))
		finish(t, l, run.Cancelled)
		testutil.Equal(t, count(t, s, "runs"), 1)
		testutil.OK(t, retry(t, s, "r", 0))
		l = claim(t, s)
		testutil.Equal(t, len(testutil.Must(l.Messages(ctx, 0))(t)), 1)

		for i := range maxMessages {
			testutil.Equal(t, tell(t, s, "r", fmt.Sprint(i)).FollowUp != "", i == maxMessages-1)
		}
	})
}

func TestMessagesAndAttachmentsGoWithTheJournal(t *testing.T) {
	everywhere(t, func(t *testing.T, db database) {
		s, ctx := db.open(t), t.Context()
		l := start(t, s, Run{ID: "r", Installation: 1, Request: run.Request{Mode: run.ModeChange}})
		tell(t, s, "r", "first")
		testutil.OK(t, l.Append(ctx, run.Event{Turn: &run.Turn{Heard: 1}}))
		for _, id := range []string{"r", "never created"} {
			testutil.OK(t, s.AddAttachments(ctx, id, []run.Attachment{{URL: "a"}}))
		}
		finish(t, l, run.Verified)
		left := func() []int {
			testutil.OK(t, s.Prune(ctx, 0, day))
			return []int{count(t, s, "messages"), count(t, s, "attachments")}
		}
		testutil.Equal(t, left(), []int{1, 2})
		execute(t, s, `UPDATE attachments SET created_at = 1`)
		testutil.Equal(t, left(), []int{1, 1})
		execute(t, s, `UPDATE runs SET finished_at = 1`)
		testutil.Equal(t, left(), []int{0, 0})

		tell(t, s, "r", "long after")
		testutil.OK(t, s.PruneRuns(ctx, day))
		testutil.Equal(t, count(t, s, "messages"), 0)
	})
}
