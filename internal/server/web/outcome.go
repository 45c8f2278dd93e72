package web

import (
	"swarmbot/internal/app/record"
	"swarmbot/internal/app/review/findings"
	"swarmbot/internal/run"
)

// reviewed is what a review found. It is not the check's conclusion, which writers can change afterwards.
type reviewed struct {
	Findings, Reproduced int
	Worst                string // the highest severity
	OfWorst              int    // how many have it
	Earlier              int    // the findings of earlier reviews that were open when it began
}

// reviewOf returns nil unless r is a review that has ended, with findings or with none to report.
func reviewOf(r record.Record) *reviewed {
	result := r.Result
	if r.Request.Mode != run.ModeReview || result == nil || result.Status != r.Status || r.Status != run.NoChanges && len(result.Findings) == 0 {
		return nil
	}
	review, severities := reviewed{Findings: len(result.Findings)}, map[string]int{}
	for _, f := range result.Findings {
		if severities[f.Severity]++; f.Reproduced() {
			review.Reproduced++
		}
	}
	for _, severity := range findings.Severities {
		if n := severities[severity]; n > 0 {
			review.Worst, review.OfWorst = severity, n
		}
	}
	for _, f := range r.Known {
		if f.DismissedBy == "" {
			review.Earlier++
		}
	}
	return &review
}

// rewordedOf returns the parts of a pull request that r replaced, if it changed no code.
func rewordedOf(r record.Record) (parts []string) {
	if r.Status == run.NoChanges && r.Retitled {
		parts = append(parts, "title")
	}
	if r.Status == run.NoChanges && r.Redescribed {
		parts = append(parts, "description")
	}
	return parts
}
