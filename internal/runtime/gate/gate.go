// Package gate is the one way to a model: quote, hold, call, settle. Provider
// keys exist only here and in the protocols that it opens.
package gate

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/core/rerun"
	"github.com/cadre/cadre/internal/core/sessions"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/provider/anthropic"
	"github.com/cadre/cadre/internal/provider/openaichat"
	"github.com/cadre/cadre/internal/provider/openairesponses"
	"github.com/cadre/cadre/internal/provider/relay"
	"github.com/cadre/cadre/internal/rules/budget"
	"github.com/cadre/cadre/internal/rules/reuse"
	"github.com/cadre/cadre/internal/rules/session"
	"github.com/cadre/cadre/internal/store"
)

// ErrTurnedAway means that nothing was sent, and that the session has been
// stopped, sleeps in a line, or is left for another worker. This one has no more to do.
var ErrTurnedAway = errors.New("the gate turned the call away")

// Gate meters model calls. It is safe for concurrent use.
type Gate struct {
	db          *store.DB
	getenv      func(string) string
	idleTimeout time.Duration
	line        *line
	traffic     *sync.Map // a queue's id to *traffic
	markups     *markups
	library     rerun.Library
	protocols   sync.Map // model.Provider to model.Protocol
}

// New returns a gate that reads provider keys with getenv.
func New(db *store.DB, getenv func(string) string, idleTimeout time.Duration) *Gate {
	g := &Gate{db: db, getenv: getenv, idleTimeout: idleTimeout, line: &line{}, traffic: &sync.Map{}, markups: &markups{prices: map[listing]api.Prices{}}}
	db.Listen(g.line.heard)
	return g
}

// With returns a gate with other keys and another idle timeout, whose calls wait their turn with g's.
func (g *Gate) With(getenv func(string) string, idleTimeout time.Duration) *Gate {
	return &Gate{db: g.db, getenv: getenv, idleTimeout: idleTimeout, line: g.line, traffic: g.traffic, markups: g.markups}
}

// Call is a model call that a worker wants to make.
type Call struct {
	Lease sessions.Lease
	Model model.Model
	Tier  model.Tier
	// Request has what its model and tier decide filled in by the gate, which
	// may also lower its output limit.
	Request model.Request
	// Relay, if set, is an agent CLI's request, which is sent in its place.
	Relay *relay.Exchange
	// Reuse is that of the session's run.
	Reuse store.Reuse
	// Prefix is the measured request that this one extends, if any.
	Prefix budget.Prefix
	// OnText receives the reply's text as it arrives. It may be nil.
	OnText func(string)
	// Drain, once closed, turns away a call that has not been sent.
	Drain <-chan struct{}
}

// Call makes a call if the caps allow. A provider's failure is reported in the
// Attempt, which the caller must settle; with an error, nothing is left to settle.
func (g *Gate) Call(ctx context.Context, call Call) (*Attempt, error) {
	ticket, err := g.Quote(call)
	if err != nil {
		return nil, err
	}
	if call.Reuse.Recalls() {
		if attempt, err := ticket.recall(ctx); attempt != nil || err != nil {
			return attempt, err
		}
	}
	return ticket.Send(ctx)
}

// Quote encodes a call, and works out the most that it can cost.
func (g *Gate) Quote(call Call) (*Ticket, error) {
	call.Request = addressed(call)
	if call.OnText == nil {
		call.OnText = func(string) {}
	}
	protocol := g.protocol(call.Model.Provider)
	if call.Relay != nil {
		protocol = call.Relay.Through(protocol, call.Model.Provider, call.Request.MaxOutputTokens)
	}
	body, err := protocol.Encode(call.Request)
	if err != nil {
		return nil, fmt.Errorf("encode a request for %s: %w", call.Model.ID, err)
	}
	a := &Ticket{
		gate: g, call: call, protocol: protocol, queue: queueOf(call.Model.Provider, g.key(call.Model.Provider)), body: body,
		input: inputOf(call, body),
	}
	if call.Relay != nil {
		a.input.Bytes, a.input.HasTools = call.Relay.Weight(call.Model.ContextWindow), len(call.Relay.Tools) > 0
	}
	a.quote = budget.Quote{Input: a.input.Bound(), Output: call.Request.MaxOutputTokens}
	return a, nil
}

// Send makes the call, once its money is held, and returns as Gate.Call does.
func (a *Ticket) Send(ctx context.Context) (*Attempt, error) {
	for g := a.gate; ; {
		if a.held == nil {
			if err := a.awaitHold(ctx); err != nil {
				return nil, err
			}
		}
		attempt := a.held
		a.held = nil
		flight := g.trafficOf(a.queue, a.call.Model.Provider).depart(g.idleTimeout, a.input.Estimate())
		attempt.send(model.WithPace(ctx, flight), a.protocol, a.body)
		if reply := attempt.Reply; reply.Cost != nil && reply.UsageFinal {
			g.markups.note(a.listing(), reply.Usage, *reply.Cost)
		}
		attempt.slow = flight.land()
		if attempt.quote.Output == a.quote.Output || !attempt.Reply.Truncated {
			if attempt.Failure == nil && a.call.Relay == nil {
				attempt.request = new(reuse.Of(a.call.Model, a.call.Request))
			}
			return attempt, nil
		}
		err := attempt.Settle(ctx, func(t *sessions.Tree, s *store.Session) error {
			return t.Tell(s, session.CutByBudget{Text: attempt.Reply.Message.Text, Limit: attempt.quote.Output})
		})
		if err != nil {
			return nil, err
		}
	}
}

// inputOf sizes a call from its encoded body. An image is billed by its pixels,
// which may be far more tokens than its bytes, or far fewer.
func inputOf(call Call, body []byte) budget.Input {
	input := budget.Input{
		Model: call.Model.ID, Bytes: int64(len(body)), HasTools: len(call.Request.Tools) > 0, Prefix: call.Prefix,
		ImageTokens: call.Model.ImageTokens().Most,
	}
	for _, message := range call.Request.Messages {
		for _, image := range message.Images {
			input.Images++
			input.Bytes -= int64(base64.StdEncoding.EncodedLen(len(image.JPEG)))
		}
	}
	return input
}

// Redactor strikes from a text the keys in some variables, and other secrets by name,
// and any half or more of one that a cut has left. A key too short to be a real
// one, such as "none" for a local server, is left alone.
func (g *Gate) Redactor(variables []string, others map[string]string) *strings.Replacer {
	const shortest = 12
	secrets := maps.Clone(others)
	for _, name := range variables {
		secrets[name] = strings.TrimSpace(g.getenv(name))
	}
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(secrets)) {
		key := secrets[name]
		for size := len(key); size >= max(len(key)/2, shortest); size-- { // the longest match comes first
			pairs = append(pairs, key[:size], "["+name+"]", key[len(key)-size:], "["+name+"]")
		}
	}
	return strings.NewReplacer(pairs...)
}

func (g *Gate) key(provider model.Provider) string {
	if provider.KeyEnv == "" {
		return ""
	}
	return g.getenv(provider.KeyEnv)
}

func (g *Gate) protocol(provider model.Provider) model.Protocol {
	if known, ok := g.protocols.Load(provider); ok {
		return known.(model.Protocol)
	}
	open := openaichat.New
	switch provider.API {
	case model.Anthropic:
		open = anthropic.New
	case model.OpenAIResponses:
		open = openairesponses.New
	}
	endpoint := model.Endpoint{Provider: provider, Key: g.key(provider), Variables: g.headerVariables(provider), IdleTimeout: g.idleTimeout}
	known, _ := g.protocols.LoadOrStore(provider, open(endpoint))
	return known.(model.Protocol)
}
