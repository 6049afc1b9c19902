package memo

import "github.com/cadre/cadre/internal/store/internal/stmt"

// List is a query for the rows that share a key, which stay remembered through the connection's own changes to them.
type List[T any] struct {
	// Query takes the key.
	Query  string
	Fields func(*T) []any
}

func (l *List[T]) read(key string) Read { return Read{Query: l.Query, Key: key} }

// Peek returns the rows of a key. They are only to be read, and only until the next change to them.
func (l *List[T]) Peek(c *Conn, key string) ([]T, error) { return recall(c, l.Fields, l.read(key)) }

// Start notes that a key is new, and so has no rows.
func (l *List[T]) Start(c *Conn, key string) { Know[T](c, l.read(key)) }

// Exec runs a statement that does to the rows of one key what change does, and nothing to those of any other.
// change may remove rows, and add one at the end.
func (l *List[T]) Exec(c *Conn, key string, change func([]T) []T, query string, args ...any) error {
	values, err := stmt.ValuesOf(args)
	if err == nil {
		err = c.exec(l.Query, query, values)
	}
	if err != nil {
		return err
	}
	if _, rows := amendable(c, l.Fields, l.Query, key); rows != nil {
		if *rows = change(*rows); len(*rows) > maxRows || isLarge(values) {
			c.forget(l.Query, key)
		} else if len(*rows) > 0 {
			last := &(*rows)[len(*rows)-1]
			assign(last, last)
		}
	}
	return nil
}

// ExecBeside runs a statement that changes none of the list's rows, though it may others of its table.
func (l *List[T]) ExecBeside(c *Conn, query string, args ...any) error {
	return c.exec(l.Query, query, args)
}
