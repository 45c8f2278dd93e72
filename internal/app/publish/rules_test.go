package publish

import (
	"encoding/json"
	"testing"

	"swarmbot/internal/github"
	"swarmbot/internal/testutil"
)

func TestWhichRulesRefuseEveryPush(t *testing.T) {
	t.Parallel()
	type refused struct{ Creation, Update bool }
	always := refused{true, true}
	for _, c := range []struct {
		kind, parameters string
		want             refused
	}{
		{"creation", `{}`, refused{Creation: true}},
		{"update", `{}`, refused{Update: true}},
		{"pull_request", `{}`, refused{Update: true}},
		{"required_status_checks", `{"required_status_checks": [{"context": "ci"}]}`, always},
		{"required_status_checks", `{"required_status_checks": [{"context": "ci"}], "do_not_enforce_on_create": true}`, refused{Update: true}},
		{"required_status_checks", `{"required_status_checks": []}`, refused{}},
		{"workflows", `{"workflows": [{"path": "ci.yml"}]}`, always},
		{"branch_name_pattern", `{"operator": "starts_with", "pattern": "feature/"}`, refused{Creation: true}},
		{"branch_name_pattern", `{"operator": "regex", "pattern": "^[a-z]+/"}`, refused{}},
		{"branch_name_pattern", `{"operator": "regex", "pattern": "("}`, refused{}},
		{"commit_author_email_pattern", `{"operator": "ends_with", "pattern": "@example.com"}`, always},
		{"committer_email_pattern", `{"operator": "contains", "pattern": "noreply", "negate": true}`, always},
		{"commit_message_pattern", `{"operator": "regex", "pattern": "^(feat|fix): "}`, always},
		{"commit_message_pattern", `{"operator": "regex", "pattern": "^(feat|docs): "}`, refused{}},
		{"commit_message_pattern", `{"operator": "contains", "pattern": "WIP", "negate": true}`, refused{}},
		{"required_signatures", `{}`, refused{}},
		{"a_future_rule", `{"limit": 3}`, refused{}},
	} {
		rule := github.Rule{Type: c.kind}
		testutil.OK(t, json.Unmarshal([]byte(c.parameters), &rule.Parameters))
		update := plannedPush{branch: "swarm/1-abc", email: "1+swarm[bot]@users.noreply.github.com", messages: []string{"Add a check", "docs: say why"}}
		creation := update
		creation.creates = true
		if got := (refused{creation.breaks(rule), update.breaks(rule)}); got != c.want {
			t.Errorf("%s %s: got %+v, want %+v", c.kind, c.parameters, got, c.want)
		}
	}
}
