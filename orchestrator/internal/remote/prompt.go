package remote

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/jellydator/ttlcache/v3"

	"swarmbot/internal/text/message"
)

const (
	summaryLife = time.Hour
	// promptWait is how long a prompt waits for a server. It then has only the names of its tools.
	promptWait = 10 * time.Second
)

// Summaries keeps the line about each tool between runs, so that most runs
// which call no tool start no server.
type Summaries struct {
	lines *ttlcache.Cache[string, string] // by NAME.tool
}

// NewSummaries returns an empty set, for the runs of one process.
func NewSummaries() *Summaries {
	return &Summaries{ttlcache.New(ttlcache.WithTTL[string, string](summaryLife), ttlcache.WithDisableTouchOnHit[string, string]())}
}

// describe returns the part of a prompt that names the tools. It is the same for all of a run's prompts.
func (s *Servers) describe(ctx context.Context) string {
	s.describing.Do(func() {
		ctx, cancel := context.WithTimeout(ctx, promptWait)
		defer cancel()
		var asking sync.WaitGroup
		for server := range s.clients {
			asking.Go(func() { s.refresh(ctx, server) })
		}
		asking.Wait()

		lines := make([]struct{ Name, Summary string }, len(s.names))
		for i, name := range s.names {
			lines[i].Name = name
			if known := s.opts.Summaries.lines.Get(name); known != nil {
				lines[i].Summary = known.Value()
			}
		}
		s.reference = s.opts.Redact(message.Render("tools/mcp-reference", lines))
	})
	return s.reference
}

// refresh asks a server for its lines, unless they are known.
func (s *Servers) refresh(ctx context.Context, server string) {
	allowed, lines := s.opts.Config.MCP[server].Tools, s.opts.Summaries.lines
	if lines.Has(server + "." + allowed[0]) {
		return
	}
	offered, err := s.clients[server].Tools(ctx)
	if err != nil {
		return // a call will report it
	}
	summaries := map[string]string{}
	for _, tool := range offered {
		summaries[tool.Name] = tool.Summary
	}
	for _, name := range slices.Backward(allowed) { // the first one last, as it stands for all
		lines.Set(server+"."+name, summaries[name], ttlcache.DefaultTTL)
	}
}
