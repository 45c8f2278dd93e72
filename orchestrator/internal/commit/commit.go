// Package commit writes a run's commits.
package commit

import (
	"cmp"
	"context"
	"regexp"
	"strings"

	"swarmbot/internal/git/repo"
	"swarmbot/internal/run"
	"swarmbot/internal/text"
	"swarmbot/internal/text/markdown"
	"swarmbot/internal/text/secret"
	"swarmbot/templates"
)

const (
	maxSubject = 300    // characters; only a sentence that never ends is cut
	maxBody    = 10_000 // bytes
)

type messageView struct {
	Subject, Body, Run string
	SignOff            *repo.Identity
}

var (
	messageText = templates.Text[messageView]("prompts/commit.md")

	// trailer matches the lines that credit somebody or name a run. Only Swarm writes those.
	trailer = regexp.MustCompile(`(?im)^(?:[a-z-]+-by|swarm-run) *:.*\n?`)
)

// ByRun reports whether a commit's message is one that a run wrote.
func ByRun(c repo.Commit) bool { return strings.Contains(c.Message, "\nSwarm-Run: ") }

// Writer writes the commits of one run.
type Writer struct {
	Objects *repo.Repo
	Secrets *secret.Set
	Author  repo.Identity
	RunID   string
	SignOff bool
}

// MessageOf returns the message for a thread's change: the one that the script
// or the agent gave, or else the first sentence of its task.
func (w Writer) MessageOf(t run.Thread) string {
	return cmp.Or(t.Message, strings.TrimSuffix(text.FirstSentence(w.Secrets.Redact(t.Task)), "."))
}

// Clean returns a model's message without secrets, trailers and what GitHub would act on.
func (w Writer) Clean(message string) string {
	subject, body, _ := strings.Cut(strings.TrimSpace(w.Secrets.Redact(markdown.Visible(message))), "\n")
	body = trailer.ReplaceAllString(body, "")
	message = text.Headline(subject, maxSubject) + "\n\n" + strings.TrimLeft(text.Sentences(body, maxBody), "\n")
	return strings.TrimSpace(markdown.Plain(message))
}

// Write commits tree, with message and the run's trailers.
func (w Writer) Write(ctx context.Context, tree, message string, parents ...string) (string, error) {
	view := messageView{Run: w.RunID}
	view.Subject, view.Body, _ = strings.Cut(w.Clean(message), "\n\n")
	author := repo.Identity{Name: cmp.Or(w.Author.Name, "Swarm"), Email: cmp.Or(w.Author.Email, "swarm@localhost")}
	if w.SignOff {
		view.SignOff = &author
	}
	message, err := messageText.Render(view)
	if err != nil {
		return "", err
	}
	return w.Objects.Commit(ctx, repo.Commit{Tree: tree, Parents: parents, Message: message + "\n", Author: author})
}

// WriteBundled is Write for a commit that goes into the journal. The bundle
// lacks only the first parent's history: a resume may not have the others.
func (w Writer) WriteBundled(ctx context.Context, tree, message string, parents ...string) (commit string, bundle []byte, err error) {
	if commit, err = w.Write(ctx, tree, message, parents...); err != nil {
		return "", nil, err
	}
	bundle, err = w.Objects.Bundle(ctx, commit, parents[0])
	return commit, bundle, err
}
