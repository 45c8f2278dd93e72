package schedule

import (
	"slices"
	"time"

	"swarmbot/internal/config"
	"swarmbot/internal/store"
)

// likeness lists, best first, what makes an entry of the config the schedule that was stored.
// Its place in the list is not among them, so the list can be reordered.
var likeness = []func(old store.Schedule, entry config.Schedule) bool{
	func(old store.Schedule, entry config.Schedule) bool { return live(old) && old.Schedule == entry },
	func(old store.Schedule, entry config.Schedule) bool { return old.Schedule == entry },
	func(old store.Schedule, entry config.Schedule) bool { return live(old) && sameWork(old, entry) },
	sameWork,
	func(old store.Schedule, entry config.Schedule) bool {
		return live(old) && old.Recipe == entry.Recipe && old.Cron == entry.Cron
	},
}

func live(s store.Schedule) bool { return !s.Next.IsZero() }

func sameWork(old store.Schedule, entry config.Schedule) bool {
	return old.Recipe == entry.Recipe && old.Instructions == entry.Instructions
}

// match returns a schedule for each entry. One that was stored keeps its root, and so its pull
// request and its issue. Unless it is new, restored or has another cron, it keeps its next time too.
func match(stored []store.Schedule, entries []config.Schedule, now time.Time) []store.Schedule {
	free, matched := slices.Clone(stored), make([]store.Schedule, len(entries))
	for _, alike := range likeness {
		for i, entry := range entries {
			at := slices.IndexFunc(free, func(old store.Schedule) bool { return alike(old, entry) })
			if at >= 0 && matched[i].Root == 0 {
				matched[i] = free[at]
				free = slices.Delete(free, at, at+1)
			}
		}
	}
	for i, entry := range entries {
		if !live(matched[i]) || matched[i].Cron != entry.Cron {
			matched[i].Next = entry.Next(now)
		}
		matched[i].Schedule = entry
	}
	return matched
}
