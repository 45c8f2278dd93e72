package run

import "slices"

// Message is what somebody tells a run while it is at work.
type Message struct {
	Number int    `json:"number"` // from 1, within the run
	By     string `json:"by"`
	Text   string `json:"text"`
}

// Steerable reports whether a planner will get to hear a message that is sent now, as far as that can be known.
func Steerable(l Lifecycle, r Request) bool {
	planned := r.Mode.Changes() && r.Script == "" && (r.Recipe == "" || r.Recipe == "solve")
	return planned && !l.Cancelling && slices.Contains([]Stage{StageQueued, StagePreparing, StageWorking}, l.Stage)
}

// FollowUp returns the request of the run that takes a message which r's run has not heard.
// It keeps r's options, and only plans if r does. It has the earlier messages too, or it might undo what they asked for.
func (r Request) FollowUp(m Message, earlier []Message) Request {
	const where = "the run before this one"
	r.Discussion = slices.Clip(r.Discussion)
	if r.Instructions != "" {
		r.Discussion = append(r.Discussion, Comment{Author: "instructions", Where: where, Body: r.Instructions})
	}
	for _, said := range earlier {
		r.Discussion = append(r.Discussion, Comment{Author: said.By, Where: where, Body: said.Text})
	}
	r.Instructions, r.Plan, r.Recipe, r.Script, r.Repair, r.Tests = m.Text, "", "", "", false, nil
	return r
}
