package publish

import (
	"context"
	"slices"
	"strings"

	"swarmbot/internal/app/job"
	"swarmbot/internal/app/render"
	"swarmbot/internal/github"
	"swarmbot/internal/project/convention"
	"swarmbot/internal/run"
	"swarmbot/internal/text/message"
)

// ReadRules finds out how the run's commits must be pushed. Unless the attempt
// has begun its work, it fails if a rule would refuse every push. A retry goes
// ahead all the same, so that a misread rule cannot stop a run for good.
func ReadRules(ctx context.Context, j *job.Job) error {
	if err := chooseNames(ctx, j); err != nil {
		return err
	}
	rules, err := j.API.Rules(ctx, j.BranchPlan.Branch)
	if err != nil {
		return j.Tolerate(err)
	}
	target, err := targetOf(ctx, j)
	if err != nil {
		return err
	}
	// A rule of the target lets unsigned commits be pushed, and then blocks their merge.
	targetRules, err := j.API.Rules(ctx, target)
	j.Rules = job.Rules{
		Signed: hasRule(rules, "required_signatures") || hasRule(targetRules, "required_signatures"),
		Linear: hasRule(rules, "required_linear_history"),
	}
	if err := j.Tolerate(err); err != nil || j.Current.Reason == run.ReasonRetry {
		return err
	}
	return checkRules(ctx, j, rules)
}

func hasRule(rules []github.Rule, kind string) bool {
	return slices.ContainsFunc(rules, func(r github.Rule) bool { return r.Type == kind })
}

// unmetRule is the view of a rule in an error.
type unmetRule struct {
	Rule            github.Rule
	Ruleset, Branch string
}

func checkRules(ctx context.Context, j *job.Job, rules []github.Rule) error {
	tip, err := tipOf(ctx, j, j.BranchPlan.Branch)
	if err != nil {
		return err
	}
	next := plannedPush{branch: j.BranchPlan.Branch, creates: tip == "", email: j.Author.Email, signed: signs(j)}
	if hasRule(rules, "commit_message_pattern") {
		if next.messages, err = likelyMessages(ctx, j); err != nil {
			return err
		}
	}
	var unmet []string
	for _, rule := range rules {
		if !next.breaks(rule) {
			continue
		}
		set, err := j.API.Ruleset(ctx, rule.Ruleset)
		if err := j.Tolerate(err); err != nil {
			return err
		}
		if set.Enforced {
			unmet = append(unmet, message.Render("comments/unmet rule", unmetRule{rule, set.Name, next.branch}))
		}
	}
	if len(unmet) == 0 {
		return nil
	}
	if journal, err := j.Store.Journal(ctx, j.ID); err != nil || journal.Attempt == j.Attempt {
		return err
	}
	return &run.Problem{Cause: render.CauseRule, Message: strings.Join(unmet, "\n")}
}

// likelyMessages returns commit messages of the kind that the run will write. Agents follow the repository's history.
func likelyMessages(ctx context.Context, j *job.Job) (messages []string, _ error) {
	subjects, err := convention.Subjects(ctx, j.Workspace.Objects, j.Current.Trusted)
	var signOff string
	if j.RepoConfig.SignOff {
		signOff = j.Author.Name + " <" + j.Author.Email + ">"
	}
	for _, subject := range append(subjects, "") {
		messages = append(messages, message.Render("comments/typical commit", message.Fields{"Subject": subject, "Run": j.ID, "SignOff": signOff}))
	}
	return messages, err
}

// plannedPush is what is known of a push before its commits exist.
type plannedPush struct {
	branch   string
	creates  bool
	signed   bool // GitHub is the committer
	email    string
	messages []string // of the kind that Swarm writes
}

// breaks reports whether rule is sure to refuse p.
func (p plannedPush) breaks(rule github.Rule) bool {
	with := rule.Parameters
	switch rule.Type {
	case "creation":
		return p.creates
	case "update", "pull_request", "merge_queue":
		return !p.creates
	case "required_status_checks": // new commits have passed none
		return len(with.Checks) > 0 && (!p.creates || !with.NotOnCreate)
	case "workflows":
		return !p.creates || !with.NotOnCreate
	case "branch_name_pattern":
		return p.creates && with.Refuses(p.branch)
	case "commit_author_email_pattern":
		return with.Refuses(p.email)
	case "committer_email_pattern":
		return !p.signed && with.Refuses(p.email)
	case "commit_message_pattern":
		return !slices.ContainsFunc(p.messages, func(m string) bool { return !with.Refuses(m) })
	}
	return false
}
