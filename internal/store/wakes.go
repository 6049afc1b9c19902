package store

import "time"

// WakeKind says what happens when a wake falls due.
type WakeKind string

const (
	// WakeRetry lets a queued session be taken again.
	WakeRetry WakeKind = "retry"
	// WakeReview brings a root's tree in line with its run and its caps.
	WakeReview WakeKind = "review"
)

// Wake is a durable alarm. A session has at most one of each kind.
type Wake struct {
	Ref
	Kind WakeKind
	At   time.Time
}

func (w *Wake) fields() []any { return []any{&w.SessionID, &w.RunID, &w.Kind, asTime{&w.At}} }

// ScheduleWake sets an alarm. Of two for one session and kind, the earlier stays.
func (tx *Tx) ScheduleWake(w Wake) error {
	tx.effects.Woken = append(tx.effects.Woken, w.RunID)
	return tx.conn.exec(`INSERT INTO wakes (session_id, run_id, kind, wake_at) VALUES (?, ?, ?, ?)
		ON CONFLICT (session_id, kind) DO UPDATE SET wake_at = excluded.wake_at WHERE excluded.wake_at < wakes.wake_at`,
		w.fields()...)
}

// ClearWake removes an alarm, if it is set.
func (tx *Tx) ClearWake(s *Session, kind WakeKind) error {
	tx.effects.Runs = append(tx.effects.Runs, s.RunID)
	return tx.conn.exec("DELETE FROM wakes WHERE session_id = ? AND kind = ?", s.ID, kind)
}

// WakeAt returns the time of an alarm, or the zero time.
func (r *Reader) WakeAt(sessionID string, kind WakeKind) (time.Time, error) {
	return orZero(one(r.conn, instant, "SELECT wake_at FROM wakes WHERE session_id = ? AND kind = ?", sessionID, kind))
}

// NextWakes returns the earliest alarms: of one run, or of all if runID is empty.
func (r *Reader) NextWakes(runID string, limit int) ([]Wake, error) {
	const query = "SELECT session_id, run_id, kind, wake_at FROM wakes"
	if runID == "" {
		return all(r.conn, (*Wake).fields, query+" ORDER BY wake_at LIMIT ?", limit)
	}
	return all(r.conn, (*Wake).fields, query+" WHERE run_id = ? ORDER BY wake_at LIMIT ?", runID, limit)
}

// ExtendCooldown keeps every session from calling a model before a time.
func (tx *Tx) ExtendCooldown(modelID string, until time.Time) error {
	return tx.conn.exec(`INSERT INTO cooldowns (model, ends_at) VALUES (?, ?)
		ON CONFLICT (model) DO UPDATE SET ends_at = excluded.ends_at WHERE excluded.ends_at > cooldowns.ends_at`,
		modelID, asTime{&until})
}

// Cooldown returns the end of a model's last cooldown, or the zero time.
func (r *Reader) Cooldown(modelID string) (time.Time, error) {
	return orZero(one(r.conn, instant, "SELECT ends_at FROM cooldowns WHERE model = ?", modelID))
}

func instant(t *time.Time) []any { return []any{asTime{t}} }
