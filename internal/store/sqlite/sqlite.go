// Package sqlite is the store's driver for the embedded database. One goroutine
// runs every transaction, and those that were in line together share a commit.
package sqlite

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"modernc.org/sqlite"

	"github.com/cadre/cadre/internal/base/clock"
	"github.com/cadre/cadre/internal/store"
	"github.com/cadre/cadre/internal/store/internal/memo"
	"github.com/cadre/cadre/internal/store/internal/stmt"
)

const readerCount = 4

var writerPragmas = []string{
	// In KiB: room for the pages of a full batch, which would else spill to the log early.
	"cache_size = -8192",
	// In pages. A checkpoint copies each page once, however often the log has it.
	"wal_autocheckpoint = 8000",
	// In bytes: the log shrinks back after a transaction that made it larger.
	"journal_size_limit = 67108864",
	// A deleted row leaves no bytes in a page that stays in use. Shrink removes the free pages.
	"secure_delete = FAST",
}

func init() {
	_, _ = sqlite.Fdatasync(true) // which is as durable as fsync, and skips the file's timestamps; a system without it keeps fsync
	separateCaches()
}

// Driver is an open embedded database.
type Driver struct {
	path   string
	writer *conn
	// memory is the writer's. It holds from one commit to the next, for as long as the database is at dataVersion.
	memory      *memo.Conn
	dataVersion int64

	readers chan *conn
	opened  int // readers
	publish func(*store.Effects)

	writes      chan *write
	tasks       chan *memo.Task
	checkpoints checkpointer
	rest        *restTimer

	closing chan struct{}
	working sync.WaitGroup
}

// Open locks the folder dir, creating it if need be, and migrates its embedded database.
func Open(ctx context.Context, dir string, clk clock.Clock) (*store.DB, error) {
	return store.Open(dir, clk, func(dir string, publish func(*store.Effects)) (store.Driver, error) {
		if err := refuseSite(dir); err != nil {
			return nil, err
		}
		return Connect(ctx, dir, publish)
	})
}

// Connect is a store.Connect. Unlike Open, it accepts a folder whose move to PostgreSQL was cut short.
func Connect(ctx context.Context, dir string, publish func(*store.Effects)) (*Driver, error) {
	d := &Driver{
		readers: make(chan *conn, readerCount), publish: publish, writes: make(chan *write, maxBatch), tasks: make(chan *memo.Task, maxBatch),
		checkpoints: checkpointer{due: make(chan struct{})}, rest: newRestTimer(), closing: make(chan struct{}),
	}
	d.path = filepath.Join(dir, store.FileName)
	if err := d.connect(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", d.path, err), d.Close())
	}
	d.working.Go(d.commitWrites)
	d.working.Go(d.helpWriter)
	d.working.Go(d.checkpointAhead)
	return d, nil
}

// refuseSite keeps a node's folder from gaining an embedded database, which would know nothing of its workspaces.
func refuseSite(dir string) error {
	if _, err := os.Stat(filepath.Join(dir, store.SiteFile)); err != nil {
		return nil //nolint:nilerr // no site, and opening the database says what else is wrong
	}
	if _, err := os.Stat(filepath.Join(dir, store.FileName)); err == nil {
		return fmt.Errorf("the move of %s to PostgreSQL was cut short; run `cadre migrate --to URL` again", dir)
	}
	return fmt.Errorf("%s is the folder of a node on PostgreSQL, which is not running; start `cadre serve --database-url URL` on it, or name another node with --api-base-url", dir)
}

func (d *Driver) connect(ctx context.Context) error {
	// SQLite would create the file readable by all, and its WAL takes the same mode.
	file, err := os.OpenFile(d.path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	if info.Size() == 0 {
		c, err := openConn(d.path, slices.Concat(creationPragmas, connectionPragmas))
		if err != nil {
			return err
		}
		c.close()
	}
	if err := migrate(ctx, d.path); err != nil {
		return err
	}
	if d.writer, err = newConn(d.path, writerPragmas...); err != nil {
		return err
	}
	d.memory = memo.New(d.writer)
	d.memory.Helper = d.tasks
	for ; d.opened < readerCount; d.opened++ {
		reader, err := newConn(d.path)
		if err != nil {
			return err
		}
		d.readers <- reader
	}
	return nil
}

// Close waits for the transactions under way.
func (d *Driver) Close() error {
	close(d.closing)
	d.working.Wait()
	d.rest.Stop()
	for range d.opened {
		(<-d.readers).close()
	}
	if d.writer != nil {
		d.writer.close()
	}
	return nil
}

// Read lends fn one of the readers.
func (d *Driver) Read(ctx context.Context, fn func(stmt.Conn) error) error {
	return d.withReader(ctx, func(c *conn) error { return c.snapshot(func() error { return fn(c) }) })
}

func (d *Driver) withReader(ctx context.Context, fn func(*conn) error) error {
	select {
	case c := <-d.readers:
		defer func() { d.readers <- c }()
		return fn(c)
	case <-d.closing:
		return store.ErrClosed
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Broadcast does nothing, as there is no other node.
func (*Driver) Broadcast(store.Delta) {}

// Sites returns nil, for the same reason.
func (*Driver) Sites() *store.Sites { return nil }
