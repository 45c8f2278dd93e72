package render

import (
	"strconv"
	"strings"

	"swarmbot/internal/run"
	"swarmbot/templates"
)

// Reply is a short answer to a command that starts no run.
type Reply struct {
	text templates.Template[replyView]
	view replyView
}

type replyView struct {
	Detail string
	Runs   []StatusLine
	Leaks  []run.Leak
}

// The replies that are always the same.
var (
	NoAccess         = reply("no access")
	OtherOwner       = reply("other owner")
	Closed           = reply("closed")
	NothingToCancel  = reply("nothing to cancel")
	NothingToApprove = reply("nothing to approve")
	NothingToRetry   = reply("nothing to retry")
	RetryKeepsModel  = reply("retry keeps model")
	NowKeepsOptions  = reply("now keeps options")
	Help             = reply("help")
	Leaked           = Reply{reply("leaked").text, replyView{Leaks: []run.Leak{run.LeakRequest}}}
)

var (
	mistake          = reply("mistake")
	needsPullRequest = reply("needs pull request")
	lacking          = reply("lacking")
	status           = reply("status")
	notRerun         = reply("not rerun")
	noMoreBotTurns   = reply("no more bot turns")
)

func reply(name string) Reply {
	return Reply{text: templates.Text[replyView]("comments/" + name)}
}

// Mistake answers a command that cannot be carried out as it was typed.
func Mistake(err error) Reply { return Reply{mistake.text, replyView{Detail: err.Error()}} }

// Lacking answers a command that the App has not the permission to read.
func Lacking(err error) Reply { return Reply{lacking.text, replyView{Detail: err.Error()}} }

// NeedsPullRequest answers a command that makes no sense on an issue.
func NeedsPullRequest(command string) Reply {
	return Reply{needsPullRequest.text, replyView{Detail: command}}
}

// NoMoreBotTurns answers a bot that asks for a change after so many in a row.
func NoMoreBotTurns(turns int) Reply {
	return Reply{noMoreBotTurns.text, replyView{Detail: strconv.Itoa(turns)}}
}

// NotRerun answers a re-run of swarm/verify on a commit whose run cannot be retried.
func NotRerun(commit string) Reply { return Reply{notRerun.text, replyView{Detail: commit}} }

// Status lists the runs of an issue or pull request.
func Status(list []StatusLine) Reply { return Reply{status.text, replyView{Runs: list}} }

// StatusLine is one line of [Status].
type StatusLine struct {
	Run
	Status  run.Status
	Recipe  string
	CostUSD float64
	Pull    int
}

// Words returns the status as people write it.
func (s StatusLine) Words() string { return strings.ReplaceAll(string(s.Status), "_", " ") }

// Reply returns the text of r.
func (w *Writer) Reply(r Reply) (string, error) { return Render(w, Run{}, r.text, r.view) }
