package llm

import (
	"encoding/base64"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"swarmbot/internal/llm/picture"
	"swarmbot/internal/text/message"
)

const (
	// maxImages is how many images one request has. Above that, Anthropic and Bedrock have stricter limits.
	maxImages = 20
	// imageTokens bounds what a picture counts for: about 3,200 with Anthropic, and 3,800 with OpenAI.
	imageTokens = 8_000
	// miniImageTokens is that bound for gpt-4o-mini, which counts 33 times as many as gpt-4o.
	miniImageTokens = 50_000
	// imageSize is how many bytes of text take about as much of a window as an image does.
	imageSize = 8000
)

var (
	aboutImages = regexp.MustCompile(`(?i)image|vision\b|multi-?modal`)
	lacksVision = regexp.MustCompile(`(?i)not support|only supported by|no endpoints found|not a multi-?modal|unknown variant`)
)

// Image is a picture in a user's message.
type Image struct {
	Label string // the text before it, which says what it is
	picture.Picture
}

func (i Image) base64() string { return base64.StdEncoding.EncodeToString(i.Data) }
func (i Image) url() string    { return "data:" + i.Type + ";base64," + i.base64() }

// NotingUnseen returns a client that calls unseen with each model that answers
// without the images of its request, and shares all else with c.
func (c *Client) NotingUnseen(unseen func(model string)) *Client {
	noting := *c
	noting.unseen = unseen
	return &noting
}

// OfferImages notes m as NotingUnseen says if it is known to take no images. It is for programs that make their own requests.
func (c *Client) OfferImages(m Model) {
	if m.lacksVision() {
		c.unseen(m.Name)
	}
}

// lacksVision is false for a model that the catalogue lacks, whose server is left to say.
func (m Model) lacksVision() bool {
	listed := m.Listed()
	return listed.Known && !listed.Vision
}

func (r Request) hasImages() bool {
	return slices.ContainsFunc(r.Messages, func(m Message) bool { return len(m.Images) > 0 })
}

func (a *attempt) sendsImages() bool {
	return a.request.hasImages() && !a.withoutImages && !a.quirks.noImages && !a.model.lacksVision()
}

// dropsRefusedImages reports whether refusal is about the request's images, and then leaves them out.
func (a *attempt) dropsRefusedImages(refusal *ProviderError) bool {
	switch kind := refusal.Unwrap(); {
	case !a.sendsImages():
		return false
	case errors.Is(kind, ErrContextFull):
		// The caller can shorten only what follows the first message.
		first, later := a.request.Messages[0], a.request.Messages[1:]
		a.withoutImages = len(first.Images)*imageSize > Size(later)
	case kind == nil && refusal.status() != http.StatusTooManyRequests && aboutImages.MatchString(refusal.message()):
		a.withoutImages, a.quirks.noImages = true, lacksVision.MatchString(refusal.message())
	}
	return a.withoutImages
}

// limitImages puts a note in place of each image that is not to be sent. Those
// of the first message come first, since they are the task's, and then the latest.
func (a *attempt) limitImages(history []Message) {
	if !a.request.hasImages() {
		return
	}
	room := 0
	if a.sendsImages() {
		room = maxImages
	}
	limit := func(m *Message) {
		kept := min(len(m.Images), room)
		for _, image := range m.Images[kept:] {
			note := message.Render("models/image-left-out", message.Fields{"Label": image.Label, "TooMany": a.sendsImages()})
			m.Text = strings.TrimSpace(m.Text + "\n\n" + note)
		}
		m.Images, room = m.Images[:kept], room-kept
	}
	limit(&history[0])
	for i := len(history) - 1; i > 0; i-- {
		limit(&history[i])
	}
}

// imageCorrection is the Wire.ExtraTokens that counts each image by its most tokens, in place of its bytes.
func (a *attempt) imageCorrection() (tokens int) {
	each := imageTokens
	if strings.Contains(a.model.ID, "4o-mini") {
		each = miniImageTokens
	}
	for _, m := range a.request.Messages {
		for _, image := range m.Images {
			tokens += each - base64.StdEncoding.EncodedLen(len(image.Data))
		}
	}
	return tokens
}
