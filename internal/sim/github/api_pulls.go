package githubsim

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"swarmbot/internal/sim/github/rest"
	"swarmbot/internal/sim/github/rules"
)

func (c *call) pull() *Pull { return c.repo.pulls[int(c.ID(0))] }

func onPull(handle func(*call) reply) func(*call) reply {
	return func(c *call) reply {
		if c.pull() == nil {
			return rest.NotFound()
		}
		return handle(c)
	}
}

func getPull(c *call) reply { return rest.OK(c.repo.pullJSON(c.pull())) }

func listPulls(c *call) reply {
	state, head := cmp.Or(c.Query("state"), "open"), c.Query("head")
	pulls := where(c.repo.allPulls(), func(p *Pull) bool {
		// GitHub ignores a head that names no owner.
		return (state == "all" || p.Open == (state == "open")) &&
			(!strings.Contains(head, ":") || head == cmp.Or(p.Fork, c.repo.owner)+":"+p.Head)
	})
	slices.Reverse(pulls)
	return rest.Paged(c.Call, "", pulls, c.repo.pullJSON)
}

func createPull(c *call, request NewPull) reply {
	if problem := cmp.Or(rules.Pull(request.Title, request.Body), choose(request.Base == "", "base missing_field", "")); problem != "" {
		return rest.Invalid(problem)
	}
	p, err := c.repo.openPull(c.bot(), request)
	if err != nil {
		return rest.Failed(err)
	}
	return rest.Created(c.repo.pullJSON(p))
}

// updatePull has no field for the draft state, as on GitHub.
func updatePull(c *call, request struct{ Title, Body *string }) reply {
	p := c.pull()
	title, body := *cmp.Or(request.Title, &p.Title), *cmp.Or(request.Body, &p.Body)
	if problem := rules.Pull(title, body); problem != "" {
		return rest.Invalid(problem)
	}
	c.repo.edit(c.bot(), &p.Issue, title, body)
	return getPull(c)
}

func requestReviewers(c *call, request struct{ Reviewers []string }) reply {
	p := c.pull()
	for _, login := range request.Reviewers {
		if c.repo.roles[strings.ToLower(login)] == "" || login == p.Author {
			return rest.Refuse(http.StatusUnprocessableEntity, "Reviews may only be requested from collaborators.")
		}
		if !slices.Contains(p.Reviewers, login) {
			p.Reviewers = append(slices.Clip(p.Reviewers), login)
		}
	}
	return rest.Created(c.repo.pullJSON(p))
}

func listReviews(c *call) reply {
	return rest.Paged(c.Call, "", c.repo.reviewsOf(c.pull().Number), c.repo.reviewJSON)
}

type reviewRequest struct {
	Event, Body string
	Commit      string `json:"commit_id"`
	Comments    []Inline
}

func createReview(c *call, request reviewRequest) reply {
	state := map[string]string{"COMMENT": "commented", "APPROVE": "approved", "REQUEST_CHANGES": "changes_requested"}[request.Event]
	problem := choose(state == "", "The review would stay pending", "")
	if state != "approved" {
		problem = cmp.Or(problem, rules.Comment(request.Body))
	}
	for _, comment := range request.Comments {
		problem = cmp.Or(problem, rules.Comment(comment.Body))
	}
	if problem == "" {
		review, err := c.repo.review(c.bot(), c.pull(), NewReview{state, request.Body, request.Commit, request.Comments})
		if err == nil {
			return rest.OK(c.repo.reviewJSON(review))
		}
		problem = err.Error()
	}
	return rest.Unprocessable(http.StatusText(http.StatusUnprocessableEntity), problem) // here the errors are strings
}

func listReviewComments(c *call) reply {
	return rest.Paged(c.Call, "", c.repo.commentsOn(c.pull().Number, true), c.repo.commentJSON)
}

func createReply(c *call, request commentRequest) reply {
	to := first(c.repo.commentsOn(c.pull().Number, true), func(o *Comment) bool { return o.ID == c.ID(1) })
	if to == nil {
		return rest.NotFound()
	}
	if problem := cmp.Or(rules.Comment(request.Body), choose(to.InReplyTo != 0, "Replies to replies are not supported", "")); problem != "" {
		return rest.Invalid(problem)
	}
	return rest.Created(c.repo.commentJSON(c.repo.reply(c.actor(), to, request.Body)))
}
