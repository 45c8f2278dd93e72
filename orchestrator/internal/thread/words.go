package thread

import (
	"context"
	"errors"
	"io/fs"
	"regexp"
	"strings"
	"time"

	"swarmbot/internal/project/convention"
	"swarmbot/internal/text"
	"swarmbot/sandbox"
	"swarmbot/templates"
)

// closingView is what decides the last section of an agent's prompt.
type closingView struct {
	convention.Conventions
	Describe   bool // it writes the pull request's description
	HasMessage bool // the script has given the commit message
}

var closingText = templates.Text[closingView]("prompts/closing.md")

// words are the parts of an agent's last reply.
type words struct {
	report      string // without the next two
	message     string
	description string
	undone      string // also within report or description
}

var (
	commitTag      = regexp.MustCompile(`(?ms)^[ \t]*<commit>(.*?)(?:</commit>|\z)`)
	descriptionTag = regexp.MustCompile(`(?ms)^[ \t]*<description>(.*)</description>`) // it may quote XML with that tag
	fenced         = regexp.MustCompile("(?s)^```\\w*\n(.*)\n```$")

	notDone = regexp.MustCompile(`(?ims)^(?:#+ *|[-*] +)?\**not done(?:\**:\**|\**$)(.*?)(?:^#+ |\z)`)
	nothing = regexp.MustCompile(`(?i)^\W*(?:$|(?:nothing|none|n/a)[^\w\n]*(?:\n\n|\n?$))`)
)

// readWords takes a description out of reply only if one was asked for: the tag is also one of XML.
func readWords(reply string, described bool) (w words) {
	w.report, w.message = cutTag(reply, commitTag)
	if described {
		w.report, w.description = cutTag(w.report, descriptionTag)
	}
	for _, part := range []string{w.report, w.description} {
		if match := notDone.FindStringSubmatch(part); match != nil && !nothing.MatchString(match[1]) {
			w.undone = strings.TrimSpace(match[1])
		}
	}
	return w
}

// cutTag returns s without its last element that tag matches, and the content of that.
func cutTag(s string, tag *regexp.Regexp) (rest, content string) {
	all := tag.FindAllStringSubmatchIndex(s, -1)
	if all == nil {
		return s, ""
	}
	at := all[len(all)-1]
	return strings.TrimSpace(s[:at[0]] + s[at[1]:]), fenced.ReplaceAllString(strings.TrimSpace(s[at[2]:at[3]]), "$1")
}

// ownMessages returns the messages of the commits that an agent has made on top of
// base, oldest first, as one text. Those of a branch that it merged are not its
// own. They are optional, so a failure gives none.
func ownMessages(ctx context.Context, jail *sandbox.Jail, base string) string {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	if _, err := jail.ReadFile(ctx, sandbox.WorkspaceDir+"/.git/logs/HEAD"); errors.Is(err, fs.ErrNotExist) {
		return "" // HEAD has never moved
	}
	out := text.NewClip(maxReport)
	status, err := jail.Run(ctx, sandbox.Cmd{Stdout: out, Args: []string{
		"git", "--git-dir=" + sandbox.WorkspaceDir + "/.git", "rev-list", "--reverse", "--first-parent", "--no-merges",
		"--no-commit-header", "--format=%B", "HEAD", "--not", base, "--tags", "--",
	}})
	if err != nil || status != 0 {
		return ""
	}
	return out.String()
}
