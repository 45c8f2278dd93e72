package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"swarmbot/internal/llm"
	"swarmbot/internal/llm/picture"
	"swarmbot/internal/run"
	"swarmbot/internal/text/message"
	"swarmbot/sandbox"
)

// attachmentsDir is where an agent's jail has the attachments, outside the worktree.
const attachmentsDir = "/tmp/attachments"

// Inbox has a run's attachments, and the messages that people send it.
type Inbox interface {
	Messages(ctx context.Context, after int) []run.Message
	Attachments(ctx context.Context) []run.Attachment
}

// Images returns the images among attachments, for a model.
func Images(attachments []run.Attachment) (images []llm.Image) {
	for _, a := range attachments {
		if a.IsImage() {
			label := message.Render("agents/image-attached", a.URL)
			images = append(images, llm.Image{Label: label, Picture: picture.Picture{Type: a.Type, Data: a.Data}})
		}
	}
	return images
}

// delivered is how much of the inbox an agent has been given.
type delivered struct {
	begun       bool
	lastMessage int
	attachments []string // by address
}

type inputsView struct {
	Dir         string
	Attachments []run.Attachment
	Messages    []run.Message
}

// news returns what the agent has not had of the inbox, as a message that may be
// empty, and puts the attachments into its jail.
func (s *Session) news(ctx context.Context, jail *sandbox.Jail) (llm.Message, error) {
	inbox, had := s.assignment.Inbox, &s.delivered
	if inbox == nil {
		return llm.Message{}, nil
	}
	view := inputsView{Dir: attachmentsDir, Messages: inbox.Messages(ctx, had.lastMessage)}
	if had.begun && len(view.Messages) == 0 {
		return llm.Message{}, nil
	}
	had.begun = true
	for _, m := range view.Messages {
		had.lastMessage = m.Number
		s.record("message from "+m.By, m.Text, "")
	}
	for _, a := range inbox.Attachments(ctx) {
		linked := slices.ContainsFunc(view.Messages, func(m run.Message) bool { return strings.Contains(m.Text, a.URL) })
		if a.Late && !linked || slices.Contains(had.attachments, a.URL) {
			continue
		}
		if a.Problem == "" {
			if err := jail.WriteFile(ctx, attachmentsDir+"/"+a.Name, a.Data); err != nil {
				return llm.Message{}, fmt.Errorf("giving the agent an attachment: %w", err)
			}
		}
		had.attachments, view.Attachments = append(had.attachments, a.URL), append(view.Attachments, a)
	}
	return llm.Message{Text: message.Render("agents/inputs", view), Images: Images(view.Attachments)}, nil
}

// hasNews reports whether a message has come that the agent has not had.
func (s *Session) hasNews(ctx context.Context) bool {
	return s.assignment.Inbox != nil && len(s.assignment.Inbox.Messages(ctx, s.delivered.lastMessage)) > 0
}

// programPrompt returns the prompt of an agent that reads it once, and opens its images by itself.
func (s *Session) programPrompt(ctx context.Context, jail *sandbox.Jail) (string, error) {
	news, err := s.news(ctx, jail)
	if len(news.Images) > 0 {
		s.roster.models.OfferImages(s.choice.model)
	}
	return strings.TrimSpace(s.prompt + "\n\n" + news.Text), err
}
