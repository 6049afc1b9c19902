package memo

import (
	"errors"
	"fmt"
	"runtime/debug"
	"sync"

	"github.com/cadre/cadre/internal/store/internal/stmt"
)

// Task makes rows that take work to encode. It runs once: when one of its tables is saved, or sooner on another core.
type Task struct {
	once sync.Once
	fn   func(stmt.Conn) error
	made rowsMade
	err  error
}

// Later holds back the rows that fn will add to some tables. fn can run no query.
func (c *Conn) Later(fn func(stmt.Conn) error, tables ...string) *Task {
	t := &Task{fn: fn}
	for _, table := range tables {
		c.forgetTable(table, "")
		h := c.heldFor(table)
		h.writes, h.ofTasks = append(h.writes, taskRows{t, table}), true
	}
	return t
}

// Offer gives a task to the connection's helper, if it has one with room. Nothing that fn uses may change after that.
func (c *Conn) Offer(t *Task) {
	select {
	case c.Helper <- t:
	default:
	}
}

// Run returns once the task has run.
func (t *Task) Run() {
	t.once.Do(func() {
		defer func() {
			if cause := recover(); cause != nil {
				t.err = fmt.Errorf("panic in encoding a row: %v\n%s", cause, debug.Stack())
			}
		}()
		t.err = t.fn(&t.made)
	})
}

// taskRows is the write of a task's rows in one table.
type taskRows struct {
	*Task
	table string
}

func (w taskRows) save(c *Conn) error {
	w.Run()
	err := w.err
	for i := 0; i < len(w.made) && err == nil; i++ {
		if w.made[i].table == w.table {
			err = w.made[i].save(c)
		}
	}
	return err
}

// rowsMade is a stmt.Conn that only keeps its statements.
type rowsMade []rowMade

type rowMade struct {
	plain
	table string
}

func (m *rowsMade) Exec(query string, args ...any) error {
	values, err := stmt.ValuesOf(args)
	*m = append(*m, rowMade{keep(query, values), reachOf(query).only})
	return err
}

func (*rowsMade) Query(string, []any, func(stmt.Row) error) error {
	return errors.New("a task ran a query")
}

func (*rowsMade) Flush() error { return nil }
