package event

import (
	"context"

	"swarmbot/internal/app/record"
)

// Subject is the event's issue or pull request as it is now.
type Subject struct {
	Open   bool
	Labels []string
	Root   int // itself or, for a pull request of ours, where that was asked for; see also store.Run.OfSchedule
}

// ReadSubject asks GitHub, since a delivery may be late.
func (e *Event) ReadSubject(ctx context.Context) (Subject, error) {
	number := e.Issue.Number
	if !e.Issue.IsPull {
		issue, err := e.API.Issue(ctx, number)
		if err == nil && issue.Author.Bot {
			number, err = e.Store.RootOfIssue(ctx, e.Repo.ID, number)
		}
		return Subject{issue.Open, issue.Labels, number}, err
	}
	pr, err := e.API.PullRequest(ctx, number)
	if err != nil {
		return Subject{}, err
	}
	opener, found, err := record.Opener(ctx, e.Store, e.Repo.ID, pr)
	if found && opener.OfSchedule() {
		number = opener.Root
	} else if found {
		number = opener.Number
	}
	return Subject{pr.Open, pr.Labels, number}, err
}
