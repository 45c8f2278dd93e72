package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"text/tabwriter"
	"time"

	"swarmbot/internal/app/review/findings"
	"swarmbot/internal/config"
	"swarmbot/sandbox"
	"swarmbot/templates"
)

// A score is of one review, or the sums of several.
type score struct {
	Task, Status, ID string
	Faults, Found    int
	Findings         int // one that repeats another, or is at no fault's place, is a false alarm
	Reproduced       int // of those that found a fault
	Cost             float64
	Took             time.Duration
}

// scoreOf gives each fault to the first finding at one of its places.
func scoreOf(t task, report findings.Report) score {
	s := score{Task: t.name, Status: report.Conclusion, ID: report.ID, Faults: len(t.faults), Findings: len(report.Findings), Cost: report.CostUSD}
	if report.Error != "" {
		s.Status = string(report.Status)
	}
	unfound := slices.Clone(t.faults)
	for _, f := range report.Findings {
		isAt := func(p place) bool { return p.path == f.Path && p.first <= f.EndLine && f.Line <= p.last }
		if i := slices.IndexFunc(unfound, func(places fault) bool { return slices.ContainsFunc(places, isAt) }); i >= 0 {
			unfound = slices.Delete(unfound, i, i+1)
			if s.Found++; f.Reproduced {
				s.Reproduced++
			}
		}
	}
	return s
}

// FalseAlarms returns how many findings found no fault.
func (s score) FalseAlarms() int { return s.Findings - s.Found }

// Recall returns the share of the faults that were found.
func (s score) Recall() string { return share(s.Found, s.Faults) }

// Precision returns the share of the findings that found a fault.
func (s score) Precision() string { return share(s.Found, s.Findings) }

func share(part, whole int) string {
	if whole == 0 {
		return "-"
	}
	return fmt.Sprintf("%.0f%%", 100*float64(part)/float64(whole))
}

func total(scores []score) (all score) {
	for _, s := range scores {
		all.Faults, all.Found, all.Findings, all.Reproduced = all.Faults+s.Faults, all.Found+s.Found, all.Findings+s.Findings, all.Reproduced+s.Reproduced
		all.Cost, all.Took = all.Cost+s.Cost, all.Took+s.Took
	}
	return all
}

// evaluateReviews gives each task to `swarm review`. With an error it returns the scores so far.
func evaluateReviews(ctx context.Context, swarm string, cfg *config.Server, tasks []task, progress io.Writer) (scores []score, err error) {
	e := &evaluation{swarm: swarm, cfg: cfg, progress: progress}
	if e.scratch, err = os.MkdirTemp("", "swarm-eval-"); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, sandbox.RemoveAll(e.scratch)) }()
	if err := checkHidden(ctx, cfg, e.scratch, tasks); err != nil {
		return nil, err
	}
	for i, t := range tasks {
		// Not under the task's name, which a model could read something into.
		repo := filepath.Join(e.scratch, fmt.Sprint(i), repoDir)
		if err := commitChange(ctx, t, repo); err != nil {
			return scores, fmt.Errorf("%s: %w", t.name, err)
		}
		var report findings.Report
		fmt.Fprintf(progress, "\n== %s: review\n", t.name)
		took, err := e.call(ctx, &report, "review", "--json", "--config", cfg.File, "--repo", repo, "--base", "HEAD~1")
		if err != nil {
			return scores, fmt.Errorf("%s: %w", t.name, err)
		}
		if report.Error != "" {
			fmt.Fprintln(progress, report.Error)
		}
		for _, f := range report.Findings {
			fmt.Fprintf(progress, "%q, line %d: %s: %q\n", f.Path, f.Line, f.Severity, f.Title)
		}
		s := scoreOf(t, report)
		s.Took = took.Round(time.Second)
		scores = append(scores, s)
	}
	return scores, nil
}

// commitChange makes dir a repository with two commits: the task's repo/, and its change/ laid over that.
func commitChange(ctx context.Context, t task, dir string) error {
	if err := commitPart(ctx, t, repoDir, dir); err != nil {
		return err
	}
	changed, err := fs.Sub(t.files, changeDir)
	if err != nil {
		return err
	}
	// CopyFS replaces no file.
	err = fs.WalkDir(changed, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		return os.RemoveAll(filepath.Join(dir, name))
	})
	if err == nil {
		err = os.CopyFS(dir, changed)
	}
	if err != nil {
		return fmt.Errorf("copying %s/: %w", changeDir, err)
	}
	return commitAll(ctx, dir, t.change)
}

type reviewResults struct {
	Config *config.Server
	Scores []score
	Total  score
}

var reviewsText = templates.Text[reviewResults]("terminal/eval-reviews.md")

// printScores prints a line for each review, and then recall, precision and cost.
func printScores(out io.Writer, cfg *config.Server, scores []score) error {
	text, err := reviewsText.Render(reviewResults{cfg, scores, total(scores)})
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\n%s\n", text)
	return table.Flush()
}
