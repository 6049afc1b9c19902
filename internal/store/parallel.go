package store

import (
	"context"
	"slices"

	"github.com/cadre/cadre/internal/rules/team"
	"github.com/cadre/cadre/internal/store/internal/stmt"
)

// ParallelDriver is a Driver that has a faster way for the work of sessions.
type ParallelDriver interface {
	// WriteParallel is Write for DB.WriteParallel. The connection is a stmt.Parallel, unless fn runs alone after all.
	WriteParallel(ctx context.Context, fn func(stmt.Conn) (*Effects, error)) error
}

// WriteParallel is Write for the work of one tree, run, board or batch. On
// PostgreSQL it runs beside other such transactions, and is safe from them thus:
//
//   - A tree's rows are under Tx.LockTree.
//   - Rows that several trees share have a name. A query that reads them watches
//     it, and one that changes them takes Tx.Lock.
//   - The accounts that several trees share are added to, and checked, at the commit.
//
// All else it may only read: Write changes that, and no transaction commits across a Write.
func (db *DB) WriteParallel(ctx context.Context, fn func(*Tx) error) error {
	if driver, ok := db.driver.(ParallelDriver); ok {
		return db.write(ctx, driver.WriteParallel, fn)
	}
	return db.Write(ctx, fn)
}

// checkRunSizes has a transaction run again, alone, if other trees' starts may have used up the room for its own.
func (tx *Tx) checkRunSizes() error {
	if tx.conn.parallel == nil {
		return nil
	}
	for _, runID := range tx.grownRuns {
		tx.conn.Forget() // so that its own count is written, which locks the row, and then read with the others'
		run, err := tx.Run(runID)
		if err != nil {
			return err
		}
		if run.Sessions > team.MaxRunSessions {
			return tx.Lock("")
		}
	}
	return nil
}

// Lock keeps out, for the whole of this transaction, every other that locks or
// watches a name. Call it first where you can: called later, it may fail, and
// the transaction then runs again with the lock.
func (tx *Tx) Lock(name string) error { return tx.conn.lock(name) }

// LockRunEnd is Lock for deciding whether a run has finished, which its last two trees might each leave to the other.
func (tx *Tx) LockRunEnd(runID string) error { return tx.lockOfRun(runID, "/end") }

// lockOfRun spares a run that no other transaction can see yet.
func (tx *Tx) lockOfRun(runID, aspect string) error {
	if slices.Contains(tx.newRuns, runID) {
		return nil
	}
	return tx.Lock(runID + aspect)
}

// Each of these does nothing, or the plain thing, in a snapshot or a transaction that runs alone.

func (c *conn) lock(name string) error {
	if c.parallel == nil {
		return nil
	}
	return c.parallel.Lock(name)
}

func (c *conn) watch(name string) {
	if c.parallel != nil {
		c.parallel.Watch(name)
	}
}

// execLast is exec for rows that many transactions write, and that this one does not read again.
func (c *conn) execLast(query string, args ...any) error {
	if c.parallel == nil {
		return c.exec(query, args...)
	}
	c.parallel.Last(query, args...)
	return nil
}
