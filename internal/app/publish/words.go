package publish

import (
	"cmp"
	"context"
	"slices"

	"swarmbot/internal/app/job"
	"swarmbot/internal/app/record"
	"swarmbot/internal/app/render"
	"swarmbot/internal/github"
	"swarmbot/internal/run"
	"swarmbot/internal/store"
	"swarmbot/internal/text"
	"swarmbot/internal/text/markdown"
)

// maxTitle is just below GitHub's limit.
const maxTitle = 255

func asTitle(j *job.Job, words string) string {
	return text.Headline(markdown.Title(j.Secrets.Redact(markdown.Visible(words))), maxTitle)
}

// rewordOnly publishes a follow-up that changed no code. If it gave a title, it was
// asked for new words. Without one, its text is an answer and no description.
func rewordOnly(ctx context.Context, j *job.Job, result run.Result) error {
	if result.Status != run.NoChanges || result.Title == "" || j.BranchPlan.Pull == 0 || j.Repairs != "" || j.Scheduled() {
		return nil
	}
	pr, err := j.API.PullRequest(ctx, j.BranchPlan.Pull)
	if err != nil || !pr.Ours || !pr.Open {
		return err
	}
	return reword(ctx, j, pr, result, nil)
}

// reword brings the title and the body of a pull request of ours up to result, but for what a person has edited.
func reword(ctx context.Context, j *job.Job, pr github.PullRequest, result run.Result, files []run.Change) error {
	opener, found, err := record.Opener(ctx, j.Store, j.RepoID, pr)
	if !found {
		return err
	}
	last, err := lastToTitle(ctx, j, pr, opener)
	if err != nil {
		return err
	}
	view, err := j.Outcome(ctx, result)
	if err != nil {
		return err
	}
	if last.CreatedAt.After(j.CreatedAt) { // a retry does not undo a rewording that was asked for since
		view.Opened, view.Describes, result.Title = false, false, ""
	}
	view.PullFiles = files
	view.Number, view.Closes, view.Fork = opener.Number, opener.Request.Kind == run.KindIssue, opener.Current.Fork

	body, err := inPresentForm(j, pr.Body, opener, view)
	if err != nil {
		return err
	}
	wording, title := render.Wording{Pull: pr.Number}, pr.Title
	if body, wording.Description, err = j.Writer.Revise(body, view); err != nil {
		return err
	}
	if wanted := asTitle(j, result.Title); wanted != "" && wanted != title {
		// Earlier releases took the issue's title, and recorded none.
		if wording.Title = render.Kept; title == cmp.Or(last.Titled, asTitle(j, opener.Request.Title)) {
			wording.Title, title = render.Written, wanted
		}
	}
	if title != pr.Title || body != pr.Body {
		if err := j.API.EditPullRequest(ctx, pr, title, body); err != nil {
			return err
		}
	}
	if j.Wording = wording; title == asTitle(j, result.Title) {
		j.Titled = title
	}
	return j.Save(ctx)
}

// inPresentForm writes an unedited body of an earlier release anew, so that its parts can be told apart.
func inPresentForm(j *job.Job, body string, opener record.Record, view render.Outcome) (string, error) {
	if render.HasParts(body) || opener.Described != record.Digest(body) {
		return body, nil
	}
	if opener.ID != j.ID && opener.Result != nil {
		view.Run, view.Result, view.Warnings, view.PullFiles = j.Writer.Run(opener.ID), *opener.Result, nil, nil
		view.Head = opener.Pushed.Commit
	}
	return j.Writer.PullRequest(view)
}

// lastToTitle returns the newest run that gave pr a title, or else opener.
func lastToTitle(ctx context.Context, j *job.Job, pr github.PullRequest, opener record.Record) (record.Record, error) {
	runs, err := record.List(ctx, j.Store, store.Filter{RepoID: j.RepoID, Root: j.Root})
	if i := slices.IndexFunc(runs, func(r record.Record) bool { return r.Pull() == pr.Number && r.Titled != "" }); i >= 0 {
		return runs[i], nil
	}
	return opener, err
}
