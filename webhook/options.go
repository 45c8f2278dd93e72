package webhook

import (
	"regexp"
	"strconv"
	"strings"

	"swarmbot/internal/app/trigger"
	"swarmbot/internal/config"
	"swarmbot/internal/text"
)

// optionForms gives the right form of each option, by its first letter, which
// few typing mistakes touch.
var optionForms = map[byte]string{'b': "--budget=USD", 'm': "--model=ID", 'a': "--agent=NAME", 'e': "--effort=LEVEL"}

// baseForm shares its first letter with another option.
const baseForm = "--base=BRANCH"

const nowForm = "/swarm --now TEXT"

const anyOption = "--now, --budget=USD, --model=ID, --agent=NAME, --effort=LEVEL or --base=BRANCH, and start instructions that look like an option on the next line"

var (
	// optionWord is what was meant as an option: anything after two hyphens, or
	// one of ours after a single hyphen or the dash that phones make of two.
	optionWord = regexp.MustCompile(`(?i)^(?:--([a-z][^=]*)|[-–—](budget|model|agent|effort|base|now))(?:=(.*))?$`)
	amount     = regexp.MustCompile(`^\$?(\d{1,9}(?:\.\d*)?|\.\d+)$`)
)

// readOptions takes the options off the front of line.
func readOptions(c *trigger.Command, line string) (string, error) {
	for {
		word, rest := cutWord(line)
		match := optionWord.FindStringSubmatch(word)
		if match == nil {
			return line, nil
		}
		if err := setOption(c, word, strings.ToLower(match[1]+match[2]), match[3]); err != nil {
			return "", err
		}
		line = rest
	}
}

func setOption(c *trigger.Command, word, name, value string) error {
	if name == "now" {
		if c.Now = strings.EqualFold(word, "--now"); !c.Now {
			return mistake(word, "needs two hyphens, and takes no value", nowForm)
		}
		return nil
	}
	form, near := optionForms[name[0]]
	if strings.HasPrefix(name, "ba") || strings.HasPrefix(name, "br") {
		form = baseForm
	}
	switch {
	case !near:
		return mistake(word, "is not an option", anyOption)
	case !strings.HasPrefix(form, "--"+name+"="):
		return mistake(word, "is not an option", form)
	case !strings.HasPrefix(word, "--"):
		return mistake(word, "needs two hyphens", form)
	case value == "":
		return mistake(word, "needs a value, after = and with no space", form)
	}
	var repeated bool
	switch name {
	case "model":
		repeated, c.Model = c.Model != "", value
	case "agent":
		repeated, c.Agent = c.Agent != "", value
	case "base":
		if !config.IsBranchName(value) {
			return mistake(word, "needs a branch's name", "--base=develop")
		}
		repeated, c.Base = c.Base != "", value
	case "effort":
		effort, err := config.ParseEffort(value)
		if err != nil {
			return mistake(word, "needs one of low, medium, high, xhigh and max", "--effort=high")
		}
		repeated, c.Effort = c.Effort != "", effort
	case "budget":
		usd, _ := strconv.ParseFloat(strings.TrimPrefix(value, "$"), 64) // the pattern has checked it
		if !amount.MatchString(value) || usd <= 0 {
			return mistake(word, "needs a number of dollars above zero", "--budget=2.50")
		}
		repeated, c.BudgetUSD = c.BudgetUSD != 0, usd
	}
	if repeated {
		return mistake(word, "repeats an option", form+" once")
	}
	return nil
}

// onlyOptions reports whether line holds nothing but options, even if mistyped
// or with a space before their values. Taking "retry --budget 20" for an
// instruction would start a new run.
func onlyOptions(line string) bool {
	wantsValue := false
	for word := range strings.FieldsSeq(line) {
		match := optionWord.FindStringSubmatch(word)
		switch {
		case match != nil:
			wantsValue = match[3] == "" && !strings.EqualFold(word, "--now")
		case !wantsValue:
			return false
		default:
			wantsValue = word == "="
		}
	}
	return true
}

func mistake(given, problem, form string) error {
	return &trigger.Mistake{Given: text.Headline(given, 60), Problem: problem, Form: form}
}
