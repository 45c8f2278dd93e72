package run

import (
	"strings"
	"time"
)

// Report is the public JSON form of a run, for `--json` and /api/runs.
type Report struct {
	ID            string          `json:"id"`
	Status        Status          `json:"status"`
	Branch        string          `json:"branch"`
	Summary       string          `json:"summary"`
	Error         string          `json:"error"`
	CostUSD       float64         `json:"cost_usd"`
	BaseFailed    bool            `json:"base_failed"`
	Threads       []ThreadReport  `json:"threads"`
	Commands      []CommandReport `json:"commands"`
	Notes         []string        `json:"notes"`
	BlockedHosts  []string        `json:"blocked_hosts"`
	Tests         TestsReport     `json:"tests"`
	Proof         ProofReport     `json:"proof"`
	Rewritten     []string        `json:"rewritten_files"` // by setup or verify
	CostEstimated bool            `json:"cost_estimated"`
	Findings      []FindingReport `json:"findings"` // that a review reported

	// The caller sets these, for a run that is stored.
	Repo      string    `json:"repo"`
	Number    int       `json:"number"`
	CreatedAt time.Time `json:"created_at,omitzero"`
	URL       string    `json:"url"`
	Kind      Kind      `json:"kind,omitempty"`
	Mode      Mode      `json:"mode,omitempty"`

	Title string `json:"title,omitempty"` // that the script gave
}

// TestsReport is the public JSON form of a TestSummary.
type TestsReport struct {
	Passed      int      `json:"passed"`
	Failed      int      `json:"failed"`
	Skipped     int      `json:"skipped"`
	Known       int      `json:"known_failures"`
	Flaky       []string `json:"flaky"`
	Weakened    []string `json:"weakened"`
	Rewritten   []string `json:"rewritten"`
	NewFailures []string `json:"new_failures"`
	OldFailures []string `json:"old_failures"`
}

// ProofReport is the public JSON form of a Proof.
type ProofReport struct {
	Verdict      ProofVerdict `json:"verdict"`
	Tests        []string     `json:"tests"`
	Unnoticed    []Place      `json:"unnoticed"`
	Untried      int          `json:"untried"`
	CommentsOnly bool         `json:"comments_only"`
}

// list returns a copy that JSON shows as [] when it is empty.
func list[T any](items []T) []T { return append([]T{}, items...) }

// maxReportedOutput is how many bytes of a failing command's output a Report has.
const maxReportedOutput = 4000

// CommandReport is the public JSON form of a setup or verify command.
type CommandReport struct {
	Stage    string  `json:"stage"`
	Line     string  `json:"line"`
	Source   string  `json:"source"`
	OK       bool    `json:"ok"`
	LeftOut  bool    `json:"left_out"` // an added check that fails on the base too
	ExitCode int     `json:"exit_code"`
	Error    string  `json:"error"`
	Output   string  `json:"output"` // its end, if the command failed
	Seconds  float64 `json:"seconds"`
}

func (c Command) report() CommandReport {
	report := CommandReport{
		Stage: c.Stage, Line: c.Line, Source: c.Source, OK: c.OK(), LeftOut: c.LeftOut,
		ExitCode: c.ExitCode, Error: c.Error, Seconds: c.Duration.Round(time.Millisecond).Seconds(),
	}
	if !c.OK() {
		report.Output = strings.ToValidUTF8(c.Output[max(0, len(c.Output)-maxReportedOutput):], "")
	}
	return report
}

// ThreadReport is the public JSON form of a thread.
type ThreadReport struct {
	ID           string   `json:"id"`
	Task         string   `json:"task"`
	OK           bool     `json:"ok"`
	Merged       bool     `json:"merged"`
	Discarded    bool     `json:"discarded"`
	FilesChanged []string `json:"files_changed"`
	Branch       string   `json:"branch"`
}

// FindingReport is the public JSON form of a finding.
type FindingReport struct {
	Path       string        `json:"path"`
	Line       int           `json:"line"`
	EndLine    int           `json:"end_line"`
	Severity   string        `json:"severity"`
	Title      string        `json:"title"`
	Body       string        `json:"body"`
	Suggestion string        `json:"suggestion"`
	Reproduced bool          `json:"reproduced"`
	Test       *Reproduction `json:"test"`
}

// Report returns the public form of f.
func (f Finding) Report() FindingReport {
	return FindingReport{
		Path: f.Path, Line: f.Line, EndLine: f.LastLine(), Severity: f.Severity, Title: f.Title, Body: f.Body,
		Suggestion: f.Suggestion, Reproduced: f.Reproduced(), Test: f.Test,
	}
}

// Report returns the public form of the result of run id.
func (r Result) Report(id string) Report {
	report := Report{
		ID: id, Status: r.Status, Branch: r.Branch, Title: r.Title, Summary: r.Summary, Error: r.Error,
		CostUSD: r.CostUSD, CostEstimated: r.CostEstimated, BaseFailed: r.BaseFailed, Threads: []ThreadReport{},
		Commands: []CommandReport{}, Notes: []string{}, BlockedHosts: list(r.Blocked), Rewritten: []string{}, Findings: []FindingReport{},
	}
	tests, proof := r.Tests(), r.Proof()
	report.Tests = TestsReport{
		Passed: tests.Passed, Failed: tests.Failed, Skipped: tests.Skipped, Known: tests.Known,
		Flaky: list(tests.Flaky), Weakened: tests.WeakenedNames(), Rewritten: list(tests.Rewritten),
		NewFailures: list(tests.NewFailures), OldFailures: list(tests.OldFailures),
	}
	report.Proof = ProofReport{
		Verdict: proof.Verdict, Tests: list(proof.Tests), Unnoticed: list(proof.Unnoticed), Untried: proof.Untried, CommentsOnly: proof.CommentsOnly,
	}
	if r.Check != nil {
		report.Rewritten = append(list(r.Check.Unsettled), r.Check.Rewritten...)
		report.Notes = append(report.Notes, r.Check.Notes...)
		for _, c := range r.Check.Commands {
			report.Commands = append(report.Commands, c.report())
		}
	}
	if r.Question != "" {
		report.Summary = r.Question
	}
	for _, f := range r.Findings {
		report.Findings = append(report.Findings, f.Report())
	}
	for _, t := range r.Threads {
		report.Threads = append(report.Threads, ThreadReport{
			ID: t.ID, Task: t.Task, OK: t.OK, Merged: t.Merged, Discarded: t.Discarded,
			FilesChanged: list(t.Files), Branch: t.Branch,
		})
	}
	return report
}
