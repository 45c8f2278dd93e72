package record

import (
	"encoding/json"
	"time"
)

// FollowUpOrigin returns the Origin of the run that a message to r becomes, should r not hear it.
func (r Record) FollowUpOrigin(sender string, bot bool, at time.Time) (json.RawMessage, error) {
	return json.Marshal(Origin{At: at, Sender: sender, ByBot: bot, ReplyTo: r.ReplyTo, Knows: r.Knows, Quiet: r.Quiet})
}
