package findings

import (
	"maps"

	"swarmbot/internal/run"
	"swarmbot/internal/text/markdown"
	"swarmbot/templates"
)

var terminalText = templates.Text[Verdict]("terminal/review.md")

// Report is the public JSON form of a review, for `swarm review --json`.
type Report struct {
	run.Report
	Conclusion string              `json:"conclusion"` // of the check: success, failure or cancelled
	Base       string              `json:"base"`
	Commit     string              `json:"commit"`
	Findings   []run.FindingReport `json:"findings"`
	Unreviewed Groups              `json:"unreviewed"`
	Skipped    Groups              `json:"skipped"`
	LostTests  []run.Weakened      `json:"lost_tests"`
}

// Report returns the public form of v.
func (v Verdict) Report() Report {
	report := Report{
		Report: v.Result.Report(v.ID), Conclusion: string(v.State()), Base: v.MergeBase, Commit: v.Commit,
		Findings: []run.FindingReport{}, Unreviewed: Groups{}, Skipped: Groups{}, LostTests: append([]run.Weakened{}, v.LostTests()...),
	}
	maps.Copy(report.Unreviewed, v.Unreviewed)
	maps.Copy(report.Skipped, v.Skipped)
	for _, f := range v.All {
		report.Findings = append(report.Findings, f.Report())
	}
	return report
}

// Describe returns v for a terminal, with nothing in it that could steer one.
func (v Verdict) Describe() (string, error) {
	described, err := terminalText.Render(v)
	return markdown.Visible(described), err
}
