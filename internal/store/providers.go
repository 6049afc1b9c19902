package store

import (
	"time"

	"github.com/cadre/cadre/api"
)

// Queue is what has been learnt of how many calls a provider takes at once on
// one key. The zero value sets no limit. It is stored as JSON.
type Queue struct {
	Width int `json:"width"`
	// Replies counts the prompt ones since Width last changed.
	Replies int `json:"replies,omitempty"`
	// Cuts counts the times that Width was lowered, the last of them at CutAt.
	Cuts    int       `json:"cuts,omitempty"`
	CutAt   time.Time `json:"cut_at,omitzero"`
	SavedAt time.Time `json:"saved_at"`
}

// Queue returns a provider's queue.
func (r *Reader) Queue(id string) (Queue, error) {
	r.conn.watch(id)
	return orZero(recallOne(r.conn, document[Queue], "SELECT state FROM provider_queues WHERE id = ?", id))
}

// PutQueue saves a provider's queue.
func (tx *Tx) PutQueue(id string, q Queue) error {
	if q.Width == 0 {
		return tx.conn.exec("DELETE FROM provider_queues WHERE id = ?", id)
	}
	q.SavedAt = tx.Now
	return tx.conn.exec("INSERT INTO provider_queues (id, state) VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET state = excluded.state", id, asJSON{q})
}

// CallsInFlight counts a queue's open holds, and keeps other transactions from changing that.
func (tx *Tx) CallsInFlight(queueID string) (int, error) {
	if err := tx.Lock(queueID); err != nil {
		return 0, err
	}
	return one(tx.conn, scalar[int], "SELECT COUNT(*) FROM ledger WHERE state = 'held' AND queue_id = ?", queueID)
}

// OfferRoom tells those that wait in a queue that it has room for n more calls.
func (tx *Tx) OfferRoom(queueID string, n int) error {
	tx.effects.Released = append(tx.effects.Released, queueID)
	return tx.CallNext(queueID, n)
}

// Cooldown is a provider's request to leave a model alone on one key.
type Cooldown struct {
	EndsAt time.Time
	// TriedAt is when a call was last refused, or sent in spite of it.
	TriedAt time.Time
}

func (c *Cooldown) fields() []any { return []any{asTime{&c.EndsAt}, asTime{&c.TriedAt}} }

// Cooldown returns the last cooldown under a name, or the zero value.
func (r *Reader) Cooldown(name string) (Cooldown, error) {
	return orZero(recallOne(r.conn, (*Cooldown).fields, "SELECT ends_at, tried_at FROM cooldowns WHERE model = ?", name))
}

// SetCooldown has the cooldown under a name end at a time, and notes that it was tried now.
func (tx *Tx) SetCooldown(name string, endsAt time.Time) error {
	return tx.conn.exec(`INSERT INTO cooldowns (model, ends_at, tried_at) VALUES (?, ?, ?)
		ON CONFLICT (model) DO UPDATE SET ends_at = excluded.ends_at, tried_at = excluded.tried_at`, name, asTime{&endsAt}, asTime{&tx.Now})
}

// ReplyFilter narrows LastReplyAt. An empty field matches all.
type ReplyFilter struct{ QueueID, ModelID string }

// LastReplyAt returns when a run made its latest model call that used any tokens, or the zero time.
func (r *Reader) LastReplyAt(runID string, match ReplyFilter) (time.Time, error) {
	return orZero(one(r.conn, instant, `SELECT created_at FROM ledger WHERE run_id = ?1 AND tokens NOT IN ('{}', ?2)
		AND (queue_id = ?3 OR ?3 = '') AND (item = ?4 OR ?4 = '') ORDER BY id DESC LIMIT 1`,
		runID, asJSON{api.TokenUsage{}}, match.QueueID, match.ModelID))
}

// AbandonedOutage returns the start of an outage on which a session of a run has stopped, or the zero time.
func (r *Reader) AbandonedOutage(runID string) (time.Time, error) {
	ids, err := all(r.conn, scalar[string], "SELECT id FROM sessions WHERE run_id = ? AND ended_at IS NULL AND stop_reason = 'awaiting_input'", runID)
	for _, id := range ids {
		s, err := r.Session(id)
		if err != nil {
			return time.Time{}, err
		}
		if since := s.Turn.Outage.Since; !since.IsZero() {
			return since, nil
		}
	}
	return time.Time{}, err
}
