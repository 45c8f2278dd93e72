// Package render writes what Swarm says on GitHub: a run's comment from start
// to summary, pull request bodies, check outputs and short replies. It turns
// views into Markdown and knows nothing of the API.
package render

import (
	"encoding/json"
	"fmt"
	"strings"

	"swarmbot/internal/text/markdown"
	"swarmbot/internal/text/secret"
	"swarmbot/templates"
)

// maxBytes is below every limit that GitHub sets on a body, with room for a marker.
const maxBytes = 60_000

var (
	progressText   = templates.Text[Progress]("comments/progress.md")
	summaryText    = templates.Text[Outcome]("comments/summary.md")
	planText       = templates.Text[Outcome]("comments/plan.md")
	questionText   = templates.Text[Outcome]("comments/question.md")
	checkText      = templates.Text[Outcome]("comments/check.md")
	checkTitleText = templates.Text[Outcome]("comments/check title")
	cutText        = templates.Text[Run]("comments/cut")
)

// Writer renders texts that hold no secret and fit GitHub's limits.
type Writer struct {
	secrets   *secret.Set
	publicURL string
}

// NewWriter returns a Writer that links runs to their pages under publicURL, if set.
func NewWriter(secrets *secret.Set, publicURL string) *Writer {
	return &Writer{secrets, strings.TrimRight(publicURL, "/")}
}

// Run names a run in a text.
type Run struct {
	ID  string
	URL string // its page on the dashboard, if that has a public address
}

// Run returns the name of the run with the given id.
func (w *Writer) Run(id string) Run {
	if w.publicURL == "" {
		return Run{ID: id}
	}
	return Run{id, w.publicURL + "/runs/" + id}
}

// Progress returns a run's comment while it waits or works.
func (w *Writer) Progress(p Progress) (string, error) { return Render(w, p.Run, progressText, p) }

// Plan returns a run's comment while it waits for approval.
func (w *Writer) Plan(o Outcome) (string, error) { return Render(w, o.Run, planText, o) }

// Summary returns a run's comment once it has ended.
func (w *Writer) Summary(o Outcome) (string, error) { return Render(w, o.Run, summaryText, o) }

// Question returns the comment in which a run asks for input.
func (w *Writer) Question(o Outcome) (string, error) { return Render(w, o.Run, questionText, o) }

// Check returns the output of the check swarm/verify.
func (w *Writer) Check(o Outcome) (title, summary string, err error) {
	if title, err = Render(w, o.Run, checkTitleText, o); err != nil {
		return "", "", err
	}
	summary, err = Render(w, o.Run, checkText, o)
	return title, summary, err
}

// Render returns a text about run, redacted and cut to size. The view must
// survive JSON, which is how each of its strings is reached.
func Render[T any](w *Writer, run Run, text templates.Template[T], view T) (string, error) {
	return renderWithin(w, run, text, view, maxBytes)
}

func renderWithin[T any](w *Writer, run Run, text templates.Template[T], view T, size int) (string, error) {
	// Redact first: a secret that has been escaped or shortened is no longer recognised.
	data, err := json.Marshal(view)
	if err != nil {
		return "", fmt.Errorf("redacting a text: %w", err)
	}
	var clean T
	if err := json.Unmarshal([]byte(w.secrets.Redact(string(data))), &clean); err != nil {
		return "", fmt.Errorf("redacting a text: %w", err)
	}
	body, err := text.Render(clean)
	if err != nil {
		return "", err
	}
	note, err := cutText.Render(run)
	// And again, for one that invisible characters had split.
	return markdown.Cut(w.secrets.Redact(body), size, note), err
}
