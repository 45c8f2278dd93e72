package dispatch

import (
	"context"
	"slices"

	"swarmbot/internal/app/attachment"
	"swarmbot/internal/app/discussion"
	"swarmbot/internal/app/event"
	"swarmbot/internal/app/record"
	"swarmbot/internal/app/render"
	"swarmbot/internal/app/trigger"
	"swarmbot/internal/run"
	"swarmbot/internal/run/control"
	"swarmbot/internal/store"
	"swarmbot/templates"
)

type threadsView struct {
	Words   string
	Threads []run.Comment
}

var messageWithThreads = templates.Text[threadsView]("discussion/message.md")

// steer gives the words of a command with --now to the run that is at work here.
// If none can hear them, they start a run as they would without --now.
func steer(ctx context.Context, e *event.Event, request run.Request, from record.Origin) error {
	if sent, err := e.Store.HasMessage(ctx, e.Intent); sent || err != nil {
		return err
	}
	all, _, err := family(ctx, e)
	if err != nil || slices.ContainsFunc(all, func(r record.Record) bool { return r.Key == e.Intent }) {
		return err
	}
	chosen, found := control.ChooseSteer(record.Runs(all))
	if !found || !run.Steerable(chosen.Lifecycle, chosen.Request) {
		if found && chosen.Request.Mode == run.ModePlan || !found && planIsWaiting(all) {
			request.Mode = run.ModePlan // a word about a plan changes no code
		}
		return startRun(ctx, e, e.Intent, request, from)
	}

	m := store.Message{Message: run.Message{By: e.Sender.Login}, Intent: e.Intent}
	text, err := messageText(ctx, e, request)
	if err != nil {
		return err
	}
	m.Text = e.Secrets.RedactOwn(text)
	r, err := record.Decode(chosen)
	if err == nil {
		m.Origin, err = r.FollowUpOrigin(e.Sender.Login, e.Sender.Bot, e.At)
	}
	var leaked bool
	if err == nil {
		leaked, err = attachment.OfMessage(ctx, e, r.ID, m.Text)
	}
	// The warning comes first, since a message that is stored is not handled again.
	if err == nil && (leaked || m.Text != text || e.Secrets.Contains([]byte(e.Comment.Body))) {
		if refused := e.ReplyOnce(ctx, "leak-"+record.Digest(e.Intent), render.Leaked); refused != nil {
			e.Log.Warn("one of this server's secrets is in a comment, whose sender could not be told: replace it", "error", refused)
		}
	}
	if err == nil {
		_, err = e.Control.Steer(ctx, chosen, m)
	}
	if err != nil {
		return err
	}
	e.React(ctx, "eyes")
	if request.BudgetUSD != 0 || request.Model+request.Agent+request.Base+string(request.Effort) != "" {
		return e.Reply(ctx, render.NowKeepsOptions)
	}
	return nil
}

// planIsWaiting reports whether the latest word on the code is a plan. all is newest first.
func planIsWaiting(all []record.Record) bool {
	i := slices.IndexFunc(all, record.Record.Changes)
	return i >= 0 && all[i].Status == run.AwaitingApproval && all[i].Request.Mode == run.ModePlan
}

// messageText returns the command's words. In a review or on a thread it adds the
// comments on the diff that they are about, which the run's frozen discussion may lack.
func messageText(ctx context.Context, e *event.Event, request run.Request) (string, error) {
	words := request.Instructions
	if len(request.Discussion) > 0 { // the whole comment, since there is text above the command
		words = request.Discussion[0].Body
	}
	if e.Kind == trigger.Commented {
		return words, nil
	}
	threads, err := discussion.Read(ctx, e.API, discussion.Scope{
		Number: e.Issue.Number, PullRequest: true, Author: e.Issue.Author.Login, Asker: e.Sender.Login,
		At: e.At, Trigger: e.Comment.ID, Thread: e.Thread(), OnlyTrigger: true,
	})
	if err != nil {
		return "", err
	}
	return messageWithThreads.Render(threadsView{words, threads})
}
