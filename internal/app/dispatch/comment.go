package dispatch

import (
	"context"
	"errors"
	"slices"
	"strings"

	"swarmbot/internal/app/discussion"
	"swarmbot/internal/app/event"
	"swarmbot/internal/app/record"
	"swarmbot/internal/app/render"
	"swarmbot/internal/app/review"
	"swarmbot/internal/app/start"
	"swarmbot/internal/app/trigger"
	"swarmbot/internal/github"
	"swarmbot/internal/run"
	"swarmbot/internal/text/markdown"
	"swarmbot/webhook"
)

// commented handles a comment or a review.
func commented(ctx context.Context, e *event.Event) error {
	if ok, err := readCommand(ctx, e); !ok {
		return err
	}
	if e.Mistake != nil {
		return e.Reply(ctx, render.Mistake(e.Mistake))
	}
	if e.Command == nil {
		return changesRequested(ctx, e)
	}
	switch e.Command.Verb {
	case trigger.Help:
		return e.Reply(ctx, render.Help)
	case trigger.Status:
		return status(ctx, e)
	case trigger.Cancel:
		return cancel(ctx, e)
	case trigger.Approve:
		return approve(ctx, e)
	case trigger.Retry:
		return retry(ctx, e)
	case trigger.Waive:
		return review.Waive(ctx, e)
	}
	if covered, err := coveredByReview(ctx, e); covered || err != nil {
		return err
	}
	request := requestOf(*e.Command)
	if ok, err := checkOptions(ctx, e, request); !ok {
		return err
	}
	return startFromComment(ctx, e, request, e.Command.Text)
}

// readCommand completes e.Command or e.Mistake, and reports false if the sender may give no command.
// Markdown is parsed only for one who may. Anyone else is told so only if the command is plain without.
func readCommand(ctx context.Context, e *event.Event) (bool, error) {
	switch {
	case e.Command != nil || e.Mistake != nil:
		return e.Authorise(ctx)
	case !e.Unparsed:
		return true, nil
	}
	if ok, err := e.Permitted(ctx); !ok {
		return false, err
	}
	command, err := webhook.ParseCommand(e.Comment.Body)
	e.Command = command
	e.Mistake, _ = errors.AsType[*trigger.Mistake](err)
	return true, nil
}

// requestOf returns the request of a command that starts a run.
func requestOf(c trigger.Command) (request run.Request) {
	switch c.Verb {
	case trigger.Plan:
		request.Mode = run.ModePlan
	case trigger.Init:
		request.Mode = run.ModeInit
	case trigger.Recipe:
		request = recipeRequest(c.Recipe)
	default: // these verbs are named after their recipes
		request = recipeRequest(string(c.Verb))
	}
	request.BudgetUSD, request.Model, request.Agent, request.Effort = c.BudgetUSD, c.Model, c.Agent, c.Effort
	request.Base = c.Base
	return request
}

// recipeRequest returns the request that runs the named recipe.
func recipeRequest(name string) run.Request {
	switch name {
	case "solve":
		return run.Request{Mode: run.ModeChange}
	case "ask":
		return run.Request{Mode: run.ModeAsk}
	case "review":
		return run.Request{Mode: run.ModeReview}
	}
	return run.Request{Mode: run.ModeChange, Recipe: name}
}

// checkOptions reports whether the server allows the request's options, and replies if not.
func checkOptions(ctx context.Context, e *event.Event, request run.Request) (bool, error) {
	if err := e.Engine.Check(request); err != nil {
		return false, e.Reply(ctx, render.Mistake(err))
	}
	return true, nil
}

// changesRequested takes a writer's "Request changes" on a pull request of ours
// as a command. Anybody else's is just a review, and needs no answer.
func changesRequested(ctx context.Context, e *event.Event) error {
	if e.Comment.State != "changes_requested" {
		return nil
	}
	if ours, err := e.IsUs(ctx, e.Issue.Author); !ours || !e.Issue.Open {
		return err
	}
	if ok, err := e.Permitted(ctx); !ok {
		return err
	}
	return startFromComment(ctx, e, run.Request{Mode: run.ModeChange}, e.Comment.Body)
}

// coveredByReview reports whether the event is an instruction on the diff whose
// review starts a run by itself. That one run is for the whole review.
func coveredByReview(ctx context.Context, e *event.Event) (bool, error) {
	if e.Kind != trigger.ReviewCommented || e.Command.Verb != trigger.Solve {
		return false, nil
	}
	reviews, err := e.API.Reviews(ctx, e.Issue.Number)
	i := slices.IndexFunc(reviews, func(r github.Review) bool { return r.ID == e.Comment.ReviewID })
	if i < 0 {
		return false, err
	}
	if command, mistake := webhook.ParseCommand(reviews[i].Body); command != nil || mistake != nil {
		return command != nil && command.Verb == trigger.Solve, nil
	}
	if reviews[i].State != "changes_requested" {
		return false, nil
	}
	return e.IsUs(ctx, e.Issue.Author)
}

// startFromComment starts a run whose instructions are text from the event's comment.
func startFromComment(ctx context.Context, e *event.Event, request run.Request, text string) (err error) {
	var asked discussion.Asked
	if e.Command == nil || startsWithCommand(e.Comment.Body) {
		asked.Words = markdown.Clean(text)
	} else {
		// Text above the command, such as a quote, is not among its instructions.
		var said string
		if said, asked.Words = markdown.CleanWithEnd(e.Comment.Body, text); !startsWithCommand(said) {
			request.Discussion = []run.Comment{{Author: e.Sender.Login, Body: said}}
		}
	}
	switch c := e.Comment; e.Kind {
	case trigger.ReviewCommented:
		asked.Place = discussion.Place(c.Path, c.StartLine, c.Line)
	case trigger.Reviewed:
		asked.Reviewer = c.Author.Login
	}
	if request.Instructions, err = asked.Instructions(); err != nil {
		return err
	}
	from := record.Origin{ReplyTo: e.Thread()}
	if e.Command != nil && e.Command.Now && request.Instructions != "" {
		return steer(ctx, e, request, from)
	}
	return startRun(ctx, e, e.Intent, request, from)
}

func startsWithCommand(comment string) bool {
	return strings.HasPrefix(strings.ToLower(comment), "/swarm")
}

func startRun(ctx context.Context, e *event.Event, key string, request run.Request, from record.Origin) error {
	if request.Mode == run.ModeReview {
		return review.Start(ctx, e, key, request, from)
	}
	return start.Run(ctx, e, key, request, from)
}
