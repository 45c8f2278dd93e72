package e2e

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"swarmbot/internal/app/record"
	"swarmbot/internal/run"
	githubsim "swarmbot/internal/sim/github"
	modelsim "swarmbot/internal/sim/model"
	"swarmbot/internal/store"
	"swarmbot/internal/testutil"
	"swarmbot/internal/testutil/apptest"
)

var firstSeed = flag.Uint64("seed", 1, "the first seed of the random sequences")

// A short sequence might never leave work on a side branch, so these begin with a run that does.
func TestRandomSequences(t *testing.T) { runSequences(t, *firstSeed, 2, 14, "/swarm fail first") }

// runSequences plays random comments, cancellations, retries, approvals, crashes
// and changes of the config on one issue, and checks three properties:
//
//   - every run ends, and its comment says so;
//   - every commit of a thread is on a branch that its run's comment leads to;
//   - a command that a comment recommends is accepted.
func runSequences(t *testing.T, seed uint64, count, steps int, opening ...string) {
	t.Parallel()
	for i := range uint64(count) {
		t.Run(fmt.Sprint("seed ", seed+i), func(t *testing.T) {
			t.Parallel()
			q := newSequence(t, seed+i)
			for _, comment := range opening {
				q.say(comment)
				q.settle()
			}
			for range steps {
				q.step()
			}
			if q.advised == 0 {
				t.Error("no recommendation was followed")
			}
			q.release()
			q.command("cancel") // of plans that still wait
			q.checkWork()
			for _, r := range q.Runs() {
				testutil.Equal(t, r.Stage, run.StageEnded)
				testutil.Lacks(t, q.commentOf(r), "⏳", "📋", "Swarm itself failed")
			}
		})
	}
}

// sequenceScript does what its instructions say: "KIND NAME".
const sequenceScript = `
kind, name = request["instructions"].split()
if kind != "nothing":
    thread(f"touch {name}")
    merge_threads()
llm_query("May I go on?")
if kind == "two":
    thread(f"touch {name}-too")
if kind == "fail":
    thread(f"date +%N > {name}-half; exit 1")
if kind == "question":
    ASK("Which way?")
else:
    FINAL("Done.")
`

var (
	sequenceKinds   = []string{"one", "two", "fail", "fail", "question", "nothing"}
	sequenceConfigs = []string{
		"verify: 'true'", "verify: 'true'", "verify: 'false'", "setup: 'false'", "verfy: 'true'", "approval: true", "limits: {threads_per_run: 1}",
	}
	refusals = []string{"nothing to retry", "Nothing is waiting for approval", "nothing to cancel", "Nothing was started", "nothing was started"}
)

type sequence struct {
	*stage
	random  *rand.Rand
	number  int
	steps   int
	advised int              // how many commands were recommended when they were given
	read    map[int64]string // our comments as they were before the last command

	pausing sync.Mutex
	paused  chan struct{} // while set, scripts wait for it halfway through
	waiting bool          // one does
	crashed bool          // since the last pause began; three crashes in a row would rightly end a run
}

func newSequence(t *testing.T, seed uint64) *sequence {
	q := &sequence{stage: &stage{t: t}, random: rand.New(rand.NewPCG(seed, 0))}
	q.World = apptest.Start(t, apptest.Options{Files: files{repoConfig: sequenceConfigs[0]}, Model: q.answer})
	q.number = q.Repo.OpenIssue("maintainer", "Anything", "")
	return q
}

func (q *sequence) answer(r modelsim.Request) modelsim.Reply {
	switch {
	case r.System == "":
		q.pausing.Lock()
		defer q.pausing.Unlock()
		q.waiting = q.paused != nil
		return modelsim.Reply{Text: "Yes.", Wait: q.paused}
	case r.Turn() > 0:
		return modelsim.Python(`FINAL("That is all.")`)
	case !strings.Contains(r.System, "merge_threads"): // it is to plan
		return modelsim.Python(planned)
	}
	return modelsim.Python(sequenceScript)
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

func (q *sequence) step() {
	q.steps++
	commands := []string{"cancel", "approve", "retry"}
	recommended := slices.DeleteFunc(slices.Clone(commands), func(c string) bool { return !q.recommends(c) })
	switch roll := q.random.IntN(10); {
	case q.isWaiting() && !q.crashed && roll < 4:
		q.crash()
	case q.isWaiting() && roll < 5:
		q.release()
	case len(recommended) > 0 && roll < 6:
		q.command(recommended[len(recommended)-1])
	case roll == 6:
		q.command(pick(q.random, commands))
	case roll == 7:
		config := pick(q.random, sequenceConfigs)
		q.t.Log("config:", config)
		q.push("maintainer", "main", files{repoConfig: fmt.Sprintln(config, "#", q.steps)})
	default:
		q.request()
	}
	q.checkWork()
}

func (q *sequence) request() {
	q.pausing.Lock()
	if q.paused == nil && q.random.IntN(2) == 0 {
		q.t.Log("pause")
		q.paused, q.crashed = make(chan struct{}), false
	}
	q.pausing.Unlock()
	q.say(fmt.Sprint("/swarm ", pick(q.random, []string{"", "", "", "plan "}), pick(q.random, sequenceKinds), " f", q.steps))
	q.settle()
}

// command gives a command, which must be accepted if a comment recommends it.
func (q *sequence) command(name string) {
	recommended, before := q.recommends(name), q.Runs()
	if recommended {
		q.advised++
	}
	q.say("/swarm " + name)
	if name == "cancel" {
		q.Idle()
		q.setWaiting(false)
	}
	q.settle()
	refused := slices.ContainsFunc(q.news(), func(body string) bool {
		return slices.ContainsFunc(refusals, func(refusal string) bool { return strings.Contains(body, refusal) })
	})
	acted := !slices.EqualFunc(before, q.Runs(), func(a, b store.Run) bool { return a.Attempt == b.Attempt && a.Cancelling == b.Cancelling })
	if refused == acted || refused && recommended {
		q.t.Fatalf("/swarm %s: recommended %t, refused %t, acted on %t", name, recommended, refused, acted)
	}
}

func (q *sequence) say(body string) {
	q.t.Log(body)
	q.read = q.comments()
	q.Repo.Comment("maintainer", q.number, body)
	q.Handled()
}

func (q *sequence) crash() {
	q.t.Log("crash")
	all := q.Runs()
	q.Stop()
	for _, r := range all {
		if r.Status == run.Running {
			q.interrupt(r.ID)
		}
	}
	q.setWaiting(false)
	q.crashed = true
	q.Serve()
	q.settle()
}

func (q *sequence) release() {
	q.t.Log("release")
	q.pausing.Lock()
	if q.paused != nil {
		close(q.paused)
	}
	q.paused, q.waiting = nil, false
	q.pausing.Unlock()
	q.Idle()
}

// settle waits until every run has ended, waits for approval, is paused, or is queued behind the paused one.
func (q *sequence) settle() {
	q.Until("the runs have come to rest", func() bool {
		waiting, busy, running := q.isWaiting(), 0, 0
		for _, r := range q.Runs() {
			if r.Status == run.Running {
				running++
			}
			if r.Status == run.Running || r.Status == run.Queued && (!waiting || r.Lane == "") {
				busy++
			}
		}
		return busy == 0 || waiting && busy == 1 && running == 1 && q.recommends("cancel")
	})
}

func (q *sequence) isWaiting() bool {
	q.pausing.Lock()
	defer q.pausing.Unlock()
	return q.waiting
}

func (q *sequence) setWaiting(waiting bool) {
	q.pausing.Lock()
	defer q.pausing.Unlock()
	q.waiting = waiting
}

func (q *sequence) comments() map[int64]string {
	bodies := map[int64]string{}
	for _, c := range q.Repo.BotComments(q.number) {
		bodies[c.ID] = c.Body
	}
	return bodies
}

// news returns the comments that were posted or edited since the last command.
func (q *sequence) news() []string {
	bodies := q.comments()
	maps.DeleteFunc(bodies, func(id int64, body string) bool { return q.read[id] == body })
	return slices.Collect(maps.Values(bodies))
}

// recommends reports whether a run's comment names the command. A summary is
// not edited when a later run takes its place, so only a new one counts.
func (q *sequence) recommends(command string) bool {
	bodies := slices.Collect(maps.Values(q.comments()))
	if command == "retry" {
		bodies = q.news()
	}
	return slices.ContainsFunc(bodies, func(body string) bool {
		return strings.Contains(body, "swarm:run-") && strings.Contains(body, "`/swarm "+command+"`")
	})
}

func (q *sequence) commentOf(r store.Run) string {
	all := q.Repo.BotComments(q.number)
	i := slices.IndexFunc(all, func(c githubsim.Comment) bool { return strings.Contains(c.Body, "Run "+r.ID) })
	if i < 0 {
		q.t.Fatalf("run %s has no comment", r.ID)
	}
	return all[i].Body
}

// checkWork looks for every commit that a thread of an ended run has ever made.
func (q *sequence) checkWork() {
	for _, r := range q.Runs() {
		if r.Stage != run.StageEnded {
			continue
		}
		comment, pull := q.commentOf(r), testutil.Must(record.Decode(r))(q.t).Pull()
		named := slices.DeleteFunc(q.branches(), func(branch string) bool {
			return !strings.Contains(comment, "`"+branch+"`") &&
				(pull == 0 || !strings.Contains(comment, fmt.Sprint(" #", pull)) || q.Repo.Pull(pull).Head != branch)
		})
		for _, entry := range testutil.Must(q.Store.Events(q.t.Context(), r.ID, 0))(q.t) {
			thread := cmp.Or(entry.Thread, &run.Thread{})
			if thread.Commit != "" && !slices.ContainsFunc(named, func(branch string) bool { return q.holds(branch, *thread) }) {
				q.t.Fatalf("%s of run %s is on none of %q:\n%s", thread.Files, r.ID, named, comment)
			}
		}
	}
}

// holds reports whether a branch has the thread's commit or, once that is merged, its file.
func (q *sequence) holds(branch string, thread run.Thread) bool {
	_, err := q.Repo.File(branch, thread.Files[0])
	return err == nil && (thread.OK || q.Repo.Branches()[branch] == thread.Commit)
}
