// Package bwrap decides what a jail sees, and starts bubblewrap accordingly.
package bwrap

import (
	"slices"
	"strconv"
)

const (
	// Name is that of the user, the group and the machine inside a jail.
	Name = "swarm"
	// Home is that user's home directory.
	Home = "/home/swarm"

	jailID = "1000"

	// After the standard streams come the helper's socket, then bubblewrap's inputs.
	controlFD    = 3
	firstInputFD = 4
)

// Layout is all that bubblewrap is told about a jail.
type Layout struct {
	Links      [][2]string // name and destination
	Mounts     []Mount     // each after the one that it lies in
	VolumeSize int64       // of each Empty mount, in bytes
	Filter     []byte      // seccomp
	Command    []string
}

// arguments returns bubblewrap's arguments, and the inputs that it must find on
// the descriptors from firstInputFD up. Nothing else decides what a jail may do.
func arguments(l Layout) (args []string, inputs [][]byte) {
	add := func(more ...string) { args = append(args, more...) }
	input := func(data []byte) string {
		inputs = append(inputs, data)
		return strconv.Itoa(firstInputFD + len(inputs) - 1)
	}

	// Each namespace is named, since --unshare-all goes on without some of them.
	add("--unshare-user", "--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup")
	add("--disable-userns", "--cap-drop", "ALL", "--seccomp", input(l.Filter))
	add("--uid", jailID, "--gid", jailID, "--hostname", Name, "--clearenv")
	add("--as-pid-1", "--new-session", "--die-with-parent")
	add("--proc", "/proc", "--dev", "/dev")
	for _, link := range l.Links {
		add("--symlink", link[1], link[0])
	}

	// These turn read-only last, when the mount points in them have been made.
	sealed := []string{"/dev", "/"}
	for i, m := range l.Mounts {
		for _, layer := range m.Lower {
			add("--overlay-src", layer)
		}
		switch {
		case m.Upper != "":
			add("--overlay", m.Upper, m.Work, m.Target)
		case len(m.Lower) > 0:
			add("--tmp-overlay", m.Target)
		case m.Empty:
			add("--size", strconv.FormatInt(l.VolumeSize, 10), "--tmpfs", m.Target)
			if !m.Writable {
				sealed = append(sealed, m.Target)
			}
		case m.Data != nil && m.Writable:
			add("--perms", "0644", "--bind-data", input(m.Data), m.Target)
		case m.Data != nil && !slices.ContainsFunc(l.Mounts[:i], func(outer Mount) bool { return within(m.Target, outer.Target) }):
			// The root turns read-only, and a file in it costs less than a mount.
			add("--perms", "0644", "--file", input(m.Data), m.Target)
		case m.Data != nil:
			add("--perms", "0644", "--ro-bind-data", input(m.Data), m.Target)
		case m.Writable:
			add("--bind", m.Source, m.Target)
		default:
			add("--ro-bind", m.Source, m.Target)
		}
	}
	for _, dir := range sealed {
		add("--remount-ro", dir)
	}
	return slices.Concat(args, []string{"--chdir", "/", "--"}, l.Command), inputs
}
