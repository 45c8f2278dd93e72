package config

import (
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

// IsBranchName reports whether git allows a branch of that name.
func IsBranchName(name string) bool {
	return name != "HEAD" && !strings.HasPrefix(name, "-") && plumbing.NewBranchReferenceName(name).Validate() == nil
}
