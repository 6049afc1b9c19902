package store

import (
	"time"

	"github.com/cadre/cadre/internal/rules/session"
)

// WakeKind says what happens when a wake falls due.
type WakeKind string

// The kinds. Package session describes those that its steps set.
const (
	WakeRetry  WakeKind = session.WakeRetry
	WakeReview WakeKind = session.WakeReview
	WakeCancel WakeKind = session.WakeCancel
	WakeNews   WakeKind = session.WakeNews
	WakeSweep  WakeKind = session.WakeSweep
	WakeFeed   WakeKind = session.WakeFeed
	// WakeTick is a sweep that also reports a board's news.
	WakeTick WakeKind = "tick"
)

// Wake is a durable alarm. A subject has at most one of each kind for each run.
type Wake struct {
	Subject string // a session or a board
	Kind    WakeKind
	// RunID is the run that is not quiet until the wake has fired.
	RunID string
	At    time.Time
}

func (w *Wake) fields() []any { return []any{&w.Subject, &w.Kind, &w.RunID, asTime{&w.At}} }

// ScheduleWake sets an alarm. If it is set already, the earlier time stays.
func (tx *Tx) ScheduleWake(w Wake) error {
	tx.effects.Woken = append(tx.effects.Woken, w.RunID)
	return tx.conn.exec(`INSERT INTO wakes (subject_id, kind, run_id, wake_at) VALUES (?, ?, ?, ?)
		ON CONFLICT (subject_id, kind, run_id) DO UPDATE SET wake_at = excluded.wake_at WHERE excluded.wake_at < wakes.wake_at`,
		w.fields()...)
}

// TakeWake removes an alarm if it is set and due, and reports whether it was.
func (tx *Tx) TakeWake(w Wake) (bool, error) {
	tx.effects.Runs = append(tx.effects.Runs, w.RunID)
	return orZero(one(tx.conn, scalar[bool], "DELETE FROM wakes WHERE subject_id = ? AND kind = ? AND run_id = ? AND wake_at <= ? RETURNING TRUE",
		w.Subject, w.Kind, w.RunID, asTime{&tx.Now}))
}

// ClearWake removes a session's alarm of one kind, if it has one.
func (tx *Tx) ClearWake(sessionID string, kind WakeKind) error {
	return tx.conn.exec("DELETE FROM wakes WHERE subject_id = ? AND kind = ?", sessionID, kind)
}

// AwaitsRetry reports whether a session has a WakeRetry.
func (r *Reader) AwaitsRetry(sessionID string) (bool, error) {
	return recallOne(r.conn, scalar[bool], "SELECT EXISTS (SELECT 1 FROM wakes WHERE subject_id = ? AND kind = ?)", sessionID, WakeRetry)
}

// NextWakes returns the earliest alarms: of one run, or of all if runID is empty.
func (r *Reader) NextWakes(runID string, limit int) ([]Wake, error) {
	const query = "SELECT subject_id, kind, run_id, wake_at FROM wakes"
	if runID == "" {
		return all(r.conn, (*Wake).fields, query+" ORDER BY wake_at LIMIT ?", limit)
	}
	return all(r.conn, (*Wake).fields, query+" WHERE run_id = ? ORDER BY wake_at LIMIT ?", runID, limit)
}

func instant(t *time.Time) []any { return []any{asTime{t}} }
