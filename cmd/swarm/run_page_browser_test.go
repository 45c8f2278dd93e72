//go:build full

package main

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"swarmbot/internal/llm/meter"
	"swarmbot/internal/run"
	githubsim "swarmbot/internal/sim/github"
	modelsim "swarmbot/internal/sim/model"
	"swarmbot/internal/testutil"
	"swarmbot/internal/testutil/apptest"
)

// dashboard is a server, and a browser in which its admin is signed in.
type dashboard struct {
	browser
	*apptest.World
}

func newDashboard(t *testing.T, options apptest.Options) dashboard {
	t.Helper()
	d := dashboard{newBrowser(t), apptest.Start(t, options)}
	d.open(d.URL + "/signin")
	d.signIn()
	return d
}

func (d dashboard) signIn() {
	d.t.Helper()
	d.pick("#token", d.Config.AdminToken)
	d.follow("main button")
}

// step runs a part of a test, in the same browser.
func (d dashboard) step(name string, part func(*testing.T, dashboard)) {
	d.t.Run(name, func(t *testing.T) {
		d.t = t
		part(t, d)
	})
}

// request has the maintainer comment on a new issue, and returns the address of the run's page.
func (d dashboard) request(title, comment string) string {
	d.t.Helper()
	d.Repo.Comment("maintainer", d.Repo.OpenIssue("reporter", title, "See the title."), comment)
	d.Handled()
	runs := d.Runs()
	return d.URL + "/runs/" + runs[len(runs)-1].ID
}

// ended is request, and opens that page once the run has ended.
func (d dashboard) ended(title, comment string) string {
	d.t.Helper()
	page := d.request(title, comment)
	d.Idle()
	d.open(page)
	return page
}

// onePlan is a planner that writes one script, and repairs nothing.
func onePlan(script string) modelsim.Script {
	return modelsim.Turns(modelsim.Python(script), modelsim.Python(`FINAL("I can do no more.")`))
}

const priceTest = `import os
import time
import unittest
import shop

class T(unittest.TestCase):
    def test_price(self):
        os.write(1, b"the log begins\n" + b"a line of the log\n" * 1500)
        self.assertEqual(shop.price, 1, f"tested at {time.time_ns()}")
`

func TestRunPageInABrowser(t *testing.T) {
	t.Parallel()
	var down atomic.Bool
	d := newDashboard(t, apptest.Options{
		Files: map[string]string{
			".github/swarm.yml": "verify: python3 -B -m unittest\nlimits: {run_budget_usd: 0.5}\n",
			"shop.py":           "price = 1\n", "test_shop.py": priceTest,
			".github/swarm/review.py": `call_tool("report_finding", dict(path="NOTES", line=1, severity="high", title="It gives the password away")); FINAL("One fault.")`,
		},
		Model: modelsim.Route(
			modelsim.When("Break the price", onePlan(`thread("echo Changing the price; sed -i s/1/2/ shop.py"); thread("date '+tried at %s%N'; exit 1"); FINAL("Raised.")`)),
			modelsim.When("Raise the price", onePlan(`thread("sed -i s/1/2/ shop.py; sed -i 's/price, 1/price, 2/' test_shop.py"); FINAL("Raised.")`)),
			modelsim.When("Spend it all", onePlan("for i in range(50):\n    llm_query(str(i), 'A costly question')")),
			modelsim.When("A costly question", modelsim.Turns(modelsim.Reply{Text: "Yes.", Usage: &meter.Usage{Input: 200_000, Output: 1}})),
			modelsim.When("Work for ever", onePlan(`thread("sleep 600")`)),
			modelsim.When("Outlast an outage", func(modelsim.Request) modelsim.Reply {
				if down.Load() {
					return modelsim.Reply{Status: http.StatusServiceUnavailable, Error: "Overloaded", Header: http.Header{"Retry-After": {"0"}}}
				}
				reply := modelsim.Python(`FINAL("Nothing to do.")`)
				reply.NoUsage = true
				return reply
			})),
	})

	d.step("the change fails verify and the base passes", func(t *testing.T, d dashboard) {
		page := d.ended("Break the price", "/swarm")
		testutil.Equal(t, []string{d.says("#lane-checks .end"), d.says("#lane-base .end")}, []string{"failed", "passed"})
		testutil.Equal(t, d.ask(`document.querySelector("#lane-checks rect.passed")`), "null")
		d.photograph("failed")

		testutil.Contains(t, d.says("#checks [open]"), "only the end of long logs", "bytes before this]", "AssertionError: 2 != 1")
		testutil.Lacks(t, d.says("#checks [open] .output"), "the log begins")
		d.follow("#checks [open] .notice a")
		testutil.Contains(t, d.says("#checks [open] .output"), "the log begins", "AssertionError: 2 != 1")

		// After a retry, the first attempt can still be read. The times in the log and the transcript tell them apart.
		times := func() []string {
			return []string{
				d.ask(`document.querySelector("#checks [open] .output").textContent.match(/tested at \d+/)[0]`),
				d.ask(`document.querySelector("#steps-t2").textContent.match(/tried at \d+/)[0]`),
			}
		}
		d.open(page)
		first := times()
		testutil.Equal(t, d.clickTwice("#retry"), http.StatusOK)
		testutil.Equal(t, d.ask("location.href"), page)
		d.Idle()
		d.open(page)
		testutil.Equal(t, d.says("#attempts"), "Attempt 1 incomplete Attempt 2 incomplete")
		testutil.Lacks(t, strings.Join(times(), " "), first...)
		d.follow("#attempt-1")
		testutil.Equal(t, times(), first)
		testutil.Contains(t, d.text(), "when attempt 1 ended", "verify failed", "AssertionError: 2 != 1")
	})

	d.step("a proven change is merged", func(t *testing.T, d dashboard) {
		d.ended("Raise the price", "/swarm")
		testutil.Contains(t, d.says("#proof"), "proven", "test_price")
		testutil.Lacks(t, d.says("#changes"), "an existing test")

		testutil.OK(t, d.Repo.Merge("maintainer", d.Repo.Pulls()[1].Number))
		d.Idle()
		d.open(d.URL + "/overview")
		testutil.Equal(t, []string{d.says("#merged"), d.says("#proven")}, []string{"1 of 2 opened", "50% 1 of 2"})
	})

	d.step("a review finds a fault although the tests pass", func(t *testing.T, d dashboard) {
		testutil.Must(d.Repo.Push("maintainer", githubsim.Change{Branch: "notes", Files: map[string]string{"NOTES": "The password is 1234.\n"}}))(t)
		d.Say(testutil.Must(d.Repo.OpenPull("maintainer", githubsim.NewPull{Head: "notes", Title: "Add notes"}))(t), "/swarm review")
		d.open(d.URL + "/runs")
		testutil.Equal(t, d.says("#runs .badge"), "1 finding, 1 high")
		d.photograph("reviews")
		d.follow("#runs a")
		testutil.Equal(t, []string{d.says("#status"), d.says("#lane-checks")}, []string{"1 finding, 1 high", "Tests of the reviewed commit passed"})
		d.photograph("review")
	})

	d.step("a retry gets the run's own budget", func(t *testing.T, d dashboard) {
		d.ended("Spend it all", "/swarm")
		testutil.Equal(t, d.value("#budget"), "0.5")
		page := d.ended("Spend it all", "/swarm --budget=0.3")
		testutil.Equal(t, d.value("#budget"), "0.3")

		d.fill("#budget", "0")
		testutil.Equal(t, d.ask("document.forms.retry.checkValidity()"), "false")
		d.ask("document.forms.retry.noValidate = true")
		testutil.Equal(t, d.follow("#retry button"), http.StatusBadRequest)
		testutil.Contains(t, d.text(), "Spend it all", "a budget must be above 0 and at most 10 dollars")

		d.open(page)
		d.follow("#retry button")
		d.Idle()
		retried := d.Runs()[len(d.Runs())-1]
		testutil.Equal(t, retried.Attempt, 2)
		testutil.Equal(t, retried.Current.Settings.Limits.RunBudgetUSD, 0.3)
	})

	d.step("a cancelled thread, and its attempt after a retry", func(t *testing.T, d dashboard) {
		page := d.request("Work for ever", "/swarm")
		d.open(page)
		d.await("#lane-t1 rect.working")
		testutil.Equal(t, d.clickTwice("#cancel"), http.StatusOK)
		testutil.Equal(t, d.ask("location.href"), page)
		d.await("#retry")
		testutil.Equal(t, []string{d.says("#lane-t1 .end"), d.says("#thread-t1 .badge")}, []string{"cancelled", "Cancelled"})

		d.follow("#retry button")
		d.await("#lane-t1 rect.working")
		d.open(page + "?attempt=1#thread-t1")
		testutil.Contains(t, d.text(), "admin cancelled it on the dashboard", "cancelled before this thread had finished")
		d.photograph("attempt")
		d.open(page)
		d.follow("#cancel button")
		d.Idle()
	})

	d.step("a message, and one that is still being written when the run ends", func(t *testing.T, d dashboard) {
		d.open(d.request("Work for ever", "/swarm"))
		d.await("#lane-t1 rect.working")
		d.fill("#steer-text", "Make it blue.")
		d.follow("#steer button")
		testutil.Contains(t, d.says("#sent"), "Make it blue.", "with the next model call")
		d.photograph("steer")

		d.fill("#steer-text", "And round.")
		working := d.Runs()[len(d.Runs())-1]
		d.Repo.Comment("maintainer", working.Number, "/swarm cancel")
		d.await("#retry")
		testutil.Contains(t, d.says("#sent"), "kept for a retry")
		testutil.Equal(t, d.value("#steer-text"), "And round.")
		d.follow("#steer button")
		testutil.Contains(t, d.says("#request"), "And round.")
		d.follow("#cancel button")
		d.Idle()
	})

	d.step("a model that is retried, and an estimated cost", func(t *testing.T, d dashboard) {
		down.Store(true)
		page := d.request("Outlast an outage", "/swarm")
		d.open(page)
		d.await("#wait")
		d.await("#status .model_down")
		testutil.Equal(t, d.says("#status"), "Awaiting model")
		testutil.Contains(t, d.says("#wait"), "Swarm keeps trying", "Overloaded")
		d.open(d.URL + "/runs")
		testutil.Equal(t, d.says("#runs .badge"), "Awaiting model")
		testutil.Lacks(t, d.says("#facts"), "Estimated")

		down.Store(false)
		d.Idle()
		d.open(page)
		testutil.Contains(t, d.says("#facts"), "No changes", "Estimated cost")
		d.open(d.URL + "/runs?status=" + string(run.NoChanges))
		testutil.Contains(t, d.says("#facts"), "Estimated spend in all")
		testutil.Contains(t, d.says("#runs li"), "est. ")
		testutil.Lacks(t, d.says("#facts"), "Spent")
	})
}
