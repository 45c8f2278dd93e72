package llm

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"

	"github.com/openai/openai-go/v3"
)

// chat makes the attempt in the chat completions format. The SDK only builds the
// request: its reader suits OpenAI alone, and most servers of this format are others.
func (a *attempt) chat(ctx context.Context) (draft, error) {
	var body map[string]json.RawMessage
	if err := json.Unmarshal(encode(a.chatParams()), &body); err != nil {
		return draft{}, err
	}
	body["stream"] = json.RawMessage("true")
	if err := a.send(ctx, http.Header{"Accept": {"application/json"}, "User-Agent": {"swarm"}}, body); err != nil {
		return draft{}, err
	}
	var reply chatReply
	var err error
	if a.exchange.streaming {
		err = reply.readStream(a.exchange)
	} else if whole, readErr := io.ReadAll(a.exchange); json.Valid(whole) {
		reply.add(whole) // some servers do not stream, or not with tools
	} else {
		err = readErr
	}
	return reply.draft(a.request), err
}

func (a *attempt) chatParams() openai.ChatCompletionNewParams {
	r := a.request
	params := openai.ChatCompletionNewParams{Model: a.model.ID}
	if !a.quirks.noUsageOption {
		params.StreamOptions.IncludeUsage = openai.Bool(true)
	}
	extra := map[string]any{}
	openRouter := strings.HasPrefix(a.model.Name, "openrouter/") || strings.Contains(a.model.Provider.BaseURL, "openrouter.ai/")
	if openRouter && strings.HasPrefix(a.model.ID, "anthropic/") && r.continues() {
		// Other makers' models cache without being asked.
		extra["cache_control"] = map[string]string{"type": "ephemeral"}
	}
	if !openRouter {
		params.ReasoningEffort = openai.ReasoningEffort(a.effort)
	} else if a.effort != "" {
		extra["reasoning"] = map[string]any{"effort": a.effort}
	}
	params.SetExtraFields(extra)
	for _, tool := range r.Tools {
		params.Tools = append(params.Tools, openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{
			Name: tool.Name, Description: openai.String(tool.Description), Parameters: tool.parameters(),
		}))
	}
	if !blank(r.System) {
		params.Messages = append(params.Messages, openai.SystemMessage(r.System))
	}
	for _, message := range r.Messages {
		if message.Role == Assistant {
			params.Messages = append(params.Messages, openai.ChatCompletionMessageParamUnion{OfAssistant: a.chatAssistant(message)})
			continue
		}
		for i, result := range message.Results {
			if a.quirks.noUserAfterTool && i == len(message.Results)-1 && message.Text != "" {
				result.Text, message.Text = result.Text+"\n\n"+message.Text, ""
			}
			params.Messages = append(params.Messages, openai.ToolMessage(result.Text, result.CallID))
		}
		if a.quirks.noUserAfterTool && len(message.Results) > 0 && len(message.Images) > 0 {
			params.Messages = append(params.Messages, openai.AssistantMessage(Placeholder)) // a tool's message holds no image
		}
		if len(message.Images) > 0 {
			params.Messages = append(params.Messages, openai.UserMessage(chatParts(message)))
		} else if message.Text != "" {
			params.Messages = append(params.Messages, openai.UserMessage(message.Text))
		}
	}
	return params
}

func chatParts(m Message) (parts []openai.ChatCompletionContentPartUnionParam) {
	for _, image := range m.Images {
		address := openai.ChatCompletionContentPartImageImageURLParam{URL: image.url()}
		parts = append(parts, openai.TextContentPart(image.Label), openai.ImageContentPart(address))
	}
	if m.Text != "" {
		parts = append(parts, openai.TextContentPart(m.Text))
	}
	return parts
}

func (a *attempt) chatAssistant(m Message) *openai.ChatCompletionAssistantMessageParam {
	var reasoning chatReasoning
	if m.Reasoning != nil && len(m.Reasoning.Blocks) > 0 {
		_ = json.Unmarshal(m.Reasoning.Blocks[0], &reasoning) // the checksum shows that we wrote it
	}
	message := &openai.ChatCompletionAssistantMessageParam{}
	if a.quirks.needsReasoning && len(m.Calls) > 0 {
		reasoning.Content = orElse(reasoning.Content, Placeholder)
	}
	message.SetExtraFields(reasoning.fields())
	if content := reasoning.Tagged + m.Text; content != "" {
		message.Content.OfString = openai.String(content)
	}
	for i, call := range m.Calls {
		function := &openai.ChatCompletionMessageFunctionToolCallParam{
			ID:       call.ID,
			Function: openai.ChatCompletionMessageFunctionToolCallFunctionParam{Name: call.Name, Arguments: call.Args},
		}
		if extra, ok := reasoning.Calls[i]; ok {
			function.SetExtraFields(map[string]any{"extra_content": extra})
		} else if a.quirks.needsSignature && i == 0 {
			function.SetExtraFields(map[string]any{"extra_content": foreignSignature})
		}
		message.ToolCalls = append(message.ToolCalls, openai.ChatCompletionMessageToolCallUnionParam{OfFunction: function})
	}
	return message
}
