package webhook

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/cadre/cadre/internal/base/clock"
	"github.com/cadre/cadre/internal/reach/vault"
	"github.com/cadre/cadre/internal/store"
)

// faultDelay is how long the sender waits after an error from the store.
const faultDelay = time.Second

// Sender posts the deliveries that are due, one at a time for each webhook, so
// that a slow receiver holds up no other. Between them it sleeps.
type Sender struct {
	DB     *store.DB
	Vault  *vault.Vault
	Clock  clock.Clock
	Logger *slog.Logger
	// Transport connects through the network guard.
	Transport http.RoundTripper

	ctx   context.Context // ends when the attempts in flight must be aborted
	abort context.CancelFunc
	alarm chan struct{}
	wg    sync.WaitGroup

	mu sync.Mutex
	// asleep is set in a short command that has added no delivery. It leaves the older ones to a server.
	asleep bool
	// standby is set while another node does the sending.
	standby bool
	// posting holds the webhooks that have an attempt in flight.
	posting map[string]bool
	changed chan struct{} // closed at the next change to the outbox, if anyone waits for one
}

// Start begins to send. With onDemand, it does so only once this process has
// changed the outbox. Call it before the store's first write that may do that.
func (s *Sender) Start(onDemand bool) {
	s.ctx, s.abort = context.WithCancel(context.Background())
	s.alarm, s.posting, s.asleep = make(chan struct{}, 1), map[string]bool{}, onDemand
	s.DB.Listen(func(effects *store.Effects) {
		if effects.Outbox || effects.Missed {
			s.ring()
		}
	})
	s.standby = s.DB.Shared()
	s.wg.Go(s.keepTime)
}

// SetOnDuty says whether this is the one node of a shared database that sends.
func (s *Sender) SetOnDuty(onDuty bool) {
	s.mu.Lock()
	changed := s.standby == onDuty
	s.standby = !onDuty
	s.mu.Unlock()
	if changed {
		s.ring()
	}
}

// Stop sends what is due until ctx ends. The rest stays for the next sender.
func (s *Sender) Stop(ctx context.Context) {
	_ = s.WaitIdle(ctx) // the end of ctx is the signal to go on
	s.abort()
	s.wg.Wait()
}

// WaitIdle returns once no delivery is due or in flight.
func (s *Sender) WaitIdle(ctx context.Context) error {
	for {
		s.mu.Lock()
		if s.changed == nil {
			s.changed = make(chan struct{})
		}
		changed, asleep := s.changed, s.asleep || s.standby
		s.mu.Unlock()
		if asleep {
			return nil
		}
		// A delivery in flight is still pending and due.
		if due, _, err := s.look(ctx); len(due) == 0 || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *Sender) ring() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.asleep = false
	if s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
	select {
	case s.alarm <- struct{}{}:
	default:
	}
}

func (s *Sender) keepTime() {
	for s.ctx.Err() == nil {
		next, err := s.dispatch()
		if err != nil && s.ctx.Err() == nil {
			s.Logger.Log(s.ctx, store.Severity(err), "the webhooks' outbox could not be read; trying again", "error", err)
			next = s.Clock.Now().Add(faultDelay)
		}
		s.sleep(next, s.alarm)
	}
}

// sleep waits until a time, or until it is woken. The zero time means no limit.
func (s *Sender) sleep(until time.Time, alarm <-chan struct{}) {
	var ring <-chan time.Time
	if !until.IsZero() {
		var stop func()
		ring, stop = s.Clock.At(until)
		defer stop()
	}
	select {
	case <-ring:
	case <-alarm:
	case <-s.ctx.Done():
	}
}

// dispatch starts on each webhook that has a delivery due, and returns the time of the next.
func (s *Sender) dispatch() (next time.Time, err error) {
	s.mu.Lock()
	asleep := s.asleep || s.standby
	s.mu.Unlock()
	if asleep {
		return next, nil
	}
	due, next, err := s.look(s.ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, webhookID := range due {
		if !s.posting[webhookID] {
			s.posting[webhookID] = true
			s.wg.Go(func() { s.work(webhookID) })
		}
	}
	return next, err
}

// look returns the webhooks that have a delivery due, and when the first of the others will.
func (s *Sender) look(ctx context.Context) (due []string, next time.Time, err error) {
	err = s.DB.Read(ctx, func(r *store.Reader) error {
		hooks, err := r.Webhooks(everyWebhook)
		for _, hook := range hooks {
			switch d, err := r.NextDelivery(hook.ID); {
			case !hook.Enabled || errors.Is(err, store.ErrNotFound):
			case err != nil:
				return err
			case isDue(d, r.Now):
				due = append(due, hook.ID)
			case next.IsZero() || d.NextAt.Before(next):
				next = d.NextAt
			}
		}
		return err
	})
	return due, next, err
}

// isDue reports whether a delivery should be sent now. A first attempt always is, even if the clock has been
// set back.
func isDue(d store.Delivery, now time.Time) bool { return d.Attempts == 0 || !d.NextAt.After(now) }

func (s *Sender) work(webhookID string) {
	if err := s.attempt(webhookID); err != nil && !errors.Is(err, store.ErrNotFound) && s.ctx.Err() == nil {
		s.Logger.Log(s.ctx, store.Severity(err), "a webhook's delivery could not be read or recorded; trying again", "webhook_id", webhookID, "error", err)
		s.sleep(s.Clock.Now().Add(delays[0]), nil)
	}
	s.mu.Lock()
	delete(s.posting, webhookID)
	s.mu.Unlock()
	s.ring()
}

// attempt reads the delivery afresh, since an earlier attempt may have ended after dispatch looked.
func (s *Sender) attempt(webhookID string) error {
	var hook store.Webhook
	d, err := store.Get(s.ctx, s.DB, func(r *store.Reader) (d store.Delivery, err error) {
		if hook, err = r.Webhook(webhookID); err != nil {
			return d, err
		}
		return r.NextDelivery(webhookID)
	})
	if err != nil || !hook.Enabled || !isDue(d, s.Clock.Now()) {
		return err
	}
	v := s.post(s.ctx, hook, d)
	if v.failure != "" && s.ctx.Err() != nil {
		return s.ctx.Err() // an attempt that a shutdown cut short does not count
	}
	if v.failure != "" {
		s.Logger.Warn("a webhook was not delivered", "webhook_id", webhookID, "delivery_id", d.ID, "attempt", d.Attempts+1, "cause", v.failure)
	}
	return s.DB.WriteUntilSaved(s.ctx, "", func(tx *store.Tx) error { return record(tx, d, v) })
}
