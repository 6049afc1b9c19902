package store

import "github.com/cadre/cadre/api"

// SessionCount counts the sessions that are in one state.
type SessionCount struct {
	Status     api.SessionStatus
	StopReason api.StopReason
	Sessions   int64
}

// CountUnfinishedSessions reads only the sessions that have work left, however many have ended.
func (r *Reader) CountUnfinishedSessions() ([]SessionCount, error) {
	return all(r.conn, func(c *SessionCount) []any { return []any{&c.Status, &c.StopReason, &c.Sessions} },
		"SELECT status, stop_reason, COUNT(*) FROM sessions WHERE ended_at IS NULL GROUP BY status, stop_reason")
}
