package wire

import (
	"net/url"
	"sync"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/model"
)

// Dialect is a provider with rules of its own on OpenAI's protocols.
type Dialect string

// The dialects. Any other server is Compatible.
const (
	Compatible Dialect = ""
	OpenAI     Dialect = "openai"
	DeepSeek   Dialect = "deepseek"
	Gemini     Dialect = "gemini"
	Mistral    Dialect = "mistral"
	Ollama     Dialect = "ollama"
	OpenRouter Dialect = "openrouter"
)

const ollamaPort = "11434"

var domains = map[Dialect]string{
	DeepSeek: "deepseek.com", Gemini: "generativelanguage.googleapis.com", Mistral: "mistral.ai", Ollama: "ollama.com", OpenRouter: "openrouter.ai",
}

// DialectOf knows a provider by its address or, behind a proxy, by its name.
func DialectOf(provider model.Provider) Dialect {
	known, ok := dialects.Load(provider)
	if !ok {
		known, _ = dialects.LoadOrStore(provider, dialectOf(provider))
	}
	return known.(Dialect)
}

var dialects sync.Map // each step asks

func dialectOf(provider model.Provider) Dialect {
	if IsOpenAI(provider.BaseURL) {
		return OpenAI
	}
	for dialect, domain := range domains {
		if HostedAt(provider.BaseURL, domain) {
			return dialect
		}
	}
	if _, named := domains[Dialect(provider.Name)]; named {
		return Dialect(provider.Name)
	}
	if base, err := url.Parse(provider.BaseURL); err == nil && base.Port() == ollamaPort {
		return Ollama
	}
	return Compatible
}

// Routing is OpenRouter's "provider" field.
type Routing struct {
	MaxPrice struct {
		Prompt     float64 `json:"prompt"` // dollars a million tokens
		Completion float64 `json:"completion"`
	} `json:"max_price"`
}

// RoutingAt keeps OpenRouter from a host that costs more than the prices that are held.
func RoutingAt(prices api.Prices) *Routing {
	var routing Routing
	routing.MaxPrice.Prompt, routing.MaxPrice.Completion = float64(prices.Input)/1e6, float64(prices.Output)/1e6
	return &routing
}
