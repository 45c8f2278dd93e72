package trigger

import (
	"fmt"

	"swarmbot/internal/config"
)

// Verb is what a command asks for.
type Verb string

// The verbs. Solve is /swarm with none of the others.
const (
	Solve   Verb = "solve"
	Plan    Verb = "plan"
	Approve Verb = "approve"
	Ask     Verb = "ask"
	Review  Verb = "review"
	Waive   Verb = "waive"
	Recipe  Verb = "recipe"
	Init    Verb = "init"
	Cancel  Verb = "cancel"
	Retry   Verb = "retry"
	Status  Verb = "status"
	Help    Verb = "help"
)

// Command is a /swarm line with the rest of its comment.
type Command struct {
	Verb   Verb
	Recipe string // the name, for the verb Recipe
	Text   string // the instructions, question, focus or reason; raw, with Unix line ends

	Now bool // with Solve: Text is for the run that is at work

	BudgetUSD float64 // 0 if not given
	Model     string
	Agent     string
	Effort    config.Effort
	Base      string // the branch to start from and propose to
}

// Mistake is a malformed command. Only Given holds the user's own text.
type Mistake struct {
	Given   string // the word at fault, shortened
	Problem string // completes a sentence that starts with Given, such as "is not an option"
	Form    string // the right way to write it
}

func (m *Mistake) Error() string {
	return fmt.Sprintf("%q %s: write %s", m.Given, m.Problem, m.Form)
}
