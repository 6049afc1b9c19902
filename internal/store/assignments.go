package store

import "github.com/cadre/cadre/internal/team"

// Assignment ties a child session to the owner that waits for its one result.
// Its row goes from open to resolved to delivered.
type Assignment struct {
	OwnerID    string
	Ordinal    int
	ChildID    string
	RootID     string
	Member     string // the name by which the owner addressed the child
	ToolCallID string
}

const assignmentColumns = "owner_id, ordinal, child_id, root_id, member, tool_call_id"

func (a *Assignment) fields() []any {
	return []any{&a.OwnerID, &a.Ordinal, &a.ChildID, &a.RootID, &a.Member, &a.ToolCallID}
}

// InsertAssignment adds an open assignment.
func (tx *Tx) InsertAssignment(a Assignment) error {
	return tx.conn.exec("INSERT INTO assignments ("+assignmentColumns+", state) VALUES (?, ?, ?, ?, ?, ?, 'open')", a.fields()...)
}

// OpenAssignment returns the assignment that a child has yet to resolve.
func (r *Reader) OpenAssignment(child *Session) (Assignment, error) {
	return one(r.conn, (*Assignment).fields,
		"SELECT "+assignmentColumns+" FROM assignments WHERE root_id = ? AND child_id = ? AND state = 'open'", child.RootID, child.ID)
}

// CountOpenAssignments counts a tree's unresolved assignments.
func (r *Reader) CountOpenAssignments(rootID string) (int, error) {
	return one(r.conn, scalar[int], "SELECT COUNT(*) FROM assignments WHERE root_id = ? AND state = 'open'", rootID)
}

// ResolveAssignment records the result of an open assignment.
func (tx *Tx) ResolveAssignment(a Assignment, result team.Result) error {
	return tx.conn.exec("UPDATE assignments SET state = 'resolved', result = ? WHERE owner_id = ? AND ordinal = ?",
		asJSON{result}, a.OwnerID, a.Ordinal)
}

// DeliverAssignment hands over a resolved assignment's result. A second try is ErrNotFound.
func (tx *Tx) DeliverAssignment(ownerID string, ordinal int) (team.Result, error) {
	return one(tx.conn, document[team.Result],
		"UPDATE assignments SET state = 'delivered' WHERE owner_id = ? AND ordinal = ? AND state = 'resolved' RETURNING result",
		ownerID, ordinal)
}

// Threads returns an owner's undelivered assignments, in the order sent.
func (r *Reader) Threads(ownerID string) ([]team.Thread, error) {
	fields := func(t *team.Thread) []any {
		return []any{&t.Ordinal, &t.SessionID, &t.Member, &t.AgentName, &t.Resolved, &t.StopReason}
	}
	return all(r.conn, fields, `SELECT a.ordinal, a.child_id, a.member, s.agent_name, a.state = 'resolved', s.stop_reason
		FROM assignments a JOIN sessions s ON s.id = a.child_id
		WHERE a.owner_id = ? AND a.state <> 'delivered' ORDER BY a.ordinal`, ownerID)
}
