package memo

import (
	"bytes"
	"slices"

	"github.com/cadre/cadre/internal/store/internal/stmt"
)

const (
	// maxHeld bounds the writes that are held for one table, but for those that can be merged.
	maxHeld = 1024
	// maxHeldBytes bounds the parameters of one, unless a Table has them in memory anyway.
	maxHeldBytes = 16 << 10
)

// write is a statement that has been held back.
type write interface{ save(*Conn) error }

// heldWrites has those to one table, in order. To run them together keeps the table's
// pages and SQLite's code in the processor's caches, even where none can be merged.
type heldWrites struct {
	table  string
	writes []write
	// ofTasks is set for a table to which tasks add.
	ofTasks bool
	// byRow has those into which a later change to their row can still be merged.
	byRow map[rowKey]write
}

type rowKey struct {
	id  string
	day int64
}

func (c *Conn) heldFor(table string) *heldWrites {
	c.changes++
	for _, h := range c.held {
		if h.table == table {
			return h
		}
	}
	h := &heldWrites{table: table, byRow: map[rowKey]write{}}
	c.held = append(c.held, h)
	return h
}

// mergeable returns the write that is held for a row, or adds the one that start returns.
func mergeable[W write](h *heldWrites, row rowKey, start func() W) W {
	w := h.byRow[row]
	if w == nil {
		w = start()
		h.byRow[row], h.writes = w, append(h.writes, w)
	}
	return w.(W)
}

type plain struct {
	query string
	args  stmt.Values
}

// keep copies the bytes among a statement's parameters, since their owner may reuse them.
func keep(query string, values stmt.Values) plain {
	for i, value := range values {
		if data, ok := value.([]byte); ok {
			values[i] = bytes.Clone(data)
		}
	}
	return plain{query, values}
}

func (p *plain) save(c *Conn) error { return c.db.Exec(p.query, p.args...) }

// hold holds back a statement that names only one table, and reports false for one that is too large.
func (c *Conn) hold(table, spared, query string, args []any) (bool, error) {
	values, err := stmt.ValuesOf(args)
	if err != nil || size(values) > maxHeldBytes {
		return false, err
	}
	c.forgetTable(table, spared)
	h := c.heldFor(table)
	clear(h.byRow) // it may change any row, so no later write can move ahead of it
	return true, c.append(h, new(keep(query, values)))
}

func (c *Conn) append(h *heldWrites, w write) error {
	if h.writes = append(h.writes, w); len(h.writes) < maxHeld {
		return nil
	}
	return c.save(h)
}

func size(values stmt.Values) (total int) {
	for _, value := range values {
		switch value := value.(type) {
		case string:
			total += len(value)
		case []byte:
			total += len(value)
		}
	}
	return total
}

// Save writes all that is held back. The rows of tasks come last, which gives the helper time.
func (c *Conn) Save() error {
	if err := c.saveIf(func(h *heldWrites) bool { return c.Helper != nil && !h.ofTasks }); err != nil {
		return err
	}
	return c.saveIf(func(*heldWrites) bool { return true })
}

func (c *Conn) saveIf(due func(*heldWrites) bool) (err error) {
	for i := 0; i < len(c.held) && err == nil; i++ {
		if h := c.held[i]; len(h.writes) > 0 && due(h) {
			err = c.save(h)
		}
	}
	return err
}

// save keeps a write that fails, and those after it, so that no commit can go on without them.
func (c *Conn) save(h *heldWrites) error {
	clear(h.byRow)
	for i, w := range h.writes {
		if err := w.save(c); err != nil {
			h.writes = h.writes[i:]
			c.changes++
			return err
		}
	}
	h.writes = slices.Delete(h.writes, 0, len(h.writes))
	return nil
}
