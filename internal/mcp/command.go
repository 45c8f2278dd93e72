package mcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"swarmbot/internal/text"
	"swarmbot/internal/text/message"
	"swarmbot/sandbox"
)

const (
	exitGrace  = time.Second // from the end of a server's input to the end of its jail
	keptLog    = 64 << 10    // bytes of its standard error; so many more than shownLog that no cut token is shown
	shownLog   = 1000
	maxBlocked = 10
)

// commandLink reaches a server that runs in a jail of its own, over its standard streams.
type commandLink struct {
	client *Client
	proxy  *sandbox.Proxy
	jail   *sandbox.Jail
	input  *io.PipeWriter
	output *io.PipeReader
	exited chan struct{}

	mu      sync.Mutex
	log     *text.Clip
	blocked []string
}

func (c *Client) startCommand(ctx context.Context) (_ link, err error) {
	l := &commandLink{client: c, exited: make(chan struct{}), log: text.NewClip(keptLog)}
	network := c.config.Sandbox
	network.AllowHosts, network.Registries = slices.Concat(network.AllowHosts, c.server.AllowHosts), nil
	if l.proxy, err = sandbox.NewProxy(sandbox.ProxyOptions{Sandbox: network, Blocked: l.noteBlocked}); err != nil {
		return nil, err
	}
	if l.jail, err = c.jailer.Start(ctx, c.jailSpec().With(l.proxy.Spec())); err != nil {
		l.proxy.Close()
		return nil, err
	}
	stdin, input := io.Pipe()
	output, stdout := io.Pipe()
	l.input, l.output = input, output
	go func() {
		defer close(l.exited)
		reason := l.run(stdin, stdout)
		stdin.CloseWithError(reason)
		stdout.CloseWithError(reason)
	}()
	return l, nil
}

// jailSpec has no repository, no cache and no gateway to a model.
func (c *Client) jailSpec() sandbox.Spec {
	limits := c.config.Limits
	spec := sandbox.Spec{Limits: sandbox.Limits{MemoryMB: limits.ThreadMemoryMB, Processes: limits.ThreadProcesses, DiskMB: limits.ThreadDiskMB}}
	paths, program := c.server.ReadOnlyPaths, c.server.Command[0]
	isShown := func(dir string) bool { return strings.HasPrefix(program+"/", dir+"/") }
	if _, hidden := c.jailer.LookPath(program); hidden != nil && filepath.IsAbs(program) && !slices.ContainsFunc(paths, isShown) {
		if info, err := os.Stat(program); err == nil && info.Mode().IsRegular() {
			paths = append(slices.Clip(paths), program)
		}
	}
	for _, path := range paths {
		spec.Mounts = append(spec.Mounts, sandbox.Mount{Target: path, Source: path})
	}
	return spec
}

// run returns why the command has ended.
func (l *commandLink) run(stdin io.Reader, stdout io.Writer) error {
	server := l.client.server
	env := map[string]string{}
	maps.Copy(env, server.Env)
	if server.TokenEnv != "" {
		env[server.TokenEnv] = server.Token
	}
	status, err := l.jail.Run(context.Background(), sandbox.Cmd{Args: server.Command, Env: env, Stdin: stdin, Stdout: stdout, Stderr: l})
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("its jail has no %s: install it, or add its installation to mcp.%s.read_only_paths", server.Command[0], l.client.name)
	case err != nil:
		return err
	}
	return fmt.Errorf("it exited with status %d", status)
}

// Write takes the command's standard error.
func (l *commandLink) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.log.Write(data)
}

func (l *commandLink) noteBlocked(host string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	// A host comes in lower case, in which a token would not be recognised.
	token := strings.ToLower(l.client.server.Token)
	if len(l.blocked) < maxBlocked && (token == "" || !strings.Contains(strings.ToLower(host), token)) {
		l.blocked = append(l.blocked, host)
	}
}

func (l *commandLink) transport() sdk.Transport {
	return &sdk.IOTransport{Reader: l.output, Writer: l.input, MaxLineLength: maxMessage}
}

func (l *commandLink) track(ctx context.Context) (context.Context, func() bool) {
	return ctx, func() bool { return true }
}

func (l *commandLink) notes(outcome Outcome) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	redact, log := l.client.secrets.Redact, ""
	if outcome != Answered {
		log = text.Middle(redact(strings.TrimSpace(l.log.String())), shownLog)
	}
	return redact(message.Render("tools/mcp-notes", message.Fields{"Server": l.client.name, "Log": log, "Blocked": strings.Join(l.blocked, ", ")}))
}

func (l *commandLink) close() {
	l.input.Close()
	select {
	case <-l.exited:
	case <-time.After(exitGrace):
	}
	l.output.Close()
	l.jail.Close()
	<-l.exited
	l.proxy.Close()
}
