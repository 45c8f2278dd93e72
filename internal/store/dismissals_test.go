package store

import (
	"fmt"
	"testing"

	"swarmbot/internal/testutil"
)

func TestDismissalsAreBounded(t *testing.T) {
	everywhere(t, func(t *testing.T, db database) {
		s, ctx := db.open(t), t.Context()
		list := func(repoIDs ...int64) []Dismissal { return testutil.Must(s.Dismissals(ctx, repoIDs))(t) }
		oldest := []Dismissal{{ID: "old", Title: "nul \x00"}}
		testutil.OK(t, s.SaveDismissals(ctx, Pull{1, 1}, oldest, nil))
		testutil.OK(t, s.SaveDismissals(ctx, Pull{2, 1}, oldest, nil))
		var many []Dismissal
		for i := range MaxDismissals {
			many = append(many, Dismissal{ID: fmt.Sprint(i)})
		}
		testutil.OK(t, s.SaveDismissals(ctx, Pull{1, 2}, many, nil))
		testutil.Equal(t, []any{len(list(1)), list(1)[MaxDismissals-1].Number, list(2)[0].Title}, []any{MaxDismissals, 2, "nul \x00"})

		testutil.OK(t, s.RemoveDismissal(ctx, Pull{2, 1}, "old"))
		testutil.OK(t, s.SaveDismissals(ctx, Pull{2, 1}, oldest, nil))
		testutil.OK(t, s.SaveDismissals(ctx, Pull{1, 2}, nil, []string{"0"}))
		testutil.Equal(t, len(list()), MaxDismissals-1)

		execute(t, s, `UPDATE dismissals SET created_at = created_at - $1`, (reviewRetention + day).Milliseconds())
		testutil.OK(t, s.Prune(ctx, 0, 0))
		testutil.Equal(t, count(t, s, "dismissals"), 0)
	})
}
