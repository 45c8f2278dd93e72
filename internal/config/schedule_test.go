package config

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"swarmbot/internal/testutil"
)

func TestSchedulesAreInUTC(t *testing.T) {
	t.Parallel()
	wednesday := time.Date(2026, time.December, 30, 20, 0, 0, 0, time.FixedZone("", -5*3600)) // Thursday 01:00 in UTC
	for expression, want := range map[string]string{
		"0 6 * * 1":        "2027-01-04 06:00",
		" 15  * * * * ":    "2026-12-31 01:15",
		"0 1 * * *":        "2027-01-01 01:00",
		"30 */6 * * THU":   "2026-12-31 06:30",
		"0 0 29 feb *":     "2028-02-29 00:00",
		"@weekly":          "2027-01-03 00:00",
		"@hourly":          "2026-12-31 02:00",
		"5 4 15 * mon-fri": "2026-12-31 04:05",
	} {
		r := testutil.Must(ParseRepo("swarm.yml", fmt.Appendf(nil, "schedules: [{cron: %q, instructions: Tidy.}]", expression)))(t)
		testutil.Equal(t, r.Schedules[0].Recipe+" "+r.Schedules[0].Next(wednesday).Format("2006-01-02 15:04"), "solve "+want)
	}
}

func TestABadScheduleGetsItsLineAndCause(t *testing.T) {
	t.Parallel()
	cron := func(expression string) string { return fmt.Sprintf("recipe: sweep\n    cron: %q", expression) }
	for entry, want := range map[string]string{
		cron("*/15 * * * *"):                    `line 4: schedules[1].cron: "*/15 * * * *": that is 4 times in an hour`,
		cron("* 6 * * 1"):                       "that is 60 times in an hour",
		cron("0,30 6 1 1 *"):                    "that is 2 times in an hour",
		cron("0 25 * * *"):                      `line 4: schedules[1].cron: "0 25 * * *": end of range (25) above maximum (23)`,
		cron("0 0 6 * * 1"):                     "expected exactly 5 fields, found 6",
		cron("0 0 30 2 *"):                      "never comes",
		cron(", * * * *"):                       "never comes",
		cron("TZ=UTC"):                          "times are in UTC",
		cron("CRON_TZ=Asia/Tokyo 0 6 * * *"):    "times are in UTC",
		cron("@every 1s"):                       "an interval names no time",
		cron("@reboot"):                         "unrecognized descriptor",
		"recipe: sweep":                         "line 3: schedules[1]: a schedule needs a cron",
		"cron: 0 6 * * 1":                       "line 3: schedules[1]: a schedule has no issue to read",
		"{cron: '@daily', recipe: review}":      "a review needs a pull request",
		"{cron: '@daily', recipe: ../x}":        "schedules[1].recipe: expected a name",
		"{cron: '@daily', instructions: Tidy.}": "line 3: schedules[1]: it is the same as schedules[0]",
		strings.Repeat("{}\n  - ", 19) + "{}":   "line 22: schedules[20]: a repository may have at most 20",
	} {
		_, err := ParseRepo("swarm.yml", []byte("schedules:\n  - {cron: '@daily', instructions: Tidy.}\n  - "+entry))
		testutil.Contains(t, fmt.Sprint(err), want)
	}
}
