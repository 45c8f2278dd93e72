package render

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"

	"swarmbot/templates"
)

// The body of a pull request has three parts: a status line, the description, and a report.
// The mark before the report has digests of the last two as Swarm wrote them. So a later run
// can tell which one a person has edited, whatever became of the run that wrote it.

const (
	reportFormat = "<!-- swarm:report %s %s -->%s<!-- swarm:end -->"

	maxDescription = 30_000 // bytes, with its escapes
	minReport      = 1000   // even beside a person's very long description
)

var (
	statusText      = templates.Text[Outcome]("comments/status.md")
	staleText       = templates.Text[Outcome]("comments/stale")
	descriptionText = templates.Text[Outcome]("comments/description")
	reportText      = templates.Text[Outcome]("comments/pull_request.md")
	filesText       = templates.Text[Outcome]("comments/files")

	statusLine  = regexp.MustCompile(`\*\*\p{So}.*<!-- swarm:status -->`) // without what a person typed before it
	reportBlock = regexp.MustCompile(`(?s)<!-- swarm:report (\w+) (\w+) -->(.*)<!-- swarm:end -->`)
	fileList    = regexp.MustCompile(`(?m)^<details><summary>\d+ files? changed \(.*\n(?:\r?\n|- .*\n)*</details>`)
)

// Fate is what became of a title or a description that a run wrote. It is empty if there was no use for one.
type Fate string

// The fates of a text.
const (
	Written Fate = "written" // the pull request has it
	Kept    Fate = "kept"    // the pull request keeps what a person wrote
)

// Wording says what became of a run's title and description.
type Wording struct {
	Pull               int
	Title, Description Fate
}

// pullBody is the body of a pull request of ours, in its parts.
type pullBody struct {
	before, report, after           string // before has the status line and the description
	descriptionDigest, reportDigest string
}

func splitBody(body string) (_ pullBody, ok bool) {
	at := reportBlock.FindStringSubmatchIndex(body)
	if at == nil {
		return pullBody{before: body}, false
	}
	return pullBody{
		before: body[:at[0]], report: body[at[6]:at[7]], after: body[at[1]:],
		descriptionDigest: body[at[2]:at[3]], reportDigest: body[at[4]:at[5]],
	}, true
}

func (b pullBody) String() string {
	return b.before + fmt.Sprintf(reportFormat, b.descriptionDigest, b.reportDigest, b.report) + b.after
}

// description includes whatever a person has added above or below Swarm's parts.
func (b pullBody) description() string {
	return strings.TrimSpace(withStatus(b.before, "") + b.after)
}

// digest ignores the line ends, which GitHub's editor changes.
func digest(part string) string {
	return fmt.Sprintf("%.6x", sha256.Sum256([]byte(strings.TrimSpace(strings.ReplaceAll(part, "\r\n", "\n")))))
}

func withStatus(body, status string) string {
	at := statusLine.FindStringIndex(body)
	if at == nil {
		return body
	}
	return body[:at[0]] + status + body[at[1]:]
}

// HasParts reports whether the body of a pull request has the marks that [Writer.Revise] goes by.
func HasParts(body string) bool { return reportBlock.MatchString(body) }

// DescriptionIn returns the body of a pull request without the status line and the report that Swarm added.
func DescriptionIn(body string) string {
	b, _ := splitBody(body)
	return b.description()
}

// PullRequest returns the body of the pull request that a run opens.
func (w *Writer) PullRequest(o Outcome) (string, error) {
	var b pullBody
	status, err := w.status(o)
	if err != nil {
		return "", err
	}
	description, err := w.part(descriptionText, o, maxDescription)
	if err != nil {
		return "", err
	}
	b.setDescription(status, description)
	err = w.setReport(&b, o)
	return b.String(), err
}

// status renders the status line. The name of a test in it must not count as the report's mark.
func (w *Writer) status(o Outcome) (string, error) {
	line, err := Render(w, o.Run, statusText, o)
	return strings.ReplaceAll(line, "<!-- swarm:report", "<!-- Swarm:report"), err
}

// part renders a part of a body. Code in it may quote a mark, which must not count as one.
func (w *Writer) part(text templates.Template[Outcome], o Outcome, size int) (string, error) {
	part, err := renderWithin(w, o.Run, text, o, size)
	return strings.ReplaceAll(part, "<!-- swarm:", "<!-- Swarm:"), err
}

func (b *pullBody) setDescription(status, description string) {
	b.before, b.descriptionDigest = strings.TrimSpace(status+"\n\n"+description)+"\n\n", digest(description)
}

func (w *Writer) setReport(b *pullBody, o Outcome) error {
	const marks = 100
	report, err := w.part(reportText, o, max(maxBytes-len(b.before)-len(b.after)-marks, minReport))
	b.report, b.reportDigest = "\n\n"+report+"\n\n", digest(report)
	return err
}

// Revise returns the body of a pull request of ours after a later run, or a later attempt, and what
// became of that one's description. A part that a person has edited stays as it is, except that
// the status line and the list of files are always those of the latest commit.
func (w *Writer) Revise(body string, o Outcome) (_ string, fate Fate, err error) {
	b, hasParts := splitBody(body)
	stale, err := staleText.Render(o)
	if err != nil {
		return "", "", err
	}
	description, err := w.part(descriptionText, o, maxDescription)
	if err != nil {
		return "", "", err
	}
	status := statusLine.FindString(b.before)
	switch unedited := hasParts && digest(b.description()) == b.descriptionDigest; {
	case !o.Describes && !o.Opened:
	case unedited && description != "":
		fate = Written
		b.setDescription(strings.Replace(status, " "+stale, "", 1), description)
	case strings.Contains(strings.ReplaceAll(b.before, "\r\n", "\n"), description):
		fate = Written
	default:
		fate = Kept
	}

	if o.Head != "" {
		o.Stale = fate != Written
		if status, err = w.status(o); err != nil {
			return "", "", err
		}
		b.before = withStatus(b.before, status)
		switch {
		case !hasParts:
			b.before, err = w.withFiles(b.before, o)
		case digest(b.report) != b.reportDigest:
			b.report, err = w.withFiles(b.report, o)
		default:
			err = w.setReport(&b, o)
		}
	}
	if !hasParts {
		return b.before, fate, err
	}
	return b.String(), fate, err
}

// withFiles returns text with its list of files brought up to o.
func (w *Writer) withFiles(text string, o Outcome) (string, error) {
	lists := fileList.FindAllStringIndex(text, -1)
	if len(lists) == 0 || o.PullFiles == nil {
		return text, nil
	}
	files, err := Render(w, o.Run, filesText, o)
	last := lists[len(lists)-1] // a model's words come before it
	return text[:last[0]] + files + text[last[1]:], err
}
