package store

import (
	"context"

	"github.com/cadre/cadre/internal/store/internal/memo"
)

// TreeHead is the row that stands for a whole tree.
type TreeHead struct {
	RootID  string
	LastSeq int64
}

var treeRows = memo.NewTable("trees", "root_id", "last_seq", (*TreeHead).fields, func(*TreeHead) bool { return true })

func (h *TreeHead) fields() []any { return []any{&h.RootID, &h.LastSeq} }

const lockTree = "SELECT root_id, last_seq FROM trees WHERE root_id = (SELECT root_id FROM sessions WHERE id = ?) FOR UPDATE"

// LockTree returns a session and its tree, and keeps other transactions out of that until this one ends.
func (tx *Tx) LockTree(sessionID string) (*Session, TreeHead, error) {
	if tx.conn.sites != nil {
		return tx.lockSharedTree(sessionID)
	}
	s, err := tx.Session(sessionID) // the one writer needs no lock
	if err != nil {
		return nil, TreeHead{}, err
	}
	head, err := memo.One(tx.conn.Conn, (*TreeHead).fields, treeRows.Row(s.RootID))
	return s, head, err
}

func (tx *Tx) lockSharedTree(sessionID string) (*Session, TreeHead, error) {
	c, first := tx.conn, tx.stepping == nil
	c.Forget() // what was read before the lock may have changed since
	reads := []memo.Read{{Query: lockTree, Key: sessionID}, sessionRows.Row(sessionID)}
	known := c.habits.of(sessionID)
	if first && known.rootID != "" {
		tx.stepping, reads = &known, append(reads, c.habits.guess(known)...)
	}
	if err := c.Expect(reads...); err != nil {
		return nil, TreeHead{}, err
	}
	head, err := recallOne(c, (*TreeHead).fields, lockTree, sessionID)
	if err != nil {
		return nil, head, err
	}
	s, err := tx.Session(sessionID)
	return s, head, err
}

// UpdateTree saves a tree's counter.
func (tx *Tx) UpdateTree(head *TreeHead) { treeRows.Update(tx.conn.Conn, head.RootID, head) }

// WriteTree is WriteParallel for a function that locks a session's tree. On PostgreSQL those of one tree
// wait their turn here, since the members of a wide team would else take every connection only to wait for each other.
func (db *DB) WriteTree(ctx context.Context, sessionID string, fn func(*Tx) error) error {
	done, err := db.turns.await(ctx, db.habits.of(sessionID).rootID)
	if err != nil {
		return err
	}
	defer done()
	return db.WriteParallel(ctx, fn)
}
