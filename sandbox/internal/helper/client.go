package helper

import (
	"context"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"swarmbot/internal/text"
)

const (
	// answerTimeout bounds accepting a call and ending a cancelled one, which are normally instant.
	answerTimeout = 30 * time.Second
	maxReply      = 2 * MaxFile // room for base64
)

// ErrBroken marks a call that the helper did not answer as it should.
var ErrBroken = errors.New("the jail's helper does not answer")

// Client is the host's end. It trusts nothing after the greeting:
// a reply is bounded in size, and a cancelled call in time.
type Client struct {
	control *os.File
	own     func(*os.File) error
}

// NewClient also returns the helper's end, which must become its descriptor 3.
// own gives a file to the jail's user.
func NewClient(own func(*os.File) error) (*Client, *os.File, error) {
	ours, theirs, err := socketPair(unix.SOCK_SEQPACKET)
	return &Client{control: ours, own: own}, theirs, err
}

// Close makes the helper exit.
func (c *Client) Close() { c.control.Close() }

// Command returns the command line that starts a helper inside its jail.
func (s Setup) Command() []string {
	setup, _ := json.Marshal(s) // numbers and strings always encode
	return []string{Path, string(setup)}
}

// Handles let the host watch, serve and end a jail without the helper's help.
type Handles struct {
	Proc      *os.File   // the jail's /proc
	Volumes   []*os.File // as in Setup.Volumes
	Listeners []*os.File // as in Setup.Ports

	all []*os.File // the first is the helper's pidfd
}

// Kill ends the helper, and with it every process of the jail.
func (h *Handles) Kill() {
	_ = unix.PidfdSendSignal(int(h.all[0].Fd()), unix.SIGKILL, nil, 0) // it may be dead already
}

// Close releases the handles.
func (h *Handles) Close() { closeAll(h.all) }

// Await waits for the greeting of a helper that was started with setup.
func (c *Client) Await(ctx context.Context, setup Setup) (*Handles, error) {
	stop := context.AfterFunc(ctx, c.Close)
	files, err := receiveFiles(c.control)
	if !stop() {
		closeAll(files)
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBroken, err)
	}
	listeners := 2 + len(setup.Volumes)
	if len(files) != listeners+len(setup.Ports) {
		closeAll(files)
		return nil, fmt.Errorf("%w: greeting has %d descriptors", ErrBroken, len(files))
	}
	return &Handles{Proc: files[1], Volumes: files[2:listeners], Listeners: files[listeners:], all: files}, nil
}

// Command is a program to run in the jail. Its streams may be nil.
type Command struct {
	Args, Env      []string
	Dir            string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Run returns the command's exit status. The end of ctx kills its process group.
func (c *Client) Run(ctx context.Context, cmd Command) (int, error) {
	streams, err := openStreams(cmd, c.own)
	if err != nil {
		return 0, fmt.Errorf("making pipes: %w", err)
	}
	defer streams.finish()
	rep, err := c.call(ctx, request{Op: opRun, Args: cmd.Args, Env: cmd.Env, Path: cmd.Dir}, streams.theirs...)
	return rep.Status, err
}

// ReadFile returns the content of a regular file.
func (c *Client) ReadFile(ctx context.Context, name string) ([]byte, error) {
	rep, err := c.call(ctx, request{Op: opRead, Path: name})
	return rep.Data, err
}

// WriteFile replaces the content of a file, making it and its directory if need be.
func (c *Client) WriteFile(ctx context.Context, name string, data []byte) error {
	_, err := c.call(ctx, request{Op: opWrite, Path: name, Data: data})
	return err
}

// KillAll returns once the helper is the jail's only process.
func (c *Client) KillAll(ctx context.Context) error {
	_, err := c.call(ctx, request{Op: opKillAll})
	return err
}

func (c *Client) call(ctx context.Context, req request, files ...*os.File) (reply, error) {
	if ctx.Err() != nil {
		return reply{}, ctx.Err()
	}
	conn, theirs, err := socketPair(unix.SOCK_STREAM)
	if err != nil {
		return reply{}, err
	}
	defer conn.Close()
	deadline := time.Now().Add(answerTimeout)
	err = errors.Join(c.control.SetWriteDeadline(deadline), conn.SetWriteDeadline(deadline),
		sendFiles(c.control, append([]*os.File{theirs}, files...)...))
	theirs.Close()
	if err == nil {
		err = gob.NewEncoder(conn).Encode(req)
	}
	if err != nil {
		return reply{}, fmt.Errorf("%w: %w", ErrBroken, err)
	}
	defer context.AfterFunc(ctx, func() {
		// These fail only when the call is over anyway.
		_ = closeWrite(conn)
		_ = conn.SetReadDeadline(time.Now().Add(answerTimeout))
	})()
	return readReply(conn, maxReply)
}

func readReply(r io.Reader, limit int64) (reply, error) {
	var rep reply
	if err := json.NewDecoder(io.LimitReader(r, limit)).Decode(&rep); err != nil {
		return reply{}, fmt.Errorf("%w: %w", ErrBroken, err)
	}
	if rep.Errno != 0 {
		return reply{}, fmt.Errorf("%s: %w", text.Headline(rep.Failed, 500), rep.Errno)
	}
	return rep, nil
}
