package webhook

import (
	"fmt"
	"slices"
	"time"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/id"
	"github.com/cadre/cadre/internal/base/plainjson"
	"github.com/cadre/cadre/internal/store"
)

// retentionDays is how long a delivery that is over is kept.
const (
	retentionDays = 7
	retention     = retentionDays * 24 * time.Hour
)

// news is one thing to report.
type news struct {
	kind api.WebhookEventType
	// occurrence identifies the event, so that one that is noticed twice is delivered once.
	occurrence string
	// at is when it happened, if that may not have been in this transaction.
	at   time.Time
	data api.WebhookData
}

// Collect adds to a transaction the deliveries for what it has done.
func (o *Outbox) Collect(tx *store.Tx, effects *store.Effects) error {
	if !mayHaveNews(effects) {
		return nil
	}
	if !o.used.Load() {
		if used, err := tx.SharedWebhooks(); !used || err != nil {
			return err
		}
	}
	found, err := notice(tx, effects)
	if err != nil {
		return fmt.Errorf("look for webhook events: %w", err)
	}
	return o.publish(tx, found...)
}

// ScheduleMissed reports a schedule that has skipped a time or failed.
func (o *Outbox) ScheduleMissed(tx *store.Tx, s store.Schedule) error {
	a, err := tx.Agent(s.AgentID)
	if err != nil {
		return err
	}
	data := api.WebhookData{AgentName: a.Spec.Name, ScheduleID: s.ID, Message: s.LastError}
	if s.LastOutcome == api.ScheduleSkipped {
		data.RunID = s.LastRunID
	}
	return o.publish(tx, news{kind: api.WebhookScheduleMissed, occurrence: id.Event.New(), data: data})
}

func (o *Outbox) publish(tx *store.Tx, found ...news) error {
	if len(found) == 0 {
		return nil
	}
	hooks, err := tx.Webhooks(everyWebhook)
	if err != nil {
		return err
	}
	for _, n := range found {
		for _, hook := range hooks {
			if !hook.Enabled || !slices.Contains(hook.Events, n.kind) || !n.at.IsZero() && n.at.Before(hook.CreatedAt) {
				continue
			}
			if _, err := o.add(tx, hook, n); err != nil {
				return err
			}
		}
	}
	return nil
}

// add builds and stores the body for one webhook, so that every attempt sends the same bytes.
func (o *Outbox) add(tx *store.Tx, hook store.Webhook, n news) (store.Delivery, error) {
	event := api.WebhookEvent{Type: n.kind, Timestamp: tx.Now, Data: n.data}
	if n.at.After(tx.Now) { // a transaction that read the clock later has committed first
		event.Timestamp = n.at
	}
	if o.PublicURL != "" {
		event.Data.InboxURL = o.PublicURL + "/console/inbox"
		if n.data.RunID != "" {
			event.Data.RunURL = o.PublicURL + "/console/runs/" + n.data.RunID
		}
	}
	var content any = event
	if hook.Format == api.WebhookSlack {
		content = slackMessageOf(event)
	}
	body, err := plainjson.Marshal(content)
	if err != nil {
		return store.Delivery{}, err
	}
	d := store.Delivery{
		ID: id.Delivery.New(), WebhookID: hook.ID, Occurrence: n.occurrence, Type: n.kind, Body: string(body),
		Status: api.DeliveryPending, NextAt: tx.Now, CreatedAt: tx.Now,
	}
	return d, tx.InsertDelivery(d)
}
