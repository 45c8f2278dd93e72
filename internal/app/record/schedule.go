package record

import (
	"swarmbot/internal/run"
	"swarmbot/internal/store"
)

// Scheduled reports whether a schedule started the run, which then has no issue of its own.
func (r Record) Scheduled() bool { return r.Request.Kind == run.KindSchedule }

// Here selects the runs that were asked for on r's issue or pull request. For a
// schedule and its issue, it selects the latest that have the schedule as their root.
func (r Record) Here() store.Filter {
	if r.OfSchedule() && r.Request.Kind != run.KindPullRequest {
		return store.OfRoot(r.RepoID, r.Root)
	}
	return store.Filter{RepoID: r.RepoID, Number: r.Number}
}
