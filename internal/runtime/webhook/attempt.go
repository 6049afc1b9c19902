package webhook

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/retryafter"
	"github.com/cadre/cadre/internal/base/text"
	"github.com/cadre/cadre/internal/store"
)

const (
	attemptTimeout = 15 * time.Second
)

// delays are the waits after each failed attempt. After the last, a delivery is given up.
var delays = []time.Duration{5 * time.Second, time.Minute, 5 * time.Minute, 30 * time.Minute, 2 * time.Hour, 5 * time.Hour, 10 * time.Hour, 24 * time.Hour}

// verdict is the result of an attempt. Its zero value is success.
type verdict struct {
	failure    string
	retryAfter time.Duration
	// gone is set if the receiver has asked to be sent nothing more.
	gone bool
}

// post makes one attempt. No redirect is followed, and nothing of the answer's
// body is kept: it could repeat the URL.
func (s *Sender) post(ctx context.Context, hook store.Webhook, d store.Delivery) verdict {
	keys, err := unseal(s.Vault, hook)
	if err != nil {
		return verdict{failure: err.Error()}
	}
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, keys.URL, strings.NewReader(d.Body))
	if err != nil {
		return verdict{failure: "its URL cannot be requested; delete the webhook and add it again"}
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", "Cadre")
	// A receiver drops repeats, so net/http may send this again if a kept connection turns out to be closed. The empty header is not sent.
	req.Header["Idempotency-Key"] = nil
	keys.sign(req.Header, d, s.Clock.Now())
	resp, err := s.Transport.RoundTrip(req)
	if errors.Is(err, context.DeadlineExceeded) {
		return verdict{failure: fmt.Sprintf("the receiver did not answer within %s", attemptTimeout)}
	} else if err != nil {
		return verdict{failure: text.Line(err.Error(), 500)}
	}
	defer resp.Body.Close()
	_, _ = io.CopyN(io.Discard, resp.Body, 4<<10) // so that the connection can be used again
	answered := fmt.Sprintf("the receiver answered %d %s", resp.StatusCode, http.StatusText(resp.StatusCode))
	switch {
	case resp.StatusCode/100 == 2:
		return verdict{}
	case resp.StatusCode == http.StatusGone:
		return verdict{failure: answered + ", so the webhook was turned off", gone: true}
	case resp.StatusCode/100 == 3:
		return verdict{failure: answered + ", and redirects are not followed; add a webhook with the final URL"}
	}
	wait, _ := retryafter.In(resp.Header, s.Clock.Now())
	return verdict{failure: answered, retryAfter: wait}
}

// record stores what came of an attempt at a delivery.
func record(tx *store.Tx, attempted store.Delivery, v verdict) error {
	if err := tx.Lock(attempted.WebhookID); err != nil {
		return err
	}
	d, err := tx.Delivery(attempted.WebhookID, attempted.ID)
	if errors.Is(err, store.ErrNotFound) { // its webhook was deleted meanwhile
		return nil
	} else if err != nil || d.Attempts > attempted.Attempts && v.failure != "" { // another node has taken over
		return err
	}
	d.Attempts++
	d.Error, d.NextAt = v.failure, time.Time{}
	switch {
	case v.failure == "":
		d.Status = api.DeliveryDelivered
	case v.gone || d.Attempts > len(delays):
		d.Status = api.DeliveryFailed
	default:
		// Up to a tenth is taken off, so that those that failed together do not return together.
		delay := delays[d.Attempts-1]
		d.NextAt = tx.Now.Add(max(delay-rand.N(delay/10), v.retryAfter))
	}
	if err := tx.UpdateDelivery(d); err != nil {
		return err
	}
	if v.gone {
		hook, err := tx.Webhook(d.WebhookID)
		if err != nil {
			return err
		}
		hook.Enabled = false
		return tx.PutWebhook(hook)
	}
	return tx.DropDeliveries(tx.Now.Add(-retention))
}
