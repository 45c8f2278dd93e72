package llm

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"swarmbot/internal/config"
	"swarmbot/internal/llm/meter"
	"swarmbot/internal/llm/picture"
	modelsim "swarmbot/internal/sim/model"
	"swarmbot/internal/testutil"
)

func imageOf(t *testing.T, width int) Image {
	return Image{fmt.Sprintf("Image %d.", width), picture.Picture{Type: "image/png", Data: []byte(testutil.PNG(t, width, 10))}}
}

func widths(r modelsim.Request) (all []int) {
	for _, image := range r.Images() {
		all = append(all, image.Width)
	}
	return all
}

// withImages is a conversation with one image in the task, and others after a tool's result.
func withImages(t *testing.T, later ...Image) []Message {
	return []Message{
		{Role: User, Text: "hello", Images: []Image{imageOf(t, 1)}},
		{Role: Assistant, Calls: []ToolCall{{ID: "c1", Name: "read", Args: "{}"}}},
		{Role: User, Results: []ToolResult{{CallID: "c1", Text: "An image."}}, Images: later},
	}
}

func TestImagesReachTheModel(t *testing.T) {
	eachAPI(t, inOrder(answer), func(r *fixture) {
		testutil.Must(r.complete(withImages(r.T, imageOf(r.T, 2))...))(r)
		seen := r.sim.Requests()[0]
		testutil.Equal(r, widths(seen), []int{1, 2})
		testutil.Contains(r.T, seen.Prompt(), "Image 1.\nhello")
		testutil.Contains(r.T, seen.Last(), "An image.\nImage 2.")

		testutil.Must(r.complete(withImages(r.T, slices.Repeat([]Image{imageOf(r.T, 2)}, maxImages)...)...))(r)
		seen = r.sim.Requests()[1]
		testutil.Equal(r, widths(seen), append([]int{1}, slices.Repeat([]int{2}, maxImages-1)...))
		testutil.Contains(r.T, seen.Last(), "too many images")
	})
}

// Bytes say nothing of an image's cost: a tiny file can count for thousands of tokens, and a large one for no more.
func TestTheReservationCoversImages(t *testing.T) {
	eachAPI(t, inOrder(modelsim.Reply{Text: "hi", NoUsage: true}), func(r *fixture) {
		// A reply without usage is charged its whole reservation.
		reserved := func(images ...Image) float64 {
			r.account = meter.New(meter.NewMemory(10), r.cfg.Prices).Account("test")
			testutil.Must(r.complete(Message{Role: User, Text: "hello", Images: images}))(r)
			return r.cost().USD()
		}
		small, large := imageOf(r.T, 1568), imageOf(r.T, 1568)
		large.Data = append(large.Data, strings.Repeat("\x00", 600_000)...)
		none, one := reserved(), reserved(small)
		testutil.Equal(r, one-none >= imageTokens*3e-6, true)
		testutil.Equal(r, reserved(large), one)
	})
}

func TestACallGoesOnWithoutImagesThatAreRefused(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		refusal  modelsim.Reply
		requests int // for two calls
	}{
		"OpenAI":     {modelsim.Reply{Status: http.StatusBadRequest, Error: "Invalid content type. image_url is only supported by certain models."}, 3},
		"OpenRouter": {modelsim.Reply{Status: http.StatusNotFound, Error: "No endpoints found that support image input"}, 3},
		"llama.cpp":  {modelsim.Reply{Status: http.StatusInternalServerError, Error: "image input is not supported"}, 3},
		"one image":  {modelsim.Reply{Status: http.StatusBadRequest, Error: "Could not process image"}, 4},
		"no reason":  {modelsim.Reply{Status: http.StatusBadRequest, Error: "content must be a string"}, 4},
		"no room":    {modelsim.Reply{ContextFull: true}, 4},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newFixture(t, config.OpenAIChat, func(r modelsim.Request) modelsim.Reply {
				if len(r.Images()) > 0 {
					return c.refusal
				}
				return answer
			})
			var unseen []string
			r.client = r.client.NotingUnseen(func(model string) { unseen = append(unseen, model) })
			for range 2 {
				testutil.Must(r.complete(withImages(t)[0]))(t)
			}
			seen := r.sim.Requests()
			testutil.Equal(t, len(seen), c.requests)
			testutil.Contains(t, seen[len(seen)-1].Prompt(), "hello", "Image 1. Left out")
			testutil.Equal(t, unseen, []string{modelsim.Model, modelsim.Model})
		})
	}
}

func TestImagesThatCrowdOutTheConversationAreLeftOut(t *testing.T) {
	t.Parallel()
	r := newFixture(t, config.OpenAIChat, func(r modelsim.Request) modelsim.Reply {
		if len(r.Images()) > 0 {
			return modelsim.Reply{ContextFull: true}
		}
		return answer
	})
	history := withImages(t)
	testutil.Must(r.complete(history...))(t)

	history[2].Results[0].Text = strings.Repeat("x", imageSize) // now there is more to gain by shortening
	_, err := r.complete(history...)
	testutil.Equal(t, errors.Is(err, ErrContextFull), true)
}

func TestAModelThatIsKnownToLackVisionIsSentNoImage(t *testing.T) {
	t.Parallel()
	r := newFixture(t, config.OpenAIChat, modelsim.Turns(answer))
	const name = "sim/o3-mini"
	r.cfg.Models.Allowed = []string{name}
	testutil.Must(r.client.Complete(t.Context(), r.account, Request{Model: name, Messages: withImages(t)}))(t)
	testutil.Equal(t, widths(r.sim.Requests()[0]), nil)
}
