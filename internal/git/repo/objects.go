package repo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/objfile"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"
)

// go-git's default cache is 96 MB a store, and every run has two stores.
const (
	cacheSize   = 4 * cache.MiByte
	largeObject = 256 << 10 // streamed from disk rather than cached
)

// store reads one object directory. go-git's storage is not safe for
// concurrent use, and would parse the pack indexes of an alternate anew for
// every object, so each directory has its own and a Repo chains them.
type store struct {
	dir     string
	mu      sync.Mutex
	objects *filesystem.ObjectStorage
	cache   cache.Object // that of objects
}

func newStore(dir string) *store {
	s := &store{dir: dir}
	s.reset()
	return s
}

// reset forgets the list of packs, which go-git reads only once.
func (s *store) reset() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cache = cache.NewObjectLRU(cacheSize)
	s.objects = filesystem.NewObjectStorageWithOptions(dotgit.New(osfs.New(s.dir)), s.cache, filesystem.Options{LargeObjectThreshold: largeObject})
}

func (s *store) use(id plumbing.Hash, f func(plumbing.EncodedObject) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	obj, err := s.objects.EncodedObject(plumbing.AnyObject, id)
	if err != nil {
		return err
	}
	return f(obj)
}

// useCached is use without a look at the disk, which go-git takes even for a cached object.
func (s *store) useCached(id plumbing.Hash, f func(plumbing.EncodedObject) error) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	obj, ok := s.cache.Get(id)
	return ok && f(obj) == nil
}

// remember caches an object that has just been written, since it is usually read next.
func (s *store) remember(obj plumbing.EncodedObject) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if obj.Size() < largeObject {
		s.cache.Put(obj)
	}
}

// use calls f with an object, which is only valid until f returns.
func (r *Repo) use(id string, f func(plumbing.EncodedObject) error) error {
	if err := checkIDs(id); err != nil {
		return err
	}
	hash := plumbing.NewHash(id)
	if slices.ContainsFunc(r.stores, func(s *store) bool { return s.useCached(hash, f) }) ||
		slices.ContainsFunc(r.stores, func(s *store) bool { return s.use(hash, f) == nil }) {
		return nil
	}
	// A pack is new, gone, or being moved into place right now. Git copes with
	// all three, and the next read starts from a fresh list.
	obj, err := r.catFile(id)
	if err != nil {
		return fmt.Errorf("reading object %s: %w", id, err)
	}
	for _, s := range r.stores {
		s.reset()
	}
	return f(obj)
}

func (r *Repo) catFile(id string) (plumbing.EncodedObject, error) {
	out, err := r.output(context.Background(), command{args: []string{"cat-file", "--batch"}, stdin: strings.NewReader(id + "\n")})
	if err != nil {
		return nil, err
	}
	header, content, _ := strings.Cut(out, "\n")
	words := strings.Fields(header)
	if len(words) != 3 {
		return nil, ErrNotFound
	}
	kind, err := plumbing.ParseObjectType(words[1])
	if err != nil {
		return nil, err
	}
	return inMemory(kind, []byte(strings.TrimSuffix(content, "\n"))), nil
}

func inMemory(kind plumbing.ObjectType, data []byte) plumbing.EncodedObject {
	obj := &plumbing.MemoryObject{}
	obj.SetType(kind)
	_, _ = obj.Write(data) // it appends to a slice
	return obj
}

// Blob returns the content of a blob.
func (r *Repo) Blob(id string) (data []byte, err error) {
	err = r.use(id, func(obj plumbing.EncodedObject) error {
		data, err = content(obj)
		return err
	})
	return data, err
}

// Head returns up to the first n bytes of a blob, without loading a large one.
func (r *Repo) Head(id string, n int) (head []byte, err error) {
	err = r.use(id, func(obj plumbing.EncodedObject) error {
		reader, err := obj.Reader()
		if err != nil {
			return err
		}
		defer reader.Close()
		head, err = io.ReadAll(io.LimitReader(reader, int64(n)))
		return err
	})
	return head, err
}

// HasPrefix reports whether a blob starts with prefix.
func (r *Repo) HasPrefix(id, prefix string) (bool, error) {
	head, err := r.Head(id, len(prefix))
	return string(head) == prefix, err
}

func (r *Repo) size(id string) (size int64, err error) {
	err = r.use(id, func(obj plumbing.EncodedObject) error {
		size = obj.Size()
		return nil
	})
	return size, err
}

func content(obj plumbing.EncodedObject) ([]byte, error) {
	reader, err := obj.Reader()
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	data := make([]byte, obj.Size())
	_, err = io.ReadFull(reader, data)
	return data, err
}

// WriteBlob stores a file's content and returns its id.
func (r *Repo) WriteBlob(data []byte) (string, error) { return r.write(plumbing.BlobObject, data) }

// write stores a loose object and returns its id.
func (r *Repo) write(kind plumbing.ObjectType, data []byte) (string, error) {
	var packed bytes.Buffer
	w := objfile.NewWriter(&packed)
	if err := w.WriteHeader(kind, int64(len(data))); err != nil {
		return "", err
	}
	_, err := w.Write(data)
	if err := errors.Join(err, w.Close()); err != nil {
		return "", err
	}
	id := w.Hash().String()
	dir := filepath.Join(r.dir, "objects", id[:2])
	if err = mkdir(dir); err == nil {
		err = writeFile(filepath.Join(dir, id[2:]), packed.Bytes())
	}
	if err != nil {
		return "", fmt.Errorf("writing %s: %w", kind, err)
	}
	r.stores[0].remember(inMemory(kind, data))
	return id, nil
}

// checkIDs keeps anything that git could take for an option out of its arguments.
func checkIDs(ids ...string) error {
	for _, id := range ids {
		if !plumbing.IsHash(id) {
			return fmt.Errorf("%q is not a full object id: %w", id, ErrNotFound)
		}
	}
	return nil
}
