package config

import (
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

// DefaultBranchPrefix starts the names of Swarm's branches unless branch_prefix is set.
const DefaultBranchPrefix = "swarm/"

// maxBranchPrefix leaves room for the rest of a name within the 255 bytes of a file's.
const maxBranchPrefix = 100

func (r *Repo) validateBranches(d *decoder) {
	if r.Base != "" && !IsBranchName(r.Base) {
		d.failf("base", "expected a branch's name, such as develop, found %s", quote(r.Base))
	}
	prefix := r.BranchPrefix
	if prefix == "" || len(prefix) > maxBranchPrefix || strings.HasPrefix(prefix, "refs/") || !IsBranchName(prefix+"1") {
		d.failf("branch_prefix", "expected the start of a branch's name, such as bot/, in at most %d bytes, found %s", maxBranchPrefix, quote(prefix))
	}
}

// IsBranchName reports whether git allows a branch of that name.
func IsBranchName(name string) bool {
	return name != "HEAD" && !strings.HasPrefix(name, "-") && plumbing.NewBranchReferenceName(name).Validate() == nil
}
