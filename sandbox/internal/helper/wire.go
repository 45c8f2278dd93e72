// Package helper is the first process of every jail, and the host's client of it.
//
// The two share one control socket. The helper speaks on it once, before
// anything else has run in the jail, to hand over the descriptors in Handles.
// After that only the host does: for each call it passes a fresh socket, which
// carries one request and one reply, and for a command also its three standard
// streams. So calls never wait for each other, and output goes from a command
// to the host without passing through the helper.
package helper

import (
	"errors"
	"syscall"
)

const (
	// Path is where a jail has our binary. Being started by this name makes it the helper.
	Path = "/run/swarm/helper"

	// MaxFile is the size of the largest file that the helper reads.
	MaxFile = 16 << 20

	controlFD = 3
	maxFiles  = 253 // the most descriptors that the kernel passes in one message
)

// Setup is what the helper does before it takes calls.
type Setup struct {
	Ports     []int    // listen on these loopback ports
	Volumes   []string // open these directories
	Processes uint64   // RLIMIT_NPROC, unless 0
	FileSize  uint64   // RLIMIT_FSIZE, unless 0
}

type operation int

const (
	opRun operation = iota
	opRead
	opWrite
	opKillAll
)

// A request travels as gob, which keeps strings that are not UTF-8 intact.
type request struct {
	Op        operation
	Args, Env []string
	Path      string // the file, or a command's directory
	Data      []byte
}

// A reply travels as JSON, whose decoder is safe on hostile input.
type reply struct {
	Status int           `json:"status,omitzero"`
	Data   []byte        `json:"data,omitzero"`
	Failed string        `json:"failed,omitzero"` // what could not be done
	Errno  syscall.Errno `json:"errno,omitzero"`
}

func failure(action string, err error) reply {
	errno, ok := errors.AsType[syscall.Errno](err)
	if !ok {
		errno = syscall.EIO
	}
	return reply{Failed: action, Errno: errno}
}
