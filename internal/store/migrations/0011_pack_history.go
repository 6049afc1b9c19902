package migrations

import (
	"bytes"
	"context"
	"math"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/store/internal/packed"
	"github.com/cadre/cadre/internal/store/internal/stmt"
)

const (
	// eventsAtOnce ends a transaction at the tree that reaches it.
	eventsAtOnce = 20_000
	// rowsAtOnce bounds those in memory.
	rowsAtOnce = 256
)

// packHistory moves the table events to event_log, and the long strings of
// conversations and results to texts. A tree is done once it has no row in events.
func packHistory(ctx context.Context, transact Transact) (err error) {
	for done := false; !done && err == nil; {
		err = transact(func(c stmt.Conn) error {
			for moved := 0; moved < eventsAtOnce; {
				rootID, err := stmt.OrZero(stmt.One(c, stmt.Scalar[string], "SELECT root_id FROM events ORDER BY root_id LIMIT 1"))
				if done = rootID == ""; done || err != nil {
					return err
				}
				events, err := packTree(&packed.Texts{Conn: c}, rootID)
				if err != nil {
					return err
				}
				moved += events
			}
			return ctx.Err()
		})
	}
	return err
}

func packTree(texts *packed.Texts, rootID string) (moved int, err error) {
	c := texts.Conn
	sessionIDs, err := stmt.All(c, stmt.Scalar[string], "SELECT DISTINCT session_id FROM events WHERE root_id = ?", rootID)
	for i := 0; i < len(sessionIDs) && err == nil; i++ {
		if err = packColumn(texts, "messages", "session_id", "body", sessionIDs[i]); err == nil {
			err = packColumn(texts, "assignments", "owner_id", "result", sessionIDs[i])
		}
	}
	fields := func(e *api.Event) []any {
		return []any{&e.ID, &e.Seq, &e.TreeSeq, &e.Type, &e.SessionID, (*[]byte)(&e.Data), stmt.Time{T: &e.CreatedAt}}
	}
	for err == nil {
		var events []api.Event
		events, err = stmt.All(c, fields, "SELECT id, seq, tree_seq, type, session_id, data, created_at FROM events WHERE root_id = ? ORDER BY tree_seq LIMIT ?", rootID, rowsAtOnce)
		if len(events) == 0 {
			break
		}
		// The old rows go first, so that the new ones take their pages.
		if err = c.Exec("DELETE FROM events WHERE root_id = ? AND tree_seq <= ?", rootID, events[len(events)-1].TreeSeq); err == nil {
			err = texts.WriteEvents(rootID, events)
		}
		if err == nil {
			err = texts.Save()
		}
		moved += len(events)
	}
	return moved, err
}

// packColumn packs the documents of a session, in a table whose key is that and an ordinal.
func packColumn(texts *packed.Texts, table, key, column, sessionID string) error {
	type row struct {
		ordinal int64
		doc     []byte
	}
	for after := int64(math.MinInt64); ; {
		rows, err := stmt.All(texts.Conn, func(r *row) []any { return []any{&r.ordinal, &r.doc} },
			"SELECT ordinal, "+column+" FROM "+table+" WHERE "+key+" = ? AND ordinal > ? ORDER BY ordinal LIMIT ?", sessionID, after, rowsAtOnce)
		if err != nil || len(rows) == 0 {
			return err
		}
		for _, r := range rows {
			doc, err := texts.Pack(packed.Doc{SessionID: sessionID, JSON: r.doc})
			if err == nil && !bytes.Equal(doc, r.doc) {
				err = texts.Conn.Exec("UPDATE "+table+" SET "+column+" = ? WHERE "+key+" = ? AND ordinal = ?", string(doc), sessionID, r.ordinal)
			}
			if err != nil {
				return err
			}
			after = r.ordinal
		}
		if err := texts.Save(); err != nil {
			return err
		}
	}
}
