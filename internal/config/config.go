// Package config reads cadre.yaml, the server's optional configuration.
package config

import (
	"fmt"
	"time"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/yamlfile"
)

// Config is a server's configuration. Providers and Models hold only what the
// file states, and the catalogue completes them; the rest has its defaults.
type Config struct {
	Path      string              // empty: there is no file
	Providers map[string]Provider // by name
	Models    map[string]Model    // by id
	Limits    Limits
	Retries   Retries
	Prices    Prices
	Board     Board
	// Warnings are about settings that were accepted but have no effect.
	Warnings []string

	source yamlfile.Document
}

// Provider declares a provider, or overrides a built-in one.
type Provider struct {
	API     model.API
	BaseURL string
	KeyEnv  *string // nil: not stated; empty: the provider takes no key
}

// Model declares a model, or overrides a built-in one. A zero field is not stated.
type Model struct {
	Provider        string
	Name            string
	Rates           Rates
	ContextWindow   int64
	MaxOutputTokens int64
	Tools           *bool
	Windows         map[api.Window]Window
}

// Window is what differs about a model in one of its windows.
type Window struct {
	ServiceTier *string // nil: not stated; empty: none is sent
	Rates       Rates
}

// Rates are micro-USD per million tokens. Nil is not stated, and 0 is free.
type Rates struct {
	Input      *int64
	CacheWrite *int64
	CacheRead  *int64
	Output     *int64
}

// Limits bound the work that a server takes on.
type Limits struct {
	TeamConcurrency   int // unresolved assignments per tree
	RunningSessions   int // executing at once; the rest queue
	RequestsPerMinute int // per key
	MaxSteps          int // model calls per turn
}

// Retries says how a model call that fails for a passing reason is repeated.
type Retries struct {
	Attempts    int // including the first
	FirstDelay  time.Duration
	IdleTimeout time.Duration // the longest silence within a call
}

// Prices are what things other than tokens cost, in micro-USD.
type Prices struct {
	ToolCall      int64
	StoragePerGiB int64
}

// Board configures the dispatch of cards.
type Board struct {
	Tick time.Duration
}

// Default returns the configuration of a server without a file.
func Default() *Config {
	return &Config{
		Providers: map[string]Provider{},
		Models:    map[string]Model{},
		Limits:    Limits{TeamConcurrency: 25, RunningSessions: 1000, RequestsPerMinute: 60_000, MaxSteps: 200},
		Retries:   Retries{Attempts: 5, FirstDelay: 500 * time.Millisecond, IdleTimeout: 5 * time.Minute},
		Board:     Board{Tick: 2 * time.Second},
	}
}

// Load reads the file at path, which must exist. An empty path gives Default.
func Load(path string) (*Config, error) {
	if path == "" {
		return Default(), nil
	}
	data, err := yamlfile.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// Errorf returns an error about the setting at a path such as
// models.fast.provider, which starts with its file and line if it has them.
func (c *Config) Errorf(path, format string, args ...any) error {
	if c.source.Root == nil {
		return fmt.Errorf("%s: %s", path, fmt.Sprintf(format, args...))
	}
	return c.source.Errorf(path, format, args...)
}
