package openaichat

import (
	"errors"
	"regexp"
	"strings"
	"sync"

	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/provider/toolschema"
	"github.com/cadre/cadre/internal/provider/wire"
)

// rules are the ways in which a model's server departs from the protocol.
type rules uint

const (
	signedCalls     rules = 1 << iota // a call in the history needs a thought signature
	reasonedCalls                     // a call in the history needs reasoning_content
	strictTurns                       // a user may not speak straight after a tool, and a call's id has nine characters
	refusesForce                      // tool_choice is an error
	ignoresForce                      // tool_choice has no effect
	refusesFormat                     // response_format is an error
	asksForCache                      // a prompt is cached only up to a breakpoint
	hasNeededFormat                   // the model answered in text where a call was due
)

func (r rules) has(rule rules) bool { return r&rule != 0 }

var (
	dialectRules = map[wire.Dialect]rules{
		wire.Gemini: signedCalls, wire.DeepSeek: reasonedCalls | refusesForce | refusesFormat, wire.Mistral: strictTurns, wire.Ollama: ignoresForce,
	}
	mistralFamily = regexp.MustCompile(`(?i)(mi[sx]|pix|(dev|code|magi|mini)s)tral`)

	// refusals are how servers word each rule. A gateway passes them on under any name.
	refusals = map[rules]*regexp.Regexp{
		signedCalls:   regexp.MustCompile(`(?i)missing a thought[_ ]signature`),
		reasonedCalls: regexp.MustCompile(`(?i)reasoning_content.{0,60}(passed back|missing)|missing.{0,10}reasoning_content`),
		strictTurns:   regexp.MustCompile(`(?i)role .user. after role .tool.|with a length of 9`),
		refusesForce:  regexp.MustCompile(`(?i)tool[_ ]choice`),
		refusesFormat: regexp.MustCompile(`(?i)response_format|json_schema|schema in format|grammar`),
	}
)

// rulebook knows the rules of a provider's models: from its dialect, from their
// names, and from what it has refused. It is safe for concurrent use.
type rulebook struct {
	dialect wire.Dialect

	mu      sync.Mutex
	learned map[string]rules // by model
}

func (b *rulebook) of(name string) rules {
	b.mu.Lock()
	known := b.learned[name] | dialectRules[b.dialect]
	b.mu.Unlock()
	if b.dialect != wire.Ollama && isMistral(name) { // other hosts run Mistral's own checks too
		known |= strictTurns
	}
	if b.dialect == wire.OpenRouter && strings.Contains(name, "anthropic/") {
		known |= asksForCache
	}
	return known
}

// isMistral spares most names the expression, since each request asks.
func isMistral(name string) bool {
	return strings.Contains(strings.ToLower(name), "tral") && mistralFamily.MatchString(name)
}

func (b *rulebook) add(name string, rule rules) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.learned == nil {
		b.learned = map[string]rules{}
	}
	b.learned[name] |= rule
}

// learn makes a refusal retryable if it states a rule that the request did not keep.
func (b *rulebook) learn(sent sentRequest, err error) {
	failure, ok := errors.AsType[*model.Error](err)
	if !ok || failure.Billable || failure.Kind != model.BadRequest && failure.Kind != model.UnknownModel { // OpenRouter's "no endpoints" is a 404
		return
	}
	for rule, words := range refusals {
		if words.MatchString(failure.Message) && sent.mayBreak(rule) {
			b.add(sent.model, rule)
			failure.Kind, failure.ShouldRetry = model.BadRequest, new(true)
		}
	}
}

// target returns the rules for a model's schemas.
func (b *rulebook) target(name string) toolschema.Target {
	switch name = strings.ToLower(name); {
	case b.dialect == wire.OpenAI:
		return toolschema.OpenAI
	case b.dialect == wire.Ollama:
		return toolschema.Ollama
	case b.dialect == wire.Gemini, strings.Contains(name, "gemini"):
		return toolschema.Gemini
	case strings.Contains(name, "claude"):
		return toolschema.Anthropic
	default:
		return toolschema.Compatible
	}
}
