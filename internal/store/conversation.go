package store

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"unicode/utf8"

	"github.com/cadre/cadre/internal/base/plainjson"
	"github.com/cadre/cadre/internal/model"
)

// Messages returns a session's conversation from an ordinal on.
func (r *Reader) Messages(sessionID string, from int) ([]model.Message, error) {
	return allPacked[model.Message](r.conn, sessionID,
		"SELECT body FROM messages WHERE session_id = ? AND ordinal >= ? ORDER BY ordinal", sessionID, from)
}

// Conversation is Messages for a session that is up to date.
func (tx *Tx) Conversation(s *Session, from int) (messages []model.Message, err error) {
	for ordinal := from; ordinal < s.Messages; ordinal++ {
		message, ok := tx.conn.appended[messageKey{s.ID, ordinal}]
		if !ok {
			return tx.Messages(s.ID, from)
		}
		messages = append(messages, *message)
	}
	return messages, nil
}

// Message returns one message of a session's conversation.
func (r *Reader) Message(sessionID string, ordinal int) (model.Message, error) {
	if message, ok := r.conn.appended[messageKey{sessionID, ordinal}]; ok {
		return *message, nil
	}
	return onePacked[model.Message](r.conn, sessionID, "SELECT body FROM messages WHERE session_id = ? AND ordinal = ?", sessionID, ordinal)
}

type messageKey struct {
	sessionID string
	ordinal   int
}

// readsBackAsIs reports whether storing leaves every byte of a message alone.
// JSON mends text that is not UTF-8, compacts raw data, and leaves out an image's bytes.
func readsBackAsIs(m model.Message) bool {
	valid := utf8.ValidString
	return m.Native == nil && m.Images == nil && valid(m.Text) && valid(m.CallID) &&
		!slices.ContainsFunc(m.Calls, func(c model.ToolCall) bool { return !valid(c.ID) || !valid(c.Name) || !valid(c.Args) })
}

// LastReply returns the model's last words in a session, or "". A reply that took
// several calls, each going on from the last, is returned whole.
func (r *Reader) LastReply(s *Session) (words string, err error) {
	for ordinal := s.LastReply; ordinal > 0 && err == nil; {
		var message model.Message
		message, err = r.Message(s.ID, ordinal)
		words, ordinal = message.Text+words, message.Continues
	}
	return words, err
}

// AppendMessage adds to a conversation.
func (tx *Tx) AppendMessage(s *Session, ordinal int, message model.Message) {
	c, m := tx.conn, &appendedMessage{messageKey{s.ID, ordinal}, message}
	m.Calls = append([]model.ToolCall(nil), m.Calls...)
	c.texts.NoteRun(s.ID, s.RunID)
	pending := c.toPack()
	pending.messages = append(pending.messages, m)
	if readsBackAsIs(message) {
		if c.appended == nil {
			c.appended = map[messageKey]*model.Message{}
		}
		c.appended[m.messageKey] = &m.Message
	}
}

// PutSetup stores a setup once, however many sessions share it, and returns its id.
func (tx *Tx) PutSetup(setup any) (string, error) {
	body, err := plainjson.Marshal(setup)
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(body)
	id := hex.EncodeToString(sum[:16])
	tx.conn.lastSetup.id, tx.conn.lastSetup.body = id, body
	inUse, err := recallOne(tx.conn, scalar[bool], "SELECT EXISTS (SELECT 1 FROM setups WHERE id = ?1) AND NOT EXISTS (SELECT 1 FROM unused_setups WHERE id = ?1)", id)
	if inUse || err != nil {
		return id, err
	}
	if err := tx.conn.exec("DELETE FROM unused_setups WHERE id = ?", id); err != nil {
		return "", err
	}
	return id, tx.conn.execLast("INSERT INTO setups (id, body) VALUES (?, ?) ON CONFLICT (id) DO NOTHING", id, string(body))
}

// Setup decodes what PutSetup stored.
func (r *Reader) Setup(id string, setup any) error {
	if last := r.conn.lastSetup; last.id == id {
		return json.Unmarshal(last.body, setup)
	}
	body, err := one(r.conn, scalar[[]byte], "SELECT body FROM setups WHERE id = ?", id)
	if err != nil {
		return err
	}
	return json.Unmarshal(body, setup)
}
