package planner

import (
	"slices"
	"strings"
	"unicode/utf8"

	"swarmbot/internal/project/convention"
	"swarmbot/internal/run"
	"swarmbot/internal/text"
	"swarmbot/internal/text/message"
	"swarmbot/orchestrator/internal/excerpt"
	"swarmbot/orchestrator/internal/gate"
	"swarmbot/orchestrator/internal/script"
	"swarmbot/templates"
)

// Brief is what the planner is told before its first turn.
type Brief struct {
	script.Material
	Context string    // the script's variable, of which only the size is shown
	Setup   run.Check // on the base
	Changes bool      // the run may start threads
	Carried bool      // the integration head began with an earlier run's work
	Tools   string    // their reference
	Verify  []string
	Models  []string

	Conventions convention.Conventions
}

type openingView struct {
	script.Material
	Size         int
	Preview      string // of the paths or, if there is one, of the diff
	Description  string // of Swarm's pull request, unless the request shows it
	SetupFailure string
	Carried      bool
}

type feedbackView struct {
	Truncated bool
	Cells     []run.Cell
	Restarted bool
	Skipped   int
	Repeated  bool // the turn before had the same reply and the same output
	TurnsLeft int
}

type agentRequestView struct {
	run.Request
	Target string
}

var (
	agentText    = templates.Text[agentRequestView]("prompts/agent-request.md")
	undoneText   = templates.Text[[]run.Thread]("prompts/undone")
	printedText  = templates.Text[[]run.Cell]("prompts/printed")
	systemText   = templates.Text[Brief]("prompts/planner.md")
	openingText  = templates.Text[openingView]("prompts/opening.md")
	feedbackText = templates.Text[feedbackView]("prompts/feedback.md")
	soFarText    = templates.Text[[]run.Thread]("prompts/so-far.md")
)

// opening renders the first prompt: the request in full, the rest in part.
func (b Brief) opening() (prompt string, err error) {
	const (
		previewPaths = 200
		previewDiff  = 24_000 // bytes
	)
	view := openingView{
		Material: b.Material,
		Carried:  b.Carried,
		Size:     utf8.RuneCountInString(b.Context),
		Preview:  text.Cut(strings.Join(b.Files[:min(len(b.Files), previewPaths)], "\n"), 40*previewPaths),
	}
	view.Request.Discussion = shortened(b.Request.Discussion)
	if b.Diff != "" {
		view.Preview = excerpt.Diff(b.Diff, previewDiff)
	}
	if pull := b.Request.Pull; pull != nil && (pull.Title != b.Request.Title || !strings.Contains(b.Request.Body, pull.Description)) {
		view.Description = strings.TrimSpace(pull.Title + "\n\n" + pull.Description)
	}
	if !b.Setup.OK() {
		if view.SetupFailure, err = gate.Report(b.Setup); err != nil {
			return "", err
		}
	}
	return openingText.Render(view)
}

// shortened returns as much of a discussion as a prompt shows. That includes its
// start, which in a follow-up is the issue that the pull request is for.
func shortened(discussion []run.Comment) []run.Comment {
	const first, last, longest = 5, 25, 4000
	discussion = slices.Clone(discussion)
	if between := len(discussion) - first - last; between > 1 {
		note := run.Comment{Author: "Swarm", Body: message.Render("prompts/comments-left-out", between)}
		discussion = slices.Replace(discussion, first, first+between, note)
	}
	for i := range discussion {
		discussion[i].Body = text.Middle(discussion[i].Body, longest)
	}
	return discussion
}

// RequestForAgents returns the section of an agent's prompt that has the request, as the planner
// is shown it. On a pull request, target is the commit of its base branch.
func RequestForAgents(request run.Request, target string) (string, error) {
	request.Discussion = shortened(request.Discussion)
	return agentText.Render(agentRequestView{request, target})
}

// withUndone adds to a prompt what the agents of threads did not do, where it lacks
// that: a cell's output may be cut, and a script may not print a result at all.
func withUndone(prompt string, threads []run.Thread) (string, error) {
	threads = slices.DeleteFunc(threads, func(t run.Thread) bool { return t.Discarded || strings.Contains(prompt, t.Undone) })
	undone, err := undoneText.Render(threads)
	return strings.TrimSpace(prompt + "\n\n" + undone), err
}

// withPrinted puts before a round's prompt what the cells that led to it printed.
func withPrinted(prompt string, cells []run.Cell) (string, error) {
	printed, err := printedText.Render(cells)
	return strings.TrimSpace(printed + "\n\n" + prompt), err
}

// withWorkSoFar adds to an attempt's first prompt the work that the conversation
// may not show: a retry or a failed replay drops turns, but not their threads.
func withWorkSoFar(prompt string, threads []run.Thread) (string, error) {
	if len(threads) == 0 {
		return prompt, nil
	}
	soFar, err := soFarText.Render(threads)
	return prompt + "\n\n" + soFar, err
}
