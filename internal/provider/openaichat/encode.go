package openaichat

import (
	"encoding/json"

	"github.com/cadre/cadre/internal/base/plainjson"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/provider/wire"
)

const maxOpenAICallID = 40

type request struct {
	Model               string          `json:"model"`
	Stream              bool            `json:"stream"`
	StreamOptions       streamOptions   `json:"stream_options"`
	MaxTokens           int64           `json:"max_tokens,omitempty"`
	MaxCompletionTokens int64           `json:"max_completion_tokens,omitempty"`
	ReasoningEffort     string          `json:"reasoning_effort,omitempty"`
	ServiceTier         string          `json:"service_tier,omitempty"`
	PromptCacheKey      string          `json:"prompt_cache_key,omitempty"`
	Thinking            *thinking       `json:"thinking,omitempty"` // DeepSeek
	Provider            *wire.Routing   `json:"provider,omitempty"` // OpenRouter
	Options             ollamaOptions   `json:"options,omitzero"`
	ResponseFormat      *responseFormat `json:"response_format,omitempty"`
	Tools               []tool          `json:"tools,omitempty"`
	ToolChoice          any             `json:"tool_choice,omitempty"`
	Messages            []message       `json:"messages"`
}

type thinking struct {
	Type string `json:"type"`
}

type ollamaOptions struct {
	Window int64 `json:"num_ctx"`
}

type streamOptions struct {
	IncludeUsage bool `json:"include_usage"`
}

type tool struct {
	Type     string   `json:"type"`
	Function function `json:"function"`
}

type function struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters,omitempty"`
	Arguments   string          `json:"arguments,omitempty"`
}

type message struct {
	Role string `json:"role"`
	// Content is sent even if empty: some chat templates fail without it.
	Content    any        `json:"content"` // string or []part
	ToolCalls  []toolCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
	echoed
}

type toolCall struct {
	ID           string          `json:"id"`
	Type         string          `json:"type"`
	Function     function        `json:"function"`
	ExtraContent json.RawMessage `json:"extra_content,omitempty"`
}

func (p *protocol) Encode(req model.Request) ([]byte, error) {
	if err := wire.Check(req); err != nil {
		return nil, err
	}
	body := request{
		Model:           req.Model,
		Stream:          true,
		StreamOptions:   streamOptions{IncludeUsage: true},
		ReasoningEffort: wire.Effort(req.Thinking),
		ServiceTier:     req.ServiceTier,
		MaxTokens:       req.MaxOutputTokens,
	}
	switch p.rules.dialect {
	case wire.OpenAI:
		// Its reasoning models refuse max_tokens. Compatible servers may ignore the
		// successor in silence, which would leave the output unbounded.
		body.MaxTokens, body.MaxCompletionTokens, body.PromptCacheKey = 0, req.MaxOutputTokens, wire.CacheKey(req)
	case wire.OpenRouter:
		body.Provider = wire.RoutingAt(req.Prices)
	case wire.Ollama:
		body.Options.Window = req.ContextWindow
	case wire.DeepSeek:
		if req.Thinking == wire.ThinkingOff {
			body.ReasoningEffort, body.Thinking = "", &thinking{Type: "disabled"}
		}
	}
	target := p.rules.target(req.Model)
	for _, t := range req.Tools {
		body.Tools = append(body.Tools, tool{"function", function{Name: t.Name, Description: t.Description, Parameters: p.schemas.Of(t, target)}})
	}
	if !wire.Blank(req.System) {
		body.Messages = append(body.Messages, message{Role: "system", Content: req.System})
	}
	for _, m := range liftImages(wire.History(req, model.OpenAIChat)) {
		body.Messages = append(body.Messages, p.message(m))
	}
	known := p.rules.of(req.Model)
	p.force(&body, req, known)
	body.Messages = known.keep(body.Messages)
	return plainjson.Marshal(body)
}

func (p *protocol) message(m model.Message) message {
	var kept native
	if m.Native != nil && json.Unmarshal(m.Native.Data, &kept) != nil {
		kept = native{}
	}
	out := message{Role: string(m.Role), Content: contentOf(m), ToolCallID: p.callID(m.CallID), echoed: kept.echoed}
	for i, call := range m.Calls {
		out.ToolCalls = append(out.ToolCalls, toolCall{
			ID:           p.callID(call.ID),
			Type:         "function",
			Function:     function{Name: call.Name, Arguments: call.Args},
			ExtraContent: kept.CallExtras[i],
		})
	}
	return out
}

// callID leaves a compatible server's ids alone, as some give them meaning.
func (p *protocol) callID(id string) string {
	if p.rules.dialect == wire.OpenAI {
		return wire.SafeID(id, maxOpenAICallID)
	}
	return id
}
