package run

// Call is a call of an MCP server's tool. It is recorded before it is sent, and again
// when it has ended, with its result or its error in the event's Bundle.
type Call struct {
	Key        string `json:"key"`  // the caller, the hash of the tool and its arguments, and the occurrence
	Tool       string `json:"tool"` // as NAME.tool
	Args       string `json:"args"` // as JSON, cut short
	ReadOnly   bool   `json:"read_only,omitempty"`
	Idempotent bool   `json:"idempotent,omitempty"`

	Done    bool `json:"done,omitempty"`
	Failed  bool `json:"failed,omitempty"`
	NotSent bool `json:"not_sent,omitempty"` // it failed before the server took it
}

// Repeatable reports whether sending the call again can do no harm.
func (c Call) Repeatable() bool { return c.ReadOnly || c.Idempotent || c.NotSent }
