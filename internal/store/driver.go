package store

import (
	"context"
	"io"

	"github.com/cadre/cadre/internal/base/clock"
	"github.com/cadre/cadre/internal/store/internal/memo"
	"github.com/cadre/cadre/internal/store/internal/stmt"
)

// Driver is what differs between SQLite and PostgreSQL. It is safe for concurrent use.
type Driver interface {
	// Read lends fn a connection that is in a read-only snapshot.
	Read(ctx context.Context, fn func(stmt.Conn) error) error
	// Write runs fn in a transaction, as DB.Write describes. Once that is durable,
	// and before Write returns, it publishes the effects that fn returned.
	Write(ctx context.Context, fn func(stmt.Conn) (*Effects, error)) error
	// Broadcast sends a delta to the other nodes, if there are any. It does not block.
	Broadcast(Delta)

	// Sites returns this node's folders, or nil if the database has no nodes.
	Sites() *Sites
	// Size returns the bytes of the database, its unused pages included.
	Size(ctx context.Context) (int64, error)
	// Shrink gives unused space back to the file system, while other work goes on.
	Shrink(ctx context.Context) error
	// ReadFile is Read for a function that may take long, and that also gets the
	// snapshot as the file of an embedded database. It holds up no other reader.
	ReadFile(ctx context.Context, fn func(stmt.Conn, File) error) error

	// Close waits for the transactions under way. Later calls fail with ErrClosed.
	Close() error
}

// Connect returns the driver for a locked data folder. The driver calls publish
// with the effects of each commit, whichever node has made it.
type Connect func(dir string, publish func(*Effects)) (Driver, error)

// Sites are the ids of a node's data folder, and of the folder that holds its
// workspaces. They may be the same.
type Sites struct {
	Home, Volume string
	// Check fails if either folder is no longer the site that it was, as when a volume is unmounted.
	Check func() error
}

// Driver returns the driver, for the code that runs on only one kind of database.
func (db *DB) Driver() Driver { return db.driver }

// NewReader lets a driver run the store's queries on a connection of its own.
func NewReader(c stmt.Conn) *Reader { return &Reader{conn: newConn(c, nil), clock: clock.System{}} }

// Conn returns the connection, for a driver's queries on tables of its own.
func (r *Reader) Conn() *memo.Conn { return r.conn.Conn }

// Shared reports whether the database is PostgreSQL, which other nodes may use too.
func (db *DB) Shared() bool { return db.sites != nil }

// CheckSites fails if a folder of this node is no longer the site that it was.
func (db *DB) CheckSites() error {
	if db.sites == nil {
		return nil
	}
	return db.sites.Check()
}

// Size returns the bytes of the database, its unused pages included.
func (db *DB) Size(ctx context.Context) (int64, error) { return db.driver.Size(ctx) }

// Shrink gives the database's unused space back to the file system, while other work goes on.
func (db *DB) Shrink(ctx context.Context) error { return db.driver.Shrink(ctx) }

// File is a snapshot as the file of an embedded database.
type File interface {
	Size() (int64, error)
	// Copy writes Size bytes. It needs neither memory nor room on the disk.
	Copy(io.Writer) error
}

// Image is a snapshot that can be both queried and copied out.
type Image struct {
	*Reader
	File
}

// ReadImage is Read for a backup. It holds up no other reader, and the embedded
// database's log grows until it returns.
func (db *DB) ReadImage(ctx context.Context, fn func(Image) error) error {
	takenAt := db.now()
	return db.driver.ReadFile(ctx, func(c stmt.Conn, file File) error {
		return fn(Image{&Reader{conn: newConn(c, nil), Now: takenAt, clock: db.clock}, file})
	})
}
