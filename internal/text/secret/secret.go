// Package secret keeps the process's credentials out of logs, comments and
// commits. One Set per process knows them all.
package secret

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// Mask stands where a secret was.
const Mask = "[redacted]"

// minLength keeps a placeholder key such as "x" or "ollama" from masking
// ordinary words.
const minLength = 8

// tokenLife is longer than an installation's token (one hour) or a user's (eight) is good for.
const tokenLife = 9 * time.Hour

// githubToken matches GitHub's tokens, whoever owns them. Installation tokens
// may hold a JWT, and with it dots and dashes.
var githubToken = regexp.MustCompile(`ghs_[A-Za-z0-9._-]{19,}[A-Za-z0-9_-]|gh[pour]_[A-Za-z0-9]{20,}|github_pat_\w{20,}`)

// Set is a set of secrets, safe for concurrent use.
type Set struct {
	mu    sync.RWMutex
	forms *index
	until map[string]time.Time // when each form is forgotten; zero for never
}

// New returns a set of the given secrets.
func New(values ...string) *Set {
	s := &Set{forms: &index{}, until: map[string]time.Time{}}
	for _, value := range values {
		s.Add(value)
	}
	return s
}

// Add puts value in the set, unless it is too short to be a secret.
func (s *Set) Add(value string) { s.AddUntil(value, time.Time{}) }

// AddToken is Add for one of GitHub's short-lived tokens.
func (s *Set) AddToken(value string) { s.AddUntil(value, time.Now().Add(tokenLife)) }

// AddUntil is Add for a value that is of no use after until, if that is not zero.
// It is forgotten then, or the set would only grow.
func (s *Set) AddUntil(value string, until time.Time) {
	value = strings.TrimSpace(value)
	if len(value) < minLength {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	maps.DeleteFunc(s.until, func(_ string, end time.Time) bool { return !end.IsZero() && now.After(end) })
	for _, form := range formsOf(value) {
		if end, known := s.until[form]; !known || !end.IsZero() {
			s.until[form] = until
		}
	}
	s.forms = newIndex(maps.Keys(s.until))
}

// Contains reports whether data holds a secret of the set, plain or encoded.
// Other people's tokens do not count: repositories keep them as test data.
func (s *Set) Contains(data []byte) bool { return len(s.find(string(data))) > 0 }

// Redact masks the set's secrets in text, plain or encoded, and anything
// shaped like a GitHub token.
func (s *Set) Redact(text string) string {
	return mask(text, append(s.find(text), githubToken.FindAllStringIndex(text, -1)...))
}

// RedactOwn masks only the set's secrets. It suits text that is worked on, in
// which other people's tokens may be test data. A password such as "postgres" is
// left too: it is most likely that word, which an agent has to read and write.
func (s *Set) RedactOwn(text string) string {
	return mask(text, slices.DeleteFunc(s.find(text), func(span []int) bool { return word.MatchString(text[span[0]:span[1]]) }))
}

var word = regexp.MustCompile(`^[a-z_-]{1,19}$`)

// mask takes all spans at once: masking one of two secrets that overlap would
// leave part of the other in view.
func mask(text string, spans [][]int) string {
	if len(spans) == 0 {
		return text
	}
	slices.SortFunc(spans, func(a, b []int) int { return a[0] - b[0] })
	var out strings.Builder
	done := 0
	for _, span := range spans {
		if span[0] >= done {
			out.WriteString(text[done:span[0]] + Mask)
		}
		done = max(done, span[1])
	}
	return out.String() + text[done:]
}

func (s *Set) find(text string) [][]int {
	s.mu.RLock()
	forms := s.forms
	s.mu.RUnlock()
	return forms.find(text)
}

// formsOf returns the encodings in which value could appear. None is shorter than minLength.
func formsOf(value string) []string {
	quoted, _ := json.Marshal(value) // a string always encodes
	forms := []string{value, url.QueryEscape(value), url.PathEscape(value), string(quoted[1 : len(quoted)-1])}
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		forms = append(forms, encoding.EncodeToString([]byte(value)))
		// Inside a longer text, such as user:password, the encoding depends on
		// the offset. Keep the characters that value alone decides.
		for offset := range 3 {
			encoded := encoding.EncodeToString(append(make([]byte, offset), value...))
			forms = append(forms, encoded[(offset*8+5)/6:(offset+len(value))*8/6])
		}
	}
	// A private key is also recognised by any full line of its body.
	for line := range strings.Lines(value) {
		if line = strings.TrimSpace(line); len(line) >= 64 {
			forms = append(forms, line)
		}
	}
	return forms
}
