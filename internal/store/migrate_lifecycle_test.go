package store

import (
	"encoding/json"
	"io/fs"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/pressly/goose/v3"

	"swarmbot/internal/run"
	"swarmbot/internal/testutil"
)

// firstRelease returns an empty database that has had only migration 1.
func firstRelease(t *testing.T, db database) *Store {
	t.Helper()
	s := db.open(t)
	files := testutil.Must(fs.Sub(migrations, "migrations"))(t)
	tables, created := []string{"goose_db_version"}, regexp.MustCompile(`CREATE TABLE (\w+)`)
	for _, name := range testutil.Must(fs.Glob(files, "*.sql"))(t) {
		for _, match := range created.FindAllSubmatch(testutil.Must(fs.ReadFile(files, name))(t), -1) {
			tables = append(tables, string(match[1]))
		}
	}
	for _, table := range slices.Backward(tables) { // a later one may refer to an earlier
		execute(t, s, `DROP TABLE IF EXISTS `+table)
	}
	provider := testutil.Must(goose.NewProvider(s.dialect, s.writer, files, goose.WithExcludeNames([]string{lifecycleSchema})))(t)
	testutil.Must(provider.UpTo(t.Context(), 1))(t)
	return s
}

func insertReleasedRun(t *testing.T, s *Store, id string, number int, status string, attempt int, state string) {
	t.Helper()
	execute(t, s, `INSERT INTO runs (id, key, serial, installation, repo_id, repo, number, lane, position, status, attempt, due_at, created_at)
		VALUES ($1, $1, 1, 1, 1, 'acme/shop', $2, '', 1, $3, $4, 0, 1)`, id, number, status, attempt)
	execute(t, s, `INSERT INTO contents (run_id, state, request, result) VALUES ($1, $2, $3, $4)`,
		id, []byte(state), []byte(`{}`), []byte(`{"status":"failed","branch":"kept"}`))
}

func TestMigrationInfersStagesAndAttempts(t *testing.T) {
	everywhere(t, func(t *testing.T, db database) {
		const site = `"site":{"attempt":1,"trusted":"main","base":"b","target":"t","fork":true}`
		start := run.Start{Base: "b", Target: "t", Fork: true}
		first := run.Attempt{Number: 1, Reason: run.ReasonFirst}
		prepared := run.Attempt{Number: 1, Reason: run.ReasonFirst, Trusted: "main", Start: start}
		cases := map[string]struct {
			status, state string
			stage         run.Stage
			attempt       run.Attempt
		}{
			"new":       {"queued", ``, run.StageQueued, first},
			"fetching":  {"running", `{}`, run.StagePreparing, first},
			"at work":   {"running", `{` + site + `}`, run.StageWorking, prepared},
			"postponed": {"queued", `{` + site + `,"reported":1}`, run.StageReporting, prepared},
			"planned":   {"awaiting_approval", `{` + site + `,"reported":1}`, run.StageWaiting, prepared},
			"done":      {"verified", `{` + site + `,"reported":1,"opened":2}`, run.StageEnded, prepared},
			"retried":   {"queued", `{` + site + `,"reported":1}`, run.StageQueued, run.Attempt{Number: 2, Reason: run.ReasonRetry, Start: start}},
		}
		old := firstRelease(t, db)
		for id, c := range cases {
			insertReleasedRun(t, old, id, 1, c.status, c.attempt.Number, c.state)
		}
		insertReleasedRun(t, old, "follow-up", 2, "queued", 1, ``)

		s := db.open(t)
		for id, c := range cases {
			r := reload(t, s, id)
			testutil.Equal(t, r.Stage, c.stage)
			testutil.Equal(t, r.Current, c.attempt)
		}
		testutil.Equal(t, reload(t, s, "follow-up").Root, 1)
		testutil.Equal(t, testutil.Must(s.EarlierResults(t.Context(), "retried"))(t), []run.Result{{Status: run.Failed, Branch: "kept"}})
	})
}

func TestMigrationMovesEveryKindOfMemo(t *testing.T) {
	everywhere(t, func(t *testing.T, db database) {
		old, ctx, now := firstRelease(t, db), t.Context(), time.Now().UTC().Format(time.RFC3339Nano)
		insertReleasedRun(t, old, "approved", 1, "failed", 3, `{"concluded":3}`)
		insertReleasedRun(t, old, "waiting", 1, "awaiting_approval", 1, `{}`)
		for key, value := range map[string]string{
			"approval:approved":          `{"attempt":1,"by":"ann","fork_commit":"read"}`,
			"approval:waiting":           `{"attempt":1,"by":"ann"}`,
			"chosen:commented:1:9":       `{"run":"approved","attempt":2}`,
			"closed:approved.1":          `true`,
			"launch:commented:1:10":      `null`,
			"launch:commented:1:11":      `{"key":"k","number":7,"lane":"1#7","request":{"title":"Fix"},"origin":{"sender":"ann"}}`,
			"refused:7":                  `true`,
			"repair:1:7:head":            `"check_failed:1"`,
			"removed":                    `"waiting"`,
			"head:7":                     `{"commit":"head","base":"main","since":"2026-01-02T03:04:05.000000001Z"}`,
			"review:7:findings":          `{"commit":"head","base":"main","findings":[{"id":"f1"}]}`,
			"review:7:verdict:ba5e:head": `{"status":"no_changes","findings":3}`,
			"review:7:waiver:ba5e:head":  `{"by":"ann","reason":"a\u0000b"}`,
			"account:":                   `{"nonce":"admin's"}`,
			"account:ann":                `{"repos":[1,2],"nonce":"ann's"}`,
			"account:bob":                `{"nonce":""}`,
			"session key":                `"signs"`,
			"deliveries swept":           `"2026-01-02T03:04:05Z"`,
			"last probed":                `"` + now + `"`,
			"github quotas":              `{"5 core":{"remaining":9,"at":"` + now + `"}}`,
		} {
			execute(t, old, `INSERT INTO memos VALUES (1, $1, $2)`, key, []byte(value))
		}

		s, pull, noon := db.open(t), Pull{1, 7}, time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
		diff := Diff{pull, "ba5e", "head"}
		testutil.Equal(t, testutil.Must(s.Approval(ctx, "approved"))(t), &Approval{By: "ann", ForkCommit: "read"})
		testutil.Equal(t, testutil.Must(s.Approval(ctx, "waiting"))(t), nil)
		testutil.Equal(t, count(t, s, `attempts WHERE reason = 'approval' AND number = 2 AND asked_by = 'ann'`), 1)
		testutil.Equal(t, testutil.Must(s.HasAttemptFor(ctx, "commented:1:9"))(t), true)
		testutil.Equal(t, testutil.Must(s.OpenChecks(ctx, "approved", 3))(t), []int{2})
		testutil.Equal(t, testutil.Must(s.WasRefused(ctx, 1, 7))(t), true)
		testutil.Equal(t, testutil.Must(s.ClaimRepair(ctx, 1, 7, "head", "check_failed:2"))(t), false)
		testutil.Equal(t, testutil.Must(s.IsRemoved(ctx, 1))(t), true)
		testutil.Equal(t, testutil.Must(s.Waiver(ctx, diff))(t), Waiver{By: "ann", Reason: "a\x00b"})
		testutil.Equal(t, testutil.Must(s.SignIn(ctx, ""))(t), SignIn{Nonce: "admin's"})
		testutil.Equal(t, testutil.Must(s.SignIn(ctx, "Ann"))(t), SignIn{Nonce: "ann's", Repos: []int64{1, 2}})
		testutil.Equal(t, count(t, s, `sign_ins`)+count(t, s, `outbox`), 3)
		testutil.Equal(t, string(testutil.Must(s.SessionKey(ctx))(t)), "signs")
		testutil.Equal(t, testutil.Must(s.SweptAt(ctx))(t), noon)
		testutil.Equal(t, testutil.Must(s.Quotas(ctx))(t), []Quota{{Installation: 5, Resource: "core", Remaining: 9}})

		next, _, err := s.Outbox(ctx, 1, "commented:1:11")
		testutil.OK(t, err)
		testutil.Equal(t, next, Run{Key: "k", RepoID: 1, Number: 7, Root: 7, Lane: "1#7", Request: run.Request{Title: "Fix"}, Origin: []byte(`{"sender":"ann"}`)})
		head, _, err := s.PullHead(ctx, pull)
		testutil.OK(t, err)
		testutil.Equal(t, head, PullHead{Commit: "head", Base: "main", Since: noon.Add(time.Nanosecond)})
		var findings, verdict json.RawMessage
		commit, base, err := s.Findings(ctx, pull, &findings)
		testutil.OK(t, err)
		testutil.OK(t, s.Verdict(ctx, diff, &verdict))
		testutil.Equal(t, []string{commit, base, string(findings), string(verdict)},
			[]string{"head", "main", `[{"id":"f1"}]`, `{"status":"no_changes","findings":3}`})
	})
}

func TestMigrationThatFailsChangesNothing(t *testing.T) {
	everywhere(t, func(t *testing.T, db database) {
		old := firstRelease(t, db)
		execute(t, old, `INSERT INTO memos VALUES (1, 'head:7', $1)`, []byte(`{"since":`))
		if _, err := Open(t.Context(), db.dir, db.url); err == nil {
			t.Fatal("a damaged memo was dropped")
		} else {
			testutil.Contains(t, err.Error(), `"head:7"`)
		}
		execute(t, old, `DELETE FROM memos`)
		db.open(t)
	})
}
