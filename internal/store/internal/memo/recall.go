package memo

import (
	"strings"

	"github.com/cadre/cadre/internal/store/internal/stmt"
)

// Read is a query with up to two parameters. Its answer depends only on those and on its
// tables, and has no BLOB column. Of the reads that differ only in Second, the latest is remembered.
type Read struct {
	Query string
	// Key is the first parameter, if the query has one.
	Key string
	// Second is a string, an integer or nil.
	Second any
}

func (r Read) args() []any {
	switch {
	case r.Second != nil:
		return []any{r.Key, r.Second}
	case strings.Contains(r.Query, "?"):
		return []any{r.Key}
	}
	return nil
}

// All is stmt.All, from memory if it can be.
func All[T any](c *Conn, fields func(*T) []any, read Read) (copies []T, err error) {
	rows, err := recall(c, fields, read)
	if len(rows) > 0 {
		copies = make([]T, len(rows))
	}
	for i := range rows {
		assign(&copies[i], &rows[i])
	}
	return copies, err
}

// One is stmt.One, from memory if it can be.
func One[T any](c *Conn, fields func(*T) []any, read Read) (none T, err error) {
	row, err := recallFirst(c, fields, read)
	if err != nil {
		return none, err
	}
	return copyOf(row), nil
}

// recallFirst returns the memory's own first row, or stmt.ErrNotFound.
func recallFirst[T any](c *Conn, fields func(*T) []any, read Read) (*T, error) {
	rows, err := recall(c, fields, read)
	switch {
	case err != nil:
		return nil, err
	case len(rows) == 0:
		return nil, stmt.ErrNotFound
	}
	return &rows[0], nil
}

func recall[T any](c *Conn, fields func(*T) []any, read Read) ([]T, error) {
	a, err := c.ask(read)
	if err != nil {
		return nil, err
	}
	rows, err := rowsOf(a, fields)
	if err != nil {
		return nil, err
	}
	return *rows, nil
}

func (c *Conn) ask(read Read) (a *answer, err error) {
	if c.ahead != nil {
		c.recalled = append(c.recalled, read)
	}
	switch a = c.find(read); {
	case a == nil:
		a = &answer{Read: read}
		if err = c.Query(read.Query, read.args(), a.add); err == nil {
			c.remember(a)
		}
	case a.trip > c.trips:
		err = c.answered(c.db.Flush())
	}
	return a, err
}

// Expect has reads travel with the next query, if queries cost a round trip, for All and One to find.
func (c *Conn) Expect(reads ...Read) (err error) {
	for i := 0; i < len(reads) && c.ahead != nil && err == nil; i++ {
		if read := reads[i]; c.find(read) == nil {
			a := &answer{Read: read, trip: c.trips + 1}
			if err = c.makeWayFor(read.Query, ""); err == nil {
				err = c.ahead.QueryLater(read.Query, read.args(), a.add)
				c.remember(a)
			}
		}
	}
	return err
}

// Recalled returns what has been asked of the memory, if queries cost a round trip.
func (c *Conn) Recalled() []Read { return c.recalled }

// Know remembers an answer that the caller knows without asking. Its rows must refer to nothing.
func Know[T any](c *Conn, read Read, rows ...T) {
	c.remember(&answer{Read: read, decoded: &rows})
}
