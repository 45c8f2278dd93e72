package start

import (
	"context"
	"slices"

	"swarmbot/internal/app/discussion"
	"swarmbot/internal/app/event"
	"swarmbot/internal/app/record"
	"swarmbot/internal/app/render"
	"swarmbot/internal/run"
	"swarmbot/internal/text/markdown"
)

// freeze completes request with what the page showed at the trigger. Title and
// body come from the delivery, which no later edit can change.
func freeze(ctx context.Context, e *event.Event, earlier []record.Record, request *run.Request, from *record.Origin) (err error) {
	request.Kind = run.KindIssue
	body := e.Issue.Body
	if e.Issue.IsPull {
		request.Kind = run.KindPullRequest
		if e.Issue.Author.Bot {
			body = render.DescriptionIn(body)
		}
	}
	request.Repo, request.RepoURL, request.Number = e.Repo.FullName(), e.Repo.URL, e.Issue.Number
	request.Title, request.Body = markdown.Visible(e.Issue.Title), markdown.Clean(body)
	request.Labels, request.Author = e.Issue.Labels, e.Issue.Author.Login

	scope := discussion.Scope{
		Number: e.Issue.Number, PullRequest: e.Issue.IsPull, Author: request.Author,
		At: e.At, Trigger: e.Comment.ID, Thread: e.Thread(), Results: map[string]string{},
	}
	if e.Comment.ID != 0 {
		scope.Asker = e.Sender.Login
	}
	for _, r := range earlier {
		if r.Status.Finished() {
			if scope.Results[r.CommentKey()], err = discussion.Digest(*r.Result); err != nil {
				return err
			}
		}
	}
	page, err := discussion.Read(ctx, e.API, scope)
	if err != nil {
		return err
	}
	request.Discussion = append(page, request.Discussion...)
	// A result whose comment was deleted, or is in another thread, is added later, as background.
	for _, r := range earlier {
		if slices.ContainsFunc(request.Discussion, func(c run.Comment) bool { return c.Body == scope.Results[r.CommentKey()] }) {
			from.Knows = append(from.Knows, r.ID)
		}
	}
	// A secret in a hidden part reaches no model, but it is there for anyone to read.
	request.Redacted = request.Redacted || e.Secrets.Contains([]byte(e.Issue.Body+"\n"+e.Comment.Body))
	request.Redact(e.Secrets.RedactOwn)
	return nil
}
