package githubsim

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"
	"time"

	"swarmbot/internal/sim/github/rest"
)

// This file is the JSON of replies and webhooks. It has every field that
// GitHub's OpenAPI description requires, though Swarm reads few of them.

var founded = time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC)

func (s *Server) userJSON(login string) object {
	a := s.account(login)
	kind := choose(strings.HasSuffix(login, "[bot]"), "Bot", choose(a.organisation, "Organization", "User"))
	self := s.api("/users/%s", url.PathEscape(login))
	return object{
		"id": a.id, "node_id": rest.NodeID("U", a.id), "login": a.login, "type": kind, "site_admin": false, "gravatar_id": "",
		"url": self, "html_url": s.URL + "/" + url.PathEscape(login),
	}.Links(self, "avatar events followers following gists organizations received_events repos starred subscriptions")
}

func (s *Server) appJSON(slug string) object {
	a := s.app
	if a == nil || slug != a.slug {
		a = &app{id: rest.IDOf(slug), slug: slug, owner: "vendor"}
	}
	return object{
		"id": a.id, "node_id": rest.NodeID("A", a.id), "slug": slug, "name": cmp.Or(a.Name, slug), "description": a.Description,
		"owner": s.userJSON(a.owner), "external_url": cmp.Or(a.URL, s.URL), "html_url": s.URL + "/apps/" + slug,
		"permissions": choose(a.Permissions == nil, map[string]string{}, a.Permissions), "events": append([]string{}, a.Events...),
	}.With(founded, "created_at updated_at")
}

func (s *Server) installationJSON(in *installation) object {
	// The description wants an account to be both a user and an enterprise.
	account := s.userJSON(in.owner).With(in.owner, "name slug").With(founded, "created_at updated_at")
	return object{
		"id": in.id, "app_id": s.app.id, "app_slug": s.app.slug, "account": account,
		"target_id": account["id"], "target_type": account["type"], "repository_selection": "all", "single_file_name": nil,
		"permissions": in.permissions, "events": s.app.Events,
		"suspended_at": choose[any](in.suspended, s.clock, nil), "suspended_by": choose[any](in.suspended, account, nil),
	}.With(founded, "created_at updated_at").Links(s.api("/app/installations/%d", in.id), "access_tokens html repositories")
}

func (r *Repo) api(format string, args ...any) string {
	return r.s.api("/repos/%s", r.fullName()) + fmt.Sprintf(format, args...)
}

func (r *Repo) page(format string, args ...any) string {
	return r.s.URL + "/" + r.fullName() + fmt.Sprintf(format, args...)
}

func (r *Repo) stubJSON() object {
	return object{"id": r.ID, "node_id": rest.NodeID("R", r.ID), "name": r.name, "full_name": r.fullName(), "private": r.settings.Private}
}

func (r *Repo) json() object {
	return r.stubJSON().Plus(object{
		"owner": r.s.userJSON(r.owner), "url": r.api(""), "html_url": r.page(""), "default_branch": r.defaultBranch, "archived": r.settings.Archived,
		// A multi-select property, which go-github v60 cannot decode.
		"custom_properties": object{"teams": []string{"payments", "platform"}},
	}).
		With(r.page(".git"), "clone_url git_url ssh_url svn_url").
		With(nil, "description homepage language mirror_url license").
		With(false, "disabled has_downloads has_projects has_wiki has_pages").With(r.settings.Fork, "fork").With(!r.settings.NoIssues, "has_issues").
		With(0, "forks forks_count open_issues open_issues_count size stargazers_count watchers watchers_count").
		With(founded, "created_at updated_at").With(cmp.Or(r.pushedAt, founded), "pushed_at").
		Links(r.api(""), `archive assignees blobs branches collaborators comments commits compare contents contributors
			deployments downloads events forks git_commits git_refs git_tags hooks issue_comment issue_events issues keys labels
			languages merges milestones notifications pulls releases stargazers statuses subscribers subscription tags teams trees`)
}

func (r *Repo) labelJSON(name string) object {
	return object{
		"id": rest.IDOf(name), "node_id": rest.NodeID("LA", rest.IDOf(name)), "name": name, "url": r.api("/labels/%s", url.PathEscape(name)),
		"color": "ededed", "description": "", "default": false,
	}.With(nil, "archived_at archived_by")
}

// authored has what issues, comments and reviews share. The association is what
// a member with private membership shows: it says nothing of their access.
func (r *Repo) authored(kind string, id int64, author string) object {
	return object{"id": id, "node_id": rest.NodeID(kind, id), "user": r.s.userJSON(author), "author_association": "CONTRIBUTOR"}
}

func (r *Repo) issueJSON(i *Issue) object {
	self := r.api("/issues/%d", i.Number)
	o := r.authored("I", i.id, i.Author).Plus(object{
		"number": i.Number, "title": i.Title, "body": rest.OrNull(i.Body), "labels": rest.Each(i.Labels, r.labelJSON),
		"state": choose(i.Open, "open", "closed"), "locked": false, "comments": len(r.commentsOn(i.Number, false)),
		"created_at": i.CreatedAt, "updated_at": i.UpdatedAt, "closed_at": choose[any](i.Open, nil, i.UpdatedAt),
		"url": self, "html_url": r.page("/issues/%d", i.Number), "repository_url": r.api(""),
	}).With(nil, "assignee milestone").Links(self, "comments events labels")
	if p := r.pulls[i.Number]; p != nil {
		o["html_url"] = r.page("/pull/%d", i.Number)
		o["pull_request"] = object{
			"url": r.api("/pulls/%d", i.Number), "html_url": o["html_url"], "merged_at": choose[any](p.Merged, i.UpdatedAt, nil),
		}.Links(self, "diff patch")
	}
	return o
}

func (r *Repo) pullJSON(p *Pull) object {
	owner, repo := r.owner, r.json()
	if p.Fork != "" {
		owner = p.Fork
		repo.Plus(object{"id": rest.IDOf(owner + "/" + r.name), "full_name": owner + "/" + r.name, "owner": r.s.userJSON(owner), "fork": true})
	}
	end := func(owner, branch, commit string, repo any) object {
		return object{"label": owner + ":" + branch, "ref": branch, "sha": commit, "repo": repo, "user": r.s.userJSON(owner)}
	}
	self := r.api("/pulls/%d", p.Number)
	o := r.issueJSON(&p.Issue).Plus(r.authored("PR", p.pullID, p.Author)).Plus(object{
		"url": self, "issue_url": r.api("/issues/%d", p.Number), "draft": p.Draft,
		"merged": p.Merged, "merged_at": choose[any](p.Merged, p.UpdatedAt, nil), "mergeable_state": "unknown", "maintainer_can_modify": false,
		"head": end(owner, p.Head, p.HeadCommit, choose[any](p.forkDeleted, nil, repo)), "base": end(r.owner, p.Base, p.BaseCommit, r.json()),
		"_links": object{}.With(object{"href": self}, "comments commits statuses html issue review_comments review_comment self"),
	}).
		With(nil, "merge_commit_sha merged_by mergeable auto_merge").
		With(0, "additions deletions changed_files commits review_comments").
		Links(self, "commits diff patch review_comment review_comments statuses")
	delete(o, "pull_request")
	return o
}

func (r *Repo) commentJSON(c *Comment) object {
	o := object{"body": c.Body, "created_at": c.CreatedAt, "updated_at": c.UpdatedAt}
	if c.ReviewID == 0 {
		return o.Plus(r.authored("IC", c.ID, c.Author)).Plus(object{
			"url": r.api("/issues/comments/%d", c.ID), "issue_url": r.api("/issues/%d", c.Number),
			"html_url": r.page("/issues/%d#issuecomment-%d", c.Number, c.ID),
		})
	}
	self := r.api("/pulls/comments/%d", c.ID)
	o.Plus(r.authored("PRRC", c.ID, c.Author)).Plus(object{
		"url": self, "html_url": r.page("/pull/%d#discussion_r%d", c.Number, c.ID), "pull_request_url": r.api("/pulls/%d", c.Number),
		"pull_request_review_id": c.ReviewID, "path": c.Path, "diff_hunk": c.hunk, "side": "RIGHT",
		"_links": object{}.With(object{"href": self}, "self html pull_request"),
	}).With(c.Commit, "commit_id original_commit_id").With(c.Line, "line original_line").With(rest.OrNull(c.StartLine), "start_line original_start_line")
	if c.InReplyTo != 0 {
		o["in_reply_to_id"] = c.InReplyTo
	}
	return o
}

func (r *Repo) reviewJSON(review *Review) object {
	pull := r.api("/pulls/%d", review.Number)
	return r.authored("PRR", review.ID, review.Author).Plus(object{
		"body": review.Body, "state": strings.ToUpper(review.State), "commit_id": review.Commit, "submitted_at": review.SubmittedAt,
		"html_url": r.page("/pull/%d#pullrequestreview-%d", review.Number, review.ID), "pull_request_url": pull,
		"_links": object{}.With(object{"href": pull}, "html pull_request"),
	})
}

// suiteJSON names no pull request and no branch for a fork's commit, as on GitHub.
func (r *Repo) suiteJSON(slug, commit, conclusion string) object {
	var branch string
	for ref, id := range r.refs {
		if name, ok := strings.CutPrefix(ref, "refs/heads/"); ok && id == commit {
			branch = max(branch, name)
		}
	}
	repo := object{"id": r.ID, "url": r.api(""), "name": r.name}
	pulls := rest.Each(where(r.allPulls(), func(p *Pull) bool { return p.Open && p.Fork == "" && p.HeadCommit == commit }), func(p *Pull) object {
		return object{
			"id": p.pullID, "number": p.Number, "url": r.api("/pulls/%d", p.Number),
			"head": object{"ref": p.Head, "sha": commit, "repo": repo}, "base": object{"ref": p.Base, "sha": p.BaseCommit, "repo": repo},
		}
	})
	return object{
		"id": rest.IDOf(slug + commit), "head_sha": commit, "head_branch": rest.OrNull(branch), "app": r.s.appJSON(slug), "pull_requests": pulls,
		"status": choose(conclusion == "", "queued", "completed"), "conclusion": rest.OrNull(conclusion),
	}.With(r.s.clock, "created_at updated_at")
}

func (r *Repo) checkJSON(c *Check) object {
	self, suite := r.api("/check-runs/%d", c.ID), r.suiteJSON(c.App, c.Commit, c.Conclusion)
	suite.With(c.startedAt, "created_at updated_at")
	return object{
		"id": c.ID, "node_id": rest.NodeID("CR", c.ID), "name": c.Name, "head_sha": c.Commit, "external_id": c.ExternalID,
		"url": self, "html_url": r.page("/runs/%d", c.ID), "details_url": cmp.Or(c.DetailsURL, r.s.URL),
		"status": c.Status, "conclusion": rest.OrNull(c.Conclusion), "started_at": c.startedAt, "completed_at": rest.OrNull(c.completedAt),
		"check_suite": suite, "app": suite["app"], "pull_requests": suite["pull_requests"],
		"output": object{
			"title": rest.OrNull(c.Title), "summary": rest.OrNull(c.Summary), "text": rest.OrNull(c.Text), "annotations_count": len(c.Annotations),
		}.Links(self, "annotations"),
	}
}
