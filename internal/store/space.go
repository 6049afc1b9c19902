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

// IsFull reports whether err comes from a disk with no room.
func IsFull(err error) bool {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		return failure.Code() == codes.SQLITE_FULL || failure.Code() == codes.SQLITE_IOERR_SHMSIZE
	}
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

type onFullKey struct{}

// OnFull returns a context under which each Insist that has to wait calls notify, once.
func OnFull(ctx context.Context, notify func()) context.Context {
	return context.WithValue(ctx, onFullKey{}, notify)
}

// Insist is Write for a result that cannot be had again. It is tried even if ctx
// has ended and, until it does, again for as long as the disk is full. So fn may
// run more than once.
func (db *DB) Insist(ctx context.Context, fn func(*Tx) error) error {
	notify, _ := ctx.Value(onFullKey{}).(func())
	for {
		err := db.Write(context.WithoutCancel(ctx), fn)
		if !IsFull(err) {
			return err
		}
		if notify != nil {
			notify()
			notify = nil
		}
		select {
		case <-time.After(roomDelay): // real time: the disk does not follow the store's clock
		case <-ctx.Done():
			return err
		}
		_ = db.checkpoint(ctx, false) // a log that has been copied out can be written over
	}
}

// Size returns the bytes of the database, its unused pages included.
func (r *Reader) Size() (int64, error) {
	return one(r.conn, scalar[int64], "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
}

// Shrink gives the database's unused pages and its log back to the file system,
// a few at a time. It needs no free space in proportion to the database.
func (db *DB) Shrink(ctx context.Context) error {
	for moved := true; moved; {
		if err := db.checkpoint(ctx, false); err != nil && !IsFull(err) {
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
	return db.checkpoint(ctx, true)
}

// checkpoint copies the log into the database. With truncate it also empties
// the log's file, unless readers stay in the way.
func (db *DB) checkpoint(ctx context.Context, truncate bool) error {
	c, err := db.pool.Conn(ctx)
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
// is rewritten once; if the disk has no room for that, it is left for a later start.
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
	err = withPragma(ctx, c, "temp_store", inFiles, func() error {
		_, err := c.ExecContext(ctx, "PRAGMA auto_vacuum = INCREMENTAL; VACUUM")
		return err
	})
	if err != nil && !IsFull(err) {
		return err
	}
	_, err = c.ExecContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)") // the rewrite went through the log
	return err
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
