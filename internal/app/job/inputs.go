package job

import (
	"context"

	"swarmbot/internal/app/render"
)

// addInputs adds to a view what became of the run's messages, and which of its attachments no model has seen.
func (j *Job) addInputs(ctx context.Context, view *render.Outcome) error {
	attachments, err := j.Store.Attachments(ctx, j.ID)
	if err != nil {
		return err
	}
	for _, a := range attachments {
		if a.Problem != "" {
			view.Unread = append(view.Unread, a)
		}
	}
	messages, err := j.Store.Messages(ctx, j.ID)
	for _, m := range messages {
		view.Messages = append(view.Messages, render.Message{Message: m.Message, Heard: m.Heard, Held: !m.Heard && m.FollowUp == "" && j.Cancelled()})
	}
	return err
}
