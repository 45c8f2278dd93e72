package repo

import (
	"bytes"
	"crypto/sha1"
	"io"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/storage/memory"
)

// smallPackSize is how many bytes of objects are packed whole. For more, the
// deltas that git makes are worth its process and its walk of the parent's tree.
const smallPackSize = 64 << 10

// A smallPack holds the objects that one commit adds to its parent.
type smallPack struct {
	repo    *Repo
	objects *memory.Storage
	ids     []plumbing.Hash
	size    int64
}

// smallPack reports false unless the commit's only parent is in have, and it adds little.
func (r *Repo) smallPack(commit string, have []string) (*smallPack, bool) {
	c, err := r.Show(commit)
	if err != nil || len(c.Parents) != 1 || !slices.Contains(have, c.Parents[0]) {
		return nil, false
	}
	before, err := r.TreeOf(c.Parents[0])
	p := &smallPack{repo: r, objects: memory.NewStorage()}
	return p, err == nil && p.add(commit) && p.addChanged(Entry{ModeDir, before}, Entry{ModeDir, c.Tree})
}

func (p *smallPack) addChanged(before, after Entry) bool {
	switch {
	case after.ID == before.ID && before.Mode != ModeSubmodule, after.Mode == ModeSubmodule:
		return true
	case after.Mode != ModeDir:
		return p.add(after.ID)
	case before.Mode != ModeDir:
		before.ID = EmptyTree
	}
	old, oldErr := p.repo.readDir(before.ID)
	dir, err := p.repo.readDir(after.ID)
	ok := oldErr == nil && err == nil && p.add(after.ID)
	for name, entry := range dir {
		ok = ok && p.addChanged(old[name], entry)
	}
	return ok
}

func (p *smallPack) add(id string) bool {
	var obj plumbing.EncodedObject
	err := p.repo.use(id, func(stored plumbing.EncodedObject) error {
		if p.size += stored.Size(); p.size > smallPackSize {
			return nil
		}
		data, err := content(stored)
		obj = inMemory(stored.Type(), data)
		return err
	})
	if err != nil || obj == nil {
		return false
	}
	if p.objects.HasEncodedObject(obj.Hash()) != nil {
		p.ids = append(p.ids, obj.Hash())
		_, err = p.objects.SetEncodedObject(obj)
	}
	return err == nil
}

func (p *smallPack) write(w io.Writer) error {
	_, err := packfile.NewEncoder(w, p.objects, false).Encode(p.ids, 0)
	return err
}

// unpackSmall stores the objects of a pack that is whole and has no deltas.
// If it reports false, git has to read the pack.
func (r *Repo) unpackSmall(pack []byte) bool {
	const maxObjects = 20
	end := max(len(pack)-sha1.Size, 0)
	sum := sha1.Sum(pack[:end])
	scanner := packfile.NewScanner(bytes.NewReader(pack))
	_, count, err := scanner.Header()
	if err != nil || count > maxObjects || !bytes.Equal(sum[:], pack[end:]) {
		return false
	}
	for range count {
		header, err := scanner.NextObjectHeader()
		if err != nil || !header.Type.Valid() || header.Type.IsDelta() || header.Length > largeObject {
			return false
		}
		var data bytes.Buffer
		if size, _, err := scanner.NextObject(&data); err != nil || size != header.Length {
			return false
		}
		if _, err := r.write(header.Type, data.Bytes()); err != nil {
			return false
		}
	}
	return true
}
