package chaos

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"swarmbot/internal/llm/meter"
	modelsim "swarmbot/internal/sim/model"
	"swarmbot/internal/store"
	"swarmbot/internal/testutil"
)

// Every reply uses its whole output cap, so a query costs nearly all that it reserves.
const (
	inputTokens, outputTokens = 100, 1000
	inputPrice, outputPrice   = 3, 15 // micro-dollars a token

	runBudget, dailyBudget = 2, 100 // dollars
)

// The planner's two turns. Each call names its job, and its stage: a call is
// made only with the results of all earlier stages in hand.
const (
	afterMerging = "BOTH THREADS ARE IN"
	firstCell    = `
llm_query("job-%[1]d stage-1.")
await asyncio.gather(async_thread("job-%[1]d stage-2 file-a"), async_thread("job-%[1]d stage-2 file-b"))
merge_threads()
print("both threads are in".upper())`
	secondCell = `
for stage in range(4, %[2]d):
    llm_query(f"job-%[1]d stage-{stage}.")
FINAL("Done.")`
	// agentCommand leaves a process that only the end of its jail can stop.
	agentCommand = "echo %d > %s.txt; setsid sleep 3600 >/dev/null 2>&1 &"
)

// job is an issue that Swarm is asked to solve.
type job struct {
	issue  int
	greedy bool // its script makes queries until the budget stops it

	reached  int // the latest stage that the model has been called for
	answered map[call]int
	billed   int64    // micro-dollars
	dropped  []string // commits that the base lost before the job could publish
}

// call is one request for a reply. Its retries and repetitions are the same call.
type call struct {
	job, stage int
	file       string // for an agent
	turn       int
}

// model plays planner, queries and agents, and keeps the provider's books.
type model struct {
	c      *cluster
	server *modelsim.Server

	mu       sync.Mutex
	senders  []*process
	jobs     []*job
	falter   func(modelsim.Reply) modelsim.Reply // has the last word, if set
	repeated []string                            // finished, and asked for again
	late     int                                 // likewise, but sent by a worker that was struck meanwhile
}

const senderHeader = "X-Sender"

func newModel(c *cluster) *model {
	m := &model{c: c}
	m.server = testutil.Must(modelsim.Start(m.reply))(c.t)
	c.t.Cleanup(m.server.Close)
	return m
}

// as returns the model as p reaches it.
func (m *model) as(p *process) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.mu.Lock()
		r.Header.Set(senderHeader, strconv.Itoa(len(m.senders)))
		m.senders = append(m.senders, p)
		m.mu.Unlock()
		m.server.ServeHTTP(w, r)
	})
}

// open files an issue, which nobody has yet asked Swarm to solve.
func (m *model) open(greedy bool) *job {
	m.mu.Lock()
	defer m.mu.Unlock()
	j := &job{greedy: greedy, answered: map[call]int{}}
	j.issue = m.c.repo.OpenIssue("maintainer", fmt.Sprint("job-", len(m.jobs)), "Write a.txt and b.txt.")
	m.jobs = append(m.jobs, j)
	return j
}

var callName = regexp.MustCompile(`job-(\d+)(?: stage-(\d+)(?: file-(\w))?)?`)

func identify(r modelsim.Request) call {
	name := callName.FindStringSubmatch(r.Prompt())
	k := call{file: name[3], turn: r.Turn()}
	k.job, _ = strconv.Atoi(name[1])
	if k.stage, _ = strconv.Atoi(name[2]); name[2] == "" {
		k.stage = 3 * k.turn
	}
	return k
}

func (k call) planner() bool { return k.stage == 0 || k.stage == 3 }

func (m *model) reply(r modelsim.Request) modelsim.Reply {
	if r.Prompt() == "ping" { // it names no job, and so is on nobody's bill
		m.mu.Lock()
		defer m.mu.Unlock()
		return m.falter(modelsim.Say("pong"))
	}
	k := identify(r)
	sender, _ := strconv.Atoi(r.Header.Get(senderHeader))
	m.mu.Lock()
	j, p := m.jobs[k.job], m.senders[sender]
	overtaken := k.stage < j.reached
	j.reached = max(j.reached, k.stage)
	m.mu.Unlock()
	run, journaled := m.journaled(j, k)

	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case !overtaken && !journaled:
	case m.c.log.struckHolding(p, run):
		m.late++
	default:
		m.repeated = append(m.repeated, fmt.Sprintf("%+v of run %s", k, run))
	}
	reply := j.script(k)
	reply.Usage = &meter.Usage{Input: inputTokens, Output: outputTokens}
	if m.falter != nil {
		reply = m.falter(reply)
	}
	if reply.Status == 0 {
		j.answered[k]++
		j.billed += int64(inputTokens*inputPrice + min(outputTokens, r.MaxTokens)*outputPrice)
	}
	return reply
}

func (j *job) script(k call) modelsim.Reply {
	switch {
	case k.stage == 0:
		return modelsim.Python(fmt.Sprintf(firstCell, k.job))
	case k.stage == 3 && j.greedy:
		return modelsim.Python(fmt.Sprintf(secondCell, k.job, 200))
	case k.stage == 3:
		return modelsim.Python(fmt.Sprintf(secondCell, k.job, 5))
	case k.file != "" && k.turn == 0:
		return modelsim.Call("shell", map[string]any{"command": fmt.Sprintf(agentCommand, k.job, k.file)})
	}
	return modelsim.Say(k.answer())
}

func (k call) answer() string { return fmt.Sprintf("Answer to stage %d%s.", k.stage, k.file) }

// journaled reports whether the run's journal holds the end of the planner turn,
// query or thread that k belongs to. While the database is away, or has yet to be migrated, it does not.
func (m *model) journaled(j *job, k call) (run string, found bool) {
	ctx, db := context.Background(), m.c.store.Load()
	if db == nil {
		return "", false
	}
	stored, _ := db.Runs(ctx, store.Filter{RepoID: m.c.repo.ID, Number: j.issue})
	if len(stored) == 0 {
		return "", false
	}
	events, _ := db.Events(ctx, stored[0].ID, 0)
	turns := 0
	for _, e := range events {
		switch {
		case e.Turn != nil:
			turns++
			found = found || k.planner() && turns > k.turn
		case e.Thread != nil:
			found = found || e.Thread.Report == k.answer()
		case e.Answer != nil:
			found = found || strings.Contains(string(e.Answer.Reply), k.answer())
		}
	}
	return stored[0].ID, found
}
