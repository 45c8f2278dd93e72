package llm

import (
	"errors"
	"net/http"
	"regexp"
	"strconv"

	"swarmbot/internal/config"
)

// minOutputCap is the lowest that the output cap is set to for a small context window.
const minOutputCap = 1024

// quirks are what a model's server has been found to refuse. The client keeps
// those that led to an answer, so that later calls are sent only once.
type quirks struct {
	maxOutput       int
	capField        string
	highAtMost      bool // it lacks the levels of effort above High
	noEffort        bool
	noImages        bool
	noUsageOption   bool
	noReasoning     bool // it does not take reasoning back
	needsReasoning  bool // with every tool call in the history
	noUserAfterTool bool
	simpleCallIDs   bool
	needsSignature  bool // on the first tool call of each message
}

// Providers share no error codes, so these match their messages.
var (
	capCounted       = regexp.MustCompile(`(?i)max_(completion_|new_)?tokens|in the (completion|output)|or completion|output tokens|tokens per minute`)
	capNamed         = regexp.MustCompile(`(?i)max_?(completion_|new_|output_?)?tokens`)
	capRenamed       = regexp.MustCompile(`(?i)use .{0,2}max_completion_tokens`)
	tokenCount       = regexp.MustCompile(`\b\d{4,6}\b`)
	badEffort        = regexp.MustCompile(`(?i)effort|output_config|thinking\.type|adaptive|support thinking|think value|thinking.level`)
	badUsageOption   = regexp.MustCompile(`stream_options|include_usage`)
	badRoleOrder     = regexp.MustCompile(`(?i)role .{0,2}user.{0,2} after role .{0,2}tool`)
	missingReasoning = regexp.MustCompile(`(?i)reasoning_content.{0,40}(is missing|must be passed back)|missing .?reasoning_content`)
	badReasoning     = regexp.MustCompile(`(?i)signature|encrypted[ _]content|thinking.? block|reasoning_(content|details)|` +
		`(type|property) 'reasoning'|assistant.{1,5}reasoning|items are not persisted`)
	unsupported = regexp.MustCompile(`(?i)unsupported|not supported|not permitted|extra_forbidden|unknown (field|name|parameter)`)
)

// adapt changes the request if err is a failure that a change can avoid.
// Each change is made once, or lowers a number, so the attempts come to an end.
func (a *attempt) adapt(err error) bool {
	if errors.Is(err, errOnlyThinking) {
		return a.leaveRoomToAnswer()
	}
	refusal, ok := errors.AsType[*ProviderError](err)
	if !ok {
		return false
	}
	switch kind := refusal.Unwrap(); {
	case errors.Is(kind, ErrContextFull) && capCounted.MatchString(refusal.Body) && a.request.MaxTokens > minOutputCap:
		// Some servers need room for the whole cap in the window, or in a minute's allowance.
		a.request.MaxTokens = max(a.request.MaxTokens/4, minOutputCap)
		a.limit, a.crowded = a.request.MaxTokens, true
	case a.dropsRefusedImages(refusal):
	case kind != nil, refusal.Status != http.StatusBadRequest && refusal.Status != http.StatusUnprocessableEntity:
		return false
	case a.findQuirk(refusal):
		a.obeyQuirks()
	case !a.restart && badReasoning.MatchString(refusal.Body):
		// Reasoning becomes invalid when the history before it is shortened or the key changes.
		a.restart = true
	case a.effort != "":
		// Not every server says what it refuses, and a refusal costs nothing.
		a.effort = ""
		a.limit = 0 // leaveRoomToAnswer must not bring an effort back
	case a.sendsImages():
		a.withoutImages = true // likewise
	default:
		return false
	}
	return true
}

// findQuirk reports whether refusal shows a quirk that was not known.
func (a *attempt) findQuirk(refusal *ProviderError) bool {
	q, body := &a.quirks, refusal.Body
	before, chat := *q, a.model.Provider.API == config.OpenAIChat
	aboutEffort := a.effort != "" && badEffort.MatchString(body) && !badReasoning.MatchString(body)
	switch {
	case chat && capRenamed.MatchString(body):
		q.capField = "max_completion_tokens"
	case chat && badUsageOption.MatchString(body):
		q.noUsageOption = true
	case chat && badRoleOrder.MatchString(body):
		q.noUserAfterTool = true
	case badCallID.MatchString(body):
		q.simpleCallIDs = true
	case chat && missingSignature.MatchString(body):
		q.needsSignature = true
	case chat && missingReasoning.MatchString(body):
		q.needsReasoning = true
	case aboutEffort && rank(a.effort) > rank(config.High):
		q.highAtMost = true
	case aboutEffort:
		q.noEffort = true
	case badReasoning.MatchString(body) && unsupported.MatchString(body):
		q.noReasoning = true
	case capNamed.MatchString(body):
		// The message names the limit, and perhaps the cap that was sent.
		most := 0
		for _, digits := range tokenCount.FindAllString(refusal.message(), -1) {
			if n, _ := strconv.Atoi(digits); n >= minOutputCap && n < a.request.MaxTokens {
				most = max(most, n)
			}
		}
		if most > 0 {
			q.maxOutput = most
		}
	}
	return *q != before
}

func (a *attempt) obeyQuirks() {
	if most := a.quirks.maxOutput; most > 0 {
		a.request.MaxTokens, a.limit = min(a.request.MaxTokens, most), min(a.limit, most)
	}
	if a.quirks.noEffort {
		a.effort = ""
	} else if a.quirks.highAtMost && rank(a.effort) > rank(config.High) {
		a.effort = config.High
	}
}
