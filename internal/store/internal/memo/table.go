package memo

import (
	"slices"
	"strings"
	"sync"

	"github.com/cadre/cadre/internal/store/internal/stmt"
)

// Table is one whose rows stay remembered through the connection's own changes to them.
type Table struct {
	name           string
	columns        []string
	byID, insert   string
	updatesByShape sync.Map // the columns that change, as bits, to the statement that sets them
}

// NewTable takes at most 64 columns. The first is the key, and those that can change are last.
func NewTable(name, columns string) *Table {
	t := &Table{name: name, columns: strings.Fields(strings.ReplaceAll(columns, ",", " ")), insert: stmt.Insert(name, columns)}
	t.byID = "SELECT " + columns + " FROM " + name + " WHERE " + t.columns[0] + " = ?"
	return t
}

// Row is the read of one row.
func (t *Table) Row(id string) Read { return Read{t.byID, []any{id}} }

// Insert holds back a new row, and remembers it.
func (c *Conn) Insert(t *Table, fields []any) error {
	values, err := stmt.ValuesOf(fields)
	if err != nil {
		return err
	}
	c.forgetTable(t.name, t.byID)
	c.Know(Read{t.byID, values[:1]}, values)
	return c.append(c.heldFor(t.name), &plain{t.insert, slices.Clone(values)})
}

// Update holds back new values for the last columns of a row. It sets only those that
// differ, since to set a column costs a visit to its indexes even where nothing changes.
func (c *Conn) Update(t *Table, id string, fields []any) error {
	values, err := stmt.ValuesOf(fields)
	if err != nil {
		return err
	}
	known, first := c.amendable(t.byID, id), len(t.columns)-len(values)
	var changed uint64
	for i, value := range values {
		if known == nil || known.rows[0][first+i] != value {
			changed |= 1 << (first + i)
		}
	}
	if changed == 0 {
		return nil
	}
	c.forgetTable(t.name, t.byID)
	if known != nil {
		copy(known.rows[0][first:], values)
		c.remember(Read{t.byID, known.args}, known) // unless it has grown too large
	}
	u := mergeable(c.heldFor(t.name), rowKey{id: id}, func() *update { return &update{table: t, id: id} })
	u.values, u.changed = values, u.changed|changed
	return nil
}

type update struct {
	table   *Table
	id      string
	values  []any
	changed uint64
}

func (u *update) statement() (string, []any) {
	t := u.table
	first := len(t.columns) - len(u.values)
	args := make([]any, 0, len(u.values)+1)
	for i, value := range u.values {
		if u.changed&(1<<(first+i)) != 0 {
			args = append(args, value)
		}
	}
	return t.updateOf(u.changed), append(args, u.id)
}

func (t *Table) updateOf(changed uint64) string {
	if query, ok := t.updatesByShape.Load(changed); ok {
		return query.(string)
	}
	var sets []string
	for i, column := range t.columns {
		if changed&(1<<i) != 0 {
			sets = append(sets, column+" = ?")
		}
	}
	query := "UPDATE " + t.name + " SET " + strings.Join(sets, ", ") + " WHERE " + t.columns[0] + " = ?"
	t.updatesByShape.Store(changed, query)
	return query
}
