package llm

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"
)

// messages makes the attempt in Anthropic's format.
func (a *attempt) messages(ctx context.Context) (draft, error) {
	// Unlike the SDK's Client, a service takes nothing from the environment.
	service := anthropic.NewMessageService(option.WithEnvironmentProduction(), option.WithHTTPClient(a), option.WithMaxRetries(0))
	stream := service.NewStreaming(ctx, a.anthropicParams())
	defer stream.Close()

	var message anthropic.Message
	args := map[int]string{} // as written: Accumulate hides malformed ones
	for stream.Next() {
		event := stream.Current()
		if err := message.Accumulate(event); err != nil {
			return draft{}, err
		}
		args[int(event.Index)] += event.Delta.PartialJSON
	}

	d := draft{request: a.request, stop: anthropicStop(message.StopReason)}
	d.windowFull = message.StopReason == anthropic.StopReasonModelContextWindowExceeded
	d.refusal = message.StopDetails.Explanation
	if category := string(message.StopDetails.Category); category != "" {
		d.refusal = strings.TrimSpace(d.refusal + " (category: " + category + ")")
	}
	var blocks []json.RawMessage
	var thought bool
	for i, block := range message.Content {
		switch block.Type {
		case "text":
			d.text += block.Text
			if blank(block.Text) {
				continue // Anthropic sends such blocks, but rejects them in a request
			}
		case "tool_use":
			call := d.add(ToolCall{ID: block.ID, Name: block.Name, Args: orElse(args[i], string(block.Input))})
			blocks = append(blocks, encode(anthropicCall(call)))
			continue
		case "thinking", "redacted_thinking":
			thought = true
		}
		blocks = append(blocks, json.RawMessage(block.RawJSON()))
	}
	if thought {
		d.reasoning = blocks
	} else {
		d.readText(false)
	}
	return d, stream.Err()
}

func anthropicStop(reason anthropic.StopReason) Stop {
	switch reason {
	case "":
		return ""
	case anthropic.StopReasonEndTurn, anthropic.StopReasonToolUse, anthropic.StopReasonStopSequence:
		return Done
	case anthropic.StopReasonRefusal:
		return Refused
	}
	return Truncated
}

func (a *attempt) anthropicParams() anthropic.MessageNewParams {
	r := a.request
	params := anthropic.MessageNewParams{Model: a.model.ID, MaxTokens: int64(r.MaxTokens)}
	thinking := a.model.Thinking(a.effort)
	params.OutputConfig.Effort = anthropic.OutputConfigEffort(thinking.Effort)
	if thinking.Adaptive {
		params.Thinking.OfAdaptive = &anthropic.ThinkingConfigAdaptiveParam{}
	} else if thinking.Budget > 0 {
		params.Thinking = anthropic.ThinkingConfigParamOfEnabled(int64(thinking.Budget))
	}
	if !blank(r.System) {
		params.System = []anthropic.TextBlockParam{{Text: r.System, CacheControl: anthropic.NewCacheControlEphemeralParam()}}
	}
	for _, tool := range r.Tools {
		params.Tools = append(params.Tools, anthropic.ToolUnionParam{OfTool: &anthropic.ToolParam{
			Name:        tool.Name,
			Description: anthropic.String(tool.Description),
			InputSchema: param.Override[anthropic.ToolInputSchemaParam](tool.parameters()),
		}})
	}
	for i, message := range r.Messages {
		blocks := anthropicBlocks(message)
		if message.Role == Assistant {
			params.Messages = append(params.Messages, anthropic.NewAssistantMessage(blocks...))
			continue
		}
		if i == len(r.Messages)-1 && r.continues() {
			*blocks[len(blocks)-1].GetCacheControl() = anthropic.NewCacheControlEphemeralParam()
		}
		params.Messages = append(params.Messages, anthropic.NewUserMessage(blocks...))
	}
	return params
}

func anthropicBlocks(m Message) (blocks []anthropic.ContentBlockParamUnion) {
	if m.Reasoning != nil {
		for _, raw := range m.Reasoning.Blocks {
			blocks = append(blocks, param.Override[anthropic.ContentBlockParamUnion](raw))
		}
		return blocks
	}
	for _, result := range m.Results {
		blocks = append(blocks, anthropic.NewToolResultBlock(result.CallID, result.Text, result.IsError))
	}
	for _, image := range m.Images {
		blocks = append(blocks, anthropic.NewTextBlock(image.Label), anthropic.NewImageBlockBase64(image.Type, image.base64()))
	}
	if m.Text != "" {
		blocks = append(blocks, anthropic.NewTextBlock(m.Text))
	}
	for _, call := range m.Calls {
		blocks = append(blocks, anthropicCall(call))
	}
	return blocks
}

func anthropicCall(call ToolCall) anthropic.ContentBlockParamUnion {
	return anthropic.NewToolUseBlock(call.ID, json.RawMessage(objectOrEmpty(call.Args)), call.Name)
}
