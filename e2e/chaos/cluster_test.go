package chaos

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"swarmbot/internal/run"
	githubsim "swarmbot/internal/sim/github"
	modelsim "swarmbot/internal/sim/model"
	"swarmbot/internal/store"
	"swarmbot/internal/testutil"
)

// waitTimeout bounds every wait. It is only reached when a test has failed.
const waitTimeout = 3 * time.Minute

// outageWait is how long a run keeps its worker while the model is down.
const outageWait = 10 * time.Second

// cluster is machines that run Swarm, and the GitHub and the model that they use.
type cluster struct {
	t           *testing.T
	databaseURL string                      // empty for SQLite, and so for one machine
	store       atomic.Pointer[store.Store] // nil while an earlier release runs
	github      *githubsim.Server
	site        http.Handler // GitHub, without its listener
	repo        *githubsim.Repo
	model       *model
	machines    []*machine
	log         record

	running     context.Context // while it lasts, a process that ends is started again
	stop        func()
	supervisors sync.WaitGroup
	pending     atomic.Int64 // blows that are yet to land, or to pass

	lives   sync.RWMutex // each process holds it for reading
	program string       // under lives
	more    keys         // under lives: further keys of the config
	env     []string     // under lives: further variables

	mu    sync.Mutex
	traps []trap
}

type keys = map[string]any

// machine is a data directory, and one process after another that uses it.
type machine struct {
	name, role, dir string
	process         *process // under the cluster's lock
}

// newCluster starts program on a machine for each role.
func newCluster(t *testing.T, program, databaseURL string, roles ...string) *cluster {
	c := &cluster{t: t, program: program, databaseURL: databaseURL}
	c.github = testutil.Must(githubsim.Start(githubsim.Options{
		Dir:  t.TempDir(),
		Wrap: func(site http.Handler) http.Handler { c.site = site; return site },
	}))(t)
	t.Cleanup(c.github.Close)
	c.repo = testutil.Must(c.github.CreateRepo("acme/shop", map[string]string{
		".github/swarm.yml": "setup: touch ready\nverify: test -e ready -a -s a.txt -a -s b.txt\n",
	}))(t)
	c.model = newModel(c)
	for i, role := range roles {
		m := &machine{name: role + string(rune('0'+i)), role: role, dir: t.TempDir()}
		testutil.OK(t, os.Mkdir(m.tmp(), 0o755))
		c.machines = append(c.machines, m)
	}
	if program == current {
		testutil.OK(t, c.openStore())
	}
	t.Cleanup(func() {
		if db := c.store.Load(); db != nil {
			db.Close()
		}
	})

	c.running, c.stop = context.WithCancel(context.Background())
	t.Cleanup(func() {
		c.shutDown()
		path := filepath.Join(t.ArtifactDir(), "swarm.log")
		testutil.OK(t, os.WriteFile(path, []byte(c.log.String()), 0o644))
		if t.Failed() {
			t.Logf("the log's last warnings; -artifacts keeps all of it in %s:\n%s", path, c.log.warnings(40))
		}
	})
	for _, m := range c.machines {
		c.supervisors.Go(func() { c.supervise(m) })
	}
	c.until("webhooks are taken in", func() bool { return len(c.log.find("listening")) > 0 })
	return c
}

func (c *cluster) openStore() error {
	db, err := store.Open(c.t.Context(), c.machines[0].data(), c.databaseURL)
	if err == nil {
		c.store.Store(db)
	}
	return err
}

func (m *machine) data() string { return filepath.Join(m.dir, "data") }
func (m *machine) tmp() string  { return filepath.Join(m.dir, "tmp") }

// configure writes the config of a process that reaches GitHub and the model at url.
func (c *cluster) configure(m *machine, url string) (path string, err error) {
	app := c.github.Config()
	cfg := keys{
		"listen": "127.0.0.1:0", "data_dir": m.data(), "database_url": c.databaseURL,
		"github": keys{
			"app_id": app.AppID, "private_key": app.PrivateKey, "webhook_secret": app.WebhookSecret,
			"api_url": url + "/api/v3", "web_url": url, "write_interval": "0s",
		},
		"models":    keys{"planner": modelsim.Model},
		"providers": keys{"sim": keys{"api": "anthropic", "base_url": url + "/v1", "api_key_env": modelsim.KeyEnv}},
		"prices":    keys{modelsim.Model: keys{"input": inputPrice, "output": outputPrice}},
		"limits":    keys{"output_tokens": outputTokens, "run_budget_usd": runBudget, "daily_budget_usd": dailyBudget},
	}
	if c.program == current {
		cfg["models"] = keys{"planner": modelsim.Model, "outage_wait": outageWait.String()}
	}
	maps.Copy(cfg, c.more)
	data, err := json.Marshal(cfg)
	if err != nil {
		return "", err
	}
	path = filepath.Join(m.dir, "swarm.yml")
	return path, os.WriteFile(path, data, 0o600)
}

// shutDown stops every process as an operator would, and waits for it.
func (c *cluster) shutDown() {
	c.stop()
	c.supervisors.Wait()
}

// until waits for done to report true, and ends the test if it never does.
func (c *cluster) until(what string, done func() bool) {
	c.t.Helper()
	if !eventually(done) {
		c.t.Fatalf("gave up waiting until %s", what)
	}
}

// eventually polls, since neither the database nor /proc announces anything.
func eventually(done func() bool) bool {
	ticker := time.NewTicker(200 * time.Millisecond)
	defer ticker.Stop()
	for deadline := time.After(waitTimeout); !done(); {
		select {
		case <-ticker.C:
		case <-deadline:
			return false
		}
	}
	return true
}

// runs returns the stored runs by their issue, and nothing while the database is away.
func (c *cluster) runs() map[int][]store.Run {
	all, _ := c.store.Load().Runs(context.Background(), store.Filter{})
	byIssue := map[int][]store.Run{}
	for _, r := range all {
		byIssue[r.Number] = append(byIssue[r.Number], r)
	}
	return byIssue
}

// idle reports whether Swarm has nothing left to do about what it has heard of, and nobody is paused.
func (c *cluster) idle() bool {
	ctx, cancel := context.WithTimeout(context.Background(), waitTimeout)
	defer cancel()
	if c.pending.Load() > 0 || c.github.Flush(ctx) != nil {
		return false
	}
	deliveries, _, err := c.store.Load().Backlogs(ctx)
	if err != nil || deliveries.Depth > 0 {
		return false
	}
	all, err := c.store.Load().Runs(ctx, store.Filter{})
	return err == nil && !slices.ContainsFunc(all, func(r store.Run) bool { return r.Status == run.Queued || r.Status == run.Running })
}
