// Package progress shows a run on a terminal: each finished step as a line and,
// where the cursor can move, what is under way beneath them.
package progress

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"swarmbot/internal/run"
	"swarmbot/internal/text"
	"swarmbot/internal/text/markdown"
	"swarmbot/internal/text/message"
)

// Display writes a run's progress.
type Display struct {
	out  io.Writer
	size func() (columns, rows int) // nil unless out is a terminal

	mu      sync.Mutex
	state   run.State
	doing   map[string]string // each thread's latest step
	planned bool              // the cells are a planner's, not a recipe's
	drawn   int               // live lines on the screen
	timer   *time.Timer
}

// New returns a display on out. Close it before writing anything else there.
func New(out io.Writer) *Display {
	d := &Display{out: out, doing: map[string]string{}}
	if f, ok := out.(*os.File); ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" {
		d.size = func() (int, int) {
			columns, rows, err := term.GetSize(int(f.Fd()))
			if err != nil || columns == 0 {
				return 80, 24
			}
			return columns, rows
		}
	}
	return d
}

// Observe takes an event and the state that it led to.
func (d *Display) Observe(e run.Event, state run.State) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if e.Step != nil {
		d.doing[e.Step.Thread] = strings.TrimSpace(e.Step.Tool + " " + text.Headline(e.Step.Text, 200))
	}
	d.planned = d.planned || e.Turn != nil
	line := d.describe(e)
	d.state = state
	d.draw(line)
}

// Say writes a line of the caller's own.
func (d *Display) Say(line string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.draw(line)
}

// Close removes the live lines.
func (d *Display) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.state = run.State{}
	d.draw("")
}

// draw writes line, if there is one, and the live lines after it.
func (d *Display) draw(line string) {
	var screen strings.Builder
	if d.drawn > 0 {
		fmt.Fprintf(&screen, "\r\x1b[%dA\x1b[J", d.drawn)
	}
	if line != "" {
		screen.WriteString(markdown.Visible(line) + "\n")
	}
	if d.size != nil {
		columns, rows := d.size()
		live := d.live()
		live = live[:min(len(live), max(rows-2, 1))]
		for _, line := range live {
			// Dim, and with wrapping off: wide characters must not take a second row.
			screen.WriteString("\x1b[2m\x1b[?7l" + text.Headline(markdown.Visible(line), columns-1) + "\x1b[?7h\x1b[0m\n")
		}
		if d.drawn = len(live); d.timer != nil {
			d.timer.Stop()
		}
		if d.drawn > 0 {
			d.timer = time.AfterFunc(time.Second, func() { d.Say("") })
		}
	}
	_, _ = io.WriteString(d.out, screen.String()) // progress is not worth failing for
}

func (d *Display) live() []string {
	if d.state.Phase == "" || d.state.Result != nil {
		return nil
	}
	lines := []string{fmt.Sprintf("%s… %s", d.state.Phase, since(d.state.Started))}
	for _, t := range d.state.Agents() {
		if !t.Started.IsZero() && !t.Done() {
			lines = append(lines, fmt.Sprintf("%s %s %s › %s", t.ID, since(t.Started), text.Headline(t.Task, 40), d.doing[t.ID]))
		}
	}
	return lines
}

func since(t time.Time) time.Duration { return time.Since(t).Round(time.Second) }

// describe returns the line for an event that is not yet in d.state, if it
// deserves one. Plain output also gets what a terminal shows as live lines.
func (d *Display) describe(e run.Event) string {
	before, plain := d.state, d.size == nil
	switch {
	case e.Thread != nil:
		was, _ := before.Thread(e.Thread.ID)
		return describeThread(*e.Thread, was, plain)
	case e.Exploration != nil:
		return describeExploration(e.Exploration.Thread, plain)
	case e.Check != nil:
		var lines []string
		for _, c := range e.Check.Commands {
			verdict := "passed"
			if c.LeftOut {
				verdict = "left out"
			} else if !c.OK() {
				verdict = "FAILED"
			}
			lines = append(lines, fmt.Sprintf("%s (%s) %s: %s", c.Stage, e.Check.Subject, verdict, text.Headline(c.Line, 100)))
		}
		return strings.Join(lines, "\n")
	case e.Cell != nil && !d.planned:
		// Nobody else reads what a recipe prints. Its traceback is in the result.
		printed, _, _ := strings.Cut(e.Cell.Output, "Traceback (most recent call last):")
		return strings.TrimRight(printed, "\n")
	case e.Cell != nil && e.Cell.Failed:
		output := strings.TrimSpace(e.Cell.Output)
		return fmt.Sprintf("cell %d failed: %s", e.Cell.Number, text.Headline(output[strings.LastIndex(output, "\n")+1:], 200))
	case e.Wait != nil:
		return message.Render("terminal/wait", e.Wait)
	case e.Blocked != "":
		return "blocked a connection to " + e.Blocked
	case e.Note != "":
		return e.Note
	case plain && e.Phase != "" && e.Phase != before.Phase:
		return string(e.Phase)
	}
	return ""
}

func describeExploration(t run.Thread, plain bool) string {
	if t.OK {
		return t.ID + " answered"
	}
	return describeThread(t, run.Thread{}, plain)
}

func describeThread(t, was run.Thread, plain bool) string {
	switch {
	case t.Merged && !was.Merged:
		return t.ID + " merged"
	case t.Discarded && !was.Discarded:
		return t.ID + " discarded"
	case len(t.Conflicts) > len(was.Conflicts):
		return t.ID + " clashes in " + text.Headline(strings.Join(t.Conflicts, ", "), 200)
	case t.Done() && !was.Done() && t.OK:
		return fmt.Sprintf("%s finished, files changed: %d", t.ID, len(t.Files))
	case t.Done() && !was.Done():
		return t.ID + " failed: " + text.Headline(t.Error, 200)
	case plain && !t.Started.IsZero() && was.Started.IsZero():
		return t.ID + " started: " + text.Headline(t.Task, 100)
	}
	return ""
}
