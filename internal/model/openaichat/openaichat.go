// Package openaichat speaks OpenAI's Chat Completions protocol, and the dialects
// of the many servers that imitate it.
package openaichat

import (
	"context"

	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/model/wire"
)

type protocol struct {
	client  *wire.Client
	openAI  bool // not a compatible server
	schemas plainSchemas
}

// New returns the protocol for an endpoint whose BaseURL includes the version,
// as in http://127.0.0.1:8080/v1.
func New(endpoint model.Endpoint) model.Protocol {
	return &protocol{client: wire.NewClient(endpoint, nil), openAI: wire.IsOpenAI(endpoint.BaseURL)}
}

func (p *protocol) Send(ctx context.Context, body []byte, onText func(string)) (model.Reply, error) {
	draft := wire.NewDraft(onText)
	return p.client.Stream(ctx, "chat/completions", body, draft, newDecoder(draft))
}

func (*protocol) CountTokens(context.Context, model.Request) (int64, error) {
	return 0, model.ErrNoCounter
}

func (p *protocol) Relay(ctx context.Context, r model.Relayed) (model.Reply, error) {
	draft := wire.NewDraft(r.OnText)
	return p.client.Relay(ctx, "chat/completions", r, draft, newDecoder(draft))
}

func (*protocol) CountRelayed(context.Context, model.Relayed) (int64, error) {
	return 0, model.ErrNoCounter
}
