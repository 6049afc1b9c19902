// Package openairesponses speaks OpenAI's Responses protocol without storing
// anything at the provider: each request carries the whole conversation.
package openairesponses

import (
	"context"

	"github.com/cadre/cadre/internal/base/plainjson"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/provider/wire"
)

type protocol struct {
	client     *wire.Client
	openAI     bool // not a compatible server
	schemas    wire.Schemas
	allowances wire.Allowances
}

// New returns the protocol for an endpoint whose BaseURL includes the version,
// as in https://api.openai.com/v1.
func New(endpoint model.Endpoint) model.Protocol {
	return &protocol{client: wire.NewClient(endpoint, nil), openAI: wire.IsOpenAI(endpoint.BaseURL)}
}

func (p *protocol) Serving(_ context.Context, m model.Model, _ bool) (model.Model, error) {
	return p.allowances.Narrow(m), nil
}

func (p *protocol) Encode(req model.Request) ([]byte, error) {
	if err := wire.Check(req); err != nil {
		return nil, err
	}
	body := p.newRequest(req)
	body.Stream, body.Store = true, new(false)
	body.MaxOutputTokens, body.ServiceTier = req.MaxOutputTokens, req.ServiceTier
	// Encrypted reasoning comes by default from OpenAI, but only on request from
	// older deployments, which refuse the request for a model that does not reason.
	if req.Thinking != "" && req.Thinking != wire.ThinkingOff {
		body.Include = []string{"reasoning.encrypted_content"}
	}
	if p.openAI {
		body.PromptCacheKey = wire.CacheKey(req)
	}
	return plainjson.Marshal(body)
}

func (p *protocol) Send(ctx context.Context, body []byte, onText func(string)) (model.Reply, error) {
	draft := wire.NewDraft(onText)
	reply, err := p.client.Stream(ctx, "responses", body, draft, &decoder{draft: draft})
	p.allowances.Learn(body, err)
	return reply, p.schemas.Learn(body, err)
}

func (p *protocol) CountTokens(ctx context.Context, req model.Request) (int64, error) {
	body, err := plainjson.Marshal(p.newRequest(req))
	if err != nil {
		return 0, err
	}
	return p.client.Count(ctx, "responses/input_tokens", body)
}

func (p *protocol) Relay(ctx context.Context, r model.Relayed) (model.Reply, error) {
	draft := wire.NewDraft(r.OnText)
	return p.client.Relay(ctx, "responses", r, draft, &decoder{draft: draft})
}

func (p *protocol) CountRelayed(ctx context.Context, r model.Relayed) (int64, error) {
	return p.client.With(r.Header).Count(ctx, "responses/input_tokens", r.Body)
}
