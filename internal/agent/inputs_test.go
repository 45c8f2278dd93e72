package agent

import (
	"context"
	"strings"
	"sync"
	"testing"

	"swarmbot/internal/config"
	"swarmbot/internal/run"
	modelsim "swarmbot/internal/sim/model"
	"swarmbot/internal/testutil"
)

// memoryInbox is an Inbox to which a model's script can add.
type memoryInbox struct {
	mu          sync.Mutex
	messages    []run.Message
	attachments []run.Attachment
}

func (in *memoryInbox) send(text string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.messages = append(in.messages, run.Message{Number: len(in.messages) + 1, By: "ann", Text: text})
}

func (in *memoryInbox) Messages(_ context.Context, after int) []run.Message {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.messages[after:]
}

func (in *memoryInbox) Attachments(context.Context) []run.Attachment { return in.attachments }

func newMemoryInbox(t *testing.T) *memoryInbox {
	return &memoryInbox{attachments: []run.Attachment{
		{URL: "https://example.com/1", Name: "1.png", Type: "image/png", Data: []byte(testutil.PNG(t, 11, 5))},
		{URL: "https://example.com/2", Name: "2.log", Type: "text/plain", Data: []byte("KeyError: cart\n")},
		{URL: "https://example.com/3", Problem: "it is gone"},
		{URL: "https://example.com/4", Name: "4.png", Type: "image/png", Data: []byte(testutil.PNG(t, 44, 5)), Late: true},
	}}
}

func TestAttachmentsImagesAndMessagesReachTheAgent(t *testing.T) {
	t.Parallel()
	inbox, calls := newMemoryInbox(t), 0
	r := newFixture(t, config.OpenAIChat, files{"logo.txt": testutil.PNG(t, 3136, 10)}, func(modelsim.Request) modelsim.Reply {
		switch calls++; calls {
		case 1:
			inbox.send("Make it look like https://example.com/4")
			return modelsim.Call("read_file", args{"path": "logo.txt"}).And("read_file", args{"path": attachmentsDir + "/2.log"})
		case 2:
			return modelsim.Reply{ContextFull: true}
		case 3:
			inbox.send("And in blue.")
		}
		return done
	})
	r.assignment.Inbox = inbox
	r.succeed()

	var widths [][]int
	for _, request := range r.sim.Requests() {
		var seen []int
		for _, image := range request.Images() {
			seen = append(seen, image.Width)
		}
		widths = append(widths, seen)
	}
	// A shorter history loses what the agent can read again, and nothing that it was sent.
	testutil.Equal(t, widths, [][]int{{11}, {11, 1568, 44}, {11, 44}, {11, 44}})
	testutil.Contains(t, r.told(0), "15 bytes of text, in /tmp/attachments/2.log", "not available, as it is gone")
	testutil.Lacks(t, r.told(0), "example.com/4")
	testutil.Contains(t, r.told(1), "KeyError: cart", "A message from ann", "Make it look like")
	testutil.Equal(t, strings.Count(r.told(2), "Make it look like"), 1)
	testutil.Contains(t, r.told(3), "send your whole report again", "And in blue.")
}

func TestAProgramGetsTheAttachmentsAsFiles(t *testing.T) {
	t.Parallel()
	r, inbox := newFixture(t, config.Anthropic, nil, nil), newMemoryInbox(t)
	inbox.send("And in blue.")
	r.cfg.Agents["cat"] = config.Agent{Command: []string{"sh", "-c", "cat - /tmp/attachments/2.log; ls /tmp/attachments"}}
	r.assignment.Agent, r.assignment.Inbox = "cat", inbox
	testutil.Contains(t, r.succeed(), "an image, in /tmp/attachments/1.png", "And in blue.", "KeyError: cart\n1.png\n2.log")
}
