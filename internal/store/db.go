// Package store is Cadre's only state. It has the queries, in a file for each
// table, and runs them through a Driver: that of package sqlite or postgres.
//
// Transactions may run side by side. One that changes a session first locks its tree, with Tx.LockTree.
package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/cadre/cadre/internal/base/clock"
	"github.com/cadre/cadre/internal/store/internal/packed"
	"github.com/cadre/cadre/internal/store/internal/stmt"
)

// The store's files in a data folder.
const (
	// LockName is the file that the folder's holder locks.
	LockName = "lock"
	// FileName is the embedded database, and LogName has its writes since the oldest open snapshot.
	FileName = "cadre.db"
	LogName  = FileName + "-wal"
	// SiteFile marks a folder of a node on PostgreSQL.
	SiteFile = "site.json"
)

// DB is an open data folder with its database. It is safe for concurrent use.
type DB struct {
	clock     clock.Clock
	lock      *flock.Flock
	driver    Driver
	sites     *Sites
	feed      feed
	warm      *packed.Warm
	habits    *habits
	turns     turns
	extension func(*Tx, *Effects) error
	closeOnce sync.Once
}

// Open locks the folder dir, creating it if need be, and connects to its database.
func Open(dir string, clk clock.Clock, connect Connect) (*DB, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return nil, fmt.Errorf("create the data folder: %w", err)
	}
	db := &DB{clock: clk, warm: packed.NewWarm(), lock: flock.New(filepath.Join(dir, LockName))}
	if locked, err := db.lock.TryLock(); err != nil {
		return nil, fmt.Errorf("lock the data folder: %w", err)
	} else if !locked {
		return nil, fmt.Errorf("%w %s", ErrLocked, dir)
	}
	if db.driver, err = connect(dir, db.feed.publish); err != nil {
		return nil, errors.Join(err, db.lock.Unlock())
	}
	if db.sites = db.driver.Sites(); db.Shared() {
		db.habits = newHabits()
	}
	return db, nil
}

// Close waits for the transactions under way, and unlocks the folder.
func (db *DB) Close() (err error) {
	db.closeOnce.Do(func() { err = errors.Join(db.driver.Close(), db.lock.Unlock()) })
	return err
}

// Reader queries one snapshot. It is valid only inside the function given it.
type Reader struct {
	conn *conn
	// Now is the time at which the snapshot or transaction began.
	Now   time.Time
	clock clock.Clock
}

func (db *DB) newReader(c stmt.Conn) *Reader {
	r := &Reader{conn: newConn(c, db.sites), Now: db.now(), clock: db.clock}
	r.conn.texts.Warm, r.conn.habits = db.warm, db.habits
	return r
}

// now has the precision of a stored time, so a value reads back as it was written.
func (db *DB) now() time.Time { return db.clock.Now().Truncate(time.Microsecond) }

// Read runs fn on one consistent snapshot. It never waits for a writer.
func (db *DB) Read(ctx context.Context, fn func(*Reader) error) error {
	return db.driver.Read(ctx, func(c stmt.Conn) error { return fn(db.newReader(c)) })
}

// Get is Read for a function that returns a value.
func Get[T any](ctx context.Context, db *DB, fn func(*Reader) (T, error)) (value T, err error) {
	err = db.Read(ctx, func(r *Reader) (err error) {
		value, err = fn(r)
		return err
	})
	return value, err
}
