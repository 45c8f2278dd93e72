package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strconv"
	"strings"
)

// The parts of a review task, besides repo/. Its solution/ and solution.sh are only for checking the task itself.
const (
	changeFile = "change.md"
	changeDir  = "change"
	faultsFile = "faults.txt"
)

// A place is a range of lines in a file, as it is after the change.
type place struct {
	path        string
	first, last int
}

// A fault is the places at which a finding counts as having found it.
type fault []place

var placeForm = regexp.MustCompile(`^(.+):(\d{1,9})-(\d{1,9})$`)

// loadReview reads the parts of a review task.
func (t *task) loadReview() error {
	if entries, _ := fs.ReadDir(t.files, changeDir); len(entries) == 0 {
		return fmt.Errorf("it has no files under %s/", changeDir)
	}
	data, err := fs.ReadFile(t.files, faultsFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for line := range strings.Lines(string(data)) {
		var f fault
		for word := range strings.FieldsSeq(line) {
			p, err := t.parsePlace(word)
			if err != nil {
				return fmt.Errorf("%s: %w", faultsFile, err)
			}
			f = append(f, p)
		}
		if f != nil {
			t.faults = append(t.faults, f)
		}
	}
	return nil
}

func (t *task) parsePlace(word string) (p place, err error) {
	m := placeForm.FindStringSubmatch(word)
	if m == nil {
		return p, fmt.Errorf("expected a place such as cart.py:10-14, found %q", word)
	}
	p.path = m[1]
	p.first, _ = strconv.Atoi(m[2]) // digits
	p.last, _ = strconv.Atoi(m[3])
	content, err := fs.ReadFile(t.files, changeDir+"/"+p.path)
	if err != nil {
		content, _ = fs.ReadFile(t.files, repoDir+"/"+p.path) // without it, there are no lines
	}
	if p.first < 1 || p.first > p.last || p.last > bytes.Count(content, []byte("\n")) {
		return p, fmt.Errorf("after the change, there are no lines %s", word)
	}
	return p, nil
}
