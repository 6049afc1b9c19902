package store

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/cadre/cadre/internal/store/internal/stmt"
)

// retryDelay is the wait before a write that found the disk full is tried again.
const retryDelay = 250 * time.Millisecond

// Tx is a transaction. It reads its own writes.
type Tx struct {
	*Reader
	effects Effects
	// newRuns are those that it has inserted, and grownRuns the others in which it has started sessions.
	newRuns, grownRuns []string
	// stepping is the session whose habits it follows, if any.
	stepping *acquaintance
	onCommit []func()
}

// Write runs fn in a transaction that is as if alone, and returns once that is durable
// or undone. ctx bounds only the wait to begin, so a nil error always means committed,
// and any other but ErrInDoubt that nothing was.
//
// fn holds up other writers: it must not block, or use db. It may be undone and run
// again, so it must leave nothing outside the transaction that a second run would not overwrite.
func (db *DB) Write(ctx context.Context, fn func(*Tx) error) error {
	return db.write(ctx, db.driver.Write, fn)
}

func (db *DB) write(ctx context.Context, run func(context.Context, func(stmt.Conn) (*Effects, error)) error, fn func(*Tx) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	var onCommit []func() // of the last attempt
	err := run(ctx, func(c stmt.Conn) (_ *Effects, err error) {
		defer func() { // one transaction's bug must not take down those that share its commit
			if cause := recover(); cause != nil {
				err = fmt.Errorf("panic in a transaction: %v\n%s", cause, debug.Stack())
			}
		}()
		tx := &Tx{Reader: db.newReader(c)}
		tx.conn.parallel, _ = c.(stmt.Parallel)
		if err = fn(tx); err == nil && db.extension != nil {
			err = db.extension(tx, &tx.effects)
		}
		if err == nil {
			err = tx.checkRunSizes()
			tx.conn.writeSharedAccounts()
		}
		if err == nil && c != tx.conn.Conn { // a memory that lasts is its driver's to save
			err = tx.conn.Save()
		}
		if err == nil && tx.stepping != nil {
			db.habits.learn(*tx.stepping, tx.conn.Recalled())
		}
		if err == nil {
			db.feed.anticipate(&tx.effects)
		}
		if task := tx.conn.unpacked.task; err == nil && task != nil {
			tx.conn.Offer(task)
		}
		onCommit = tx.onCommit
		return &tx.effects, err
	})
	if err == nil {
		for _, fn := range onCommit {
			fn()
		}
	}
	return err
}

// OnCommit has fn called once the transaction is durable, by the goroutine that has asked for it.
func (tx *Tx) OnCommit(fn func()) { tx.onCommit = append(tx.onCommit, fn) }

// Extend sets a function that ends each transaction that has not failed, and may
// add to it. Call it before any Write that it must see.
func (db *DB) Extend(fn func(*Tx, *Effects) error) { db.extension = fn }

// Dispatch asks the engine to advance a session.
func (tx *Tx) Dispatch(s *Session) {
	tx.effects.Queued = append(tx.effects.Queued, Ref{s.ID, s.RunID})
}

// Abort asks the engine to end a session's call in flight.
func (tx *Tx) Abort(s *Session) { tx.effects.Aborted = append(tx.effects.Aborted, s.ID) }

// HasWakes reports whether the transaction has scheduled a wake.
func (tx *Tx) HasWakes() bool { return len(tx.effects.Woken) > 0 }

// Rehearse runs fn and then undoes all that it wrote. It is for Write, and not for WriteParallel.
func (tx *Tx) Rehearse(fn func() error) error {
	if err := stmt.ExecNow(tx.conn, "SAVEPOINT rehearsal"); err != nil {
		return err
	}
	effects := tx.effects
	err := fn()
	if flushErr := tx.conn.Flush(); err == nil {
		err = flushErr
	}
	tx.effects, tx.conn.written = effects, written{}
	tx.conn.texts.Forget()
	tx.conn.Discard()
	if undoErr := stmt.ExecNow(tx.conn, "ROLLBACK TO rehearsal"); undoErr != nil {
		return undoErr
	}
	return err
}

type onFullKey struct{}

type onFull struct {
	stopping <-chan struct{}
	notify   func(error)
}

// OnFull returns a context under which each WriteUntilSaved that waits for the disk calls
// notify, once, and outlasts the context until stopping is closed. What it saves may
// close a hold, which nothing but a restart would else do for a session that has ended.
func OnFull(ctx context.Context, stopping <-chan struct{}, notify func(error)) context.Context {
	return context.WithValue(ctx, onFullKey{}, onFull{stopping, notify})
}

// WriteUntilSaved is WriteTree for a result that cannot be had again. It is tried even if
// ctx has ended, and again for as long as the disk is full or failing, or the database away: until
// ctx ends, or as OnFull says. sessionID is empty for a function that locks no tree.
func (db *DB) WriteUntilSaved(ctx context.Context, sessionID string, fn func(*Tx) error) error {
	lasting := context.WithoutCancel(ctx)
	on, ok := ctx.Value(onFullKey{}).(onFull)
	if !ok {
		on = onFull{ctx.Done(), func(error) {}}
	}
	for first := true; ; first = false {
		done, _ := db.turns.await(ctx, db.habits.of(sessionID).rootID) // once ctx has ended it goes out of turn, lest a shutdown wait for each
		err := db.WriteParallel(lasting, fn)
		done()
		if !IsFull(err) && !errors.Is(err, ErrDiskFailed) && !errors.Is(err, ErrUnavailable) {
			return err
		}
		if first && !IsOutage(err) {
			on.notify(err)
		}
		giveUp := on.stopping
		if ctx.Err() == nil {
			giveUp = ctx.Done()
		}
		select {
		case <-time.After(retryDelay): // real time: the disk does not follow the store's clock
		case <-giveUp:
			select {
			case <-on.stopping:
				return err
			default:
			}
		}
	}
}
