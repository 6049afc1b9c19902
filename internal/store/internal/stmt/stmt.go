// Package stmt runs SQL statements on a connection of either database.
package stmt

import (
	"errors"
	"strings"
)

// ErrNotFound means that no row matched.
var ErrNotFound = errors.New("not found")

// Conn is a connection, which one goroutine uses at a time.
//
// Statements use what SQLite and PostgreSQL share, with ? or ?N for parameters.
type Conn interface {
	// Exec may hold a statement back. Its failure then shows at a later call, and at the latest at Flush.
	Exec(query string, args ...any) error
	// Query calls row for each row. row must not use the connection.
	Query(query string, args []any, row func(Row) error) error
	// Flush sends the statements that Exec has held back.
	Flush() error
}

// Pipeline is a Conn for which each Query or Flush costs a round trip.
type Pipeline interface {
	// QueryLater holds a query back, and calls row during the next Query or Flush, if not sooner.
	QueryLater(query string, args []any, row func(Row) error) error
}

// Row is one row of a result.
type Row interface{ Scan(into ...any) error }

// Decoder is a field that can take a text from the driver's own memory, which it must not keep.
type Decoder interface{ Decode([]byte) error }

// ExecNow runs statements that have no parameters, after all that came before.
func ExecNow(c Conn, queries ...string) error {
	for _, query := range queries {
		if err := c.Exec(query); err != nil {
			return err
		}
	}
	return c.Flush()
}

// All returns every row of a query. fields says where in a T each column goes.
func All[T any](c Conn, fields func(*T) []any, query string, args ...any) ([]T, error) {
	return Append(nil, c, fields, query, args...)
}

// Append is All for a caller that has made room for the rows.
func Append[T any](values []T, c Conn, fields func(*T) []any, query string, args ...any) ([]T, error) {
	err := c.Query(query, args, func(row Row) error {
		values = append(values, *new(T))
		return row.Scan(fields(&values[len(values)-1])...)
	})
	if err != nil {
		return nil, err
	}
	return values, nil
}

// One returns the first row of a query, or ErrNotFound.
func One[T any](c Conn, fields func(*T) []any, query string, args ...any) (T, error) {
	return First(All(c, fields, query, args...))
}

// First returns the first of some rows, or ErrNotFound.
func First[T any](values []T, err error) (T, error) {
	if err == nil && len(values) == 0 {
		err = ErrNotFound
	}
	if err != nil {
		var zero T
		return zero, err
	}
	return values[0], nil
}

// OrZero reads a missing row as the zero value.
func OrZero[T any](value T, err error) (T, error) {
	if errors.Is(err, ErrNotFound) {
		err = nil
	}
	return value, err
}

// Scalar gives the fields of a row that has one column.
func Scalar[T any](value *T) []any { return []any{value} }

// Insert returns the statement that adds a row with the listed columns.
func Insert(table, columns string) string {
	return "INSERT INTO " + table + " (" + columns + ") VALUES (?" + strings.Repeat(", ?", strings.Count(columns, ",")) + ")"
}
