package llm

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/responses"
	"github.com/tidwall/gjson"
)

// openAIOptions are for a service, which unlike the SDK's Client takes nothing
// from the environment.
func (a *attempt) openAIOptions() []option.RequestOption {
	return []option.RequestOption{option.WithEnvironmentProduction(), option.WithHTTPClient(a), option.WithMaxRetries(0)}
}

// responses makes the attempt in the format of OpenAI's Responses API.
func (a *attempt) responses(ctx context.Context) (draft, error) {
	service := responses.NewResponseService(a.openAIOptions()...)
	stream := service.NewStreaming(ctx, a.responsesParams())
	defer stream.Close()

	var d draft
	var items []responses.ResponseOutputItemUnion
	for stream.Next() {
		switch event := stream.Current(); event.Type {
		case "response.output_item.done":
			items = append(items, event.Item)
		case "response.completed", "response.incomplete":
			if len(event.Response.Output) > 0 {
				items = event.Response.Output
			}
			d = a.responsesDraft(items)
			if event.Response.IncompleteDetails.Reason == "content_filter" {
				d.stop, d.refusal = Refused, filtered
			} else if event.Type == "response.incomplete" || event.Response.Status == responses.ResponseStatusIncomplete {
				d.stop = Truncated
			}
		}
	}
	return d, stream.Err()
}

func (a *attempt) responsesDraft(items []responses.ResponseOutputItemUnion) draft {
	d := draft{request: a.request, stop: Done}
	var blocks []json.RawMessage
	var keep bool // the items hold more than text and calls, and go back as they are
	for _, item := range items {
		raw := json.RawMessage(item.RawJSON())
		switch item.Type {
		case "message":
			if d.text != "" {
				d.text += "\n\n" // commentary, then the answer, which may open with a fence
			}
			for _, part := range item.Content {
				d.text += part.Text + part.Refusal
				if part.Type == "refusal" {
					d.stop = Refused
				}
			}
			keep = keep || item.Phase != ""
		case "function_call":
			given := ToolCall{ID: item.CallID, Name: item.Name, Args: textOrJSON(gjson.GetBytes(raw, "arguments"))}
			if call := d.add(given); call != given || objectOrEmpty(call.Args) != call.Args {
				corrected := responses.ResponseInputItemParamOfFunctionCall(objectOrEmpty(call.Args), call.ID, call.Name)
				corrected.OfFunctionCall.ID = openai.String(item.ID)
				raw = encode(corrected)
			}
		case "reasoning":
			keep = true
		}
		blocks = append(blocks, raw)
	}
	if keep {
		d.reasoning = blocks
	} else {
		d.readText(false)
	}
	return d
}

func (a *attempt) responsesParams() responses.ResponseNewParams {
	r := a.request
	// The journal is the one record, so the provider keeps nothing and its
	// reasoning travels with the conversation, encrypted.
	params := responses.ResponseNewParams{Model: a.model.ID, Store: openai.Bool(false)}
	params.Reasoning.Effort = openai.ReasoningEffort(a.effort)
	if listed := a.model.Listed(); !a.quirks.noReasoning && (listed.Reasons || !listed.Known) {
		params.Include = []responses.ResponseIncludable{responses.ResponseIncludableReasoningEncryptedContent}
	}
	if !blank(r.System) {
		params.Instructions = openai.String(r.System)
	}
	if len(r.Messages) > 0 {
		// Caching is automatic; the key sends a conversation's turns to the same cache.
		sum := sha256.Sum256([]byte(r.System + r.Messages[0].Text))
		params.PromptCacheKey = openai.String(fmt.Sprintf("swarm-%x", sum[:12]))
	}
	for _, tool := range r.Tools {
		params.Tools = append(params.Tools, responses.ToolUnionParam{OfFunction: &responses.FunctionToolParam{
			Name:        tool.Name,
			Description: openai.String(tool.Description),
			Parameters:  tool.parameters(),
			Strict:      openai.Bool(false), // strict schemas cannot have optional arguments
		}})
	}
	for _, message := range r.Messages {
		params.Input.OfInputItemList = append(params.Input.OfInputItemList, responsesItems(message)...)
	}
	return params
}

func responsesItems(m Message) (items []responses.ResponseInputItemUnionParam) {
	if m.Reasoning != nil {
		for _, raw := range m.Reasoning.Blocks {
			items = append(items, param.Override[responses.ResponseInputItemUnionParam](raw))
		}
		return items
	}
	for _, result := range m.Results {
		item := responses.ResponseInputItemParamOfFunctionCallOutput(result.Text)
		item.OfFunctionCallOutput.CallID = openai.String(result.CallID)
		items = append(items, item)
	}
	if len(m.Images) > 0 {
		var parts responses.ResponseInputMessageContentListParam
		for _, image := range m.Images {
			part := responses.ResponseInputContentParamOfInputImage(responses.ResponseInputImageDetailAuto)
			part.OfInputImage.ImageURL = openai.String(image.url())
			parts = append(parts, responses.ResponseInputContentParamOfInputText(image.Label), part)
		}
		items = append(items, responses.ResponseInputItemParamOfMessage(parts, responses.EasyInputMessageRoleUser))
	}
	if m.Text != "" {
		items = append(items, responses.ResponseInputItemParamOfMessage(m.Text, responses.EasyInputMessageRole(m.Role)))
	}
	for _, call := range m.Calls {
		items = append(items, responses.ResponseInputItemParamOfFunctionCall(call.Args, call.ID, call.Name))
	}
	return items
}
