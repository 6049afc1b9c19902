// Package store is Cadre's only state, and the only package that writes SQL.
//
// Statements use what SQLite and PostgreSQL share, with ? for parameters. So
// that they stay correct when run in parallel, a transaction takes its locks in
// the order tree, session, board, accounts; it locks at most one existing tree,
// and reaches others only by inserting wakes.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"modernc.org/sqlite"

	"github.com/cadre/cadre/internal/clock"
)

// FileName is the database's name in the data folder.
const FileName = "cadre.db"

const readerCount = 4

var writerPragmas = []string{
	// In KiB: room for the pages of a full batch, which would else spill to the log early.
	"cache_size = -8192",
	// In pages. A checkpoint copies each page once, however often the log has it.
	"wal_autocheckpoint = 8192",
	// In bytes: the log shrinks back after a transaction that made it larger.
	"journal_size_limit = 67108864",
}

// fdatasync is as durable as fsync, and skips the file's timestamps.
func init() { _, _ = sqlite.Fdatasync(true) } // a system without it keeps fsync

var (
	// ErrLocked means that another process holds the data folder.
	ErrLocked = errors.New("another Cadre process holds the data folder")
	// ErrClosed means that the store was closed before it took the work.
	ErrClosed = errors.New("the store is closed")
	// ErrNotFound means that no row matched.
	ErrNotFound = errors.New("not found")
)

// DB is an open data folder. It is safe for concurrent use.
type DB struct {
	clock clock.Clock
	lock  *flock.Flock
	pool  *sql.DB

	readers chan *conn
	writer  *conn
	writes  chan *write
	// dataVersion changes when another connection has written.
	dataVersion int64
	checkpoints checkpointer

	listeners []func(*Effects)
	extension func(*Tx, *Effects) error
	// committed is closed, and replaced, after each commit.
	committed atomic.Pointer[chan struct{}]

	closeOnce sync.Once
	closing   chan struct{}
	working   sync.WaitGroup // the writer and the checkpointer
}

// Open locks the folder dir, creating it if need be, and migrates its database.
func Open(ctx context.Context, dir string, clk clock.Clock) (*DB, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return nil, fmt.Errorf("create the data folder: %w", err)
	}
	db := &DB{
		clock:       clk,
		lock:        flock.New(filepath.Join(dir, "lock")),
		readers:     make(chan *conn, readerCount),
		writes:      make(chan *write),
		closing:     make(chan struct{}),
		checkpoints: checkpointer{due: make(chan struct{})},
	}
	if locked, err := db.lock.TryLock(); err != nil {
		return nil, fmt.Errorf("lock the data folder: %w", err)
	} else if !locked {
		return nil, fmt.Errorf("%w %s", ErrLocked, dir)
	}
	path := filepath.Join(dir, FileName)
	if err := db.connect(ctx, path); err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), db.release())
	}
	db.committed.Store(new(make(chan struct{})))
	db.working.Go(db.commitWrites)
	db.working.Go(db.checkpointAhead)
	return db, nil
}

func (db *DB) connect(ctx context.Context, path string) error {
	// SQLite would create the file readable by all, and its WAL takes the same mode.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return err
	}
	if err := file.Close(); err != nil {
		return err
	}
	dsn := url.URL{Scheme: "file", Path: path, RawQuery: url.Values{
		"_pragma": {"busy_timeout(5000)", "journal_mode(WAL)", "synchronous(FULL)", "temp_store(MEMORY)"},
	}.Encode()}
	if db.pool, err = sql.Open("sqlite", dsn.String()); err != nil {
		return err
	}
	if err := migrate(ctx, db.pool); err != nil {
		return err
	}
	if db.writer, err = newConn(ctx, db.pool); err != nil {
		return err
	}
	db.writer.cache = &cache{}
	for _, pragma := range writerPragmas {
		if _, err := db.writer.db.ExecContext(ctx, "PRAGMA "+pragma); err != nil {
			return err
		}
	}
	for range readerCount {
		reader, err := newConn(ctx, db.pool)
		if err != nil {
			return err
		}
		db.readers <- reader
	}
	return nil
}

// Close waits for the transactions under way, and unlocks the folder.
func (db *DB) Close() (err error) {
	db.closeOnce.Do(func() {
		close(db.closing)
		db.working.Wait()
		for range readerCount {
			err = errors.Join(err, (<-db.readers).close())
		}
		err = errors.Join(err, db.release())
	})
	return err
}

func (db *DB) release() (err error) {
	for len(db.readers) > 0 {
		err = errors.Join(err, (<-db.readers).close())
	}
	if db.writer != nil {
		err = errors.Join(err, db.writer.close())
	}
	if db.pool != nil {
		err = errors.Join(err, db.pool.Close())
	}
	return errors.Join(err, db.lock.Unlock())
}

// Read runs fn on one consistent snapshot. It never waits for a writer.
func (db *DB) Read(ctx context.Context, fn func(*Reader) error) (err error) {
	var c *conn
	select {
	case c = <-db.readers:
	case <-db.closing:
		return ErrClosed
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() { db.readers <- c }()
	if err := c.exec("BEGIN"); err != nil {
		return err
	}
	defer func() {
		if endErr := c.exec("ROLLBACK"); err == nil {
			err = endErr
		}
	}()
	return fn(&Reader{conn: c, Now: db.now()})
}

// Get is Read for a function that returns a value.
func Get[T any](ctx context.Context, db *DB, fn func(*Reader) (T, error)) (value T, err error) {
	err = db.Read(ctx, func(r *Reader) (err error) {
		value, err = fn(r)
		return err
	})
	return value, err
}

// Await returns once a condition holds or a deadline has passed. It looks again after each commit.
func (db *DB) Await(ctx context.Context, deadline time.Time, holds func(*Reader) (bool, error)) error {
	late, stop := db.clock.At(deadline)
	defer stop()
	for {
		committed := *db.committed.Load()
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
