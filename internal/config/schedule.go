package config

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// maxSchedules is how many schedules a repository may have.
const maxSchedules = 20

// Schedule is recurring work. Its JSON is stored.
type Schedule struct {
	Cron         string `yaml:"cron" json:"cron"`
	Recipe       string `yaml:"recipe" json:"recipe"`
	Instructions string `yaml:"instructions" json:"instructions"`

	Redacted bool `yaml:"-" json:"redacted,omitempty"` // one of the server's secrets was taken out of Instructions
}

// Next returns the schedule's first time after t, or zero if its expression is not valid.
func (s Schedule) Next(t time.Time) time.Time {
	times, err := parseCron(s.Cron)
	if err != nil {
		return time.Time{}
	}
	return times.Next(t.UTC())
}

func parseCron(expression string) (*cron.SpecSchedule, error) {
	switch {
	case strings.Contains(expression, "TZ="):
		return nil, errors.New("times are in UTC; leave out the time zone")
	case strings.HasPrefix(expression, "@every"):
		return nil, errors.New(`an interval names no time; for every six hours, write "0 */6 * * *"`)
	}
	parsed, err := cron.ParseStandard(expression)
	times, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return nil, fmt.Errorf(`%.200w; write minute, hour, day of the month, month and weekday, such as "0 6 * * 1"`, err)
	}
	const everyMinute = 1<<60 - 1
	switch minutes := bits.OnesCount64(times.Minute & everyMinute); {
	case minutes > 1:
		return nil, fmt.Errorf("that is %d times in an hour, and a schedule runs at most hourly; name one minute in the first field", minutes)
	case minutes == 0, times.Next(time.Now().UTC()).IsZero():
		return nil, errors.New("that time never comes")
	}
	return times, nil
}

func (r *Repo) validateSchedules(d *decoder) {
	if len(r.Schedules) > maxSchedules {
		d.failf(index("schedules", maxSchedules), "a repository may have at most %d schedules", maxSchedules)
		return
	}
	for i := range r.Schedules {
		s, key := &r.Schedules[i], index("schedules", i)
		s.Cron, s.Instructions = strings.Join(strings.Fields(s.Cron), " "), strings.TrimSpace(s.Instructions)
		if s.Cron == "" {
			d.failf(key, `a schedule needs a cron, such as "0 6 * * 1" for Mondays at 06:00 UTC`)
		} else if _, err := parseCron(s.Cron); err != nil {
			d.failf(join(key, "cron"), "%s: %v", quote(s.Cron), err)
		}
		if s.Instructions == "" && (s.Recipe == "" || s.Recipe == "ask") {
			d.failf(key, "a schedule has no issue to read, so it needs instructions or a recipe that needs none")
		}
		s.Recipe = cmp.Or(s.Recipe, "solve")
		if d.checkName(join(key, "recipe"), s.Recipe); strings.EqualFold(s.Recipe, "review") {
			d.failf(join(key, "recipe"), "a review needs a pull request; set review.auto instead")
		}
		if first := slices.Index(r.Schedules, *s); first < i {
			d.failf(key, "it is the same as %s; remove one of them", index("schedules", first))
		}
	}
}
