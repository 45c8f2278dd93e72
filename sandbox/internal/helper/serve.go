package helper

import (
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"strconv"

	"golang.org/x/sys/unix"
)

// The helper starts here and not in main, since initialising the packages that come
// after this one would be more than half of what it costs to start a jail.
func init() {
	if os.Args[0] == Path {
		fmt.Fprintln(os.Stderr, "helper:", serve(os.Args[1:]))
		os.Exit(1)
	}
}

// serve is the helper's main function; args follow its name. It returns when
// the host is gone. As the helper is process 1, its exit then ends the jail.
func serve(args []string) error {
	var setup Setup
	if len(args) != 1 || os.Getpid() != 1 {
		return errors.New("the helper runs only as the first process of a jail")
	}
	if err := json.Unmarshal([]byte(args[0]), &setup); err != nil {
		return fmt.Errorf("reading setup: %w", err)
	}
	if err := harden(setup); err != nil {
		return err
	}
	control, children := os.NewFile(controlFD, "control"), newChildren()
	if err := greet(control, setup); err != nil {
		return fmt.Errorf("greeting host: %w", err)
	}
	for {
		files, err := receiveFiles(control)
		if err != nil {
			return fmt.Errorf("waiting for host: %w", err)
		}
		go answer(children, files[0], files[1:])
	}
}

// harden puts the helper out of its children's reach, and sets what they inherit.
func harden(setup Setup) error {
	runtime.GOMAXPROCS(1) // threads count against the process limit
	unix.Umask(0o022)

	// Process 1 gets only the signals that it handles, but Go handles them all,
	// most by exiting. Ignoring them instead would be passed on to children.
	signal.Notify(make(chan os.Signal, 1), unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM,
		unix.SIGABRT, unix.SIGILL, unix.SIGTRAP, unix.SIGBUS, unix.SIGFPE, unix.SIGSEGV,
		unix.SIGSTKFLT, unix.SIGSYS, unix.SIGPIPE)

	// Descriptors that the host inherited are still open here.
	open, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		return err
	}
	for _, entry := range open {
		if fd, err := strconv.Atoi(entry.Name()); err == nil {
			unix.CloseOnExec(fd)
		}
	}

	// When the machine runs out of memory, a jail is killed before the server.
	// This is optional, and some container runtimes refuse it.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)

	return errors.Join(
		unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0), // no ptrace, no /proc/1/fd
		unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{}),
		lower(unix.RLIMIT_NPROC, setup.Processes),
		lower(unix.RLIMIT_FSIZE, setup.FileSize),
	)
}

func lower(resource int, to uint64) error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(resource, &limit); err != nil || to == 0 {
		return err
	}
	return unix.Setrlimit(resource, &unix.Rlimit{Cur: min(limit.Cur, to), Max: min(limit.Max, to)})
}

// greet sends the descriptors that Client.Await expects, in its order.
func greet(control *os.File, setup Setup) error {
	self, err := unix.PidfdOpen(1, 0)
	if err != nil {
		return fmt.Errorf("pidfd_open: %w", err)
	}
	files := []*os.File{os.NewFile(uintptr(self), "pidfd")}
	defer func() { closeAll(files) }()
	for _, dir := range append([]string{"/proc"}, setup.Volumes...) {
		f, err := os.Open(dir)
		if err != nil {
			return err
		}
		files = append(files, f)
	}
	for _, port := range setup.Ports {
		f, err := listen(port)
		if err != nil {
			return fmt.Errorf("listening on port %d: %w", port, err)
		}
		files = append(files, f)
	}
	return sendFiles(control, files...)
}

// answer serves one call. If it cannot, the host sees the socket close.
func answer(children *children, conn *os.File, stdio []*os.File) {
	defer closeAll(stdio)
	defer conn.Close()
	var req request
	if gob.NewDecoder(conn).Decode(&req) != nil {
		return
	}
	var rep reply
	switch req.Op {
	case opRun:
		cancelled := make(chan struct{})
		go func() {
			_, _ = io.Copy(io.Discard, conn) // the host cancels by closing its side
			close(cancelled)
		}()
		rep = children.run(req, stdio, cancelled)
	case opRead:
		rep = readFile(req.Path)
	case opWrite:
		rep = writeFile(req.Path, req.Data)
	case opKillAll:
		children.killAll()
	}
	_ = json.NewEncoder(conn).Encode(rep) // fails only if nobody waits for it
}
