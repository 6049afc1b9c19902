package sqlite

import (
	"errors"
	"fmt"
	"slices"
	"syscall"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"

	"github.com/cadre/cadre/internal/store"
	"github.com/cadre/cadre/internal/store/internal/stmt"
)

// conn is one connection with its prepared statements. They run without a
// context: they are short, and to interrupt one would take down the other
// transactions of its batch.
//
// It calls SQLite's own interface. The driver for database/sql reads every column's
// name for each query, allocates for each value and locks for each call, and it does
// not tell a full disk from a failing one.
type conn struct {
	tls        *libc.TLS
	db         uintptr
	statements map[string]*statement
	parameters parameters
	gatherer   uintptr
	// lost is a failure in a batch after which SQLite may have rolled back by
	// itself. Any further statement would then be committed on its own.
	lost    error
	inBatch bool
}

type statement struct {
	handle     uintptr
	parameters int
	row        row
}

// connectionPragmas hold on every connection. On macOS, only fullfsync takes a commit past the drive's own cache.
// With less than synchronous(FULL), a commit has no sync, and gatherLog would lose its pages.
var connectionPragmas = []string{"busy_timeout(5000)", "journal_mode(WAL)", "synchronous(FULL)", "fullfsync(ON)", "temp_store(MEMORY)"}

// creationPragmas shape a new database. A commit writes some 25 pages however little it changes in each.
// Pages of twice the size would save 5% of the space, and make a run by itself 5% slower.
var creationPragmas = []string{"page_size(4096)", "auto_vacuum(INCREMENTAL)"}

func newConn(path string, pragmas ...string) (*conn, error) {
	return openConn(path, slices.Concat(connectionPragmas, pragmas))
}

func openConn(path string, pragmas []string) (_ *conn, err error) {
	c := &conn{tls: libc.NewTLS(), statements: map[string]*statement{}}
	defer func() {
		if err != nil {
			c.close()
		}
	}()
	c.db, err = c.create(path, func(name, out uintptr) int32 {
		return lib.Xsqlite3_open_v2(c.tls, name, out, lib.SQLITE_OPEN_READWRITE|lib.SQLITE_OPEN_NOMUTEX|lib.SQLITE_OPEN_EXRESCODE, 0)
	})
	if err == nil {
		c.planOnce()
	}
	for _, pragma := range pragmas {
		if err == nil {
			err = c.Exec("PRAGMA " + pragma)
		}
	}
	return c, err
}

// planOnce keeps SQLite from planning a statement again for each value of a LIMIT,
// or of a column that a partial index names.
func (c *conn) planOnce() {
	const bytes = 16
	list := c.tls.Alloc(bytes)
	defer c.tls.Free(bytes)
	lib.Xsqlite3_db_config(c.tls, c.db, lib.SQLITE_DBCONFIG_ENABLE_QPSG, libc.VaList(list, int32(1), uintptr(0)))
}

// create calls a function of SQLite that takes a text and makes a handle.
func (c *conn) create(text string, call func(text, out uintptr) int32) (handle uintptr, err error) {
	const bytes = 8
	copied, err := libc.CString(text)
	if err != nil {
		return 0, err
	}
	defer libc.Xfree(c.tls, copied)
	out := c.tls.Alloc(bytes)
	defer c.tls.Free(bytes)
	*inC[uintptr](out) = 0
	code := call(copied, out)
	return *inC[uintptr](out), c.check(code)
}

func (c *conn) close() {
	for _, s := range c.statements {
		lib.Xsqlite3_finalize(c.tls, s.handle)
	}
	lib.Xsqlite3_close_v2(c.tls, c.db) // fails only on a handle that is none
	c.parameters.free(c.tls)
	libc.Xfree(c.tls, c.gatherer)
	c.tls.Close()
}

func (c *conn) prepare(query string) (*statement, error) {
	if s := c.statements[query]; s != nil {
		return s, nil
	}
	handle, err := c.create(query, func(text, out uintptr) int32 {
		return lib.Xsqlite3_prepare_v3(c.tls, c.db, text, -1, lib.SQLITE_PREPARE_PERSISTENT, out, 0)
	})
	if err != nil {
		return nil, fmt.Errorf("prepare %q: %w", query, err)
	}
	s := &statement{handle: handle, parameters: int(lib.Xsqlite3_bind_parameter_count(c.tls, handle)), row: row{c.tls, handle}}
	c.statements[query] = s
	return s, nil
}

func (c *conn) Exec(query string, args ...any) error { return c.Query(query, args, nil) }

func (c *conn) Query(query string, args []any, each func(stmt.Row) error) error {
	if c.lost != nil {
		return c.lost
	}
	s, err := c.prepare(query)
	if err != nil {
		return err
	}
	if len(args) < s.parameters || c.parameters.inUse {
		return fmt.Errorf("%q lacks a parameter, or is run inside another query", query)
	}
	defer c.parameters.release(c.tls, s.handle)
	if err := c.parameters.bind(c.tls, s.handle, args[:s.parameters]); err != nil {
		return fmt.Errorf("%q: %w", query, err)
	}
	defer lib.Xsqlite3_reset(c.tls, s.handle)
	for {
		switch code := lib.Xsqlite3_step(c.tls, s.handle); {
		case code == lib.SQLITE_DONE:
			return nil
		case code != lib.SQLITE_ROW:
			return c.check(code)
		case each != nil:
			if err := each(&s.row); err != nil {
				return err
			}
		}
	}
}

func (c *conn) Flush() error { return c.lost }

// changes counts the rows that the connection has ever written.
func (c *conn) changes() int64 { return lib.Xsqlite3_total_changes64(c.tls, c.db) }

// check returns the error for a result code, and remembers one that may have ended the batch.
func (c *conn) check(code int32) error {
	if code == lib.SQLITE_OK {
		return nil
	}
	message := lib.Xsqlite3_errstr(c.tls, code)
	if c.db != 0 {
		message = lib.Xsqlite3_errmsg(c.tls, c.db)
	}
	err := fmt.Errorf("%s (%d)", libc.GoString(message), code)
	switch code & 0xff {
	case lib.SQLITE_FULL:
		err = fmt.Errorf("%w: %w", store.ErrFull, err)
	case lib.SQLITE_IOERR:
		err = diskError(err, syscall.Errno(lib.Xsqlite3_system_errno(c.tls, c.db)))
	case lib.SQLITE_NOMEM, lib.SQLITE_BUSY, lib.SQLITE_INTERRUPT:
	default:
		return err
	}
	if c.inBatch {
		c.lost = err
	}
	return err
}

// diskError counts a quota, and a limit on a file's size, as a full disk.
func diskError(err error, cause syscall.Errno) error {
	kind := store.ErrDiskFailed
	if store.IsFull(cause) || errors.Is(cause, syscall.EFBIG) {
		kind = store.ErrFull
	}
	return fmt.Errorf("%w: %w: %w", kind, cause, err)
}

// snapshot runs fn in a transaction that only reads.
func (c *conn) snapshot(fn func() error) (err error) {
	if err := c.Exec("BEGIN"); err != nil {
		return err
	}
	defer func() {
		if endErr := c.Exec("ROLLBACK"); err == nil {
			err = endErr
		}
	}()
	return fn()
}

func (c *conn) begin() error {
	c.inBatch = true
	return c.Exec("BEGIN IMMEDIATE")
}

func (c *conn) commit() error {
	defer func() { c.inBatch = false }()
	return c.Exec("COMMIT")
}

func (c *conn) rollback() {
	c.inBatch, c.lost = false, nil
	_ = c.Exec("ROLLBACK") // fails where SQLite has rolled back by itself
}

// transact runs fn in a transaction of its own.
func (c *conn) transact(fn func(stmt.Conn) error) error {
	err := c.begin()
	if err == nil {
		err = fn(c)
	}
	if err == nil {
		err = c.commit()
	}
	if err != nil {
		c.rollback()
	}
	return err
}
