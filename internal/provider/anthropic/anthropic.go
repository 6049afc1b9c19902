// Package anthropic speaks Anthropic's Messages protocol.
package anthropic

import (
	"context"
	"net/url"
	"strings"

	"github.com/cadre/cadre/internal/base/plainjson"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/provider/wire"
)

// The requests are valid in both versions. Compatible servers were written
// against the older, and some read the key only from X-Api-Key.
const (
	currentVersion    = "2026-10-21"
	compatibleVersion = "2023-06-01"
	bindingBeta       = "thinking-binding-controls-2026-08-01"
)

type protocol struct {
	client *wire.Client
	// bindingClient also asks for bindingBeta. It is nil on a compatible server.
	bindingClient *wire.Client
	prefix        string
	schemas       wire.Schemas
}

// New returns the protocol for an endpoint whose BaseURL may end in /v1 or not.
func New(endpoint model.Endpoint) model.Protocol {
	p := &protocol{prefix: "v1/"}
	if base, err := url.Parse(endpoint.BaseURL); err == nil && strings.HasSuffix(strings.TrimRight(base.Path, "/"), "/v1") {
		p.prefix = ""
	}
	if wire.HostedAt(endpoint.BaseURL, "api.anthropic.com") {
		p.client = wire.NewClient(endpoint, map[string]string{"Anthropic-Version": currentVersion})
		p.bindingClient = wire.NewClient(endpoint, map[string]string{"Anthropic-Version": currentVersion, "Anthropic-Beta": bindingBeta})
		return p
	}
	p.client = wire.NewClient(endpoint, map[string]string{"Anthropic-Version": compatibleVersion}, "X-Api-Key")
	return p
}

func (p *protocol) Encode(req model.Request) ([]byte, error) {
	if err := wire.Check(req); err != nil {
		return nil, err
	}
	body := p.request(req)
	body.Stream, body.MaxTokens, body.ServiceTier = true, req.MaxOutputTokens, req.ServiceTier
	return plainjson.Marshal(body)
}

func (p *protocol) Send(ctx context.Context, body []byte, onText func(string)) (model.Reply, error) {
	draft := wire.NewDraft(onText)
	reply, err := p.clientFor(wire.ModelOf(body)).Stream(ctx, p.prefix+"messages", body, draft, &decoder{draft: draft})
	return reply, p.schemas.Learn(body, err)
}

func (p *protocol) CountTokens(ctx context.Context, req model.Request) (int64, error) {
	body, err := plainjson.Marshal(p.request(req))
	if err != nil {
		return 0, err
	}
	return p.clientFor(req.Model).Count(ctx, p.prefix+"messages/count_tokens", body)
}

func (p *protocol) clientFor(name string) *wire.Client {
	if p.dropsStaleThinking(name) {
		return p.bindingClient
	}
	return p.client
}

// dropsStaleThinking reports whether to ask that thinking blocks be dropped if
// the messages before them have changed. A model that binds them to the
// conversation would otherwise refuse every request after a compaction.
func (p *protocol) dropsStaleThinking(name string) bool {
	return p.bindingClient != nil && model.ClaudeVersion(name) >= firstBinding
}

func (p *protocol) Relay(ctx context.Context, r model.Relayed) (model.Reply, error) {
	draft := wire.NewDraft(r.OnText)
	return p.client.Relay(ctx, p.prefix+"messages", r, draft, &decoder{draft: draft})
}

func (p *protocol) CountRelayed(ctx context.Context, r model.Relayed) (int64, error) {
	return p.client.With(r.Header).Count(ctx, p.prefix+"messages/count_tokens", r.Body)
}
