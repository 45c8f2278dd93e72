package secret

import (
	"encoding/binary"
	"iter"
	"strings"
)

// index finds many strings in one pass over a text, since a server has a token for each
// of its repositories. It looks them up by their last 8 bytes: tokens may all begin alike.
// It is not changed once it is made.
type index struct {
	byEnd map[uint64][]string
	maybe [1 << 16]bool // by slot; it spares most bytes of a text the map
}

// newIndex takes strings of at least minLength bytes.
func newIndex(forms iter.Seq[string]) *index {
	x := &index{byEnd: map[uint64][]string{}}
	for form := range forms {
		end := binary.BigEndian.Uint64([]byte(form[len(form)-minLength:]))
		x.byEnd[end], x.maybe[slot(end)] = append(x.byEnd[end], form), true
	}
	return x
}

// slot is Fibonacci hashing.
func slot(end uint64) uint64 { return end * 0x9e3779b97f4a7c15 >> 48 }

// find returns where each occurrence in text starts and ends, also those that overlap.
func (x *index) find(text string) (spans [][]int) {
	var end uint64
	for i := range len(text) {
		if end = end<<8 | uint64(text[i]); !x.maybe[slot(end)] {
			continue
		}
		for _, form := range x.byEnd[end] {
			if strings.HasSuffix(text[:i+1], form) {
				spans = append(spans, []int{i + 1 - len(form), i + 1})
			}
		}
	}
	return spans
}
