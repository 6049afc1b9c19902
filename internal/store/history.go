package store

import (
	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/store/internal/memo"
	"github.com/cadre/cadre/internal/store/internal/stmt"
)

// unpacked has the messages and events of a transaction that are yet to be packed. The embedded
// database's writer leaves that to another core once the transaction has ended, and with it the compression of all its texts.
type unpacked struct {
	task     *memo.Task
	messages []*appendedMessage
	events   []TreeEvent
}

type appendedMessage struct {
	messageKey
	model.Message
}

// toPack returns what is to be packed, for the caller to add to.
func (c *conn) toPack() *unpacked {
	if c.unpacked.task == nil {
		c.unpacked.task = c.Later(c.packHistory, "texts", "messages", "event_log")
	}
	return &c.unpacked
}

// packHistory takes the messages first, since events repeat their texts.
func (c *conn) packHistory(rows stmt.Conn) error {
	pending := c.unpacked
	c.unpacked, c.texts.Conn = unpacked{}, rows
	defer func() { c.texts.Conn = c.Conn }()
	for _, m := range pending.messages {
		body, err := c.takeTexts(m.sessionID, &m.Message)
		if err == nil {
			err = rows.Exec("INSERT INTO messages (session_id, ordinal, body) VALUES (?, ?, ?)", m.sessionID, m.ordinal, body)
		}
		if err != nil {
			return err
		}
	}
	events := make([]api.Event, 0, len(pending.events))
	for i, e := range pending.events {
		c.texts.NoteRun(e.SessionID, e.RunID)
		e.ID = "" // which need not be stored
		if events = append(events, e.Event); i+1 < len(pending.events) && pending.events[i+1].RootID == e.RootID {
			continue
		}
		if err := c.texts.WriteEvents(e.RootID, events); err != nil {
			return err
		}
		events = events[:0]
	}
	return c.texts.Save()
}
