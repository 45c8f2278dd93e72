package agent

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"swarmbot/internal/config"
	"swarmbot/internal/llm"
	"swarmbot/internal/run"
	"swarmbot/internal/text"
	"swarmbot/internal/text/message"
	"swarmbot/internal/tools"
	"swarmbot/sandbox"
	"swarmbot/templates"
)

const (
	maxUnusable = 3 // replies in a row that are neither a call nor a report
	warnRepeats = 2 // steps in a row that repeat earlier ones, before a warning
	maxRepeats  = 5 // and before giving up
	warnLeft    = 3 // replies left when the model is told to finish
)

var (
	systemPrompt  = templates.Text[config.Limits]("agents/system.md")
	truncatedNote = templates.Text[int]("agents/truncated")
	emptyNote     = templates.Text[int]("agents/empty")
	uncalledNote  = templates.Text[int]("agents/uncalled")
	repeatingNote = templates.Text[int]("agents/repeating")
	endingNote    = templates.Text[int]("agents/ending")
	leftOutNote   = templates.Text[[]run.Withheld]("agents/left-out")

	// writtenCall matches a tool call that a weak model wrote as text.
	writtenCall = regexp.MustCompile(`(?m)^\s*(<tool_call>|<function=)|"name"\s*:\s*"(shell|read_file|edit_file|write_file|search|run_script)"`)
	// markup matches a reply that opens with such a call or with a made-up
	// result, and so cannot be a report that merely quotes one.
	markup = regexp.MustCompile(`^\s*(<tool_call>|<tool_response>|<function=)`)
)

// loop is the state of the built-in agent. It runs on the host, where the key is;
// only its tools run in the jail.
type loop struct {
	*Session
	box     *toolbox
	history history
	left    int // replies

	seen     map[[sha256.Size]byte]bool // each step's calls with their results
	repeats  int
	unusable int
	warned   bool // since its last call, that text does nothing
	reported bool
}

func (s *Session) runBuiltin(ctx context.Context, jail *sandbox.Jail) (string, error) {
	limits := s.assignment.Limits
	box, err := newToolbox(s.roster.jailer, jail, s.assignment, s.assignment.Explorer.tools(jail)...)
	if err != nil {
		return "", err
	}
	request := llm.Request{
		Model: s.choice.model.Name, Tools: box.definitions(), MaxTokens: limits.OutputTokens,
		Effort: s.effort, Repair: s.assignment.Repair,
	}
	system, _ := s.assignment.prompts()
	if request.System, err = system.Render(limits); err != nil {
		return "", err
	}
	request.System += s.assignment.Remote.Section(ctx)
	l := &loop{Session: s, box: box, history: newHistory(s.prompt), seen: map[[sha256.Size]byte]bool{}}
	for l.left = limits.AgentSteps; l.left > 0; {
		news, err := s.news(ctx, jail)
		if err != nil {
			return "", err
		}
		l.history.extend(news)
		reply, err := l.complete(ctx, request)
		if err != nil {
			return "", err
		}
		l.left--
		l.record("", reply.Message.Text, "")

		var answer llm.Message
		switch note, unusable := l.correction(reply); {
		case reply.Stop == llm.Refused:
			return reply.Message.Text, fmt.Errorf("the model refused the task: %s", text.Headline(reply.Message.Text, 300))
		case unusable:
			answer, err = l.correct(reply, note)
		case len(reply.Message.Calls) == 0:
			if answer, err = l.beforeEnding(ctx); err != nil || answer.Text == "" {
				return reply.Message.Text, err
			}
		default:
			answer, err = l.runCalls(ctx, reply.Message.Calls)
		}
		if err == nil && (l.left == warnLeft || l.left == 1) {
			err = l.annotate(&answer, endingNote)
		}
		if err != nil {
			return "", err
		}
		l.history.add(reply.Message, answer)
	}
	return "", &sandbox.LimitError{Key: "agent_steps", Limit: limits.AgentSteps}
}

// beforeEnding follows a report. It returns the message that makes the agent go on, or an empty one.
func (l *loop) beforeEnding(ctx context.Context) (llm.Message, error) {
	if l.left > 0 && l.hasNews(ctx) {
		return llm.Message{Role: llm.User, Text: message.Render("agents/report-early", nil)}, nil
	}
	if l.left >= warnLeft && l.assignment.Explorer == nil {
		l.box.rules.noticeChanges(ctx, l.box.jail)
		if rules := l.unseenRules(); rules != "" {
			return llm.Message{Role: llm.User, Text: message.Render("agents/rules-at-end", rules)}, nil
		}
	}
	return l.leftOut(ctx)
}

func (l *loop) unseenRules() string { return l.box.rules.unseen(3 * l.box.forModel.output) }

// leftOut returns the message that names the files which the change would lack.
// It is empty if there are none, or too few replies are left to act on it.
func (l *loop) leftOut(ctx context.Context) (answer llm.Message, err error) {
	if l.assignment.LeftOut == nil || l.reported || l.left < warnLeft {
		return answer, nil
	}
	l.reported, answer.Role = true, llm.User
	if files := l.assignment.LeftOut(ctx); len(files) > 0 {
		answer.Text, err = leftOutNote.Render(files)
	}
	return answer, err
}

// complete gets the next reply, shortening the history for as long as the
// provider says that it is too long. No table of window sizes is needed.
func (l *loop) complete(ctx context.Context, request llm.Request) (llm.Reply, error) {
	for {
		request.Messages = l.history.messages
		reply, err := l.roster.models.Complete(ctx, l.assignment.Account, request)
		if !reply.WindowFull && !errors.Is(err, llm.ErrContextFull) {
			return reply, err
		}
		shorter, renderErr := l.history.shorten()
		if shorter {
			l.box.halveOutput()
			l.box.rules.forget()
		}
		switch {
		case renderErr != nil, reply.WindowFull:
			return reply, renderErr
		case !shorter:
			return reply, fmt.Errorf("the task and its context leave no room to work: %w", err)
		}
	}
}

// correction returns what to tell a model whose reply is neither a call nor a report.
func (l *loop) correction(reply llm.Reply) (note templates.Template[int], found bool) {
	switch words := strings.TrimSpace(reply.Message.Text); {
	case reply.Stop == llm.Truncated:
		return truncatedNote, true
	case len(reply.Message.Calls) > 0:
		return note, false
	case words == "", words == llm.Placeholder:
		return emptyNote, true
	case len(l.seen) > 0 && l.warned && !markup.MatchString(words):
		return note, false // it can call tools, and was warned, so this is its report
	case markup.MatchString(words), writtenCall.MatchString(words),
		l.assignment.Explorer == nil && len(l.seen) == 0 && !l.warned && strings.Contains(words, "```"):
		l.warned = true
		return uncalledNote, true
	}
	return note, false
}

func (l *loop) correct(reply llm.Reply, note templates.Template[int]) (llm.Message, error) {
	answer := llm.Message{Role: llm.User}
	if l.unusable++; l.unusable < maxUnusable {
		err := l.annotate(&answer, note)
		return answer, err
	}
	if reply.Stop == llm.Truncated {
		return answer, fmt.Errorf("the model's replies keep being cut off, at limits.output_tokens (%d) or by its context window",
			reply.OutputCap)
	}
	return answer, fmt.Errorf("the model sent %d replies in a row with neither a tool call nor a report", maxUnusable)
}

// runCalls runs a reply's calls in order. A call that fails is a result for the
// model to act on; only the end of the jail or of ctx is an error.
func (l *loop) runCalls(ctx context.Context, calls []llm.ToolCall) (llm.Message, error) {
	answer := llm.Message{Role: llm.User}
	digest := sha256.New()
	for _, call := range calls {
		result := l.call(ctx, call)
		l.record(call.Name, inputOf([]byte(call.Args)), result.Text)
		if err := errors.Join(ctx.Err(), l.box.jail.Err()); err != nil {
			return answer, err
		}
		answer.Results = append(answer.Results, result)
		fmt.Fprintf(digest, "%q %q %q", call.Name, call.Args, result.Text)
	}

	answer.Images, l.box.images = l.box.images, nil
	if rules := l.unseenRules(); rules != "" {
		answer.Text = message.Render("agents/rules", rules)
	}

	for _, image := range answer.Images {
		digest.Write(image.Data) // a screenshot that was taken again is a new result
	}

	step := [sha256.Size]byte(digest.Sum(nil))
	if l.repeats++; !l.seen[step] {
		l.repeats = 0
	}
	l.seen[step], l.unusable, l.warned = true, 0, false
	var err error
	switch {
	case l.repeats >= maxRepeats:
		err = fmt.Errorf("the model kept repeating the same calls, most recently %s", text.Headline(describe(calls[0]), 200))
	case l.repeats >= warnRepeats:
		err = l.annotate(&answer, repeatingNote)
	}
	return answer, err
}

func (l *loop) call(ctx context.Context, call llm.ToolCall) llm.ToolResult {
	var args map[string]any
	var result tools.Result
	if err := json.Unmarshal([]byte(call.Args), &args); err != nil {
		result.Error = "the arguments must be one JSON object: " + err.Error()
	} else {
		l.box.rules.notice(tools.Call{Name: call.Name, Args: args})
		result = l.box.direct.Call(ctx, tools.Call{Name: call.Name, Args: args})
	}
	return llm.ToolResult{CallID: call.ID, Text: readable(result.Text + result.Error), IsError: result.Error != ""}
}

func (l *loop) annotate(answer *llm.Message, note templates.Template[int]) error {
	words, err := note.Render(l.left)
	answer.Text = strings.TrimSpace(answer.Text + "\n\n" + words)
	return err
}
