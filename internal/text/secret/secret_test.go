package secret_test

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"swarmbot/internal/testutil"
	"swarmbot/internal/text/secret"
)

const key = "sk-test/with+odd chars?>>>~~~"

func TestEveryFormIsFoundAndMasked(t *testing.T) {
	t.Parallel()
	set := secret.New(key)
	forms := []string{key, url.QueryEscape(key), url.PathEscape(key)}
	for _, user := range []string{"", "u:", "us:", "use:"} {
		forms = append(forms,
			base64.StdEncoding.EncodeToString([]byte(user+key)),
			base64.URLEncoding.EncodeToString([]byte(user+key+"\n")))
	}
	for _, form := range forms {
		if !set.Contains([]byte("a " + form + " b")) {
			t.Errorf("%q was not found", form)
		}
		got := set.Redact("a " + form + " b")
		testutil.Contains(t, got, "a ", secret.Mask, " b")
		testutil.Lacks(t, got, form[8:16])
	}
}

func TestRedact(t *testing.T) {
	t.Parallel()
	keyLine := strings.Repeat("MIIEpAIB", 8)
	set := secret.New("", "ollama", "first-overlap", "overlap-second", "-----BEGIN KEY-----\n"+keyLine+"\n-----END KEY-----\n")
	for text, want := range map[string]string{
		"ollama is too short to be a secret":         "ollama is too short to be a secret",
		"<first-overlap-second>":                     "<[redacted]>",
		"    " + keyLine:                             "    [redacted]",
		"-----BEGIN KEY-----":                        "-----BEGIN KEY-----",
		"use ghs_123_eyJhbGci.eyJpc3Mi.c2ln-bmF0.":   "use [redacted].",
		"ghp_" + strings.Repeat("a", 36) + " leaked": "[redacted] leaked",
		"tokens start with ghs_ or ghp_":             "tokens start with ghs_ or ghp_",
	} {
		testutil.Equal(t, set.Redact(text), want)
	}
}

func TestContainsIgnoresOtherTokens(t *testing.T) {
	t.Parallel()
	token := "ghs_" + strings.Repeat("a", 36)
	set := secret.New()
	testutil.Equal(t, set.Contains([]byte(token)), false)
	set.Add(token)
	testutil.Equal(t, set.Contains([]byte(token)), true)
}

func TestAPasswordThatIsAWordStaysInTextThatIsWorkedOn(t *testing.T) {
	s := secret.New("postgres", "hunter2hunter2")
	testutil.Equal(t, s.RedactOwn("postgres hunter2hunter2"), "postgres [redacted]")
	testutil.Equal(t, s.Redact("postgres"), secret.Mask)
}

func TestHandler(t *testing.T) {
	t.Parallel()
	var out strings.Builder
	log := slog.New(secret.New(key).Handler(slog.NewJSONHandler(&out, nil)))
	log.With("with", key).WithGroup("g").Info("said "+key,
		"error", errors.New("bad "+key), "bytes", []byte(key), "count", 3,
		slog.Group("inner", "struct", struct{ Key string }{key}))
	testutil.Contains(t, out.String(), `"msg":"said [redacted]"`, `"with":"[redacted]"`, `"error":"bad [redacted]"`,
		`"bytes":"[redacted]"`, `"count":3`, `{Key:[redacted]}`)
}

func TestTokensAreForgottenOnceTheyHaveExpired(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := secret.New("the server's key")
		s.AddToken("the first token")
		time.Sleep(8 * time.Hour)
		s.AddToken("the second token")
		testutil.Equal(t, s.RedactOwn("the first token"), secret.Mask)
		time.Sleep(2 * time.Hour)
		s.AddToken("the third token")
		testutil.Equal(t, s.RedactOwn("the server's key, the first token, the second token"), "[redacted], the first token, [redacted]")
	})
}

// manyTokens returns a set with the tokens of n repositories, which begin and end alike.
func manyTokens(n int) (*secret.Set, func(i int) string) {
	set, token := secret.New(), func(i int) string {
		return fmt.Sprintf("token_of_the_app_%x_%d", sha256.Sum256(fmt.Append(nil, i)), i%10)
	}
	for i := range n {
		set.AddToken(token(i))
	}
	return set, token
}

func TestEachOfManyTokensIsFound(t *testing.T) {
	t.Parallel()
	set, token := manyTokens(100)
	for i := range 100 {
		testutil.Equal(t, set.RedactOwn(token(i)+" "+token(i)[1:]+" "+token(i)), "[redacted] "+token(i)[1:]+" [redacted]")
	}
}

func BenchmarkRedactOwn(b *testing.B) {
	for _, n := range []int{1, 1000} {
		set, token := manyTokens(n)
		text := strings.Repeat(token(0)[1:]+" --- FAIL: TestTotal (0.01s)\n", 600)[:65536]
		b.Run(fmt.Sprint(n, " tokens"), func(b *testing.B) {
			for b.Loop() {
				set.RedactOwn(text)
			}
		})
	}
}
