package webhook

import (
	"slices"
	"strings"
	"unicode"

	"swarmbot/internal/app/trigger"
)

// ParseCommand returns the command in a comment, or nil if it has none. A
// malformed command is an error, of type *trigger.Mistake.
//
// A command is a line that starts with /swarm, outside quotes, code and HTML
// comments. The first one counts, and the rest of the comment belongs to it.
func ParseCommand(body string) (*trigger.Command, error) {
	rest, found, err := findCommand(body)
	if err != nil {
		return nil, mistake("/swarm", "cannot be told from a quote in a comment with "+err.Error(), "it on the comment's first line")
	} else if !found {
		return nil, nil
	}
	line, below, _ := strings.Cut(rest, "\n")
	c := &trigger.Command{Verb: trigger.Solve}
	line, err = readOptions(c, line)
	if err == nil {
		line, err = readVerb(c, line)
	}
	if err != nil {
		return nil, err
	}
	c.Text = strings.TrimSpace(line + "\n" + below)

	switch {
	case c.Now && c.Verb != trigger.Solve:
		return nil, mistake("--now", "goes with no other command", nowForm)
	case c.Now && c.Text == "":
		return nil, mistake("/swarm --now", "needs something to tell the run", nowForm)
	case c.Verb == trigger.Ask && c.Text == "":
		return nil, mistake("/swarm ask", "needs a question", "/swarm ask QUESTION")
	case c.Verb == trigger.Waive && c.Text == "":
		return nil, mistake("/swarm waive", "needs a reason", "/swarm waive REASON")
	case c.Verb == trigger.Recipe && c.Recipe == "":
		return nil, mistake("/swarm recipe", "needs a recipe's name", "/swarm recipe NAME [text]")
	case c.Base != "" && !slices.Contains([]trigger.Verb{trigger.Solve, trigger.Plan, trigger.Ask, trigger.Recipe}, c.Verb):
		return nil, mistake("/swarm "+string(c.Verb), "takes no --base", "/swarm "+baseForm+" [instructions] to start a run on that branch")
	}
	return c, nil
}

// readVerb takes a verb and its options off the front of line, if it has one.
func readVerb(c *trigger.Command, line string) (rest string, err error) {
	word, rest := cutWord(line)
	if c.Now && !onlyOptions(rest) {
		return line, nil // "--now review the tests too" is a sentence
	}
	switch verb := trigger.Verb(strings.ToLower(strings.TrimRight(word, ":,.!?"))); verb {
	case trigger.Plan, trigger.Ask, trigger.Review, trigger.Waive:
		c.Verb = verb
		return readOptions(c, rest)

	case trigger.Recipe:
		c.Verb = verb
		if rest, err = readOptions(c, rest); err != nil {
			return "", err
		}
		c.Recipe, rest = cutWord(rest)
		return readOptions(c, rest)

	case trigger.Init, trigger.Approve, trigger.Cancel, trigger.Retry, trigger.Status, trigger.Help:
		// These also start ordinary sentences: "cancel stale orders nightly".
		if !onlyOptions(rest) {
			return line, nil
		}
		c.Verb = verb
		return readOptions(c, rest)
	}
	return line, nil
}

// cutWord splits off the first word of a line.
func cutWord(line string) (word, rest string) {
	line = strings.TrimLeftFunc(line, unicode.IsSpace)
	if i := strings.IndexFunc(line, unicode.IsSpace); i >= 0 {
		return line[:i], line[i:]
	}
	return line, ""
}
