package modelsim

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"slices"
	"unicode/utf8"

	"swarmbot/internal/llm/meter"
	"swarmbot/internal/text"
)

const bytesPerToken = 4

// answer is a Reply with everything decided that a provider decides.
type answer struct {
	Reply
	id    string
	usage meter.Usage
}

func newAnswer(r Request, reply Reply) answer {
	a := answer{Reply: reply, id: fmt.Sprintf("%x", sha256.Sum256(r.Body))[:24]}
	a.Calls = slices.Clone(a.Calls)
	written := len(a.Reasoning) + len(a.Text)
	for i, call := range a.Calls {
		a.Calls[i].ID = fmt.Sprintf("call_%s_%d", a.id, i)
		written += len(call.Args)
	}
	a.usage = meter.Usage{Input: r.inputTokens(), Output: reply.Thinks + written/bytesPerToken + 1}
	if reply.Usage != nil {
		a.usage = *reply.Usage
	}
	if r.MaxTokens > 0 {
		a.usage.Output = min(a.usage.Output, r.MaxTokens)
		if a.Thinks >= r.MaxTokens {
			a.Reasoning, a.Text, a.Calls, a.Truncated = cmp.Or(a.Reasoning, "Hm."), "", nil, true
		}
		if limit := r.MaxTokens * bytesPerToken; len(a.Text) > limit {
			a.Text, a.Calls, a.Truncated = text.Cut(a.Text, limit), nil, true
		}
	}
	return a
}

// openAIUsage counts cached tokens as a part of the input, under the names that the format uses.
func (a answer) openAIUsage(input, output string) object {
	if a.NoUsage {
		return nil
	}
	u := a.usage
	written := u.CacheWrite + u.CacheWriteHour
	all := u.Input + u.CacheRead + written
	usage := object{
		input: all, input + "_details": object{"cached_tokens": u.CacheRead, "cache_write_tokens": written},
		output: u.Output, output + "_details": object{"reasoning_tokens": min(len(a.Reasoning)/bytesPerToken, u.Output)},
		"total_tokens": all + u.Output,
	}
	if u.USD != nil {
		usage["cost"], usage["is_byok"] = *u.USD, false // as OpenRouter has it
	}
	return usage
}

// pieces splits s into a few deltas, so that clients have to join them.
func pieces(s string) (parts []string) {
	size := len(s)/3 + utf8.UTFMax
	for s != "" {
		part := text.Cut(s, size)
		if part == "" {
			part = s // not UTF-8
		}
		parts, s = append(parts, part), s[len(part):]
	}
	return parts
}

// event is one server-sent event.
type event struct{ name, data string }

// named returns an event that has its type both as its name and in its data.
func named(name string, data object) event {
	data["type"] = name
	return event{name, encode(data)}
}

func respond(ctx context.Context, w http.ResponseWriter, f format, r Request, a answer) {
	whole, events := f.reply(r, a)
	var chunks []string
	if r.Stream && a.Dialect != Unstreamed {
		w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
		for _, e := range events {
			chunks = append(chunks, e.String())
		}
	} else {
		w.Header().Set("Content-Type", "application/json")
		chunks = pieces(encode(whole))
	}
	if a.Break || a.Stall || a.Error != "" {
		chunks = chunks[:len(chunks)/2]
	}
	if a.Error != "" {
		chunks = append(chunks, event{"error", encode(f.failure(http.StatusInternalServerError, a.Error))}.String())
	}
	for _, chunk := range chunks {
		if _, err := io.WriteString(w, chunk); err != nil || http.NewResponseController(w).Flush() != nil {
			return
		}
	}
	if a.Stall {
		<-ctx.Done()
	}
	if a.Break {
		panic(http.ErrAbortHandler)
	}
}

func (e event) String() string {
	if e.name == "" {
		return "data: " + e.data + "\n\n"
	}
	return "event: " + e.name + "\ndata: " + e.data + "\n\n"
}

func writeJSON(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintln(w, encode(body))
}

// stop picks a format's word for why the answer ends.
func (a answer) stop(done, called, truncated, refused string) string {
	switch {
	case a.Refused:
		return refused
	case a.Truncated:
		return truncated
	case len(a.Calls) > 0:
		return called
	}
	return done
}
