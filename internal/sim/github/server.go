// Package githubsim is a stand-in for GitHub, for tests and the demo: a
// stateful HTTP server that refuses what GitHub refuses, with real git behind it.
//
// Swarm reaches it over HTTP like any Enterprise Server. The methods here are
// what people do on GitHub, which sends the webhooks; views of the state; and
// faults. Accounts are logins, and exist from their first mention; one that ends
// in [bot] is a bot. Naming an issue, comment or check that does not exist is a
// mistake in the caller, and panics.
//
// Each change is stamped a later second than the one before, so timestamps can
// run ahead of the clock.
package githubsim

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"swarmbot/internal/config"
	"swarmbot/internal/github"
	"swarmbot/internal/sim/github/hook"
)

// Options configure a Server.
type Options struct {
	Dir          string                          // holds the repositories
	Owner        string                          // the account that owns the App; default acme
	Unregistered bool                            // there is no App until the manifest flow makes one
	Wrap         func(http.Handler) http.Handler // optional; sees every request and reply
}

// Server is one GitHub with one App.
type Server struct {
	// URL is the address of its pages and git remotes. The API is below /api/v3.
	URL string

	options    Options
	storageURL string // another host, as on GitHub
	outbox     *hook.Outbox
	servers    []*http.Server
	stop       context.CancelFunc
	work       sync.WaitGroup

	mu      sync.Mutex
	changed chan struct{} // closed and replaced at each change
	closed  bool
	clock   time.Time
	lastID  int64

	app           *app
	accounts      map[string]*account // by lower-case login
	installations map[string]*installation
	repos         []*Repo
	uploads       []*upload
	tokens        map[string]*token
	pending       map[string]*app  // by manifest code
	signIns       map[string]grant // by OAuth code

	requests  []Request
	onRequest func(Request) Fault
	planned   []plannedFault
	outage    bool
}

// Start serves a new GitHub on loopback ports. Its App has the permissions and
// events of app.yml.
func Start(options Options) (*Server, error) {
	options.Owner = cmp.Or(options.Owner, "acme")
	ctx, stop := context.WithCancel(context.Background())
	s := &Server{
		options: options, stop: stop, outbox: hook.NewOutbox(), changed: make(chan struct{}), lastID: 1000,
		accounts: map[string]*account{}, installations: map[string]*installation{},
		tokens: map[string]*token{}, pending: map[string]*app{}, signIns: map[string]grant{},
	}
	var err error
	if !options.Unregistered {
		s.app, err = s.newApp(options.Owner, github.NewManifest())
	}
	var site http.Handler = http.HandlerFunc(s.serve)
	if options.Wrap != nil {
		site = options.Wrap(site)
	}
	if err == nil {
		err = s.listen(&s.storageURL, http.HandlerFunc(s.serveStorage))
	}
	if err == nil {
		err = s.listen(&s.URL, site)
	}
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("starting the GitHub stand-in: %w", err)
	}
	s.work.Go(func() { s.outbox.Run(ctx, s.hookTarget, func() { s.change()() }) })
	return s, nil
}

func (s *Server) listen(url *string, handler http.Handler) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	*url = "http://" + listener.Addr().String()
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	s.servers = append(s.servers, server)
	s.work.Go(func() { _ = server.Serve(listener) }) // it ends with Close
	return nil
}

// Close stops the server and waits for the requests in progress.
func (s *Server) Close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.stop()
	for _, server := range s.servers {
		server.Close()
	}
	s.work.Wait()
}

// Config returns the settings that make Swarm this server's App, with no pause
// between writes. While there is no App it has only the addresses.
func (s *Server) Config() config.GitHub {
	defer s.view()()
	cfg := config.GitHub{APIURL: s.api(""), WebURL: s.URL}
	if a := s.app; a != nil {
		cfg.AppID, cfg.PrivateKey, cfg.WebhookSecret = a.id, a.pem(), a.webhookSecret
		cfg.ClientID, cfg.ClientSecret = a.clientID, a.clientSecret
	}
	return cfg
}

// Wait returns once done does, which it asks again after every change and
// every request. done may call the Server's methods.
func (s *Server) Wait(ctx context.Context, done func() bool) error {
	for {
		s.mu.Lock()
		changed := s.changed
		s.mu.Unlock()
		if done() {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return fmt.Errorf("waiting for GitHub's state: %w", context.Cause(ctx))
		}
	}
}

// view locks the state for reading: defer s.view()().
func (s *Server) view() (unlock func()) {
	s.mu.Lock()
	return s.mu.Unlock
}

// change locks the state for writing, and wakes the waiters afterwards.
func (s *Server) change() (unlock func()) {
	s.mu.Lock()
	return func() {
		close(s.changed)
		s.changed = make(chan struct{})
		s.mu.Unlock()
	}
}

func (s *Server) nextID() int64 {
	s.lastID++
	return s.lastID
}

// tick returns the time of a change.
func (s *Server) tick() time.Time {
	s.clock = s.clock.Add(time.Second)
	if now := time.Now().UTC().Truncate(time.Second); now.After(s.clock) {
		s.clock = now
	}
	return s.clock
}

func (s *Server) api(format string, args ...any) string {
	return s.URL + "/api/v3" + fmt.Sprintf(format, args...)
}
