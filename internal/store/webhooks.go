package store

import (
	"time"

	"github.com/cadre/cadre/api"
)

// Webhook is a webhook's row. Sealed is its URL and secrets, encrypted.
type Webhook struct {
	api.Webhook
	Sealed string
}

const (
	webhookColumns = "id, origin, description, format, events, enabled, sealed, created_at"
	selectWebhooks = "SELECT " + webhookColumns + " FROM webhooks"
)

func (w *Webhook) fields() []any {
	w.Object = "webhook"
	return []any{&w.ID, &w.Origin, &w.Description, &w.Format, asJSON{&w.Events}, &w.Enabled, &w.Sealed, asTime{&w.CreatedAt}}
}

// Webhook returns one webhook.
func (r *Reader) Webhook(id string) (Webhook, error) {
	return one(r.conn, (*Webhook).fields, selectWebhooks+" WHERE id = ?", id)
}

// Webhooks lists webhooks, newest first.
func (r *Reader) Webhooks(cursor Cursor) ([]Webhook, error) {
	var f filter
	clauses, args := f.page(cursor, false)
	return all(r.conn, (*Webhook).fields, selectWebhooks+clauses, args...)
}

// SharedWebhooks reports whether the database is shared and has a webhook, which another node may have added.
func (tx *Tx) SharedWebhooks() (bool, error) {
	if tx.conn.sites == nil {
		return false, nil
	}
	return recallFlag(tx.conn, "SELECT EXISTS (SELECT 1 FROM webhooks)")
}

// PutWebhook adds a webhook, or replaces the one with its id.
func (tx *Tx) PutWebhook(w Webhook) error {
	tx.effects.Outbox = true
	return tx.conn.exec(insert("webhooks", webhookColumns)+` ON CONFLICT (id) DO UPDATE
		SET description = excluded.description, events = excluded.events, enabled = excluded.enabled, sealed = excluded.sealed`, w.fields()...)
}

// DeleteWebhook removes a webhook and its deliveries.
func (tx *Tx) DeleteWebhook(id string) error {
	tx.effects.Outbox = true
	if err := tx.conn.exec("DELETE FROM deliveries WHERE webhook_id = ?", id); err != nil {
		return err
	}
	return tx.conn.exec("DELETE FROM webhooks WHERE id = ?", id)
}

// Delivery is a row of the outbox.
type Delivery struct {
	ID, WebhookID string
	// Occurrence names what it reports. A webhook has one delivery for each.
	Occurrence string
	Type       api.WebhookEventType
	Body       string
	Status     api.DeliveryStatus
	Attempts   int
	Error      string
	NextAt     time.Time // zero unless it is pending
	CreatedAt  time.Time
}

const (
	deliveryColumns  = "id, webhook_id, occurrence, type, body, status, attempts, error, next_at, created_at"
	selectDeliveries = "SELECT " + deliveryColumns + " FROM deliveries"
)

func (d *Delivery) fields() []any {
	return []any{&d.ID, &d.WebhookID, &d.Occurrence, &d.Type, &d.Body, &d.Status, &d.Attempts, &d.Error, asTime{&d.NextAt}, asTime{&d.CreatedAt}}
}

// Delivery returns one delivery of a webhook.
func (r *Reader) Delivery(webhookID, id string) (Delivery, error) {
	return one(r.conn, (*Delivery).fields, selectDeliveries+" WHERE id = ? AND webhook_id = ?", id, webhookID)
}

// Deliveries lists a webhook's deliveries, newest first.
func (r *Reader) Deliveries(webhookID string, cursor Cursor) ([]Delivery, error) {
	var f filter
	f.where("webhook_id = ?", webhookID)
	clauses, args := f.page(cursor, false)
	return all(r.conn, (*Delivery).fields, selectDeliveries+clauses, args...)
}

// NextDelivery returns the pending delivery of a webhook that falls due first.
func (r *Reader) NextDelivery(webhookID string) (Delivery, error) {
	return one(r.conn, (*Delivery).fields, selectDeliveries+" WHERE webhook_id = ? AND status = 'pending' ORDER BY next_at, id LIMIT 1", webhookID)
}

// InsertDelivery adds to the outbox, unless the webhook has that occurrence already.
func (tx *Tx) InsertDelivery(d Delivery) error {
	tx.effects.Outbox = true
	return tx.conn.exec(insert("deliveries", deliveryColumns)+" ON CONFLICT (webhook_id, occurrence) DO NOTHING", d.fields()...)
}

// UpdateDelivery saves a delivery's progress.
func (tx *Tx) UpdateDelivery(d Delivery) error {
	tx.effects.Outbox = true
	return tx.conn.exec(update("deliveries", "status, attempts, error, next_at"), d.Status, d.Attempts, d.Error, asTime{&d.NextAt}, d.ID)
}

// DropDeliveries removes those that were made before a time, and are no longer pending.
func (tx *Tx) DropDeliveries(before time.Time) error {
	return tx.conn.exec("DELETE FROM deliveries WHERE status <> 'pending' AND created_at < ?", asTime{&before})
}

// ShortOfBudget returns up to limit sessions of a run that wait for budget.
func (r *Reader) ShortOfBudget(runID string, limit int) ([]Session, error) {
	return all(r.conn, sessionFields, selectSessions+" WHERE run_id = ? AND stop_reason = 'budget_paused' AND ended_at IS NULL LIMIT ?", runID, limit)
}
