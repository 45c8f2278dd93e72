package githubsim

import (
	"io"
	"maps"
	"net/http"
	"strings"

	"swarmbot/internal/sim/github/rest"
)

type (
	object = rest.Object
	reply  = rest.Reply
	route  = rest.Route[*call]
)

// call is a request on its way to a handler.
type call struct {
	*rest.Call
	s    *Server
	path string // without /api/v3

	token     *token
	repo      *Repo
	rejection Rejection // of a push, by a Fault
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil || !s.enter() {
		return
	}
	defer s.work.Done()
	c := &call{Call: &rest.Call{Request: r, Data: body}, s: s, path: strings.TrimPrefix(r.URL.Path, "/api/v3")}
	logged := Request{Method: r.Method, Path: c.path, Query: r.URL.RawQuery}
	handle := c.serveWeb
	switch {
	case strings.HasPrefix(r.URL.Path, "/api/"):
		handle, logged.Body = c.serveAPI, body
	case gitPath.MatchString(c.path):
		handle = c.serveGit
	case lfsPath.MatchString(c.path):
		handle = c.serveLFS
	}

	var answer reply
	fault := s.faultFor(logged)
	if c.rejection = fault.Rejection; fault.Status == 0 && !fault.Disconnect || fault.Applied {
		answer = c.withHTML(handle())
	}
	if fault.Status != 0 || fault.Disconnect {
		answer = fault.reply()
	}
	logged.Status = answer.Status
	unlock := s.change()
	s.requests = append(s.requests, logged)
	unlock()

	if fault.Disconnect {
		panic(http.ErrAbortHandler)
	}
	maps.Copy(w.Header(), answer.Header)
	w.WriteHeader(answer.Status)
	_, _ = w.Write(answer.Body) // fails only if the client has gone
}

// enter counts a request among what Close waits for.
func (s *Server) enter() bool {
	defer s.view()()
	if !s.closed {
		s.work.Add(1)
	}
	return !s.closed
}
