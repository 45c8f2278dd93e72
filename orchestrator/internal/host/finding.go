package host

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"

	"swarmbot/internal/run"
	"swarmbot/internal/text"
	"swarmbot/internal/tools"
	"swarmbot/templates"
)

var reproductionText = templates.Text[run.Reproduction]("prompts/reproduction")

var testParams = tools.Tool{Name: "test", Params: []tools.Param{
	{Name: "path", Type: tools.String, Required: true},
	{Name: "content", Type: tools.String, Required: true},
	{Name: "command", Type: tools.String, Required: true},
}}

func (r runTools) reportFinding(ctx context.Context, args tools.Args) (string, error) {
	f := run.Finding{
		Path: strings.TrimPrefix(path.Clean(args.String("path")), "/"), Line: max(args.Int("line"), 1), Severity: args.String("severity"),
		Title:      cmp.Or(text.Headline(args.String("title"), 200), "Untitled finding"),
		Body:       text.Middle(args.String("body"), maxText),
		Suggestion: args.String("suggestion"),
	}
	if end := args.Int("end_line"); end > f.Line {
		f.EndLine = end
	} else if end != 0 && end < f.Line {
		return "", fmt.Errorf("end_line %d is before line %d", end, f.Line)
	}
	var test *run.TestFile
	if given := args.Dict("test"); given != nil {
		if err := testParams.Check(given); err != nil {
			return "", fmt.Errorf("in test: %w", err)
		}
		test = &run.TestFile{Path: given.String("path"), Content: given.String("content"), Command: given.String("command")}
	}
	f, err := r.Findings.Check(ctx, f, test)
	if err != nil {
		return "", err
	}
	if f.Test == nil || f.Test.State != run.PassesOnHead {
		r.Journal.Add(run.Event{Finding: &f})
	}
	if f.Test == nil {
		return "ok", nil
	}
	return reproductionText.Render(*f.Test)
}
