package store

import (
	"github.com/cadre/cadre/internal/rules/team"
	"github.com/cadre/cadre/internal/store/internal/stmt"
)

const selectThreads = `SELECT a.ordinal, a.child_id, a.member, COALESCE(s.agent_name, ''), a.task, a.state <> 'open', a.state = 'delivered',
	a.question, a.stale, COALESCE(s.stop_reason, '') FROM assignments a LEFT JOIN sessions s ON s.id = a.child_id WHERE a.owner_id = ?`

func threadFields(t *team.Thread) []any {
	return []any{&t.Ordinal, &t.SessionID, &t.Member, &t.AgentName, &t.Task, &t.Resolved, &t.Delivered, &t.Question, &t.Stale, &t.StopReason}
}

// Threads returns an owner's undelivered assignments, in the order sent.
func (r *Reader) Threads(ownerID string) ([]team.Thread, error) {
	return r.threads(selectThreads+" AND a.state <> 'delivered' ORDER BY a.ordinal", ownerID)
}

// AllThreads is Threads with the delivered ones too, and without graders.
func (r *Reader) AllThreads(ownerID string) ([]team.Thread, error) {
	return r.threads(selectThreads+" AND a.task <> ? ORDER BY a.ordinal", ownerID, GradingTask)
}

// threads leaves new sessions unsaved, since their workers are about to change them.
func (r *Reader) threads(query string, args ...any) ([]team.Thread, error) {
	threads, err := stmt.All(sessionRows.Lagging(r.conn.Conn), threadFields, query, args...)
	for i, thread := range threads {
		if child := sessionRows.Unsaved(r.conn.Conn, thread.SessionID); child != nil {
			threads[i].AgentName, threads[i].StopReason = child.AgentName, child.StopReason
		}
	}
	return threads, err
}
