package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
)

// conn is one connection with its prepared statements, used by one goroutine
// at a time. Statements run without a context: they are short, and to interrupt
// one would take down the other transactions of its batch.
type conn struct {
	db         *sql.Conn
	statements map[string]*statement
	values     []driver.NamedValue // reused by run
	// Only the writer has these.
	cache   *cache
	backlog backlog
}

type statement struct {
	text string
	// It is prepared when first used: as a query, or else direct.
	query  *sql.Stmt
	direct driver.Stmt

	writes                    []topic
	namesPosted, namesUpdated bool
}

func newConn(ctx context.Context, pool *sql.DB) (*conn, error) {
	db, err := pool.Conn(ctx)
	if err != nil {
		return nil, err
	}
	return &conn{db: db, statements: map[string]*statement{}}, nil
}

func (c *conn) close() (err error) {
	for _, statement := range c.statements {
		if statement.query != nil {
			err = errors.Join(err, statement.query.Close())
		}
		if statement.direct != nil {
			err = errors.Join(err, c.db.Raw(func(any) error { return statement.direct.Close() }))
		}
	}
	return errors.Join(err, c.db.Close())
}

func (c *conn) statement(query string) *statement {
	known, ok := c.statements[query]
	if !ok {
		known = &statement{
			text: query, writes: topicsWrittenBy(query), namesPosted: namesPosted.MatchString(query), namesUpdated: namesUpdated.MatchString(query),
		}
		c.statements[query] = known
	}
	return known
}

// admit makes way for a statement that knows nothing of the cache or the backlog.
func (c *conn) admit(query string) (statement *statement, err error) {
	if statement = c.statement(query); c.cache == nil {
		return statement, nil
	}
	for _, t := range statement.writes {
		c.cache[t] = shelf{}
	}
	return statement, c.writeBacklog(statement.namesPosted, statement.namesUpdated)
}

func (c *conn) exec(query string, args ...any) error {
	statement, err := c.admit(query)
	if err == nil {
		_, err = c.run(statement, args)
	}
	return err
}

// execUncached is exec for a caller that keeps the cache true by itself. It counts the rows changed.
func (c *conn) execUncached(query string, args ...any) (int64, error) {
	return c.run(c.statement(query), args)
}

// run goes straight to the driver. The pooling and reflection of database/sql
// would add a quarter to the cost of a small write.
func (c *conn) run(s *statement, args []any) (rows int64, err error) {
	values := c.values[:0]
	for i, arg := range args {
		value, err := driverValue(arg)
		if err != nil {
			return 0, fmt.Errorf("parameter %d of %q: %w", i+1, s.text, err)
		}
		values = append(values, driver.NamedValue{Ordinal: i + 1, Value: value})
	}
	c.values = values
	defer clear(values)
	err = c.db.Raw(func(raw any) (err error) {
		if s.direct == nil {
			if s.direct, err = raw.(driver.Conn).Prepare(s.text); err != nil {
				return fmt.Errorf("prepare %q: %w", s.text, err)
			}
		}
		result, err := s.direct.(driver.StmtExecContext).ExecContext(context.Background(), values)
		if err == nil {
			rows, err = result.RowsAffected()
		}
		return err
	})
	return rows, err
}

func driverValue(arg any) (driver.Value, error) {
	switch value := arg.(type) {
	case string, int64:
		return arg, nil
	case asJSON:
		return value.Value()
	case asTime:
		return value.Value()
	case *string:
		if value != nil {
			return *value, nil
		}
	case *int64:
		if value != nil {
			return *value, nil
		}
	}
	return driver.DefaultParameterConverter.ConvertValue(arg)
}

// undo runs a rollback, to the point at which the backlog was as given.
func (c *conn) undo(query string, before backlog) error {
	*c.cache, c.backlog = cache{}, before
	return c.exec(query)
}

// all returns every row of a query. fields says where in a T each column goes.
func all[T any](c *conn, fields func(*T) []any, query string, args ...any) ([]T, error) {
	statement, err := c.admit(query)
	if err != nil {
		return nil, err
	}
	if statement.query == nil {
		if statement.query, err = c.db.PrepareContext(context.Background(), query); err != nil {
			return nil, fmt.Errorf("prepare %q: %w", query, err)
		}
	}
	rows, err := statement.query.Query(args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var values []T
	for rows.Next() {
		var value T
		if err := rows.Scan(fields(&value)...); err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, rows.Err()
}

// one returns the first row of a query, or ErrNotFound.
func one[T any](c *conn, fields func(*T) []any, query string, args ...any) (T, error) {
	values, err := all(c, fields, query, args...)
	if err == nil && len(values) == 0 {
		err = ErrNotFound
	}
	if err != nil {
		var zero T
		return zero, err
	}
	return values[0], nil
}

// orZero reads a missing row as the zero value.
func orZero[T any](value T, err error) (T, error) {
	if errors.Is(err, ErrNotFound) {
		err = nil
	}
	return value, err
}
