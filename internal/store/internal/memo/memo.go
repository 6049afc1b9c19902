// Package memo lets a connection read a row once and write it once, however many steps use it.
//
// It goes by the tables that each statement names, so no caller has to think of it. What is held
// back for a table is written before any statement that names that table. What is remembered
// of a table is forgotten at any statement that changes it. A Table, a List and a Counter
// spare the answers of one query from that, and amend them.
package memo

import (
	"github.com/cadre/cadre/internal/store/internal/stmt"
)

// Conn is a stmt.Conn with a memory. Its owner calls Save before a commit or a savepoint,
// Discard after a rollback, and Forget when another connection may have written.
type Conn struct {
	// Helper, if set, leads to a goroutine that runs the tasks that are offered.
	Helper chan<- *Task

	db stmt.Conn
	// ahead is db, if its queries cost a round trip.
	ahead stmt.Pipeline
	// trips counts the times that db has given all the answers that it owed.
	trips int

	byQuery  map[string]*answers
	byTable  map[string][]*answers
	recalled []Read

	held    []*heldWrites
	changes int64
}

// New returns a Conn that remembers nothing yet.
func New(db stmt.Conn) *Conn {
	ahead, _ := db.(stmt.Pipeline)
	return &Conn{db: db, ahead: ahead}
}

// Exec implements stmt.Conn.
func (c *Conn) Exec(query string, args ...any) error { return c.exec("", query, args) }

// exec keeps the answers of one query, if it is given one.
func (c *Conn) exec(spared, query string, args []any) error {
	if table := reachOf(query).only; table != "" && c.ahead == nil {
		if held, err := c.hold(table, spared, query, args); held || err != nil {
			return err
		}
	}
	if err := c.makeWayFor(query, spared); err != nil {
		return err
	}
	return c.db.Exec(query, args...)
}

// Query implements stmt.Conn.
func (c *Conn) Query(query string, args []any, row func(stmt.Row) error) error {
	if err := c.makeWayFor(query, ""); err != nil {
		return err
	}
	return c.answered(c.db.Query(query, args, row))
}

// Flush implements stmt.Conn.
func (c *Conn) Flush() error {
	if err := c.Save(); err != nil {
		return err
	}
	return c.answered(c.db.Flush())
}

func (c *Conn) answered(err error) error {
	if err == nil {
		c.trips++
	}
	return err
}

func (c *Conn) makeWayFor(query, spared string) error {
	s := reachOf(query)
	if s.unknown {
		c.Forget()
		return c.Save()
	}
	for _, table := range s.changes {
		c.forgetTable(table, spared)
	}
	return c.saveIf(func(h *heldWrites) bool { return s.touches(h.table) })
}

// Forget drops what is remembered. What is held back stays.
func (c *Conn) Forget() { c.byQuery, c.byTable = nil, nil }

// Discard is Forget, and drops what is held back too.
func (c *Conn) Discard() {
	c.Forget()
	c.held = nil
}

// Changes grows with each write that is held back, and each that then fails.
func (c *Conn) Changes() int64 { return c.changes }
