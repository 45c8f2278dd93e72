package tools

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
)

// Remote is the tools of outside services that one script or agent may call.
type Remote struct {
	Tools []Tool // each has Send
	// Reference describes them for a prompt, which may mean asking their servers. It is nil if there are none.
	Reference func(context.Context) string
}

// Section returns the Reference as a paragraph to append to a prompt, or "".
func (r Remote) Section(ctx context.Context) string {
	if r.Reference == nil {
		return ""
	}
	return "\n\n" + r.Reference(ctx)
}

// Temporary marks the error of a call that a retry of the run should make again.
type Temporary struct{ Err error }

func (t Temporary) Error() string { return t.Err.Error() }
func (t Temporary) Unwrap() error { return t.Err }

// Keys counts the calls of one script or agent.
type Keys map[string]int

// Next returns a key, "hash:occurrence", that the same call gets again when the script is run again.
func (k Keys) Next(name string, args map[string]any) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode([]any{name, args}) // what came from JSON goes back to it
	digest := fmt.Sprintf("%x", hash.Sum(nil)[:16])
	k[digest]++
	return fmt.Sprint(digest, ":", k[digest])
}
