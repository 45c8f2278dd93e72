package githubsim

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"swarmbot/internal/sim/github/rest"
	"swarmbot/internal/sim/github/rules"
)

func (c *call) issue() *Issue { return c.repo.issue(int(c.ID(0))) }
func (c *call) bot() string   { return c.s.app.login() }
func (c *call) actor() string { return cmp.Or(c.token.user, c.bot()) }

// onIssue lets a request through if the issue that it names is there. An issue
// and a pull request share these endpoints, but each has its own permission.
func onIssue(handle func(*call) reply) func(*call) reply {
	return func(c *call) reply {
		if n := c.ID(0); n < 1 || n > int64(len(c.repo.issues)) {
			return rest.NotFound()
		}
		issue := c.issue()
		needs := choose(c.repo.pulls[issue.Number] == nil, "issues", "pull_requests") + choose(c.Method == http.MethodGet, "=read", "=write")
		switch {
		case issue.movedTo != "":
			return c.Moved(issue.movedTo)
		case issue.deleted:
			return rest.Refuse(http.StatusGone, "This issue was deleted")
		case c.token.covers(c.repo) && !c.token.may(needs):
			return rest.Forbidden(needs)
		}
		return handle(c)
	}
}

// getIssue gives every second label as only its name, which GitHub's description allows here.
func getIssue(c *call) reply {
	labels := []any{}
	for i, name := range c.issue().Labels {
		labels = append(labels, choose[any](i%2 == 0, c.repo.labelJSON(name), name))
	}
	return rest.OK(c.repo.issueJSON(c.issue()).With(labels, "labels"))
}

func createIssue(c *call, request struct{ Title, Body string }) reply {
	if c.repo.settings.NoIssues {
		return rest.Refuse(http.StatusGone, "Issues are disabled for this repo")
	}
	if problem := rules.Pull(request.Title, request.Body); problem != "" {
		return rest.Invalid(problem)
	}
	issue := &Issue{Title: request.Title, Body: request.Body, Author: c.actor()}
	c.repo.addIssue(issue)
	c.repo.emitIssue(c.actor(), "opened", issue, object{})
	return rest.Created(c.repo.issueJSON(issue))
}

// listIssues includes pull requests, as GitHub does.
func listIssues(c *call) reply {
	since, _ := time.Parse(time.RFC3339, c.Query("since")) // zero if there is none
	state := cmp.Or(c.Query("state"), "open")
	issues := where(c.repo.issues, func(i *Issue) bool {
		return !i.deleted && !i.UpdatedAt.Before(since) && (state == "all" || i.Open == (state == "open"))
	})
	slices.Reverse(issues)
	return rest.Paged(c.Call, "", issues, c.repo.issueJSON)
}

func updateIssue(c *call, request struct{ State, Body string }) reply {
	if request.Body != "" {
		if problem := rules.Pull(c.issue().Title, request.Body); problem != "" {
			return rest.Invalid(problem)
		}
		c.repo.edit(c.actor(), c.issue(), c.issue().Title, request.Body)
	}
	if request.State != "" {
		c.repo.setOpen(c.actor(), c.issue(), request.State == "open")
	}
	return getIssue(c)
}

func listComments(c *call) reply {
	return rest.Paged(c.Call, "", c.repo.commentsOn(c.issue().Number, false), c.repo.commentJSON)
}

type commentRequest struct{ Body string }

func createComment(c *call, request commentRequest) reply {
	if problem := rules.Comment(request.Body); problem != "" {
		return rest.Invalid(problem)
	}
	comment := c.repo.addComment(Comment{Number: c.issue().Number, Author: c.actor(), Body: request.Body})
	c.repo.emitComment(c.actor(), "created", comment, object{})
	return rest.Created(c.repo.commentJSON(comment))
}

// comment returns the one that the route names by kind and id, or nil.
func (c *call) comment() *Comment {
	return first(c.repo.comments, func(o *Comment) bool { return o.ID == c.ID(1) && (o.ReviewID == 0) == (c.Args[0] == "issues") })
}

func updateComment(c *call, request commentRequest) reply {
	comment := c.comment()
	if comment == nil {
		return rest.NotFound()
	}
	if problem := rules.Comment(request.Body); problem != "" {
		return rest.Invalid(problem)
	}
	c.repo.editComment(c.bot(), comment, request.Body)
	return rest.OK(c.repo.commentJSON(comment))
}

type reactionRequest struct{ Content string }

func reactToIssue(c *call, request reactionRequest) reply {
	return c.react(&c.issue().Reactions, request.Content)
}

func reactToComment(c *call, request reactionRequest) reply {
	if c.comment() == nil {
		return rest.NotFound()
	}
	return c.react(&c.comment().Reactions, request.Content)
}

func (c *call) react(reactions *[]string, content string) reply {
	if !rules.OneOf(content, "+1 -1 laugh confused heart hooray rocket eyes") {
		return rest.Invalid(content + " is not a reaction")
	}
	reaction := c.repo.authored("REA", rest.IDOf(c.path+content), c.bot()).Plus(object{"content": content, "created_at": c.s.clock})
	if slices.Contains(*reactions, content) {
		return rest.OK(reaction)
	}
	*reactions = append(*reactions, content)
	return rest.Created(reaction)
}

// searchIssues knows words and the qualifiers repo, is and label. As on GitHub,
// several repo qualifiers add up, and any public repository can be searched.
func searchIssues(c *call) reply {
	terms := map[string][]string{}
	for term := range strings.FieldsSeq(strings.ToLower(c.Query("q"))) {
		name, value, qualified := strings.Cut(term, ":")
		if !qualified {
			name, value = "", strings.Trim(term, `"`)
		}
		terms[name] = append(terms[name], value)
	}
	if !slices.ContainsFunc(terms["is"], func(kind string) bool { return rules.OneOf(kind, "issue pr pull-request") }) {
		return rest.Refuse(http.StatusUnprocessableEntity, "Query must include 'is:issue' or 'is:pull-request'")
	}
	var found []object
	for _, r := range c.s.repos {
		if (r.settings.Private && !c.token.covers(r)) || (terms["repo"] != nil && !slices.Contains(terms["repo"], strings.ToLower(r.fullName()))) {
			continue
		}
		for _, issue := range r.issues {
			text := strings.ToLower(issue.Title + "\n" + issue.Body)
			is := choose(r.pulls[issue.Number] == nil, "issue", "pr pull-request") + choose(issue.Open, " open", " closed")
			if !issue.deleted &&
				!slices.ContainsFunc(terms[""], func(word string) bool { return !strings.Contains(text, word) }) &&
				!slices.ContainsFunc(terms["is"], func(kind string) bool { return !rules.OneOf(kind, is) }) &&
				!slices.ContainsFunc(terms["label"], func(label string) bool { return !slices.Contains(issue.Labels, label) }) {
				found = append(found, r.issueJSON(issue).With(issue.Body, "body"))
			}
		}
	}
	return rest.Paged(c.Call, "items", found, func(issue object) object { return issue.With(1, "score") })
}
