package chaos

import (
	"bufio"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"syscall"
	"time"

	modelsim "swarmbot/internal/sim/model"
	"swarmbot/internal/store"
)

// blow is what can be done to a process.
type blow string

const (
	kill      blow = "kill -9"
	pause     blow = "SIGSTOP"
	terminate blow = "SIGTERM"
)

// pauseLength lets other workers take over all that the paused one holds.
const pauseLength = store.LeaseTTL + 6*time.Second

// process is one life of `swarm serve`.
type process struct {
	machine *machine
	program string
	cmd     *exec.Cmd
	struck  blow // under the cluster's lock; empty again after a pause
}

// supervise keeps a process going on m, as systemd would.
func (c *cluster) supervise(m *machine) {
	for c.running.Err() == nil {
		if err := c.live(m); err != nil {
			c.t.Errorf("%s: %v", m.name, err)
			return
		}
	}
}

func (c *cluster) live(m *machine) error {
	c.lives.RLock()
	defer c.lives.RUnlock()
	p := &process{machine: m, program: c.program}
	// An address of its own tells which process a request comes from.
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { c.serve(p, w, r) }))
	defer front.Close()
	config, err := c.configure(m, front.URL)
	if err != nil {
		return err
	}
	p.cmd = exec.Command(p.program, "serve", "--role", m.role, "--config", config)
	p.cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + m.tmp(), modelsim.KeyEnv + "=" + modelsim.Key}, c.env...)
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	stderr, err := p.cmd.StderrPipe()
	if err != nil {
		return err
	}
	c.mu.Lock()
	if err = p.cmd.Start(); err == nil {
		m.process = p
	}
	c.mu.Unlock()
	if err != nil {
		return err
	}
	began := time.Now()
	defer context.AfterFunc(c.running, func() { _ = p.cmd.Process.Signal(syscall.SIGTERM) })()

	for lines := bufio.NewReader(stderr); err == nil; {
		var line string
		if line, err = lines.ReadString('\n'); line == "" {
			continue
		}
		if e := c.log.read(p, line); e.Msg == "listening" {
			c.github.SetWebhook("http://" + e.Address + "/webhook")
		}
	}
	_ = p.cmd.Wait() // ProcessState has the same to tell
	c.log.note(p, "exited")

	c.mu.Lock()
	struck := p.struck
	m.process, p.struck = nil, kill
	c.mu.Unlock()
	switch {
	case struck == kill || struck == terminate || c.running.Err() != nil:
	case p.cmd.ProcessState.ExitCode() == 1 && c.log.databaseAwaySince(began):
		time.Sleep(time.Second) // it could not start, and a supervisor waits too
	default:
		return fmt.Errorf("the process ended by itself: %s", p.cmd.ProcessState)
	}
	return nil
}

// current returns m's process, or nil between two of them.
func (c *cluster) current(m *machine) *process {
	c.mu.Lock()
	defer c.mu.Unlock()
	return m.process
}

// strike deals b to p, and reports false if p is gone or still under an earlier blow.
func (c *cluster) strike(p *process, b blow) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.strikeLocked(p, b)
}

func (c *cluster) strikeLocked(p *process, b blow) bool {
	signal := map[blow]syscall.Signal{kill: syscall.SIGKILL, pause: syscall.SIGSTOP, terminate: syscall.SIGTERM}[b]
	if p == nil || p.struck != "" || c.running.Err() != nil || p.cmd.Process.Signal(signal) != nil {
		return false
	}
	p.struck = b
	c.log.note(p, string(b))
	if b == pause {
		c.pending.Add(1)
		time.AfterFunc(pauseLength, func() {
			defer c.pending.Add(-1)
			c.mu.Lock()
			defer c.mu.Unlock()
			p.struck = ""
			c.log.note(p, "SIGCONT")
			_ = p.cmd.Process.Signal(syscall.SIGCONT) // if it is gone, its supervisor says so
		})
	}
	return true
}
