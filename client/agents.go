package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"github.com/cadre/cadre/api"
)

// CreateAgent saves a new agent at version 1. Its roster names members by id.
func (c *Client) CreateAgent(ctx context.Context, spec api.AgentSpec) (api.Agent, error) {
	return write[api.Agent](ctx, c, http.MethodPost, route("agents"), spec)
}

// Agent returns an agent at its current version.
func (c *Client) Agent(ctx context.Context, agent string) (api.Agent, error) {
	return get[api.Agent](ctx, c, route("agents", agent), nil)
}

// Agents lists the agents, newest first.
func (c *Client) Agents() List[api.Agent] {
	return List[api.Agent]{c, route("agents"), nil}
}

// ProjectAgents lists the agents of the project with that key, newest first.
func (c *Client) ProjectAgents(project string) List[api.Agent] {
	return List[api.Agent]{c, route("agents"), url.Values{"project": {project}}}
}

// UpdateAgent changes an agent, and adds a version unless nothing differs.
func (c *Client) UpdateAgent(ctx context.Context, agent string, update api.AgentUpdate) (api.Agent, error) {
	return write[api.Agent](ctx, c, http.MethodPatch, route("agents", agent), update)
}

// DeleteAgent removes an agent, from every roster too, and keeps its history.
func (c *Client) DeleteAgent(ctx context.Context, agent string) (api.Deleted, error) {
	return write[api.Deleted](ctx, c, http.MethodDelete, route("agents", agent), nil)
}

// AgentVersion returns one version of an agent.
func (c *Client) AgentVersion(ctx context.Context, agent string, version int) (api.AgentVersion, error) {
	return get[api.AgentVersion](ctx, c, route("agents", agent, "versions", strconv.Itoa(version)), nil)
}

// AgentVersions lists an agent's versions, newest first.
func (c *Client) AgentVersions(agent string) List[api.AgentVersion] {
	return List[api.AgentVersion]{c, route("agents", agent, "versions"), nil}
}

// RollBackAgent adds a version with the configuration of an earlier one.
func (c *Client) RollBackAgent(ctx context.Context, agent string, rollback api.Rollback) (api.Agent, error) {
	return write[api.Agent](ctx, c, http.MethodPost, route("agents", agent, "rollback"), rollback)
}

// Spend returns what an agent has paid in its current period, broken down by
// "component", "member", "model" or "session". Empty asks for the default.
func (c *Client) Spend(ctx context.Context, agent, by string) (api.Spend, error) {
	query := url.Values{}
	set(query, "by", by)
	return get[api.Spend](ctx, c, route("agents", agent, "spend"), query)
}

// Apply creates or updates agents by name, all or nothing.
func (c *Client) Apply(ctx context.Context, apply api.Apply) (api.ApplyResult, error) {
	return write[api.ApplyResult](ctx, c, http.MethodPost, route("apply"), apply)
}
