package store

import (
	"github.com/cadre/cadre/internal/rules/session"
	"github.com/cadre/cadre/internal/store/internal/memo"
)

var inboxes = &memo.List[string]{Query: "SELECT body FROM inbox WHERE session_id = ? ORDER BY ordinal", Fields: scalar[string]}

// AppendInput adds to the end of an inbox.
func (tx *Tx) AppendInput(sessionID string, ordinal int, input session.Message) error {
	body, err := tx.conn.pack(sessionID, input)
	if err != nil {
		return err
	}
	return inboxes.Exec(tx.conn.Conn, sessionID, func(bodies []string) []string { return append(bodies, body) },
		"INSERT INTO inbox (session_id, ordinal, body) VALUES (?, ?, ?)", sessionID, ordinal, body)
}

// TakeInputs empties an inbox, and returns what it held in the order sent.
func (tx *Tx) TakeInputs(sessionID string) ([]session.Message, error) {
	inputs, err := tx.UnreadInputs(sessionID)
	if err != nil {
		return nil, err
	}
	return inputs, inboxes.Exec(tx.conn.Conn, sessionID, func([]string) []string { return nil }, "DELETE FROM inbox WHERE session_id = ?", sessionID)
}

// UnreadInputs returns what a session's inbox holds, in the order sent.
func (r *Reader) UnreadInputs(sessionID string) ([]session.Message, error) {
	bodies, err := inboxes.Peek(r.conn.Conn, sessionID)
	if err != nil {
		return nil, err
	}
	return unpack[session.Message](r.conn, sessionID, bodies)
}
