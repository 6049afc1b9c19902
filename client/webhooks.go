package client

import (
	"context"
	"net/http"

	"github.com/cadre/cadre/api"
)

// CreateWebhook adds a webhook. Only this answer holds its secret, and none its whole URL.
func (c *Client) CreateWebhook(ctx context.Context, create api.WebhookCreate) (api.Webhook, error) {
	return write[api.Webhook](ctx, c, http.MethodPost, route("webhooks"), create)
}

// Webhook returns one webhook.
func (c *Client) Webhook(ctx context.Context, id string) (api.Webhook, error) {
	return get[api.Webhook](ctx, c, route("webhooks", id), nil)
}

// Webhooks lists the webhooks, newest first.
func (c *Client) Webhooks() List[api.Webhook] { return List[api.Webhook]{c, route("webhooks"), nil} }

// UpdateWebhook changes the fields that are set.
func (c *Client) UpdateWebhook(ctx context.Context, id string, update api.WebhookUpdate) (api.Webhook, error) {
	return write[api.Webhook](ctx, c, http.MethodPatch, route("webhooks", id), update)
}

// DeleteWebhook removes a webhook and its deliveries.
func (c *Client) DeleteWebhook(ctx context.Context, id string) (api.Deleted, error) {
	return write[api.Deleted](ctx, c, http.MethodDelete, route("webhooks", id), nil)
}

// RotateWebhookSecret returns a webhook with a new secret. The old one also signs for 24 hours.
func (c *Client) RotateWebhookSecret(ctx context.Context, id string) (api.Webhook, error) {
	return write[api.Webhook](ctx, c, http.MethodPost, route("webhooks", id, "rotate"), nil)
}

// TestWebhook queues a test event. [Client.WebhookDelivery] shows what comes of it.
func (c *Client) TestWebhook(ctx context.Context, id string) (api.WebhookDelivery, error) {
	return write[api.WebhookDelivery](ctx, c, http.MethodPost, route("webhooks", id, "test"), nil)
}

// WebhookDeliveries lists a webhook's deliveries, newest first.
func (c *Client) WebhookDeliveries(id string) List[api.WebhookDelivery] {
	return List[api.WebhookDelivery]{c, route("webhooks", id, "deliveries"), nil}
}

// WebhookDelivery returns one delivery of a webhook.
func (c *Client) WebhookDelivery(ctx context.Context, id, deliveryID string) (api.WebhookDelivery, error) {
	return get[api.WebhookDelivery](ctx, c, route("webhooks", id, "deliveries", deliveryID), nil)
}

// RetryWebhookDelivery has a delivery sent again now, under the same id.
func (c *Client) RetryWebhookDelivery(ctx context.Context, id, deliveryID string) (api.WebhookDelivery, error) {
	return write[api.WebhookDelivery](ctx, c, http.MethodPost, route("webhooks", id, "deliveries", deliveryID, "retry"), nil)
}
