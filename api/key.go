package api

import "time"

// Scope is a right that a key carries.
type Scope string

// The scopes. A write scope includes its read scope, and ScopeAdmin all.
const (
	ScopeAgentsRead    Scope = "agents:read"
	ScopeAgentsWrite   Scope = "agents:write"
	ScopeSessionsRead  Scope = "sessions:read"
	ScopeSessionsWrite Scope = "sessions:write"
	ScopeMetricsRead   Scope = "metrics:read"
	ScopeAdmin         Scope = "admin"
)

// Key is an API key.
type Key struct {
	ID        string    `json:"id"`
	Object    string    `json:"object"`
	Name      string    `json:"name"`
	Scopes    []Scope   `json:"scopes"`
	Secret    string    `json:"secret,omitempty" doc:"The bearer token. Only the answer that creates the key has it."`
	CreatedAt time.Time `json:"created_at"`
}

// KeyCreate makes a key.
type KeyCreate struct {
	Name   string  `json:"name,omitempty"`
	Scopes []Scope `json:"scopes"`
}
