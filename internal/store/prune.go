package store

import (
	"time"

	"github.com/cadre/cadre/internal/rules/card"
)

// In these statements, ?1 is the id of a run.
const (
	sessionsOfRun = "(SELECT id FROM sessions WHERE run_id = ?1)"
	batchOfRun    = "(SELECT id FROM batches WHERE run_id = ?1)"
)

// rowsOfSession lists the tables whose rows go with a session, each with the column that names it. See also history.
var rowsOfSession = []struct{ table, owner string }{
	{"inbox", "session_id"}, {"assignments", "owner_id"}, {"trees", "root_id"}, {"accounts", "owner"}, {"wakes", "subject_id"}, {"sessions", "id"},
}

// rowsOfRun says which other rows go with a run, in an order in which each condition
// can still be answered. A test asks for a decision on each new table.
var rowsOfRun = []struct{ table, condition string }{
	{"accounts", "owner = ?1"},
	{"run_files", "run_id = ?1"},
	{"run_files", "run_id >= " + batchOfRun + " AND run_id < " + batchOfRun + " || 'z'"}, // its items' scopes
	{"checkouts", "run_id = ?1"},
	{"folder_steps", "run_id = ?1"},
	{"batches", "run_id = ?1"},
	{"runs", "id = ?1"},
}

// runInUse holds the reasons why a run cannot be deleted, each a query that finds a row.
var runInUse = []string{
	"SELECT 1 FROM sessions WHERE run_id = ?1 AND ended_at IS NULL",
	"SELECT 1 FROM wakes WHERE run_id = ?1",
	"SELECT 1 FROM batch_items i, runs r WHERE i.batch_id IN " + batchOfRun + " AND i.status = 'pending' AND i.ordinal > 0 AND r.id = ?1 AND r.status <> 'cancelled'",
	"SELECT 1 FROM ledger WHERE run_id = ?1 AND state = 'held'",
	"SELECT 1 FROM cards WHERE run_id = ?1 AND status = 'todo' AND assignee_id <> ''",
	"SELECT 1 FROM cards WHERE holder_id <> '' AND holder_id IN " + sessionsOfRun,
	"SELECT 1 FROM cards WHERE unreported AND recipient_id IN " + sessionsOfRun,
}

// runWanted holds the further reasons why a prune leaves a run. ?2 is the time since which it must have been left alone.
var runWanted = []string{
	"SELECT 1 FROM sessions WHERE run_id = ?1 AND ended_at > ?2",
	"SELECT 1 FROM cards WHERE run_id = ?1 AND (status NOT IN ('done', 'cancelled') OR unreported OR updated_at > ?2)",
	// A draft may be about to resume it, unless that is an eval's variant.
	"SELECT 1 FROM batches WHERE run_id = '' AND eval_id = '' AND fingerprint IN (SELECT fingerprint FROM batches WHERE run_id = ?1)",
}

// RunsBegunBy lists the ids of the runs that began no later than a time, oldest first.
func (r *Reader) RunsBegunBy(t time.Time, cursor Cursor) ([]string, error) {
	return all(r.conn, scalar[string], "SELECT id FROM runs WHERE id > ? AND created_at <= ? ORDER BY id LIMIT ?", cursor.After, asTime{&t}, cursor.Limit)
}

// RunInUse reports whether anything may still happen in a run without a person asking for it.
func (r *Reader) RunInUse(runID string) (bool, error) { return r.anyRow(runInUse, runID, time.Time{}) }

// RunWanted reports whether anything has happened in a run since a time, or a person is likely to come back to it.
func (r *Reader) RunWanted(runID string, since time.Time) (bool, error) {
	return r.anyRow(runWanted, runID, since)
}

func (r *Reader) anyRow(queries []string, runID string, since time.Time) (bool, error) {
	for _, query := range queries {
		// The last condition only names ?2, for the queries that have no use for it.
		found, err := one(r.conn, scalar[bool], "SELECT EXISTS ("+query+") AND CAST(?2 AS BIGINT) = ?2", runID, since.UnixMicro())
		if found || err != nil {
			return found, err
		}
	}
	return false, nil
}

// AllBoards returns every board.
func (r *Reader) AllBoards() ([]card.Board, error) { return all(r.conn, boardFields, selectBoards) }

// DeleteRun removes a run whose sessions are gone, and leaves its history to DeleteHistory. Its entries stay in the ledger, and
// in the totals of their agents and of the organisation. Its cards stay too, and
// belong to no run.
func (tx *Tx) DeleteRun(runID string) error {
	if err := tx.conn.exec("INSERT INTO pruned (id) SELECT id FROM runs WHERE id = ?1 UNION ALL SELECT id FROM batches WHERE run_id = ?1", runID); err != nil {
		return err
	}
	for _, rows := range rowsOfRun {
		if err := tx.conn.exec("DELETE FROM "+rows.table+" WHERE "+rows.condition, runID); err != nil {
			return err
		}
	}
	if err := tx.conn.exec("UPDATE schedules SET last_run_id = '' WHERE last_run_id = ?", runID); err != nil {
		return err
	}
	return tx.conn.exec("UPDATE cards SET run_id = '' WHERE run_id = ?", runID)
}

// DeleteMachine removes a machine's row.
func (tx *Tx) DeleteMachine(id string) error {
	if tx.conn.sites != nil {
		if err := tx.conn.exec("DELETE FROM placements WHERE machine_id = ?", id); err != nil {
			return err
		}
	}
	return tx.conn.exec("DELETE FROM machines WHERE id = ?", id)
}

// FileUse is an uploaded file and one run that has it, or "" if none does.
type FileUse struct{ FileID, RunID string }

// FileUses returns the uses of the files that came no later than a time. A scope
// that begins with a batch's id, of 30 characters, is a use by that batch's run.
func (r *Reader) FileUses(t time.Time) ([]FileUse, error) {
	return all(r.conn, func(u *FileUse) []any { return []any{&u.FileID, &u.RunID} },
		`SELECT DISTINCT f.id, COALESCE(NULLIF(b.run_id, ''), r.run_id, '') FROM files f LEFT JOIN run_files r ON r.file_id = f.id
		LEFT JOIN batches b ON b.id = SUBSTR(r.run_id, 1, 30) WHERE f.created_at <= ?`, asTime{&t})
}

// DeleteUnattachedFile removes a file unless a run has it, and reports whether it did.
func (tx *Tx) DeleteUnattachedFile(id string) (bool, error) {
	deleted, err := orZero(one(tx.conn, scalar[bool],
		"DELETE FROM files WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM run_files WHERE file_id = ?1) RETURNING TRUE", id))
	if !deleted || err != nil {
		return false, err
	}
	if err := tx.conn.exec("DELETE FROM pictures WHERE source_id = ?", id); err != nil {
		return false, err
	}
	return true, tx.DropUnfinishedUploads(id)
}

// CountExpiredReplays counts the answers that are no longer replayed.
func (r *Reader) CountExpiredReplays() (int, error) {
	return one(r.conn, scalar[int], "SELECT COUNT(*) FROM replays WHERE created_at <= ?", r.replayCutoff())
}

// DeleteExpiredReplays removes some of them, and reports whether there may be more.
func (tx *Tx) DeleteExpiredReplays() (more bool, err error) {
	deleted, err := all(tx.conn, scalar[bool], "DELETE FROM replays WHERE id IN (SELECT id FROM replays WHERE created_at <= ? LIMIT ?) RETURNING TRUE", tx.replayCutoff(), historyAtOnce)
	return len(deleted) == historyAtOnce, err
}
