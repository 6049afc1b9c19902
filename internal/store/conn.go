package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
)

// conn is one connection with its prepared statements, used by one goroutine
// at a time. Statements run without a context: they are short, and to interrupt
// one would take down the other transactions of its batch.
type conn struct {
	db         *sql.Conn
	statements map[string]*statement
	// Only the writer has these.
	cache    *cache
	postings postings
}

type statement struct {
	*sql.Stmt
	writes        []topic
	namesAccounts bool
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
		err = errors.Join(err, statement.Close())
	}
	return errors.Join(err, c.db.Close())
}

func (c *conn) prepare(query string) (*statement, error) {
	if known, ok := c.statements[query]; ok {
		return known, nil
	}
	prepared, err := c.db.PrepareContext(context.Background(), query)
	if err != nil {
		return nil, fmt.Errorf("prepare %q: %w", query, err)
	}
	c.statements[query] = &statement{Stmt: prepared, writes: topicsWrittenBy(query), namesAccounts: namesAccounts.MatchString(query)}
	return c.statements[query], nil
}

// admit prepares a statement that knows nothing of the cache or the postings.
func (c *conn) admit(query string) (*statement, error) {
	statement, err := c.prepare(query)
	if err != nil || c.cache == nil {
		return statement, err
	}
	for _, t := range statement.writes {
		c.cache[t] = shelf{}
	}
	if statement.namesAccounts {
		err = c.writePostings()
	}
	return statement, err
}

func (c *conn) exec(query string, args ...any) error {
	statement, err := c.admit(query)
	if err == nil {
		_, err = statement.Exec(args...)
	}
	return err
}

// execUncached is exec for a caller that keeps the cache true by itself.
func (c *conn) execUncached(query string, args ...any) (sql.Result, error) {
	statement, err := c.prepare(query)
	if err != nil {
		return nil, err
	}
	return statement.Exec(args...)
}

// undo runs a rollback, to the point at which the postings were as given.
func (c *conn) undo(query string, before postings) error {
	*c.cache, c.postings = cache{}, before
	return c.exec(query)
}

// all returns every row of a query. fields says where in a T each column goes.
func all[T any](c *conn, fields func(*T) []any, query string, args ...any) ([]T, error) {
	statement, err := c.admit(query)
	if err != nil {
		return nil, err
	}
	rows, err := statement.Query(args...)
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
