package github_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"swarmbot/internal/github"
	githubsim "swarmbot/internal/sim/github"
	"swarmbot/internal/testutil"
)

var fix = github.NewPullRequest{Head: "swarm/1", Base: "main", Title: "Remember the cart", Body: "Closes #1", Draft: true}

func TestAPullRequestIsOpenedOnce(t *testing.T) {
	w := setup(t)
	is(t, second(w.repo.EnsurePullRequest(t.Context(), fix)), github.ErrInvalid)

	testutil.Must(w.shop.Push("outsider", githubsim.Change{Branch: fix.Head, Fork: true, Files: map[string]string{"a": "b"}}))(t)
	lookalike := testutil.Must(w.shop.OpenPull("outsider", githubsim.NewPull{Head: fix.Head, Fork: true}))(t)
	head := w.branch(t, fix.Head)
	w.sim.FailNext("POST .*/pulls$", lostReply)
	pull := testutil.Must(w.repo.EnsurePullRequest(t.Context(), fix))(t)
	testutil.Equal(t, []any{pull.Number, pull.Ours, pull.Draft, pull.Fork, pull.Head.Commit}, []any{lookalike + 1, true, true, false, head})

	testutil.OK(t, w.repo.EditPullRequest(t.Context(), pull, "A new title", "New words"))
	testutil.OK(t, w.repo.RequestReview(t.Context(), pull.Number, "maintainer"))
	is(t, w.repo.RequestReview(t.Context(), pull.Number, "outsider"), github.ErrInvalid)
	testutil.Equal(t, w.shop.Pull(pull.Number).Reviewers, []string{"maintainer"})
	testutil.Equal(t, w.shop.Pull(pull.Number).Title, "A new title")
	w.shop.Close("maintainer", pull.Number)
	again := testutil.Must(w.repo.EnsurePullRequest(t.Context(), fix))(t)
	testutil.Equal(t, []any{again.Number, again.Open, again.Body}, []any{pull.Number, false, "New words"})

	reopened := testutil.Must(w.shop.OpenPull("maintainer", githubsim.NewPull{Head: fix.Head}))(t)
	found, _, err := w.repo.FindPullRequest(t.Context(), fix.Head)
	testutil.OK(t, err)
	testutil.Equal(t, found.Number, reopened)
}

func TestAPullRequestThatAppearsMeanwhileIsAdopted(t *testing.T) {
	w := setup(t)
	w.branch(t, fix.Head)
	w.sim.OnRequest(func(r githubsim.Request) githubsim.Fault {
		if r.Method == http.MethodPost && strings.HasSuffix(r.Path, "/pulls") {
			_, _ = w.shop.OpenPull("maintainer", githubsim.NewPull{Head: fix.Head}) // the author below tells
		}
		return githubsim.Fault{}
	})
	testutil.Equal(t, testutil.Must(w.repo.EnsurePullRequest(t.Context(), fix))(t).Author.Login, "maintainer")
}

func TestPullRequestWithoutDraftSupportAndWithOversizedText(t *testing.T) {
	w := setup(t)
	w.shop.Configure(githubsim.Settings{NoDrafts: true})
	w.branch(t, fix.Head)
	long := fix
	long.Title, long.Body = strings.Repeat("é", 300), strings.Repeat("x", 70_000)
	pull := testutil.Must(w.repo.EnsurePullRequest(t.Context(), long))(t)
	testutil.OK(t, w.repo.SetDraft(t.Context(), pull.Number, true))
	testutil.Equal(t, w.shop.Pull(pull.Number).Draft, false)
}

func TestSetDraft(t *testing.T) {
	w := setup(t)
	n := w.pull(t).Number
	w.sim.FailNext("graphql", lostReply)
	for _, draft := range []bool{true, true, false} {
		testutil.OK(t, w.repo.SetDraft(t.Context(), n, draft))
		testutil.Equal(t, w.shop.Pull(n).Draft, draft)
	}

	w.sim.SetPermission("acme", "contents", "read")
	err := w.repo.SetDraft(t.Context(), n, true)
	is(t, err, github.ErrPermission)
	testutil.Contains(t, err.Error(), "contents: write")
}

func TestAReviewIsSubmittedOnceOrNotAtAll(t *testing.T) {
	w := setup(t)
	pull := w.pull(t)
	review := github.NewReview{Number: pull.Number, Key: "review", Commit: pull.HeadCommit, Body: "Two findings", Comments: []github.InlineComment{
		{Path: "cart.py", StartLine: 2, Line: 2, Key: "one", Body: "One line"},
		{Path: "cart.py", StartLine: 1, Line: 3, Body: "A range"},
		{Path: "docs", Line: 1, Body: "Outside the diff"},
	}}
	_, err := w.repo.EnsureReview(t.Context(), review)
	is(t, err, github.ErrInvalid)
	testutil.Contains(t, err.Error(), "Line could not be resolved")

	review.Comments = review.Comments[:2]
	w.sim.FailNext("POST .*/reviews", lostReply)
	submitted := testutil.Must(w.repo.EnsureReview(t.Context(), review))(t)
	testutil.Equal(t, len(w.shop.Reviews(pull.Number)), 1)

	var got []string
	for _, c := range testutil.Must(w.repo.ReviewComments(t.Context(), pull.Number))(t) {
		got = append(got, fmt.Sprintf("%s %s:%d-%d %s %t", c.Key, c.Path, c.StartLine, c.Line, c.Body, c.ReviewID == submitted.ID))
		testutil.Contains(t, c.DiffHunk, "-two\n+2")
	}
	testutil.Equal(t, got, []string{"one cart.py:0-2 One line true", " cart.py:1-3 A range true"})
}

func TestReviewsHaveEditTimes(t *testing.T) {
	w := setup(t)
	n := w.pull(t).Number
	testutil.Must(w.shop.Review("reviewer", n, githubsim.NewReview{State: "changes_requested"}))(t)
	w.shop.EditReview("reviewer", testutil.Must(w.shop.Review("reviewer", n, githubsim.NewReview{Body: "Before"}))(t), "After")
	w.shop.Rename("store")

	reviews := testutil.Must(w.repo.Reviews(t.Context(), n))(t)
	testutil.Equal(t, []any{reviews[0].State, reviews[0].EditedAt.IsZero()}, []any{"changes_requested", true})
	testutil.Equal(t, []any{reviews[1].Body, reviews[1].EditedAt.After(reviews[1].SubmittedAt)}, []any{"After", true})
}

func TestThreads(t *testing.T) {
	w := setup(t)
	n := w.pull(t).Number
	var review githubsim.NewReview
	for i := range 101 {
		review.Comments = append(review.Comments, githubsim.Inline{Path: "cart.py", Line: 2, Body: fmt.Sprint(i)})
	}
	testutil.Must(w.shop.Review("reviewer", n, review))(t)
	last := w.shop.ReviewComments(n)[100].ID
	w.shop.Resolve("maintainer", last, true)
	testutil.OK(t, w.repo.ReactToReviewComment(t.Context(), last, "eyes"))

	w.sim.FailNext("replies", lostReply)
	for _, body := range []string{"Working", "Done"} {
		testutil.Must(w.repo.EnsureComment(t.Context(), github.Post{Number: n, ReplyTo: last, Key: "run", Body: body}))(t)
	}

	threads := testutil.Must(w.repo.Threads(t.Context(), n))(t)
	testutil.Equal(t, []any{len(threads), threads[99].Resolved, threads[100].Resolved, threads[100].ResolvedBy}, []any{101, false, true, "maintainer"})
	var got []string
	for _, c := range threads[100].Comments {
		got = append(got, fmt.Sprint(c.Body, " edited: ", !c.EditedAt.IsZero()))
	}
	testutil.Equal(t, got, []string{"100 edited: false", "Done edited: true"})
}
