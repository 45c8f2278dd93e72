package render

import (
	"time"

	"swarmbot/internal/config"
	"swarmbot/templates"
)

type scheduleView struct {
	config.Schedule
	Started time.Time
}

var scheduleText = templates.Text[scheduleView]("comments/schedule.md")

// ScheduleIssue returns the body of a schedule's issue, given the summary or the plan of its latest run.
func (w *Writer) ScheduleIssue(s config.Schedule, started time.Time, summary string) (string, error) {
	const room = 4500 // beside a summary of maxBytes
	heading, err := renderWithin(w, Run{}, scheduleText, scheduleView{s, started.UTC()}, room)
	return heading + "\n\n" + summary, err
}
