package store

// Checkpoint is an agent CLI's own record of a session's conversation.
type Checkpoint struct {
	// Conversation is the CLI's name for it, and Files an archive of its files.
	Conversation string
	Files        []byte
	// It covers the session's messages before the ordinal Through, less those in Untold.
	Through int
	Untold  []int
}

// Checkpoint returns a session's checkpoint.
func (r *Reader) Checkpoint(sessionID string) (Checkpoint, error) {
	return one(r.conn, func(c *Checkpoint) []any { return []any{&c.Conversation, &c.Files, &c.Through, asJSON{&c.Untold}} },
		"SELECT conversation, files, through, untold FROM checkpoints WHERE session_id = ?", sessionID)
}

// PutCheckpoint replaces a session's checkpoint, unless that covers more.
func (tx *Tx) PutCheckpoint(sessionID string, c Checkpoint) error {
	return tx.conn.exec(`INSERT INTO checkpoints (session_id, conversation, files, through, untold) VALUES (?, ?, ?, ?, ?)
		ON CONFLICT (session_id) DO UPDATE SET conversation = excluded.conversation, files = excluded.files, through = excluded.through, untold = excluded.untold
		WHERE checkpoints.through <= excluded.through`, sessionID, c.Conversation, c.Files, c.Through, asJSON{c.Untold})
}

// DeleteCheckpoint forgets a session's checkpoint.
func (tx *Tx) DeleteCheckpoint(sessionID string) error {
	return tx.conn.exec("DELETE FROM checkpoints WHERE session_id = ?", sessionID)
}
