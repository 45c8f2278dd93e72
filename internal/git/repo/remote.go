package repo

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Remote is a repository to fetch from or push to.
type Remote struct {
	URL string // http, https, or a local path
	// Token, if set, returns an installation token for each transfer.
	Token func(context.Context) (string, error)
	// Expire, if set, is told of a token that was refused. The transfer is
	// then tried once more with whatever Token returns next.
	Expire func(token string)
	// IsNew, if set, reports whether a token may not have reached all of the
	// remote's servers yet. A refusal of such a token is waited out briefly.
	IsNew func(token string) bool
	// Submodule, if set, returns the remote of one of this repository's
	// submodules, or says why it may not be read.
	Submodule func(context.Context, Submodule) (Remote, error)
	// Private marks a submodule that is read with more rights than its parent's.
	Private bool
}

// IsLocal reports whether the remote is on this machine.
func (r Remote) IsLocal() bool {
	return !strings.HasPrefix(r.URL, "http://") && !strings.HasPrefix(r.URL, "https://")
}

// localGit is the far end of a transfer with a local repository. It reads the
// user's git config, whose safe.directory decides whether another user's
// repository may be used, but runs no hook and leaves the working tree alone.
const localGit = "env -u GIT_CONFIG_GLOBAL -u GIT_CONFIG_NOSYSTEM git -c core.hooksPath=/dev/null " +
	"-c receive.denyCurrentBranch=refuse -c receive.autogc=false "

var refInTheWay = regexp.MustCompile(`(?m)(?:^|fetch: )error: cannot lock ref \S+ '(refs/\S+)' exists; cannot create`)

// Fetch fetches refspecs, and drops the refs they cover that the remote no
// longer has. A ref that the remote lacks gives ErrNotFound, or ErrEmpty if it
// has no refs at all; a pattern may match nothing.
func (r *Repo) Fetch(ctx context.Context, remote Remote, refspecs ...string) error {
	fetch := command{args: []string{
		"fetch", "--quiet", "--force", "--prune", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc", "--update-shallow",
	}}
	_, err := r.transfer(ctx, remote, fetch, refspecs)
	// Upstream has replaced the branch a by a/b, or the reverse, and we have both.
	for err != nil {
		clash := refInTheWay.FindStringSubmatch(err.Error())
		if clash == nil {
			break
		}
		if _, err = r.git(ctx, "update-ref", "-d", clash[1]); err == nil {
			_, err = r.transfer(ctx, remote, fetch, refspecs)
		}
	}
	if errors.Is(err, ErrNotFound) {
		if refs, listErr := r.Refs(ctx, remote); listErr == nil && len(refs) == 0 {
			err = ErrEmpty
		}
	}
	if err != nil {
		return fmt.Errorf("fetching: %w", err)
	}
	return nil
}

// Refs returns the remote's refs that match patterns, or all, by full name.
func (r *Repo) Refs(ctx context.Context, remote Remote, patterns ...string) (map[string]string, error) {
	out, err := r.transfer(ctx, remote, command{args: []string{"ls-remote"}}, patterns)
	if err != nil {
		return nil, fmt.Errorf("listing refs: %w", err)
	}
	refs := map[string]string{}
	for line := range strings.Lines(out) {
		id, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		refs[name] = id
	}
	return refs, nil
}

// Push moves the remote's branches, named without refs/heads/, to the given
// commits. It never forces, and a branch that is refused does not hold back
// the others.
func (r *Repo) Push(ctx context.Context, remote Remote, branches map[string]string) error {
	var refspecs []string
	for _, branch := range slices.Sorted(maps.Keys(branches)) {
		// An empty commit would delete the branch, and a plus sign would force it.
		if err := checkIDs(branches[branch]); err != nil {
			return fmt.Errorf("pushing %s: %w", branch, err)
		}
		refspecs = append(refspecs, branches[branch]+":refs/heads/"+branch)
	}
	if len(refspecs) == 0 {
		return nil
	}
	if _, err := r.transfer(ctx, remote, command{args: []string{"push", "--quiet", "--no-verify"}}, refspecs); err != nil {
		return fmt.Errorf("pushing: %w", err)
	}
	return nil
}

// newTokenWait is the first of two waits for a new token to work; the second is twice as long.
const newTokenWait = time.Second

// transfer runs a command that talks to remote.
func (r *Repo) transfer(ctx context.Context, remote Remote, c command, refs []string) (string, error) {
	url, args := remote.URL, slices.Clone(c.args)
	if remote.IsLocal() {
		var err error
		if url, err = filepath.Abs(strings.TrimPrefix(url, "file://")); err != nil {
			return "", err
		}
		program := "upload-pack"
		if args[0] == "push" {
			program, args = "receive-pack", append(args, "--no-thin") // deltas would save no time
		}
		args = append(args, "--"+program+"="+localGit+program)
	}
	c.args, c.remote = slices.Concat(args, []string{"--", url}, refs), true
	for renewed, waits := false, 0; ; {
		c.config = []string{"advice.pushUpdateRejected=false", "fetch.unpackLimit=1"}
		var token string
		if remote.Token != nil {
			var err error
			if token, err = remote.Token(ctx); err != nil {
				return "", err
			}
			credentials := base64.StdEncoding.EncodeToString([]byte("x-access-token:" + token))
			c.config = append(c.config, "http.extraHeader=Authorization: Basic "+credentials)
		}
		out, err := r.output(ctx, c)
		refused := errors.Is(err, ErrAuth) || errors.Is(err, ErrForbidden) || errors.Is(err, ErrNoRepository)
		switch {
		case refused && waits < 2 && remote.IsNew != nil && remote.IsNew(token):
			select {
			case <-time.After(newTokenWait << waits):
				waits++
			case <-ctx.Done():
				return "", context.Cause(ctx)
			}
		case !renewed && remote.Expire != nil && errors.Is(err, ErrAuth):
			remote.Expire(token)
			renewed = true
		default:
			return out, err
		}
	}
}
