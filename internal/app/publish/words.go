package publish

import (
	"cmp"
	"context"

	"swarmbot/internal/app/job"
	"swarmbot/internal/app/record"
	"swarmbot/internal/app/render"
	"swarmbot/internal/run"
	"swarmbot/internal/store"
	"swarmbot/internal/text"
	"swarmbot/internal/text/markdown"
)

// maxTitle is just below GitHub's limit.
const maxTitle = 255

func asTitle(j *job.Job, words string) string {
	return text.Headline(markdown.Plain(j.Secrets.Redact(markdown.Visible(words))), maxTitle)
}

// rewordOnly publishes a follow-up that changed no code. If it gave a title, it was
// asked for new words. Without one, its text is an answer and no description.
func rewordOnly(ctx context.Context, j *job.Job, result run.Result) error {
	if result.Status != run.NoChanges || result.Title == "" || j.BranchPlan.Pull == 0 || j.Repairs != "" || j.Scheduled() {
		return nil
	}
	return reword(ctx, j, j.BranchPlan.Pull, result, nil)
}

// reword brings the title and the body of a pull request of ours up to result, but for what a person has edited.
func reword(ctx context.Context, j *job.Job, number int, result run.Result, files []run.Change) error {
	// GitHub has no conditional edit, so no other request comes between this one and the edit.
	pr, err := j.API.PullRequest(ctx, number)
	if err != nil || !pr.Open {
		return err
	}
	opener, found, err := record.Opener(ctx, j.Store, j.RepoID, pr)
	if !found {
		return err
	}
	titled, rewordedSince, err := earlierWords(ctx, j, number)
	if err != nil {
		return err
	}
	view, err := j.Outcome(ctx, result)
	if err != nil {
		return err
	}
	if rewordedSince { // a retry does not undo a rewording that was asked for since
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
	// Earlier releases took the issue's title, and recorded none.
	ours := title == cmp.Or(titled, opener.Titled, asTitle(j, opener.Request.Title))
	wanted, shown := asTitle(j, result.Title), j.BranchPlan.Shown
	isNew := shown == nil || asTitle(j, shown.Title) != wanted
	switch {
	case wanted == "":
	case wanted == title: // this run wrote it before a crash, unless it only repeats what it was shown
		ours = ours || isNew
	case ours:
		wording.Title, title = render.Written, wanted
	default:
		wording.Title = render.Kept
	}
	if title != pr.Title || body != pr.Body {
		if err := j.API.EditPullRequest(ctx, pr, title, body); err != nil {
			return err
		}
	}
	if j.Wording = wording; ours && title == wanted {
		j.Titled, j.Retitled = title, j.Retitled || isNew
	}
	j.Redescribed = j.Redescribed || wording.Description == render.Written && body != pr.Body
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
	view.Opened = true
	return j.Writer.PullRequest(view)
}

// earlierWords returns the last title that a run gave to a pull request, and
// whether a run that is newer than j has reworded that.
func earlierWords(ctx context.Context, j *job.Job, pull int) (title string, rewordedSince bool, _ error) {
	latest, pushed := store.OfRoot(j.RepoID, j.Root), store.OfRoot(j.RepoID, j.Root)
	pushed.Pull = pull // these may be older than a schedule's latest runs
	runs, err := record.List(ctx, j.Store, latest, pushed)
	for _, r := range runs {
		if r.Pull() != pull {
			continue
		}
		title = cmp.Or(title, r.Titled)
		reworded := r.Titled != "" || r.Status == run.NoChanges && r.Result != nil && r.Result.Describes
		rewordedSince = rewordedSince || reworded && r.CreatedAt.After(j.CreatedAt)
	}
	return title, rewordedSince, err
}
