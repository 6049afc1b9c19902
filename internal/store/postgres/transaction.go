package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"

	"github.com/cadre/cadre/internal/store"
	"github.com/cadre/cadre/internal/store/internal/stmt"
)

var (
	errConflict    = errors.New("another transaction came first")
	errLockTimeout = errors.New("another transaction holds a lock")
)

// A name is locked by an advisory lock on its slot. Two names that share one only wait for each other.
const (
	slots = 1 << 16
	// everything is the slot that a transaction locks to run alone, and that all others watch.
	everything = 0
)

func slotOf(name string) int64 {
	if name == "" {
		return everything
	}
	return 1 + int64(crc32.ChecksumIEEE([]byte(name))%slots)
}

// locks are the slots that a transaction takes as it begins. It takes them in
// order and before any row, and later only tries for one, so they cause no deadlock.
type locks map[int64]lockMode

type lockMode string

const (
	exclusive lockMode = "pg_advisory_xact_lock"
	shared    lockMode = "pg_advisory_xact_lock_shared"
)

// transaction is one attempt at a write, and its stmt.Parallel.
//
// It holds a name that it watches only for the length of its commit, which is
// one exchange with the server. So a node that freezes holds no more than the
// rows that it has changed and the names that it has locked.
type transaction struct {
	w     *writer
	locks locks
	alone bool
	begun bool
	// The server gives these with its first answer.
	snapshot string
	expelled bool
	term     *term

	watched    []int64
	last       []statement
	missedLock error
}

type statement struct {
	query string
	args  []any
}

func newTransaction(w *writer, needed locks) *transaction {
	w.failure = nil
	return &transaction{w: w, locks: needed, alone: needed[everything] == exclusive, watched: []int64{everything}}
}

// conn hides the methods of stmt.Parallel from a transaction that needs none.
func (t *transaction) conn() stmt.Conn {
	if t.alone {
		return struct {
			stmt.Conn
			stmt.Pipeline
		}{t, t}
	}
	return t
}

func (t *transaction) Exec(query string, args ...any) error {
	return cmp.Or(t.begin(), t.w.Exec(query, args...))
}

func (t *transaction) Query(query string, args []any, row func(stmt.Row) error) error {
	if err := t.begin(); err != nil {
		return err
	}
	return t.w.Query(query, args, row)
}

func (t *transaction) QueryLater(query string, args []any, row func(stmt.Row) error) error {
	return cmp.Or(t.begin(), t.w.QueryLater(query, args, row))
}

func (t *transaction) Flush() error { return cmp.Or(t.begin(), t.w.Flush()) }

func (t *transaction) Lock(name string) error {
	slot := slotOf(name)
	if t.locks[slot] == exclusive {
		return nil
	}
	if t.locks[slot] = exclusive; t.begun {
		t.missedLock = errConflict
	}
	return t.missedLock
}

func (t *transaction) Watch(name string) {
	if slot := slotOf(name); !slices.Contains(t.watched, slot) {
		t.watched = append(t.watched, slot)
	}
}

func (t *transaction) Last(query string, args ...any) {
	t.last = append(t.last, statement{query, args})
}

// begin queues the transaction's first statements, if it has not yet.
func (t *transaction) begin() error {
	if t.begun {
		return t.missedLock
	}
	t.begun, t.term = true, t.w.driver.term.Load()
	err := t.w.Exec("BEGIN")
	for _, slot := range slices.Sorted(maps.Keys(t.locks)) {
		err = errors.Join(err, t.w.Exec("SELECT "+string(t.locks[slot])+"(?)", slot))
		if t.locks[slot] == exclusive {
			err = errors.Join(err, t.w.Exec("INSERT INTO lock_holders VALUES (?, pg_current_xact_id()) ON CONFLICT (slot) DO UPDATE SET holder = excluded.holder", slot))
		}
	}
	nodeID := ""
	if t.term != nil {
		nodeID = t.term.nodeID
	}
	return errors.Join(err, t.w.QueryLater("SELECT CAST(pg_current_snapshot() AS TEXT), NOT EXISTS (SELECT 1 FROM nodes WHERE id = ?)",
		[]any{nodeID}, func(row stmt.Row) error { return row.Scan(&t.snapshot, &t.expelled) }))
}

// checkWatches queues statements that fail if a watched name is locked, or has been since the transaction began.
func (t *transaction) checkWatches() error {
	unlocked := slices.DeleteFunc(slices.Clone(t.watched), func(slot int64) bool { return t.locks[slot] != "" })
	if t.alone || len(unlocked) == 0 {
		return nil
	}
	// Two statements, so that the second sees what was committed before the first.
	// A holder from the future is one of another server, from which a dump was restored.
	return errors.Join(
		t.w.Exec("SELECT or_run_again(pg_try_advisory_xact_lock_shared(slot)) FROM unnest(CAST(? AS BIGINT[])) slot", unlocked),
		t.w.Exec(`SELECT or_run_again(pg_visible_in_snapshot(holder, CAST(CAST(? AS TEXT) AS pg_snapshot)) OR holder >= pg_snapshot_xmax(pg_current_snapshot()))
			FROM lock_holders WHERE slot = ANY(?)`, t.snapshot, unlocked))
}

// checkRefusal finds out whether the function that has failed saw half of another transaction.
func (t *transaction) checkRefusal() {
	if t.w.drop(); t.snapshot != "" && t.checkWatches() == nil {
		_ = t.w.Flush() // explain looks at the failure
	}
}

// commit ends the term of a node that has been expelled, before any of its workers can write.
func (t *transaction) commit(ctx context.Context, effects *store.Effects) error {
	w := t.w
	if err := t.dispatch(effects); err != nil {
		return err
	}
	if t.snapshot == "" {
		if err := t.Flush(); err != nil {
			return err
		}
	}
	if t.expelled && t.term != nil {
		if t.term.end(); ctx.Err() != nil {
			return ctx.Err()
		}
	}
	w.commits++
	err := errors.Join(t.Exec(`INSERT INTO receipts (writer, commits, written_at) VALUES (?, ?, now())
		ON CONFLICT (writer) DO UPDATE SET commits = excluded.commits, written_at = excluded.written_at`, w.name, w.commits), t.checkWatches())
	for _, s := range append(t.last, statement{query: "COMMIT"}) {
		err = errors.Join(err, w.hold(s.query, s.args))
	}
	if err != nil {
		return err
	}
	if err = w.Flush(); err != nil && !w.connected() {
		err = w.resolve(err)
	}
	if err != nil {
		return fmt.Errorf("write to the database: %w", err)
	}
	return nil
}

// explain returns why the attempt has failed, whatever its function made of the
// cause, and adds the locks that will spare the next one the same.
func (t *transaction) explain(err error) error {
	const serializationFailure, deadlock, uniqueViolation = "40001", "40P01", "23505"
	switch state := sqlState(t.w.failure); {
	case errors.Is(err, store.ErrInDoubt):
		return err
	case t.missedLock != nil:
		return errConflict
	case state == serializationFailure:
		for _, slot := range t.watched {
			t.locks[slot] = cmp.Or(t.locks[slot], shared)
		}
		return errConflict
	case state == uniqueViolation && !t.alone:
		return errConflict
	case state == lockNotAvailable || state == deadlock:
		return errLockTimeout
	case errors.Is(t.w.failure, store.ErrUnavailable) && !errors.Is(err, store.ErrUnavailable):
		return t.w.failure
	}
	return err
}
