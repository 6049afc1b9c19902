package store

// AllAgents lists agents, deleted or not, newest first.
func (r *Reader) AllAgents(cursor Cursor) ([]Agent, error) {
	var f filter
	clauses, args := f.page(cursor, false)
	return all(r.conn, (*Agent).fields, selectAgents+clauses, args...)
}

// RootSessions lists the sessions that are no threads: those of one agent, or all if agentID is empty.
func (r *Reader) RootSessions(agentID string, cursor Cursor, oldestFirst bool) ([]Session, error) {
	f := filter{conditions: []string{"parent_id = ''"}}
	f.where("agent_id = ?", agentID)
	clauses, args := f.page(cursor, oldestFirst)
	return all(r.conn, sessionFields, selectSessions+clauses, args...)
}

// TreeSessions lists a root and all the sessions below it, oldest first.
func (r *Reader) TreeSessions(root *Session, cursor Cursor) ([]Session, error) {
	f := filter{conditions: []string{"run_id = ?", "root_id = ?"}, args: []any{root.RunID, root.ID}}
	clauses, args := f.page(cursor, true)
	return all(r.conn, sessionFields, selectSessions+clauses, args...)
}

// RelabelSession saves a session's title and options, which UpdateSession does not write. Call it after each change to them.
func (tx *Tx) RelabelSession(s *Session) error {
	return tx.conn.exec("UPDATE sessions SET title = ?, options = ? WHERE id = ?", s.Title, asJSON{&s.Options}, s.ID)
}
