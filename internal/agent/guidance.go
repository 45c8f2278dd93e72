package agent

import (
	"context"
	"path"
	"slices"
	"strings"
	"sync"

	"swarmbot/internal/project/guidance"
	"swarmbot/internal/text"
	"swarmbot/internal/text/message"
	"swarmbot/internal/tools"
	"swarmbot/sandbox"
)

// maxCommandWords is how many words of a shell command are tried as paths.
const maxCommandWords = 200

// instructions returns the guidance for an agent's first prompt: what holds
// everywhere and for the files that it is pointed to, and how to get the rest.
func instructions(a Assignment, builtin bool) (string, error) {
	general, err := a.Guidance.General()
	parts := []string{general, guidance.Render(a.Guidance.For(inRepository(a.Files)...), guidance.MaxText)}
	switch {
	case !a.Guidance.HasPointers():
	case builtin:
		parts = append(parts, message.Render("agents/guides-by-tool", nil))
	default:
		parts = append(parts, message.Render("agents/guides-by-git", a.Guidance.Commit))
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n"), err
}

func inRepository(paths []string) (relative []string) {
	for _, name := range paths {
		relative = append(relative, strings.TrimPrefix(path.Clean(name), sandbox.WorkspaceDir+"/"))
	}
	return relative
}

// ruleTracker finds the rules for the files that the built-in agent has used, each once.
type ruleTracker struct {
	library *guidance.Library // nil if no rule depends on a path

	mu      sync.Mutex // a script's calls run at once
	used    []string   // paths, since the last call of unseen
	ranCode bool       // so files may have changed that no call names
	first   []guidance.Rule
	shown   []guidance.Rule
}

func newRuleTracker(a Assignment) *ruleTracker {
	if a.Guidance == nil || !a.Guidance.HasScoped() {
		return &ruleTracker{}
	}
	return &ruleTracker{library: a.Guidance, first: a.Guidance.For(inRepository(a.Files)...)}
}

// notice takes the paths from a tool call.
func (t *ruleTracker) notice(call tools.Call) {
	if t.library == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	switch args := tools.Args(call.Args); call.Name {
	case "read_file", "edit_file", "write_file":
		t.used = append(t.used, inRepository([]string{args.String("path")})...)
	case "shell", "run_script":
		t.ranCode = true
		words := strings.FieldsFunc(args.String("command"), func(r rune) bool { return strings.ContainsRune(" \t\n'\"<>|;&():", r) })
		for _, word := range inRepository(words[:min(len(words), maxCommandWords)]) {
			if t.library.HasFile(word) {
				t.used = append(t.used, word)
			}
		}
	}
}

// noticeChanges takes the paths of the files that commands have changed.
func (t *ruleTracker) noticeChanges(ctx context.Context, jail *sandbox.Jail) {
	if !t.ranCode {
		return
	}
	listing := text.NewClip(scriptOutput)
	command := []string{"git", "--no-optional-locks", "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"}
	if _, err := jail.Run(ctx, sandbox.Cmd{Args: command, Stdout: listing}); err != nil {
		return // capturing the work meets the same fault, and reports it
	}
	for entry := range strings.SplitSeq(listing.String(), "\x00") {
		if len(entry) > len("XY ") {
			t.used = append(t.used, entry[len("XY "):])
		}
	}
}

// unseen returns, in about limit characters, the rules that the agent has come to and not been shown.
func (t *ruleTracker) unseen(limit int) string {
	if len(t.used) == 0 {
		return ""
	}
	rules := slices.DeleteFunc(t.library.For(t.used...), func(r guidance.Rule) bool {
		same := func(seen guidance.Rule) bool { return seen.Text == r.Text && seen.Scope == r.Scope }
		return slices.ContainsFunc(t.first, same) || slices.ContainsFunc(t.shown, same)
	})
	t.used, t.shown = nil, append(t.shown, rules...)
	return guidance.Render(rules, limit)
}

// forget follows a shortening of the history, which keeps only the first prompt's rules.
func (t *ruleTracker) forget() { t.shown = nil }

// readGuide returns the tool that reads from the default branch, if the guidance points to anything there.
func (box *toolbox) readGuide(library *guidance.Library) []tools.Tool {
	if library == nil || !library.HasPointers() {
		return nil
	}
	read := func(_ context.Context, args tools.Args) (string, error) {
		content, err := library.Read(inRepository([]string{args.String("path")})[0])
		if err != nil {
			return "", err
		}
		return box.forModel.page(content, args)
	}
	return []tools.Tool{tool("read_guide", read, required("path", tools.String), optional("start", tools.Int))}
}
