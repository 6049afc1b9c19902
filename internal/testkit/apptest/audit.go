package apptest

import (
	"context"
	"database/sql"

	"github.com/cadre/cadre/internal/store/storetest"
)

// entries gives each row of the ledger once for every account that it counts in. A pruned
// run and its sessions have no accounts.
const entries = `WITH shares AS (
	SELECT 'org' AS owner, state, amount, held FROM ledger
	UNION ALL SELECT payer_id, state, amount, held FROM ledger
	UNION ALL SELECT run_id, state, amount, held FROM ledger WHERE run_id IN (SELECT id FROM runs)
	UNION ALL SELECT session_id, state, amount, held FROM ledger WHERE run_id IN (SELECT id FROM runs)
	UNION ALL SELECT s.parent_id, l.state, l.amount, l.held FROM ledger l JOIN sessions s ON s.id = l.session_id WHERE s.parent_id <> ''
	UNION ALL SELECT s.root_id, l.state, l.amount, l.held FROM ledger l JOIN sessions s ON s.id = l.session_id WHERE s.parent_id NOT IN ('', s.root_id))`

// overHold is the one invariant that a test can waive, by World.Overbills.
const overHold = "a charge is above its hold"

// Invariants are queries for the rows that break a rule. They share no code
// with the store, but for storetest.Unpack.
var Invariants = map[string]string{
	"an account differs from the sum of its entries": entries + `
		SELECT owner FROM (
			SELECT owner, amount AS spent, CASE state WHEN 'held' THEN held ELSE 0 END AS held FROM shares
			UNION ALL SELECT owner, -spent, -held FROM accounts)
		GROUP BY owner HAVING SUM(spent) <> 0 OR SUM(held) <> 0`,
	"a session's consumption differs from its entries": `
		SELECT id FROM sessions s WHERE consumed <> (SELECT COALESCE(SUM(amount), 0) FROM ledger l WHERE l.run_id = s.run_id AND l.session_id = s.id)`,
	"a hold outlived its call":      `SELECT id FROM ledger WHERE state = 'held'`,
	"tokens are still held":         `SELECT owner FROM accounts GROUP BY owner HAVING SUM(held_tokens) <> 0`,
	"an estimate is above its hold": `SELECT id FROM ledger WHERE estimated AND amount > held`,
	overHold:                        `SELECT id FROM ledger WHERE amount > held AND corrects = ''`,
	"spend passed a cap by more than its own charges passed their holds": entries + `
		SELECT owner FROM shares JOIN (
			SELECT id, budget FROM sessions UNION ALL SELECT id, budget FROM runs UNION ALL SELECT owner, ceiling FROM credit) caps ON caps.id = owner
		GROUP BY owner, budget HAVING SUM(MIN(amount, held)) > budget`,
	"a session's seq has a gap": `
		SELECT id FROM sessions s WHERE last_seq <> (SELECT COUNT(*) FROM events e WHERE e.session_id = s.id AND e.seq BETWEEN 1 AND s.last_seq)`,
	"a tree's tree_seq has a gap": `
		SELECT root_id FROM events GROUP BY root_id HAVING COUNT(*) <> MAX(tree_seq)`,
	"a thread's end and its assignment disagree": `
		SELECT s.id FROM sessions s WHERE parent_id <> ''
			AND (ended_at IS NULL) <> (SELECT COUNT(*) FROM assignments WHERE owner_id = s.parent_id AND child_id = s.id AND state = 'open')`,
	"an owner was not told exactly once of a thread's end": `
		SELECT child_id FROM assignments a GROUP BY owner_id, child_id HAVING SUM(a.state <> 'open') <> (SELECT COUNT(*) FROM events e
			WHERE e.session_id = a.owner_id AND e.type IN ('thread.idle', 'thread.terminated') AND e.data ->> 'thread_id' = a.child_id)`,
	"an owner is parked with no thread to wait for": `
		SELECT id FROM sessions s WHERE stop_reason = 'awaiting_delegation' AND state ->> '$.wait.cards' IS NULL
			AND NOT EXISTS (SELECT 1 FROM assignments WHERE owner_id = s.id AND state = 'open')`,
	"a session stopped with a message unread": `
		SELECT id FROM sessions s JOIN inbox i ON i.session_id = s.id WHERE stop_reason IN ('end_turn', 'awaiting_delegation', 'max_iterations')`,
	"a board's counts differ from its cards": `
		SELECT b.id FROM boards b, json_each(b.state, '$.counts') n
		WHERE n.value <> (SELECT COUNT(*) FROM cards WHERE board_id = b.id AND status = n.key)`,
	"a card is held by a session that has ended, and no sweep is due": `
		SELECT c.id FROM cards c JOIN sessions s ON s.id = c.holder_id
		WHERE s.ended_at IS NOT NULL AND NOT EXISTS (SELECT 1 FROM wakes WHERE subject_id = c.board_id)`,
	"the provider's key was stored": `
		SELECT id FROM events WHERE data LIKE '%` + ProviderKey + `%' UNION SELECT id FROM sessions WHERE state LIKE '%` + ProviderKey + `%'`,
}

// StoredText returns every stored event and message, unpacked, for a test that looks for what must not be there.
func (w *World) StoredText() (text string) {
	w.T.Helper()
	w.query(w.Image(), func(db *sql.DB) {
		db.SetMaxOpenConns(1)
		storetest.Unpack(w.T, db)
		const query = "SELECT COALESCE(GROUP_CONCAT(data), '') FROM (SELECT data FROM events UNION ALL SELECT body FROM messages)"
		Equal(w.T, "reading the stored text", db.QueryRowContext(w.Ctx, query).Scan(&text), nil)
	})
	return text
}

// Audit checks the stored rows against Cadre's promises. No call may be in flight.
func (w *World) Audit() {
	w.T.Helper()
	dir := w.DataDir
	if w.Postgres != nil {
		dir = w.Image()
	}
	w.query(dir, func(db *sql.DB) {
		snapshot := Must(db.Begin())(w.T)
		defer snapshot.Rollback() //nolint:errcheck // it has only read
		storetest.Unpack(w.T, snapshot)
		for fault, query := range Invariants {
			if fault == overHold && w.Overbills {
				continue
			}
			var example string
			err := snapshot.QueryRowContext(context.Background(), "SELECT COALESCE(("+query+"), '')").Scan(&example)
			if err != nil || example != "" {
				w.T.Errorf("audit: %s: %s %v", fault, example, err)
			}
		}
	})
}
