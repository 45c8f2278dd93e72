package githubsim

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"swarmbot/internal/sim/github/gitdata"
	"swarmbot/internal/sim/github/rest"
)

// Who may call an endpoint.
const (
	anyone         = "anyone"
	theApp         = "app"
	anInstallation = "installation"
	aUser          = "user"
)

var routes = []route{
	rest.On("GET /app", theApp, getApp),
	rest.On("GET /app/installations", theApp, listInstallations),
	rest.On("POST /app/installations/#/access_tokens", theApp, rest.Decoded(mintToken)),
	rest.On("GET /repos/*/*/installation", theApp, getInstallation),
	rest.On("GET /app/hook/config", theApp, getHook),
	rest.On("PATCH /app/hook/config", theApp, rest.Decoded(updateHook)),
	rest.On("GET /app/hook/deliveries", theApp, listDeliveries),
	rest.On("GET /app/hook/deliveries/#", theApp, getDelivery),
	rest.On("POST /app-manifests/*/conversions", anyone, convertManifest),
	rest.On("GET /installation/repositories", anInstallation, listRepositories),
	rest.On("GET /users/*", anInstallation, getUser),
	rest.On("GET /search/issues", anInstallation, searchIssues),
	rest.On("POST /api/graphql", anInstallation, rest.Decoded(graphQL)),
	rest.On("GET /user", aUser, getVisitor),
	rest.On("GET /user/installations", aUser, listVisitorInstallations),
	rest.On("GET /user/installations/#/repositories", aUser, listVisitorRepositories),
}

const (
	readIssues  = "issues=read; pull_requests=read"
	writeIssues = "issues=write; pull_requests=write"
)

// A repository's endpoint needs any one of the permissions that it lists.
var repoRoutes = []route{
	rest.On("GET ", "metadata=read", getRepository),
	rest.On("GET /collaborators/*/permission", "metadata=read", getPermission),
	rest.On("GET /rules/branches/**", "metadata=read", listBranchRules),
	rest.On("GET /rulesets/#", "metadata=read", getRuleset),
	rest.On("GET /issues", "issues=read", listIssues),
	rest.On("POST /issues", "issues=write", rest.Decoded(createIssue)),
	rest.On("PATCH /issues/#", writeIssues, onIssue(rest.Decoded(updateIssue))),
	rest.On("GET /issues/#", readIssues, onIssue(getIssue)),
	rest.On("GET /issues/#/comments", readIssues, onIssue(listComments)),
	rest.On("POST /issues/#/comments", writeIssues, onIssue(rest.Decoded(createComment))),
	rest.On("POST /issues/#/reactions", writeIssues, onIssue(rest.Decoded(reactToIssue))),
	rest.On("PATCH /(issues)/comments/#", writeIssues, rest.Decoded(updateComment)),
	rest.On("POST /(issues)/comments/#/reactions", writeIssues, rest.Decoded(reactToComment)),
	rest.On("PATCH /(pulls)/comments/#", "pull_requests=write", rest.Decoded(updateComment)),
	rest.On("POST /(pulls)/comments/#/reactions", "pull_requests=write", rest.Decoded(reactToComment)),
	rest.On("GET /pulls", "pull_requests=read", listPulls),
	rest.On("POST /pulls", "pull_requests=write", rest.Decoded(createPull)),
	rest.On("GET /pulls/#", "pull_requests=read", onPull(getPull)),
	rest.On("PATCH /pulls/#", "pull_requests=write", onPull(rest.Decoded(updatePull))),
	rest.On("POST /pulls/#/requested_reviewers", "pull_requests=write", onPull(rest.Decoded(requestReviewers))),
	rest.On("GET /pulls/#/reviews", "pull_requests=read", onPull(listReviews)),
	rest.On("POST /pulls/#/reviews", "pull_requests=write", onPull(rest.Decoded(createReview))),
	rest.On("GET /pulls/#/comments", "pull_requests=read", onPull(listReviewComments)),
	rest.On("POST /pulls/#/comments/#/replies", "pull_requests=write", onPull(rest.Decoded(createReply))),
	rest.On("POST /check-runs", "checks=write", rest.Decoded(createCheck)),
	rest.On("PATCH /check-runs/#", "checks=write", rest.Decoded(updateCheck)),
	rest.On("GET /check-runs/#/annotations", "checks=read", listAnnotations),
	rest.On("GET /commits/**/check-runs", "checks=read", listChecks),
	rest.On("GET /actions/jobs/#/logs", "actions=read", getLog),
	rest.On("GET /contents/**", "contents=read", onGit(gitdata.GetFile)),
	rest.On("GET /commits", "contents=read", onGit(gitdata.ListCommits)),
	rest.On("GET /git/commits/*", "contents=read", onGit(gitdata.GetCommit)),
	rest.On("GET /git/ref/**", "contents=read", onGit(gitdata.GetRef)),
	rest.On("POST /git/blobs", "contents=write", onGit(rest.Decoded(gitdata.CreateBlob))),
	rest.On("POST /git/trees", "contents=write", onGit(rest.Decoded(gitdata.CreateTree))),
	rest.On("POST /git/commits", "contents=write", onGit(rest.Decoded(gitdata.CreateCommit))),
	rest.On("POST /git/refs", "contents=write", onGit(rest.Decoded(gitdata.CreateRef))),
	rest.On("PATCH /git/refs/**", "contents=write", onGit(rest.Decoded(gitdata.UpdateRef))),
	rest.On("DELETE /git/refs/heads/**", "contents=write", deleteRef),
}

var repoPath = regexp.MustCompile(`^/(?:repos/([^/]+/[^/]+)|repositories/(\d+))(/.*)?$`)

func (c *call) serveAPI() reply {
	defer c.s.change()()
	if c.UserAgent() == "" {
		return rest.Refuse(http.StatusForbidden, "Request forbidden by administrative rules. Please make sure your request has a User-Agent header.")
	}
	r, found := rest.Match(c.Call, routes, c.path)
	if !found {
		if !repoPath.MatchString(c.path) {
			return rest.NotFound()
		}
		r = route{Needs: anInstallation, Handle: (*call).serveRepo}
	}
	if denial, denied := c.authenticate(r.Needs); denied {
		return denial
	}
	if r.Needs != anInstallation || c.token.personal {
		return c.Conditional(r.Handle(c))
	}

	in := c.token.installation
	if time.Now().After(in.reset) {
		in.remaining, in.reset = hourlyQuota, time.Now().Add(time.Hour)
	}
	answer := rest.Refuse(http.StatusForbidden, fmt.Sprintf("API rate limit exceeded for installation ID %d.", in.id))
	if in.remaining > 0 {
		if answer = c.Conditional(r.Handle(c)); answer.Status != http.StatusNotModified {
			in.remaining--
		}
	}
	return answer.Set("X-RateLimit-Resource", "core").Set("X-RateLimit-Limit", hourlyQuota).
		Set("X-RateLimit-Remaining", in.remaining).Set("X-RateLimit-Reset", in.reset.Unix()+1)
}

func (c *call) serveRepo() reply {
	m := repoPath.FindStringSubmatch(c.path)
	name, id, below := m[1], m[2], m[3]
	repo, renamed := c.s.findRepo(name)
	if id != "" {
		repo = first(c.s.repos, func(r *Repo) bool { return fmt.Sprint(r.ID) == id })
	}
	r, found := rest.Match(c.Call, repoRoutes, below)
	reading := c.Method == http.MethodGet
	switch {
	case !found, repo == nil, repo.settings.Private && !c.token.covers(repo):
		return rest.NotFound()
	case renamed:
		to := *c.URL
		to.Path, to.RawPath = fmt.Sprintf("/api/v3/repositories/%d%s", repo.ID, below), ""
		return c.Moved(c.s.URL + to.String())
	case !c.token.covers(repo) && (!reading || strings.HasPrefix(below, "/collaborators/")):
		return rest.Forbidden(r.Needs)
	case c.token.covers(repo) && !slices.ContainsFunc(strings.Split(r.Needs, "; "), c.token.may):
		return rest.Forbidden(r.Needs)
	case repo.settings.Archived && !reading:
		return rest.Refuse(http.StatusForbidden, "Repository was archived so is read-only.")
	}
	c.repo = repo
	return r.Handle(c)
}
