package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

// sqliteLink is one connection with its prepared statements. They run without a
// context: they are short, and to interrupt one would take down the other
// transactions of its batch.
type sqliteLink struct {
	db      *sql.Conn
	queries map[*statement]*sql.Stmt
	direct  map[*statement]driver.Stmt
	values  []driver.NamedValue // reused by run
	// lost is a failure in a batch after which SQLite may have rolled back by
	// itself. Any further statement would then be committed on its own.
	lost    error
	inBatch bool
}

func newConn(ctx context.Context, pool *sql.DB) (*conn, error) {
	db, err := pool.Conn(ctx)
	if err != nil {
		return nil, err
	}
	return &conn{link: &sqliteLink{db: db, queries: map[*statement]*sql.Stmt{}, direct: map[*statement]driver.Stmt{}}}, nil
}

func (c *conn) sqlite() *sqliteLink { return c.link.(*sqliteLink) }

func (l *sqliteLink) close() (err error) {
	for _, prepared := range l.queries {
		err = errors.Join(err, prepared.Close())
	}
	for _, prepared := range l.direct {
		err = errors.Join(err, l.db.Raw(func(any) error { return prepared.Close() }))
	}
	return errors.Join(err, l.db.Close())
}

// run goes straight to the driver. The pooling and reflection of database/sql
// would add a quarter to the cost of a small write.
func (l *sqliteLink) run(s *statement, args []any) error {
	if l.lost != nil {
		return l.lost
	}
	values := l.values[:0]
	for i, arg := range args {
		value, err := driverValue(arg)
		if err != nil {
			return fmt.Errorf("parameter %d of %q: %w", i+1, s.text, err)
		}
		values = append(values, driver.NamedValue{Ordinal: i + 1, Value: value})
	}
	l.values = values
	defer clear(values)
	return l.note(l.db.Raw(func(raw any) (err error) {
		prepared := l.direct[s]
		if prepared == nil {
			if prepared, err = raw.(driver.Conn).Prepare(s.text); err != nil {
				return fmt.Errorf("prepare %q: %w", s.text, err)
			}
			l.direct[s] = prepared
		}
		_, err = prepared.(driver.StmtExecContext).ExecContext(context.Background(), values)
		return err
	}))
}

func (l *sqliteLink) query(s *statement, args []any, row func(scanner) error) (err error) {
	if l.lost != nil {
		return l.lost
	}
	prepared := l.queries[s]
	if prepared == nil {
		if prepared, err = l.db.PrepareContext(context.Background(), s.text); err != nil {
			return fmt.Errorf("prepare %q: %w", s.text, err)
		}
		l.queries[s] = prepared
	}
	rows, err := prepared.Query(args...)
	if err != nil {
		return l.note(err)
	}
	defer rows.Close()
	for rows.Next() {
		if err := row(rows); err != nil {
			return err
		}
	}
	return l.note(rows.Err())
}

func (l *sqliteLink) flush() error { return l.lost }

func (l *sqliteLink) drop() {}

func (l *sqliteLink) note(err error) error {
	if err == nil || !l.inBatch {
		return err
	}
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		switch failure.Code() & 0xff {
		case codes.SQLITE_FULL, codes.SQLITE_IOERR, codes.SQLITE_NOMEM, codes.SQLITE_BUSY, codes.SQLITE_INTERRUPT:
			l.lost = err
		}
	}
	return err
}
