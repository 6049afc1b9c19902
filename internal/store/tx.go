package store

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/cadre/cadre/api"
)

// maxBatch bounds the transactions that share one fsync, and so the wait of the first.
const maxBatch = 128

// Reader queries one snapshot. It is valid only inside the function given it.
type Reader struct {
	conn *conn
	// Now is the time at which the snapshot or transaction began.
	Now time.Time
}

// Tx is a transaction. It reads its own writes.
type Tx struct {
	*Reader
	effects Effects
}

// Effects are what a transaction asks of this process once it is durable. All
// can be derived again from the rows, so a crash that loses them loses nothing.
type Effects struct {
	Events  []TreeEvent
	Queued  []Ref    // sessions that have work
	Aborted []string // sessions whose call in flight must end
	Woken   []string // runs that have a new wake
	Runs    []string // runs that changed with no event to show for it
	// Released lists the accounts on which a hold has closed.
	Released []string
	// Moved lists the cards that have changed column.
	Moved []string
	// Outbox is set if a webhook or one of its deliveries has changed.
	Outbox bool
}

// Ref names a session and its run.
type Ref struct{ SessionID, RunID string }

// TreeEvent is an event with the tree and the run that it belongs to.
type TreeEvent struct {
	api.Event
	RootID, RunID string
}

// Dispatch asks the engine to advance a session.
func (tx *Tx) Dispatch(s *Session) {
	tx.effects.Queued = append(tx.effects.Queued, Ref{s.ID, s.RunID})
}

// Abort asks the engine to end a session's call in flight.
func (tx *Tx) Abort(s *Session) { tx.effects.Aborted = append(tx.effects.Aborted, s.ID) }

// HasWakes reports whether the transaction has scheduled a wake.
func (tx *Tx) HasWakes() bool { return len(tx.effects.Woken) > 0 }

// Rehearse runs fn and then undoes all that it wrote.
func (tx *Tx) Rehearse(fn func() error) error {
	if err := tx.conn.exec("SAVEPOINT rehearsal"); err != nil {
		return err
	}
	effects, before := tx.effects, tx.conn.backlog
	err := fn()
	tx.effects = effects
	if undoErr := tx.conn.undo("ROLLBACK TO rehearsal", before); undoErr != nil {
		return undoErr
	}
	return err
}

// Listen adds a function that is told the effects of each transaction, in the
// order of commit. It must not block or use the store. Call Listen before the
// first Write.
func (db *DB) Listen(listener func(*Effects)) { db.listeners = append(db.listeners, listener) }

// Extend sets a function that ends each transaction that has not failed, and may
// add to it. Call it before any Write that it must see.
func (db *DB) Extend(fn func(*Tx, *Effects) error) { db.extension = fn }

type write struct {
	fn      func(*Tx) error
	effects *Effects
	err     error
	done    chan struct{}
}

// Write runs fn in a transaction, and returns once that is durable or undone.
// ctx bounds only the wait for its turn, so a nil error always means committed
// and any other that nothing was. fn holds up every other writer: it must not
// block, or use db.
func (db *DB) Write(ctx context.Context, fn func(*Tx) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	w := &write{fn: fn, done: make(chan struct{})}
	select {
	case db.writes <- w:
		<-w.done
		return w.err
	case <-db.closing:
		return ErrClosed
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (db *DB) commitWrites() {
	quiet := newRestTimer()
	defer quiet.Stop()
	for {
		select {
		case first := <-db.writes:
			transactions := db.commitBatch(first)
			db.checkpoints.count(transactions)
			quiet.count(transactions)
		case <-quiet.C:
			quiet.transactions = 0
			db.rest()
		case <-db.closing:
			return
		}
	}
}

// commitBatch runs first and the writes waiting behind it, each under its own
// savepoint, and makes them durable with one commit. It returns their number.
func (db *DB) commitBatch(first *write) int {
	batch := []*write{first}
	err := db.begin()
	for i := 0; err == nil && i < len(batch); i++ {
		err = db.apply(batch[i])
		if len(batch) < maxBatch {
			select {
			case next := <-db.writes:
				batch = append(batch, next)
			default:
			}
		}
	}
	if err == nil {
		err = db.writer.writeBacklog(true, true)
	}
	if err == nil {
		err = db.writer.exec("COMMIT")
	}
	if err != nil {
		_ = db.writer.undo("ROLLBACK", backlog{}) // fails where SQLite has rolled back by itself
	}
	close(*db.committed.Swap(new(make(chan struct{}))))
	for _, w := range batch {
		if err != nil {
			w.err = fmt.Errorf("write to the database: %w", err)
		} else if w.err == nil {
			for _, listener := range db.listeners {
				listener(w.effects)
			}
		}
		close(w.done)
	}
	return len(batch)
}

// begin opens a batch. Another program, such as sqlite3, may have written since the last.
func (db *DB) begin() error {
	db.writer.backlog = backlog{}
	if err := db.writer.exec("BEGIN IMMEDIATE"); err != nil {
		return err
	}
	version, err := one(db.writer, scalar[int64], "PRAGMA data_version")
	if version != db.dataVersion {
		*db.writer.cache, db.dataVersion = cache{}, version
	}
	return err
}

// apply runs one write. The error that it returns is fatal to the whole batch.
func (db *DB) apply(w *write) error {
	if err := db.writer.exec("SAVEPOINT one"); err != nil {
		return err
	}
	tx := &Tx{Reader: &Reader{conn: db.writer, Now: db.now()}}
	w.effects = &tx.effects
	before := db.writer.backlog
	if w.err = db.guarded(w.fn, tx); w.err != nil {
		if err := db.writer.undo("ROLLBACK TO one", before); err != nil {
			return errors.Join(w.err, err)
		}
	}
	return db.writer.exec("RELEASE one")
}

// guarded keeps one transaction's bug from taking down the writer.
func (db *DB) guarded(fn func(*Tx) error, tx *Tx) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic in a transaction: %v\n%s", cause, debug.Stack())
		}
	}()
	if err := fn(tx); err != nil || db.extension == nil {
		return err
	}
	return db.extension(tx, &tx.effects)
}

// now has the precision of a stored time, so a value reads back as it was written.
func (db *DB) now() time.Time { return db.clock.Now().Truncate(time.Microsecond) }
