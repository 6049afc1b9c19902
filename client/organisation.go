package client

import (
	"context"
	"net/http"

	"github.com/cadre/cadre/api"
)

// Model returns an entry of the model catalogue.
func (c *Client) Model(ctx context.Context, id string) (api.Model, error) {
	return get[api.Model](ctx, c, route("models", id), nil)
}

// Models lists the model catalogue.
func (c *Client) Models() List[api.Model] {
	return List[api.Model]{c, route("models"), nil}
}

// Harnesses lists the loops that can run an agent.
func (c *Client) Harnesses() List[api.Harness] {
	return List[api.Harness]{c, route("harnesses"), nil}
}

// CreateKey makes an API key. No later answer holds its Secret.
func (c *Client) CreateKey(ctx context.Context, create api.KeyCreate) (api.Key, error) {
	return write[api.Key](ctx, c, http.MethodPost, route("keys"), create)
}

// Keys lists the API keys, newest first.
func (c *Client) Keys() List[api.Key] {
	return List[api.Key]{c, route("keys"), nil}
}

// DeleteKey revokes an API key.
func (c *Client) DeleteKey(ctx context.Context, id string) (api.Deleted, error) {
	return write[api.Deleted](ctx, c, http.MethodDelete, route("keys", id), nil)
}

// Balance returns the organisation's credit.
func (c *Client) Balance(ctx context.Context) (api.Balance, error) {
	return get[api.Balance](ctx, c, route("balance"), nil)
}

// UpdateBalance changes the organisation's credit, and resumes what it paused.
func (c *Client) UpdateBalance(ctx context.Context, update api.BalanceUpdate) (api.Balance, error) {
	return write[api.Balance](ctx, c, http.MethodPost, route("balance"), update)
}
