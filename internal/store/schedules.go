package store

import (
	"time"

	"github.com/cadre/cadre/api"
)

// WakeSchedule is the next time of a schedule.
const WakeSchedule WakeKind = "schedule"

// ServerOnly stands in for the run of a wake that only a server fires. A
// command that holds the folder for a moment leaves it as it is.
const ServerOnly = "server"

// Schedule is a schedule's row.
type Schedule struct {
	ID, AgentID string
	Spec        api.Schedule
	NextAt      time.Time
	LastDueAt   time.Time
	LastOutcome api.ScheduleOutcome
	LastError   string
	LastRunID   string
}

const (
	scheduleColumns = "id, agent_id, spec, next_at, last_due_at, last_outcome, last_error, last_run_id"
	selectSchedules = "SELECT " + scheduleColumns + " FROM schedules"
)

func (s *Schedule) fields() []any {
	return []any{&s.ID, &s.AgentID, asJSON{&s.Spec}, asTime{&s.NextAt}, asTime{&s.LastDueAt}, &s.LastOutcome, &s.LastError, &s.LastRunID}
}

// Schedule returns one schedule.
func (r *Reader) Schedule(id string) (Schedule, error) {
	return one(r.conn, (*Schedule).fields, selectSchedules+" WHERE id = ?", id)
}

// Schedules lists those of one agent, or of all if agentID is empty, oldest first.
func (r *Reader) Schedules(agentID string, cursor Cursor) ([]Schedule, error) {
	var f filter
	f.where("agent_id = ?", agentID)
	clauses, args := f.page(cursor, true)
	return all(r.conn, (*Schedule).fields, selectSchedules+clauses, args...)
}

// PutSchedule adds or replaces a schedule, and sets its wake to NextAt.
func (tx *Tx) PutSchedule(s Schedule) error {
	err := tx.conn.exec(insert("schedules", scheduleColumns)+` ON CONFLICT (id) DO UPDATE SET spec = excluded.spec, next_at = excluded.next_at,
		last_due_at = excluded.last_due_at, last_outcome = excluded.last_outcome, last_error = excluded.last_error, last_run_id = excluded.last_run_id`,
		s.fields()...)
	if err == nil {
		err = tx.ClearWake(s.ID, WakeSchedule)
	}
	if err != nil || s.NextAt.IsZero() {
		return err
	}
	return tx.ScheduleWake(Wake{Subject: s.ID, Kind: WakeSchedule, RunID: ServerOnly, At: s.NextAt})
}

// DeleteSchedule removes a schedule and its wake.
func (tx *Tx) DeleteSchedule(id string) error {
	if err := tx.ClearWake(id, WakeSchedule); err != nil {
		return err
	}
	return tx.conn.exec("DELETE FROM schedules WHERE id = ?", id)
}

// RunLive reports whether a run is busy, or has a session that waits to go on.
func (r *Reader) RunLive(runID string) (bool, error) {
	if busy, err := r.Busy(runID); busy || err != nil {
		return busy, err
	}
	return one(r.conn, scalar[bool], "SELECT EXISTS (SELECT 1 FROM sessions WHERE run_id = ? AND ended_at IS NULL)", runID)
}
