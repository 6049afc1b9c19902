package store

import (
	"database/sql/driver"
	"errors"
	"sync"
)

// conn runs statements on one connection, for one goroutine at a time.
type conn struct {
	link
	// node is nil for the embedded database.
	node *shared
	// Only the writer has these.
	cache   *cache
	backlog backlog
}

// link is a connection to a database of either kind.
type link interface {
	// run may hold a statement back, and leave its failure to the next query or flush.
	run(s *statement, args []any) error
	query(s *statement, args []any, row func(scanner) error) error
	// flush sends what run has held back, and drop forgets it.
	flush() error
	drop()
}

type scanner interface{ Scan(into ...any) error }

// statement is a query's text, and what can be known from it.
type statement struct {
	text string
	// numbered has $1 and so on for its parameters.
	numbered string

	writes                    []topic
	namesPosted, namesUpdated bool
}

// statements stays small, since values are always parameters.
var statements sync.Map

func statementOf(query string) *statement {
	known, ok := statements.Load(query)
	if !ok {
		known, _ = statements.LoadOrStore(query, &statement{
			text: query, numbered: numberParameters(query),
			writes: topicsWrittenBy(query), namesPosted: namesPosted.MatchString(query), namesUpdated: namesUpdated.MatchString(query),
		})
	}
	return known.(*statement)
}

// admit makes way for a statement that knows nothing of the cache or the backlog.
func (c *conn) admit(query string) (s *statement, err error) {
	if s = statementOf(query); c.cache == nil {
		return s, nil
	}
	for _, t := range s.writes {
		c.cache[t] = shelf{}
	}
	return s, c.writeBacklog(s.namesPosted, s.namesUpdated)
}

// exec's failure may show only at a later statement, but always fails the transaction.
func (c *conn) exec(query string, args ...any) error {
	s, err := c.admit(query)
	if err != nil {
		return err
	}
	return c.run(s, args)
}

// execUncached is exec for a caller that keeps the cache true by itself.
func (c *conn) execUncached(query string, args ...any) error { return c.run(statementOf(query), args) }

// execNow runs statements that have no parameters, after all that came before.
func (c *conn) execNow(queries ...string) error {
	for _, query := range queries {
		if err := c.exec(query); err != nil {
			return err
		}
	}
	return c.flush()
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

// undo rolls back to a savepoint, at which the backlog was as given.
func (c *conn) undo(query string, before backlog) error {
	*c.cache, c.backlog = cache{}, before
	c.drop()
	return c.execNow(query)
}

// each calls fn for each row of a query, and keeps none.
func each(c *conn, fn func(scanner) error, query string, args ...any) error {
	s, err := c.admit(query)
	if err != nil {
		return err
	}
	return c.query(s, args, fn)
}

// all returns every row of a query. fields says where in a T each column goes.
func all[T any](c *conn, fields func(*T) []any, query string, args ...any) (values []T, err error) {
	err = each(c, func(row scanner) error {
		var value T
		err := row.Scan(fields(&value)...)
		values = append(values, value)
		return err
	}, query, args...)
	if err != nil {
		return nil, err
	}
	return values, nil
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
