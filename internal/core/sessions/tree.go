// Package sessions is the life of sessions: how they start, stop, wait for each
// other and wake. Each change is made through a Tree, inside one transaction.
package sessions

import (
	"context"
	"errors"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/fault"
	"github.com/cadre/cadre/internal/base/plainjson"
	"github.com/cadre/cadre/internal/base/text"
	"github.com/cadre/cadre/internal/store"
)

// ErrStale means that a worker no longer holds its session. It must write nothing more.
var ErrStale = errors.New("the session has passed to another worker")

// Tree is one locked ownership tree. It loads once each session that is to be
// changed, and saves those when the function that was given it returns.
type Tree struct {
	Tx       *store.Tx
	head     store.TreeHead
	sessions map[string]*store.Session
}

// Change is a change to a session and its tree.
type Change func(*Tree, *store.Session) error

// Edit locks the tree of a session and applies a change to it.
func Edit(tx *store.Tx, sessionID string, change Change) error {
	s, head, err := tx.LockTree(sessionID)
	if err != nil {
		return notFound(err, sessionID)
	}
	t := &Tree{Tx: tx, head: head, sessions: map[string]*store.Session{sessionID: s}}
	if err := change(t, s); err != nil {
		return err
	}
	t.save()
	return nil
}

// Update is Edit in a transaction of its own.
func Update(ctx context.Context, db *store.DB, sessionID string, change Change) error {
	return db.WriteTree(ctx, sessionID, func(tx *store.Tx) error { return Edit(tx, sessionID, change) })
}

// UpdateUntilSaved is Update for a result that cannot be had again: see store.DB.WriteUntilSaved.
func UpdateUntilSaved(ctx context.Context, db *store.DB, sessionID string, change Change) error {
	return db.WriteUntilSaved(ctx, sessionID, func(tx *store.Tx) error { return Edit(tx, sessionID, change) })
}

// Find returns a session for reading.
func Find(r *store.Reader, sessionID string) (*store.Session, error) {
	s, err := r.Session(sessionID)
	return s, notFound(err, sessionID)
}

func notFound(err error, sessionID string) error {
	if errors.Is(err, store.ErrNotFound) {
		return fault.New(api.CodeNotFound, "there is no session %q; `cadre session list` shows them", text.Clip(sessionID, 120))
	}
	return err
}

// Lease is a worker's right to write to a session.
type Lease struct {
	SessionID string
	Epoch     int64
}

// Holds reports whether the lease is still good.
func (l Lease) Holds(s *store.Session) bool {
	return s.Epoch == l.Epoch && s.Status == api.StatusRunning
}

// Check returns ErrStale if another node may have taken the session over, as after this one was frozen.
func (l Lease) Check(ctx context.Context, db *store.DB) error {
	if !db.Shared() {
		return nil
	}
	s, err := store.Get(context.WithoutCancel(ctx), db, func(r *store.Reader) (*store.Session, error) { return r.Session(l.SessionID) })
	if err == nil && !l.Holds(s) {
		return ErrStale
	}
	return err
}

// Update applies a change if the lease is still good, and else returns ErrStale.
func (l Lease) Update(ctx context.Context, db *store.DB, change Change) error {
	return Update(ctx, db, l.SessionID, func(t *Tree, s *store.Session) error {
		if !l.Holds(s) {
			return ErrStale
		}
		return change(t, s)
	})
}

// Get returns a session of the tree, to be changed.
func (t *Tree) Get(sessionID string) (*store.Session, error) {
	if s, ok := t.sessions[sessionID]; ok {
		return s, nil
	}
	s, err := t.Tx.Session(sessionID)
	if err == nil {
		t.sessions[sessionID] = s
	}
	return s, err
}

// Peek returns a session of the tree as it is now, only to be read.
func (t *Tree) Peek(sessionID string) (*store.Session, error) {
	if s, ok := t.sessions[sessionID]; ok {
		return s, nil
	}
	return t.Tx.PeekSession(sessionID)
}

// Lineage returns s and the sessions above it, the root first, only to be read.
func (t *Tree) Lineage(s *store.Session) ([]*store.Session, error) {
	if !s.IsThread() {
		return []*store.Session{s}, nil
	}
	owner, err := t.Peek(s.ParentID)
	if err != nil {
		return nil, err
	}
	lineage, err := t.Lineage(owner)
	return append(lineage, s), err
}

// Emit adds an event to a session's log.
func (t *Tree) Emit(s *store.Session, data api.EventData) error {
	payload, err := plainjson.Marshal(data)
	if err != nil {
		return err
	}
	if s.Supervised() {
		s.ActiveAt = t.Tx.Now
	}
	s.LastSeq++
	t.head.LastSeq++
	t.Tx.AppendEvent(store.TreeEvent{RootID: s.RootID, RunID: s.RunID, Decoded: data, Event: api.Event{
		Seq: s.LastSeq, TreeSeq: t.head.LastSeq, Type: api.TypeOf(data), SessionID: s.ID, Data: payload, CreatedAt: t.Tx.Now,
	}})
	return nil
}

// LastSeq is the tree_seq of the tree's latest event.
func (t *Tree) LastSeq() int64 { return t.head.LastSeq }

func (t *Tree) save() {
	for _, s := range t.sessions {
		t.Tx.UpdateSession(s)
	}
	t.Tx.UpdateTree(&t.head)
}
