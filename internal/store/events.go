package store

import "github.com/cadre/cadre/api"

const eventColumns = "id, seq, tree_seq, type, session_id, data, created_at"

var insertEvent = insert("events", eventColumns+", root_id")

func eventFields(e *api.Event) []any {
	return []any{&e.ID, &e.Seq, &e.TreeSeq, &e.Type, &e.SessionID, (*[]byte)(&e.Data), asTime{&e.CreatedAt}}
}

// AppendEvent adds to the log. Listeners hear of it after the commit.
func (tx *Tx) AppendEvent(e TreeEvent) error {
	tx.effects.Events = append(tx.effects.Events, e)
	return tx.conn.exec(insertEvent, e.ID, e.Seq, e.TreeSeq, e.Type, e.SessionID, string(e.Data), asTime{&e.CreatedAt}, e.RootID)
}

// Events returns a session's events that follow a seq.
func (r *Reader) Events(sessionID string, afterSeq int64, limit int) ([]api.Event, error) {
	return all(r.conn, eventFields,
		"SELECT "+eventColumns+" FROM events WHERE session_id = ? AND seq > ? ORDER BY seq LIMIT ?", sessionID, afterSeq, limit)
}

// TreeEvents returns the events of a session and its descendants that follow a tree_seq.
func (r *Reader) TreeEvents(s *Session, afterTreeSeq int64, limit int) ([]api.Event, error) {
	const query = "SELECT " + eventColumns + " FROM events WHERE root_id = ? AND tree_seq > ?"
	if !s.IsThread() {
		return all(r.conn, eventFields, query+" ORDER BY tree_seq LIMIT ?", s.ID, afterTreeSeq, limit)
	}
	// A tree is at most two levels deep, so a thread's descendants are its children.
	return all(r.conn, eventFields,
		query+" AND (session_id = ? OR session_id IN (SELECT child_id FROM assignments WHERE owner_id = ?)) ORDER BY tree_seq LIMIT ?",
		s.RootID, afterTreeSeq, s.ID, s.ID, limit)
}
