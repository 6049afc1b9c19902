package relay

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/cadre/cadre/internal/base/plainjson"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/provider/wire"
)

const minThinkingBudget = 1024

var (
	limitFields = []string{"max_tokens", "max_completion_tokens", "max_output_tokens"}
	// countedFields are those that the token counters take.
	countedFields = []string{"model", "system", "messages", "instructions", "input", "tools", "tool_choice", "thinking", "output_config", "reasoning", "text"}
	// dearBetas change the price.
	dearBetas = []string{"context-1m", "fast-mode", "extended-cache-ttl"}
)

// Exchange is one request on its way to a provider, and the way back.
type Exchange struct {
	*Request
	Header   http.Header // the CLI's
	Response *Response
}

// Through returns a protocol that sends the exchange's request. Of any other it
// takes only the output limit, the prices and the service tier. limit is the one that the
// budget has not lowered.
func (e *Exchange) Through(p model.Protocol, provider model.Provider, limit int64) model.Protocol {
	return &carrier{Protocol: p, Exchange: e, provider: provider, limit: limit}
}

type carrier struct {
	model.Protocol
	*Exchange
	provider model.Provider
	limit    int64
	lowered  bool // in the body last encoded
}

func (c *carrier) Encode(req model.Request) ([]byte, error) {
	c.lowered = req.MaxOutputTokens < c.limit
	set := map[string]string{"service_tier": ""} // "" removes a field
	if req.ServiceTier != "" {
		set["service_tier"] = quote(req.ServiceTier)
	}
	for _, name := range limitFields {
		set[name] = ""
	}
	limitField := "max_tokens"
	switch c.API {
	case model.Anthropic:
		c.fitThinking(set, req.MaxOutputTokens)
	case model.OpenAIResponses:
		limitField, set["store"] = "max_output_tokens", "false"
	case model.OpenAIChat:
		if wire.IsOpenAI(c.provider.BaseURL) {
			limitField = "max_completion_tokens"
		}
		if wire.DialectOf(c.provider) == wire.OpenRouter {
			routing, err := plainjson.Marshal(wire.RoutingAt(req.Prices))
			if err != nil {
				return nil, err
			}
			set["provider"] = string(routing)
		}
		if c.stream {
			set["stream_options"] = `{"include_usage":true}`
		}
	}
	set[limitField] = strconv.FormatInt(req.MaxOutputTokens, 10)
	return c.encode(append(slices.Clone(c.names), "service_tier", "store", "stream_options", "provider", limitField), set), nil
}

// fitThinking keeps a thinking budget below the output limit, of which it is a part.
func (c *carrier) fitThinking(set map[string]string, limit int64) {
	switch budget := c.fields["thinking"].Get("budget_tokens").Int(); {
	case budget < limit:
	case limit <= minThinkingBudget:
		set["thinking"], set["context_management"] = "", "" // whose edits need thinking
	default:
		set["thinking"] = `{"type":"enabled","budget_tokens":` + strconv.FormatInt(max(limit/4*3, minThinkingBudget), 10) + "}"
	}
}

// encode writes each named field once, as set has it or else as the CLI wrote it.
func (r *Request) encode(names []string, set map[string]string) []byte {
	body := append(make([]byte, 0, r.size+256), '{')
	for i, name := range names {
		value, replaced := set[name]
		if !replaced {
			value = r.fields[name].Raw
		}
		if value == "" || slices.Contains(names[:i], name) {
			continue
		}
		if len(body) > 1 {
			body = append(body, ',')
		}
		body = append(append(body, quote(name)+":"...), value...)
	}
	return append(body, '}')
}

func quote(s string) string {
	quoted, _ := json.Marshal(s) // a string cannot fail
	return string(quoted)
}

func (c *carrier) Send(ctx context.Context, body []byte, onText func(string)) (model.Reply, error) {
	// The gate drops a reply that a lowered limit has cut, so none of it may have been passed on.
	c.Response.begin(c.lowered)
	return c.Relay(ctx, model.Relayed{Body: body, Header: c.header(), OnText: onText, Tap: c.Response})
}

func (c *carrier) CountTokens(ctx context.Context, _ model.Request) (int64, error) {
	return c.CountRelayed(ctx, model.Relayed{Body: c.encode(countedFields, nil), Header: c.header()})
}

// header returns those of the CLI's headers that say how to read its request.
func (c *carrier) header() http.Header {
	header := http.Header{}
	if c.API != model.Anthropic {
		return header
	}
	if version := c.Header.Get("Anthropic-Version"); version != "" {
		header.Set("Anthropic-Version", version)
	}
	var betas []string
	for beta := range strings.SplitSeq(strings.Join(c.Header.Values("Anthropic-Beta"), ","), ",") {
		beta = strings.TrimSpace(beta)
		if beta != "" && !slices.ContainsFunc(dearBetas, func(dear string) bool { return strings.HasPrefix(strings.ToLower(beta), dear) }) {
			betas = append(betas, beta)
		}
	}
	if len(betas) > 0 {
		header.Set("Anthropic-Beta", strings.Join(betas, ","))
	}
	return header
}
