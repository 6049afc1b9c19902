package memo

import (
	"strings"
	"sync"

	"github.com/cadre/cadre/internal/store/internal/stmt"
)

// Table is one whose rows stay remembered through the connection's own changes to them.
// A row is encoded when it is saved, so once however often it has changed.
type Table[T any] struct {
	name    string
	columns []string
	// fixed counts the columns that Update leaves alone.
	fixed        int
	fields       func(*T) []any
	inUse        func(*T) bool
	byID, insert string
	updates      sync.Map // the columns that change, as bits, to the statement that sets them
}

// NewTable takes at most 64 columns, of which the first is the key. A row that is saved stays remembered if it is inUse.
func NewTable[T any](name, fixed, changing string, fields func(*T) []any, inUse func(*T) bool) *Table[T] {
	columns := fixed + ", " + changing
	t := &Table[T]{
		name: name, columns: strings.Fields(strings.ReplaceAll(columns, ",", " ")), fixed: strings.Count(fixed, ",") + 1,
		fields: fields, inUse: inUse, insert: stmt.Insert(name, columns),
	}
	t.byID = "SELECT " + columns + " FROM " + name + " WHERE " + t.columns[0] + " = ?"
	return t
}

// Row is the read of one row.
func (t *Table[T]) Row(id string) Read { return Read{Query: t.byID, Key: id} }

// Load reads a row into a T, or returns stmt.ErrNotFound.
func (t *Table[T]) Load(c *Conn, id string, into *T) error {
	row, err := t.Peek(c, id)
	if err == nil {
		assign(into, row)
	}
	return err
}

// Peek is Load without the copy. The row is only to be read, and only in this transaction.
func (t *Table[T]) Peek(c *Conn, id string) (*T, error) {
	return recallFirst(c, t.fields, t.Row(id))
}

// Insert holds back a new row.
func (t *Table[T]) Insert(c *Conn, id string, row *T) error {
	w := t.unknown(id)
	w.isNew = true
	assign(w.row, row)
	c.forgetTable(t.name, t.byID)
	c.remember(w.answer)
	h := c.heldFor(t.name)
	h.byRow[rowKey{id: id}] = w
	return c.append(h, w)
}

// Update holds back a row's changing columns. Its others must be as they are stored.
func (t *Table[T]) Update(c *Conn, id string, row *T) {
	c.forgetTable(t.name, t.byID)
	w := mergeable(c.heldFor(t.name), rowKey{id: id}, func() *rowWrite[T] {
		if a, rows := amendable(c, t.fields, t.byID, id); rows != nil && len(*rows) == 1 {
			return &rowWrite[T]{Table: t, answer: a, row: &(*rows)[0]}
		}
		return t.unknown(id)
	})
	assign(w.row, row)
}

// Lagging is for a query that joins the table, and spares it a save that a later change would repeat.
// The query sees no row that Unsaved returns, or an old form of it.
func (t *Table[T]) Lagging(c *Conn) stmt.Conn { return lagging{c, t.name} }

// Unsaved returns a row that is held back, only to be read, or nil.
func (t *Table[T]) Unsaved(c *Conn, id string) *T {
	for _, h := range c.held {
		if w, ok := h.byRow[rowKey{id: id}].(*rowWrite[T]); ok {
			return w.row
		}
	}
	return nil
}

// rowWrite makes the stored row like the remembered one.
type rowWrite[T any] struct {
	*Table[T]
	*answer
	row   *T
	isNew bool
}

func (t *Table[T]) unknown(id string) *rowWrite[T] {
	rows := make([]T, 1)
	return &rowWrite[T]{Table: t, answer: &answer{Read: t.Row(id), decoded: &rows}, row: &rows[0]}
}

func (w *rowWrite[T]) save(c *Conn) (err error) {
	if w.isNew {
		err = w.saveNew(c.db)
	} else {
		err = w.saveChanges(c.db)
	}
	if !w.inUse(w.row) || w.large() {
		c.forget(w.byID, w.Key)
	}
	return err
}

func (w *rowWrite[T]) saveNew(db stmt.Conn) error {
	values := stmt.Values(w.fields(w.row))
	if err := values.Convert(); err != nil {
		return err
	}
	w.stored = []stmt.Values{values}
	return db.Exec(w.insert, values...)
}

// saveChanges sets only the columns that differ, since to set one costs a visit to its indexes even where nothing changes.
func (w *rowWrite[T]) saveChanges(db stmt.Conn) error {
	values := stmt.Values(w.fields(w.row)[w.fixed:])
	err := values.Convert()
	if err != nil {
		return err
	}
	var changed uint64
	args := make([]any, 0, len(values)+1)
	for i, value := range values {
		if w.stored == nil || w.stored[0][w.fixed+i] != value {
			changed, args = changed|1<<(w.fixed+i), append(args, value)
		}
	}
	if changed == 0 {
		return nil
	}
	if err = db.Exec(w.updateOf(changed), append(args, w.Key)...); err == nil && w.stored != nil {
		copy(w.stored[0][w.fixed:], values)
	}
	return err
}

func (t *Table[T]) updateOf(changed uint64) string {
	if query, ok := t.updates.Load(changed); ok {
		return query.(string)
	}
	var sets []string
	for i, column := range t.columns {
		if changed&(1<<i) != 0 {
			sets = append(sets, column+" = ?")
		}
	}
	query := "UPDATE " + t.name + " SET " + strings.Join(sets, ", ") + " WHERE " + t.columns[0] + " = ?"
	t.updates.Store(changed, query)
	return query
}

type lagging struct {
	*Conn
	table string
}

func (c lagging) Query(query string, args []any, row func(stmt.Row) error) error {
	err := c.saveIf(func(h *heldWrites) bool {
		return reachOf(query).touches(h.table) && (h.table != c.table || len(h.byRow) < len(h.writes))
	})
	if err != nil {
		return err
	}
	return c.answered(c.db.Query(query, args, row))
}
