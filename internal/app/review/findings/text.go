package findings

import (
	"strings"

	"swarmbot/internal/app/render"
	"swarmbot/internal/github"
	"swarmbot/internal/text/markdown"
	"swarmbot/templates"
)

var (
	noticeText     = templates.Text[notice]("comments/review notice")
	titleText      = templates.Text[Verdict]("comments/review title")
	checkText      = templates.Text[Verdict]("comments/review check")
	summaryText    = templates.Text[Verdict]("comments/review summary")
	reviewText     = templates.Text[reviewView]("comments/review body")
	inlineText     = templates.Text[inlineView]("comments/review comment")
	annotationText = templates.Text[Finding]("comments/review annotation")
	fixText        = templates.Text[Verdict]("prompts/fix-findings.md")
)

// notice is the view of a check that has no verdict. Its first line is the title.
type notice struct {
	render.Run
	Kind   string
	State  github.CheckState
	Number int
	Title  string // of the check that it copies
}

type reviewView struct {
	Verdict
	New        int
	Unthreaded []Finding // new, and without a thread
}

type inlineView struct {
	Finding
	Fits bool // the comment is on all its lines, so its suggestion can be accepted there
}

// Fix returns the finding's suggestion if it is small, and shows all that accepting it would commit.
func (f Finding) Fix() string {
	const mostLines, mostBytes = 10, 2000
	fix := strings.TrimRight(f.Suggestion, "\r\n")
	if strings.Count(fix, "\n") >= mostLines || len(fix) > mostBytes || markdown.Visible(fix) != fix {
		return ""
	}
	return fix
}

// Comment returns the comment of the run that came to v.
func (p Pull) Comment(v Verdict) (string, error) {
	return render.Render(p.Writer, v.Run, summaryText, v)
}

// Instructions returns the request to fix the open findings of v.
func (p Pull) Instructions(v Verdict) (string, error) {
	words, err := render.Render(p.Writer, v.Run, fixText, v)
	return markdown.Visible(words), err
}

func (p Pull) check(v Verdict) (check github.Check, err error) {
	check = github.Check{Name: CheckName, Commit: v.Commit, State: v.State(), DetailsURL: v.URL}
	if check.Title, err = render.Render(p.Writer, v.Run, titleText, v); err != nil {
		return check, err
	}
	for _, f := range v.Open() {
		words, err := render.Render(p.Writer, v.Run, annotationText, f)
		if err != nil {
			return check, err
		}
		a := github.Annotation{Path: f.Path, Line: f.Line, Level: "warning"}
		if a.Title, a.Message, _ = strings.Cut(markdown.Visible(words), "\n"); v.blocks(f) {
			a.Level = "failure"
		}
		check.Annotations = append(check.Annotations, a)
		check.Buttons = []github.Button{{ID: ButtonFix, Label: "Fix these", Description: "Have Swarm fix these findings"}}
	}
	check.Summary, err = render.Render(p.Writer, v.Run, checkText, v)
	return check, err
}
