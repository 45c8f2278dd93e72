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
	Conclusion string          `json:"conclusion"` // of the check: success, failure or cancelled
	Base       string          `json:"base"`
	Commit     string          `json:"commit"`
	Findings   []FindingReport `json:"findings"`
	Unreviewed Groups          `json:"unreviewed"`
	Skipped    Groups          `json:"skipped"`
	LostTests  []run.Weakened  `json:"lost_tests"`
}

// FindingReport is the public JSON form of a finding.
type FindingReport struct {
	Path       string            `json:"path"`
	Line       int               `json:"line"`
	EndLine    int               `json:"end_line"`
	Severity   string            `json:"severity"`
	Title      string            `json:"title"`
	Body       string            `json:"body"`
	Suggestion string            `json:"suggestion"`
	Reproduced bool              `json:"reproduced"`
	Test       *run.Reproduction `json:"test"`
}

// Report returns the public form of v.
func (v Verdict) Report() Report {
	report := Report{
		Report: v.Result.Report(v.ID), Conclusion: string(v.State()), Base: v.MergeBase, Commit: v.Commit,
		Findings: []FindingReport{}, Unreviewed: Groups{}, Skipped: Groups{}, LostTests: append([]run.Weakened{}, v.LostTests()...),
	}
	maps.Copy(report.Unreviewed, v.Unreviewed)
	maps.Copy(report.Skipped, v.Skipped)
	for _, f := range v.All {
		report.Findings = append(report.Findings, FindingReport{
			Path: f.Path, Line: f.Line, EndLine: f.LastLine(), Severity: f.Severity, Title: f.Title, Body: f.Body,
			Suggestion: f.Suggestion, Reproduced: f.Reproduced(), Test: f.Test,
		})
	}
	return report
}

// Describe returns v for a terminal, with nothing in it that could steer one.
func (v Verdict) Describe() (string, error) {
	described, err := terminalText.Render(v)
	return markdown.Visible(described), err
}
