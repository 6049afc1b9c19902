package store

import (
	"math"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/store/internal/packed"
)

// usualEvents is how many a step logs.
const usualEvents = 6

// AppendEvent adds to the log, and gives the event its id. Listeners hear of it after the commit.
func (tx *Tx) AppendEvent(e TreeEvent) {
	e.ID = packed.EventID(e.RootID, e.TreeSeq, e.CreatedAt)
	if tx.effects.Events == nil {
		tx.effects.Events = make([]TreeEvent, 0, usualEvents)
	}
	tx.effects.Events = append(tx.effects.Events, e)
	pending := tx.conn.toPack()
	pending.events = tx.effects.Events[len(tx.effects.Events)-len(pending.events)-1:]
}

// events returns up to limit events that keep accepts, from the rows of event_log that
// some clauses select. A row holds several, and has the seq and tree_seq of its last.
// keep must not look at an event's data.
func (c *conn) events(limit int, keep func(api.Event) bool, clauses string, args ...any) (events []api.Event, err error) {
	err = c.texts.ScanEvents(clauses, args, func(e api.Event) bool {
		if len(events) < limit && keep(e) {
			events = append(events, e)
		}
		return len(events) < limit
	})
	if err != nil {
		return nil, err
	}
	return events, c.texts.UnpackEvents(events)
}

// Events returns a session's events that follow a seq.
func (r *Reader) Events(sessionID string, afterSeq int64, limit int) ([]api.Event, error) {
	return r.conn.events(limit, func(e api.Event) bool { return e.Seq > afterSeq },
		"WHERE session_id = ? AND seq > ? ORDER BY seq LIMIT ?", sessionID, afterSeq, limit)
}

// TreeEvents returns the events of a session and its descendants that follow a tree_seq.
func (r *Reader) TreeEvents(s *Session, afterTreeSeq int64, limit int) ([]api.Event, error) {
	const where = "WHERE root_id = ? AND tree_seq > ?"
	follows := func(e api.Event) bool { return e.TreeSeq > afterTreeSeq }
	if !s.IsThread() {
		return r.conn.events(limit, follows, where+" ORDER BY tree_seq LIMIT ?", s.ID, afterTreeSeq, limit)
	}
	// A tree is at most two levels deep, so a thread's descendants are its children.
	return r.conn.events(limit, follows,
		where+" AND (session_id = ? OR session_id IN (SELECT child_id FROM assignments WHERE owner_id = ?)) ORDER BY tree_seq LIMIT ?",
		s.RootID, afterTreeSeq, s.ID, s.ID, limit)
}

// StartsAndStops returns the session.running and session.idle events of a run's
// oldest sessions, in order for each.
func (r *Reader) StartsAndStops(runID string, sessions int) ([]api.Event, error) {
	return r.conn.events(math.MaxInt, func(e api.Event) bool { return e.Type == api.EventSessionRunning || e.Type == api.EventSessionIdle },
		"WHERE session_id IN (SELECT id FROM sessions WHERE run_id = ? ORDER BY id LIMIT ?) ORDER BY session_id, seq", runID, sessions)
}

// ToolResultEvent returns the tool.result event of a call in a tree, or ErrNotFound.
// It reads the log backwards, since a result that is posted twice is a recent one.
func (r *Reader) ToolResultEvent(rootID, callID string) (api.Event, error) {
	const rowsAtOnce = 256
	for before := int64(math.MaxInt64); before > 1; {
		oldest := before
		results, err := r.conn.events(math.MaxInt, func(e api.Event) bool {
			oldest = min(oldest, e.TreeSeq)
			return e.Type == api.EventToolResult
		}, "WHERE root_id = ? AND tree_seq < ? ORDER BY tree_seq DESC LIMIT ?", rootID, before, rowsAtOnce)
		if err != nil {
			return api.Event{}, err
		}
		for _, event := range results {
			if posted, _ := api.DataOf[api.ToolResultPosted](event); posted.ToolCallID == callID {
				return event, nil
			}
		}
		if oldest == before {
			break
		}
		before = oldest
	}
	return api.Event{}, ErrNotFound
}
