package store

import (
	"github.com/cadre/cadre/internal/rules/session"
)

// A line is a name on the retry wakes of sessions that wait for the same thing.
// Whatever clears a session's wake so takes it out of its line, and a call that
// never comes only leaves it asleep until the wake's own time.

// JoinLine puts a session's retry wake in a line. Lower places are called first.
func (tx *Tx) JoinLine(s *Session, line string, place int64) error {
	if err := tx.Lock(line); err != nil { // so that what it waits for cannot come unseen
		return err
	}
	tx.effects.Runs = append(tx.effects.Runs, s.RunID)
	return tx.conn.exec("UPDATE wakes SET line = ?, place = ? WHERE subject_id = ? AND kind = ?", line, place, s.ID, WakeRetry)
}

// CallNext wakes the first n sessions of a line.
func (tx *Tx) CallNext(line string, n int) error {
	tx.conn.watch(line)
	if waiting, err := recallOne(tx.conn, scalar[bool], "SELECT EXISTS (SELECT 1 FROM wakes WHERE line = ? AND line <> '')", line); !waiting || err != nil {
		return err // as is usual, at a tenth of the cost
	}
	runIDs, err := all(tx.conn, scalar[string], `UPDATE wakes SET line = '', wake_at = ? WHERE kind = ? AND subject_id IN (
		SELECT subject_id FROM wakes WHERE line = ? AND line <> '' ORDER BY place, subject_id LIMIT ?) RETURNING run_id`,
		asTime{&tx.Now}, WakeRetry, line, int64(n))
	tx.effects.Woken = append(tx.effects.Woken, runIDs...)
	return err
}

// LastPlace returns the highest place in a line, or 0 if it is empty.
func (r *Reader) LastPlace(line string) (int64, error) {
	return one(r.conn, scalar[int64], "SELECT COALESCE(MAX(place), 0) FROM wakes WHERE line = ? AND line <> ''", line)
}

// ForgetLines makes due all that waited in line under the folder's last holder,
// without taking up their runs, and drops what it had learnt of its providers' limits.
func (tx *Tx) ForgetLines() error {
	if err := tx.conn.exec("UPDATE wakes SET line = '', wake_at = ? WHERE line <> ''", asTime{&tx.Now}); err != nil {
		return err
	}
	return tx.conn.exec("DELETE FROM provider_queues")
}

// Awaited returns those of some accounts under whose caps a session sleeps.
func (r *Reader) Awaited(accounts []string) (awaited []string, err error) {
	// Every session.CapLine is in this range, and usually there is none.
	some, err := recallFlag(r.conn, "SELECT EXISTS (SELECT 1 FROM wakes WHERE line <> '' AND line > 'cap' AND line < 'caq')")
	for i := 0; some && err == nil && i < len(accounts); i++ {
		var place int64
		if place, err = r.LastPlace(session.CapLine(accounts[i])); place != 0 {
			awaited = append(awaited, accounts[i])
		}
	}
	return awaited, err
}

// CallUnderCaps wakes, for each of some accounts, the first session that sleeps under its cap.
func (tx *Tx) CallUnderCaps(accounts ...string) error {
	for _, account := range accounts {
		tx.conn.watch(session.CapLine(account)) // so that none joins unseen
	}
	awaited, err := tx.Awaited(accounts)
	for i := 0; err == nil && i < len(awaited); i++ {
		err = tx.CallNext(session.CapLine(awaited[i]), 1)
	}
	return err
}
