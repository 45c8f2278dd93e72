package mcp

import (
	"fmt"
	"regexp"
	"strings"

	"swarmbot/internal/text"
)

// maxError is how many characters of a failure's cause are kept.
const maxError = 20_000

// Outcome says what is known of a call that failed.
type Outcome int

// The outcomes of a failure.
const (
	NotSent  Outcome = iota // the server did not take the call
	Answered                // it answered with an error
	Unknown                 // it may have carried the call out
)

// Error is the type of every error of a Client. It names the server.
type Error struct {
	Outcome Outcome
	message string
}

func (e *Error) Error() string { return e.message }

// requestURL matches how net/http names a request or a redirect, which can be relative.
// Some servers take a key in their URL.
var requestURL = regexp.MustCompile(`\b(Get|Post|Delete) "[^"]*": `)

// failure keeps only the text of cause, without the token. from may be nil.
func (c *Client) failure(outcome Outcome, cause error, from link) error {
	said := cause.Error()
	if outcome != Answered {
		said = requestURL.ReplaceAllString(said, "")
	}
	said = text.Middle(c.secrets.Redact(said), maxError)
	if from != nil {
		said = strings.TrimSpace(said + "\n" + from.notes(outcome))
	}
	return &Error{outcome, fmt.Sprintf("MCP server %s: %s", c.name, said)}
}
