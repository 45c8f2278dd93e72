package agent

import (
	"slices"
	"strings"

	"swarmbot/internal/llm"
	"swarmbot/internal/text"
	"swarmbot/internal/text/message"
	"swarmbot/templates"
)

// minHistory is the size, in bytes, below which shortening gains nothing.
const minHistory = 400

type recap struct{ Prompt, Outline string }

var recapPrompt = templates.Text[recap]("agents/recap.md")

// history is the built-in agent's conversation: the prompt, then pairs of a
// reply and its answer. It only grows, which keeps the provider's prompt cache valid,
// until it has to be shortened.
type history struct {
	prompt   string      // with all that extend has added
	images   []llm.Image // likewise
	outline  string      // of the pairs that have been dropped
	messages []llm.Message
}

func newHistory(prompt string) history {
	return history{prompt: prompt, messages: []llm.Message{{Role: llm.User, Text: prompt}}}
}

func (h *history) add(reply, answer llm.Message) {
	h.messages = append(h.messages, reply, answer)
}

// extend adds to the last message, which has not been sent yet, what no shortening may drop.
func (h *history) extend(news llm.Message) {
	if news.Text == "" {
		return
	}
	last := &h.messages[len(h.messages)-1]
	last.Text, last.Images = strings.TrimSpace(last.Text+"\n\n"+news.Text), append(last.Images, news.Images...)
	h.prompt, h.images = h.prompt+"\n\n"+news.Text, append(h.images, news.Images...)
}

// shorten about halves what follows the prompt, and reports whether it could.
// The latest pairs stay whole, and the others become a line for each call. That
// takes no model call, which could fail and would not fit anyway.
func (h *history) shorten() (bool, error) {
	pairs := h.messages[1:]
	total := len(h.outline) + llm.Size(pairs)
	if total < minHistory {
		return false, nil
	}
	for len(pairs) > 0 && llm.Size(pairs) > total/4 {
		h.outline += outline(pairs[0], pairs[1])
		pairs = pairs[2:]
	}
	if keep := total / 4; len(h.outline) > keep {
		h.outline = "...\n" + strings.ToValidUTF8(h.outline[len(h.outline)-keep:], "")
	}
	first, err := recapPrompt.Render(recap{h.prompt, h.outline})
	h.messages = slices.Concat([]llm.Message{{Role: llm.User, Text: first, Images: h.images}}, pairs)
	return true, err
}

func outline(reply, answer llm.Message) string {
	var lines strings.Builder
	if words := strings.Join(strings.Fields(reply.Text), " "); words != "" {
		lines.WriteString(message.Render("agents/outline-said", text.Headline(words, 400)) + "\n")
	}
	for i, call := range reply.Calls {
		lines.WriteString(text.Headline(describe(call), 160) + " -> " + text.Headline(answer.Results[i].Text, 100) + "\n")
	}
	return lines.String()
}

// describe names a call and its path or input.
func describe(call llm.ToolCall) string {
	if path := decode[struct{ Path string }]([]byte(call.Args)).Path; path != "" {
		return call.Name + " " + path
	}
	return call.Name + " " + inputOf([]byte(call.Args))
}
