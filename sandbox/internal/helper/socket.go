package helper

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// Sockets are plain files here. Go initialises package net after most of the
// program's other packages, so importing it would double the helper's start.

// socketPair returns ends that do not block, and so can have deadlines.
func socketPair(kind int) (ours, theirs *os.File, _ error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, kind|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return nil, nil, fmt.Errorf("making socket pair: %w", err)
	}
	return os.NewFile(uintptr(fds[0]), "socket"), os.NewFile(uintptr(fds[1]), "socket"), nil
}

// listen returns a socket that listens on a loopback port.
func listen(port int) (*os.File, error) {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	err = errors.Join(unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port}), unix.Listen(fd, unix.SOMAXCONN))
	return os.NewFile(uintptr(fd), "listener"), err
}

// whenReady calls do once a socket can be read, or else written, until it does not have to wait.
func whenReady(socket *os.File, reading bool, do func(fd int) error) error {
	raw, err := socket.SyscallConn()
	if err != nil {
		return err
	}
	wait := raw.Write
	if reading {
		wait = raw.Read
	}
	if failed := wait(func(fd uintptr) bool { err = do(int(fd)); return !errors.Is(err, unix.EAGAIN) }); failed != nil {
		return failed
	}
	return err
}

func closeWrite(socket *os.File) error {
	raw, err := socket.SyscallConn()
	if err != nil {
		return err
	}
	closed := raw.Control(func(fd uintptr) { err = unix.Shutdown(int(fd), unix.SHUT_WR) })
	return errors.Join(closed, err)
}

func sendFiles(socket *os.File, files ...*os.File) error {
	fds := make([]int, len(files))
	for i, f := range files {
		fds[i] = int(f.Fd())
	}
	return whenReady(socket, false, func(fd int) error {
		return unix.Sendmsg(fd, []byte{0}, unix.UnixRights(fds...), nil, unix.MSG_NOSIGNAL)
	})
}

func receiveFiles(socket *os.File) ([]*os.File, error) {
	oob, size := make([]byte, unix.CmsgSpace(4*maxFiles)), 0
	err := whenReady(socket, true, func(fd int) (err error) {
		_, size, _, _, err = unix.Recvmsg(fd, make([]byte, 1), oob, unix.MSG_CMSG_CLOEXEC)
		return err
	})
	if err != nil {
		return nil, err
	}
	messages, err := unix.ParseSocketControlMessage(oob[:size])
	if err != nil || len(messages) != 1 {
		return nil, errors.New("message without descriptors")
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	files := make([]*os.File, len(fds))
	for i, fd := range fds {
		files[i] = os.NewFile(uintptr(fd), "passed")
	}
	return files, err
}

func closeAll(files []*os.File) {
	for _, f := range files {
		f.Close()
	}
}
