package web

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/labstack/echo/v4"
	"go.uber.org/goleak"

	"swarmbot/internal/config"
	"swarmbot/internal/github"
	"swarmbot/internal/llm/meter"
	"swarmbot/internal/run"
	githubsim "swarmbot/internal/sim/github"
	"swarmbot/internal/store"
	"swarmbot/internal/testutil"
	"swarmbot/internal/text/secret"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	adminToken = "the-admin-token-of-this-test"
	// modelKey has characters that escaping changes.
	modelKey = `sk-"a<b>&c"-0123456789`
)

// site is a dashboard on a GitHub where "maintainer" writes to shop, and not to vault.
type site struct {
	t           *testing.T
	sim         *githubsim.Server
	shop, vault *githubsim.Repo
	config      *config.Server
	worker      *store.Store // another process's view of the database
	url         string
}

func newSite(t *testing.T) *site {
	t.Helper()
	t.Parallel()
	s := &site{t: t, config: config.Default(), sim: testutil.Must(githubsim.Start(githubsim.Options{Dir: t.TempDir()}))(t)}
	t.Cleanup(s.sim.Close)
	s.shop = testutil.Must(s.sim.CreateRepo("acme/shop", nil))(t)
	s.vault = testutil.Must(s.sim.CreateRepo("acme/vault", nil))(t)
	s.vault.Grant("maintainer", "read")
	s.config.DataDir, s.config.AdminToken, s.config.GitHub = t.TempDir(), adminToken, s.sim.Config()
	s.worker = s.open()
	s.url = s.serve(s.config)
	s.sim.AllowCallback(s.url + CallbackPath)
	return s
}

func (s *site) open() *store.Store {
	db := testutil.Must(store.Open(s.t.Context(), s.config.DataDir, ""))(s.t)
	s.t.Cleanup(func() { db.Close() })
	return db
}

// serve starts one more web process on the site's database.
func (s *site) serve(cfg *config.Server) string {
	e, secrets := echo.New(), secret.New(append(cfg.Secrets(), modelKey)...)
	app := testutil.Must(github.NewApp(cfg.GitHub, secrets))(s.t)
	dashboard := testutil.Must(New(s.t.Context(), Options{
		Config: cfg, Store: s.open(), App: app, Secrets: secrets, Log: slog.New(slog.DiscardHandler),
		Metrics: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusOK) }),
	}))(s.t)
	dashboard.Mount(e)
	server := httptest.NewUnstartedServer(e)
	if cfg.PublicURL == "" {
		cfg.PublicURL = "http://" + server.Listener.Addr().String()
	}
	server.Start()
	s.t.Cleanup(func() { server.Close(); app.Close() })
	return server.URL
}

// queue creates a run on shop or vault.
func (s *site) queue(repo *githubsim.Repo, request run.Request) string {
	s.t.Helper()
	request.Repo = map[*githubsim.Repo]string{s.shop: "acme/shop", s.vault: "acme/vault"}[repo]
	run, _, err := s.worker.CreateRun(s.t.Context(), store.Run{Installation: repo.InstallationID(), RepoID: repo.ID, Number: 1, Request: request, Origin: []byte("{}")})
	testutil.OK(s.t, err)
	return run.ID
}

// work is a run that a worker holds.
type work struct {
	*store.Lease
	t  *testing.T
	id string
}

func (s *site) start(repo *githubsim.Repo, request run.Request) work {
	s.t.Helper()
	id := s.queue(repo, request)
	w := work{testutil.Must(s.worker.Acquire(s.t.Context(), id))(s.t), s.t, id}
	w.SetBudget(100, 100)
	w.record(run.Event{Attempt: 1, Phase: run.Preparing})
	return w
}

func (w work) record(events ...run.Event) {
	w.t.Helper()
	for i := range events {
		events[i].At = time.Now()
	}
	testutil.OK(w.t, w.Append(w.t.Context(), events...))
}

func (w work) spend(account string, usd float64) {
	w.t.Helper()
	grant := testutil.Must(w.Reserve(w.t.Context(), meter.Hold{Account: account, Max: meter.Micros(usd), Min: 1}))(w.t)
	testutil.OK(w.t, w.Settle(w.t.Context(), grant.ID, meter.Charge{Amount: grant.Amount}))
}

func (w work) end(result run.Result) string {
	w.t.Helper()
	w.record(run.Event{Result: &result})
	testutil.OK(w.t, w.Finish(w.t.Context(), result))
	return w.id
}

// browser keeps cookies and follows redirects.
type browser struct {
	t      *testing.T
	url    string
	client *http.Client
	header http.Header // sent with every request
}

// answer is where a request ended up.
type answer struct {
	Status int
	URL    string // from its path on
	Header http.Header
	Body   string
}

func (s *site) browser() *browser {
	client := &http.Client{Jar: testutil.Must(cookiejar.New(nil))(s.t), Transport: &http.Transport{DisableKeepAlives: true}}
	return &browser{s.t, s.url, client, http.Header{}}
}

func (s *site) admin() *browser {
	s.t.Helper()
	b := s.browser()
	testutil.Equal(s.t, b.post("/signin", "token", adminToken).URL, "/runs")
	return b
}

func (s *site) script() *browser {
	b := s.browser()
	b.header.Set("Authorization", "Bearer "+adminToken)
	return b
}

// visitor signs in with GitHub, on the way to next.
func (s *site) visitor(login, next string) (*browser, answer) {
	s.t.Helper()
	b := s.browser()
	consent := b.get("/signin/github?next=" + url.QueryEscape(next))
	return b, b.post(s.sim.URL+consent.URL, "login", login)
}

func (b *browser) get(address string) answer { return b.send(http.MethodGet, address, nil) }

// post sends a form of names and values.
func (b *browser) post(address string, fields ...string) answer {
	form := url.Values{}
	for i := 0; i < len(fields); i += 2 {
		form.Set(fields[i], fields[i+1])
	}
	return b.send(http.MethodPost, address, strings.NewReader(form.Encode()))
}

var csrfField = regexp.MustCompile(`name="csrf" value="([^"]+)"`)

func (b *browser) csrf() string { return csrfField.FindStringSubmatch(b.get("/runs").Body)[1] }

// submit is post from one of the dashboard's own pages.
func (b *browser) submit(address string, fields ...string) answer {
	return b.post(address, append(fields, "csrf", b.csrf())...)
}

func (b *browser) send(method, address string, body io.Reader) answer {
	b.t.Helper()
	if strings.HasPrefix(address, "/") {
		address = b.url + address
	}
	request := testutil.Must(http.NewRequestWithContext(b.t.Context(), method, address, body))(b.t)
	request.Header = b.header.Clone()
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := b.client.Do(request)
	testutil.OK(b.t, err)
	defer response.Body.Close()
	return answer{response.StatusCode, response.Request.URL.RequestURI(), response.Header, string(testutil.Must(io.ReadAll(response.Body))(b.t))}
}
