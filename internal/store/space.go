package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"syscall"
	"time"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

const (
	// roomDelay is the wait before a write that found the disk full is tried again.
	roomDelay = 250 * time.Millisecond
	// shrinkPages bounds the pages that one transaction moves, and so the wait of other writers.
	shrinkPages = 256
	// truncateTries bounds the attempts to empty the log between other transactions.
	truncateTries = 20
)

// IsFull reports whether err comes from a disk with no room. SQLite does not say
// why a write was refused, so that of a failing disk counts with that of a quota.
func IsFull(err error) bool {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		code := failure.Code()
		return code == codes.SQLITE_FULL || code == codes.SQLITE_IOERR_SHMSIZE || code == codes.SQLITE_IOERR_WRITE
	}
	const postgresDiskFull = "53100"
	return sqlState(err) == postgresDiskFull || errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

type onFullKey struct{}

type onFull struct {
	stopping <-chan struct{}
	notify   func()
}

// OnFull returns a context under which each Insist that has to wait calls notify,
// once, and outlasts the context until stopping is closed. What it saves may close
// a hold, which nothing but a restart would else do for a session that has ended.
func OnFull(ctx context.Context, stopping <-chan struct{}, notify func()) context.Context {
	return context.WithValue(ctx, onFullKey{}, onFull{stopping, notify})
}

// Insist is Write for a result that cannot be had again. It is tried even if ctx
// has ended, and again for as long as the disk is full or the database away: until
// ctx ends, or as OnFull says. So fn may run more than once.
func (db *DB) Insist(ctx context.Context, fn func(*Tx) error) error {
	lasting := context.WithoutCancel(ctx)
	on, ok := ctx.Value(onFullKey{}).(onFull)
	if !ok {
		on = onFull{ctx.Done(), func() {}}
	}
	for first := true; ; first = false {
		err := db.Write(lasting, fn)
		if !IsFull(err) && !errors.Is(err, ErrUnavailable) {
			return err
		}
		if first && IsFull(err) {
			on.notify()
		}
		giveUp := on.stopping
		if ctx.Err() == nil {
			giveUp = ctx.Done()
		}
		select {
		case <-time.After(roomDelay): // real time: the disk does not follow the store's clock
		case <-giveUp:
			select {
			case <-on.stopping:
				return err
			default:
			}
		}
		if e, ok := db.backend.(*embedded); ok {
			_ = e.checkpoint(lasting, false) // a log that has been copied out can be written over
		}
	}
}

// Size returns the bytes of the database, its unused pages included.
func (r *Reader) Size() (int64, error) {
	if r.conn.node != nil {
		return one(r.conn, scalar[int64], "SELECT pg_database_size(current_database())")
	}
	return one(r.conn, scalar[int64], "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
}

// Shrink gives the database's unused pages and its log back to the file system,
// a few at a time. It needs no free space in proportion to the database.
func (db *DB) Shrink(ctx context.Context) error {
	e, ok := db.backend.(*embedded)
	if !ok {
		return nil // PostgreSQL vacuums by itself
	}
	for moved := true; moved; {
		if err := e.checkpoint(ctx, false); err != nil && !IsFull(err) {
			return err
		}
		err := db.Write(ctx, func(tx *Tx) error {
			// It moves a page for each row that is read.
			rows, err := all(tx.conn, func(*struct{}) []any { return nil }, fmt.Sprintf("PRAGMA incremental_vacuum(%d)", shrinkPages))
			moved = len(rows) == shrinkPages
			return err
		})
		if err != nil {
			return err
		}
	}
	return e.checkpoint(ctx, true)
}

// checkpoint copies the log into the database. With truncate it also empties
// the log's file, unless readers stay in the way.
func (e *embedded) checkpoint(ctx context.Context, truncate bool) error {
	c, err := e.pool.Conn(ctx)
	if err != nil {
		return err
	}
	defer c.Close()
	if _, err := c.ExecContext(ctx, "PRAGMA wal_checkpoint(PASSIVE)"); err != nil || !truncate {
		return err
	}
	// Writers are held up while it waits for a reader, so it waits only briefly.
	return withPragma(ctx, c, "busy_timeout", 50, func() error {
		busy := true
		for try := 0; busy && try < truncateTries; try++ {
			if err := c.QueryRowContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)").Scan(&busy, new(int), new(int)); err != nil {
				return err
			}
		}
		return nil
	})
}

// makeShrinkable lets Shrink work on a database. One that was made without that
// is rewritten once. It works without that too, so a rewrite that fails, for want
// of room or of a temporary folder or otherwise, is left for a later start.
func makeShrinkable(ctx context.Context, pool *sql.DB) error {
	const incremental, inFiles = 2, 1
	c, err := pool.Conn(ctx)
	if err != nil {
		return err
	}
	defer c.Close()
	var mode int
	if err := c.QueryRowContext(ctx, "PRAGMA auto_vacuum").Scan(&mode); err != nil || mode == incremental {
		return err
	}
	return withPragma(ctx, c, "temp_store", inFiles, func() error {
		_, _ = c.ExecContext(ctx, "PRAGMA auto_vacuum = INCREMENTAL; VACUUM")
		_, _ = c.ExecContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)") // the rewrite went through the log
		return ctx.Err()
	})
}

// withPragma runs fn with one setting of a pooled connection changed.
func withPragma(ctx context.Context, c *sql.Conn, name string, value int, fn func() error) error {
	set := func(value int) error {
		_, err := c.ExecContext(context.WithoutCancel(ctx), fmt.Sprintf("PRAGMA %s = %d", name, value))
		return err
	}
	var before int
	if err := c.QueryRowContext(ctx, "PRAGMA "+name).Scan(&before); err != nil {
		return err
	}
	if err := set(value); err != nil {
		return err
	}
	return errors.Join(fn(), set(before))
}
