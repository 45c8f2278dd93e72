//go:build full

package chaos

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"swarmbot/internal/run"
	githubsim "swarmbot/internal/sim/github"
	"swarmbot/internal/store"
	"swarmbot/internal/testutil"
	"swarmbot/internal/testutil/mcptest"
	"swarmbot/internal/testutil/pgtest"
)

// repricing takes a price from an MCP server. Its agent runs the task as a shell script.
const repricing = `
price = int(call_tool("catalogue.next_price", {"item": "tea"}))
currency = call_tool("catalogue.currency", {})
thread(f"sed -i s/1/{price}/ shop.py test_shop.py", agent="shell")
FINAL(f"Tea now costs {price} {currency}.", title="Update the price of tea")
`

func TestScheduledRecipeOpensOneProvenPullRequestAcrossKills(t *testing.T) {
	c := newCluster(t, current, pgtest.Start(t).Database(t), "web", "worker", "worker")
	// The first kill comes with one call finished and another in flight. The second
	// comes when GitHub has opened the pull request, and the worker does not know it.
	killWorker := sync.OnceFunc(func() {
		if !eventually(func() bool { return len(c.log.find("run taken")) > 0 }) || !c.strike(c.log.find("run taken")[0].process, kill) {
			t.Error("no worker was killed during the call")
		}
	})
	c.set(trap{kill, pullRequest, true})
	catalogue := mcptest.Start(t,
		mcptest.Tool{Name: "next_price", Run: mcptest.Says("42")},
		mcptest.Tool{Name: "currency", ReadOnly: true, Run: func(context.Context, map[string]any) (string, error) {
			killWorker()
			return "cents", nil
		}},
	)

	farMonth := time.Now().AddDate(0, 6, 0).Format("Jan")
	testutil.Must(c.repo.Push("maintainer", githubsim.Change{Files: map[string]string{
		".github/swarm.yml":        fmt.Sprintf("verify: python3 -B -m unittest\nschedules: [{cron: 0 6 1 %s *, recipe: reprice}]", farMonth),
		".github/swarm/reprice.py": repricing,
		"shop.py":                  "price = 1\n",
		"test_shop.py":             "import unittest\nimport shop\n\nclass T(unittest.TestCase):\n    def test_price(self):\n        self.assertEqual(shop.price, 1)\n",
	}}))(t)
	schedules := func() []store.Schedule { return testutil.Must(c.store.Load().Schedules(t.Context(), time.Time{}))(t) }
	c.until("the schedule is known", func() bool { return len(schedules()) == 1 })

	// Both workers start at once, and find that it has missed three of its times.
	c.whileStopped(func() {
		c.env = []string{"CATALOGUE_TOKEN=" + mcptest.Token}
		c.more = keys{
			"agents": keys{"shell": keys{"command": []string{"sh", "-c", `sh -e "$SWARM_TASK_FILE"`}}},
			"mcp": keys{"catalogue": keys{
				"url": catalogue.URL, "token_env": "CATALOGUE_TOKEN", "tools": []string{"next_price", "currency"}, "repos": []string{"acme/*"},
			}},
		}
		db := testutil.Must(pgx.Connect(t.Context(), c.databaseURL))(t)
		defer db.Close(t.Context())
		testutil.Must(db.Exec(t.Context(), `UPDATE schedules SET next_at = $1`, time.Now().AddDate(-3, 0, 0).UnixMilli()))(t)
	})
	c.until("the run has ended", func() bool { return len(c.log.find("run ended")) > 0 && c.idle() })
	c.audit()

	runs, pulls := c.runs()[0], c.repo.Pulls()
	if len(runs) != 1 || len(pulls) != 1 || runs[0].Status != run.Verified {
		t.Fatalf("there are %d runs and %d pull requests:\n%s", len(runs), len(pulls), show(c.log.find("run created", "run ended")))
	}
	pull := pulls[0]
	testutil.Equal(t, pull.Title, "Update the price of tea")
	testutil.Contains(t, pull.Body, "**proven**", "`test_shop.py::T::test_price`", "Tea now costs 42 cents.", "Opened by a schedule")
	testutil.Equal(t, testutil.Must(c.repo.File(pull.Head, "shop.py"))(t), "price = 42\n")
	testutil.Equal(t, catalogue.Calls(), []string{`next_price {"item":"tea"}`, "currency {}", "currency {}"})
	testutil.Equal(t, map[string]int{
		"kills": len(c.log.find(string(kill))), "branches": len(c.repo.Branches()), "checks": len(c.repo.Checks(pull.HeadCommit)),
		"comments": len(c.repo.BotComments(pull.Number)), "issues": len(c.github.Requests(`POST .*/issues$`)), "model calls": len(c.model.server.Requests()),
	}, map[string]int{"kills": 2, "branches": 2, "checks": 1, "comments": 0, "issues": 0, "model calls": 0})
	testutil.Equal(t, schedules()[0].Next.After(time.Now()), true)
}

// whileStopped stops every process, calls change, and lets them all start again.
func (c *cluster) whileStopped(change func()) {
	stopped := make(chan struct{}, 1)
	go func() {
		c.lives.Lock()
		stopped <- struct{}{}
	}()
	c.until("every process has stopped", func() bool {
		for _, m := range c.machines {
			c.strike(c.current(m), terminate)
		}
		return len(stopped) > 0
	})
	defer c.lives.Unlock()
	change()
}
