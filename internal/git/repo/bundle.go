package repo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
)

const bundleSignature = "# v2 git bundle\n"

// Bundle returns a git bundle with commit and whatever it needs beyond the
// commits in have.
func (r *Repo) Bundle(ctx context.Context, commit string, have ...string) ([]byte, error) {
	if err := checkIDs(append([]string{commit}, have...)...); err != nil {
		return nil, err
	}
	// `git bundle create` wants a ref, and starts two more processes.
	bundle, revs := bytes.NewBufferString(bundleSignature), commit+"\n"
	for _, id := range have {
		fmt.Fprintf(bundle, "-%s\n", id)
		revs += "^" + id + "\n"
	}
	fmt.Fprintf(bundle, "%s HEAD\n\n", commit)
	var err error
	if pack, ok := r.smallPack(commit, have); ok {
		err = pack.write(bundle)
	} else {
		err = r.run(ctx, command{
			args:  []string{"pack-objects", "--quiet", "--revs", "--thin", "--delta-base-offset", "--threads=1", "--stdout"},
			stdin: strings.NewReader(revs), stdout: bundle,
		})
	}
	if err != nil {
		return nil, fmt.Errorf("bundling %s: %w", commit, err)
	}
	return bundle.Bytes(), nil
}

// Unbundle adds the objects of a bundle. It returns ErrNotFound if the
// repository lacks a commit that the bundle builds on.
func (r *Repo) Unbundle(ctx context.Context, bundle []byte) error {
	header, pack, ok := bytes.Cut(bundle, []byte("\n\n"))
	if !ok || !bytes.HasPrefix(bundle, []byte(bundleSignature)) {
		return errors.New("unbundling: not a git bundle")
	}
	for line := range strings.SplitSeq(string(header), "\n") {
		if needed, ok := strings.CutPrefix(line, "-"); ok {
			needed, _, _ = strings.Cut(needed, " ")
			if _, err := r.commit(needed); err != nil {
				return fmt.Errorf("unbundling: %w", err)
			}
		}
	}
	return r.Unpack(ctx, bytes.NewReader(pack))
}

// Unpack adds the objects of a pack. Their ids are computed here, so a pack
// from a jail cannot pass one object off as another.
func (r *Repo) Unpack(ctx context.Context, pack io.Reader) error {
	start, err := io.ReadAll(io.LimitReader(pack, smallPackSize))
	if err != nil {
		return fmt.Errorf("unpacking objects: %w", err)
	}
	if len(start) < smallPackSize && r.unpackSmall(start) {
		return nil
	}
	// A run's store is rebuilt from its journal after a crash: no need to sync.
	pack = io.MultiReader(bytes.NewReader(start), pack)
	err = r.run(ctx, command{args: []string{"unpack-objects", "-q"}, config: []string{"core.fsync=none"}, stdin: pack})
	if err != nil {
		return fmt.Errorf("unpacking objects: %w", err)
	}
	return nil
}
