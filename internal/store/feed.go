package store

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cadre/cadre/api"
)

// Effects are what a commit asks of the running processes. All can be derived
// again from the rows, so a crash that loses them loses nothing.
type Effects struct {
	// These are told only to the process that made the commit.
	Events []TreeEvent
	Queued []Ref    // sessions that have work
	Woken  []string // runs that have a new wake
	Moved  []string // cards that have changed column
	// Started counts the workers that have begun ahead of the commit: see DB.Anticipate.
	Started int

	// These are told to every node.
	Aborted    []string // sessions whose call in flight must end
	Runs       []string // runs that changed with no event to show for it
	Released   []string // accounts on which a hold has closed
	Outbox     bool     // a webhook or one of its deliveries has changed
	KeyDeleted bool     // an API key works no longer

	// These come only from another node. Its Deltas came before its Spans, which stand for its Events.
	Deltas []Delta
	Spans  []Span
	// Missed is set, alone, when the effects of other nodes may have been lost.
	// A listener then looks at the rows for all that it waits for.
	Missed bool
}

// Ref names a session and its run.
type Ref struct{ SessionID, RunID string }

// TreeEvent is an event with the tree and the run that it belongs to.
type TreeEvent struct {
	api.Event
	RootID, RunID string
	// Decoded spares the listeners of the process that wrote it from decoding Data. Other nodes get none.
	Decoded api.EventData `json:"-"`
}

// MayQuieten reports whether an event of the commit is the stop of a top-level session, with no work queued in its place.
func (e *Effects) MayQuieten(event *TreeEvent) bool {
	return event.Type == api.EventSessionIdle && event.SessionID == event.RootID &&
		!slices.ContainsFunc(e.Queued, func(ref Ref) bool { return ref.RunID == event.RunID })
}

// Span is the events that a tree has gained: those after one tree_seq, up to another.
type Span struct {
	RootID string `json:"root"`
	RunID  string `json:"run"`
	After  int64  `json:"after"`
	Last   int64  `json:"last"`
	// Stopped is set if Effects.MayQuieten holds for one.
	Stopped bool `json:"stopped,omitempty"`
}

// Delta is a piece of a reply, which is never stored.
type Delta struct {
	RootID    string `json:"root"`
	SessionID string `json:"session"`
	Content   string `json:"content"`
}

// feed tells the listeners of each commit, one at a time.
type feed struct {
	mu           sync.Mutex
	listeners    []func(*Effects)
	early        atomic.Pointer[func(*Effects)]
	keyDeletions atomic.Int64
	next         chan struct{} // closed at the next commit, if anyone waits for one
}

func (f *feed) publish(effects *Effects) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if effects.KeyDeleted || effects.Missed {
		f.keyDeletions.Add(1)
	}
	for _, listener := range f.listeners {
		listener(effects)
	}
	if f.next != nil {
		close(f.next)
		f.next = nil
	}
}

// Listen adds a function that is told the effects of each later commit, on any
// node. It must not block or use the store.
func (db *DB) Listen(listener func(*Effects)) {
	db.feed.mu.Lock()
	defer db.feed.mu.Unlock()
	db.feed.listeners = append(db.feed.listeners, listener)
}

// Anticipate sets a function that is told of each transaction that dispatches a session, before its
// commit, which may yet fail. Listeners then get the same *Effects. It must not block or use the store.
//
// It is for the embedded database, where a write that begins after that sees the transaction,
// and is durable only with it.
func (db *DB) Anticipate(fn func(*Effects)) { db.feed.early.Store(&fn) }

func (f *feed) anticipate(effects *Effects) {
	if fn := f.early.Load(); fn != nil && len(effects.Queued) > 0 {
		(*fn)(effects)
	}
}

// KeyDeletions counts the times that an API key may have been deleted, on any node.
// A key that was found need not be looked up again while this stays the same.
func (db *DB) KeyDeletions() int64 { return db.feed.keyDeletions.Load() }

// Broadcast sends a delta to the listeners of the other nodes, if there are any. It does not block.
func (db *DB) Broadcast(delta Delta) { db.driver.Broadcast(delta) }

// NextCommit returns a channel that is closed once the listeners have heard of another commit.
func (db *DB) NextCommit() <-chan struct{} {
	db.feed.mu.Lock()
	defer db.feed.mu.Unlock()
	if db.feed.next == nil {
		db.feed.next = make(chan struct{})
	}
	return db.feed.next
}

// Await returns once a condition holds or a deadline has passed. It looks again
// after each commit. A zero deadline never passes.
func (db *DB) Await(ctx context.Context, deadline time.Time, holds func(*Reader) (bool, error)) error {
	var late <-chan time.Time
	if !deadline.IsZero() {
		var stop func()
		late, stop = db.clock.At(deadline)
		defer stop()
	}
	for {
		committed := db.NextCommit()
		if ok, err := Get(ctx, db, holds); ok || err != nil {
			return err
		}
		select {
		case <-committed:
		case <-late:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
