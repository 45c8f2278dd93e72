package run

import "swarmbot/internal/config"

// Settings are the choices that hold for one attempt, resolved from the
// request, the repository's config and the server's. Setup and verify commands
// are not among them: they follow from the attempt's trusted commit.
type Settings struct {
	Limits         config.Limits `json:"limits"`
	Agent          string        `json:"agent"`
	PlannerModel   string        `json:"planner_model"`
	ThreadModel    string        `json:"thread_model"`
	QueryModel     string        `json:"query_model"`
	ProtectedPaths []string      `json:"protected_paths,omitempty"`

	Effort config.RoleEfforts `json:"effort,omitzero"`
	Repair bool               `json:"repair,omitempty"` // the whole attempt thinks as hard as a repair round

	Defaults *config.Defaults `json:"defaults,omitempty"` // the owner's, if the repository extends them
}

// Protected reports whether the attempt must leave the file at path alone.
func (s Settings) Protected(path string) bool {
	return config.Repo{ProtectedPaths: s.ProtectedPaths}.Protected(path)
}
