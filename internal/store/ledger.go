package store

import (
	"time"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/rules/outcome"
	"github.com/cadre/cadre/internal/store/internal/memo"
)

// Entry is a row of the ledger.
type Entry struct {
	api.LedgerEntry
	HeldTokens int64
	// QueueID names the provider's queue through which a model call went.
	QueueID string
}

const (
	changingEntryColumns = "state, amount, tokens, machine_ms, estimated"
	fixedEntryColumns    = "id, payer_id, agent_id, session_id, run_id, component, item, held, held_tokens, created_at, queue_id, corrects, grading, reused, saved"
	selectEntries        = "SELECT " + fixedEntryColumns + ", " + changingEntryColumns + " FROM ledger"
)

var entryRows = memo.NewTable("ledger", fixedEntryColumns, changingEntryColumns, (*Entry).fields, func(e *Entry) bool { return e.State == api.EntryHeld })

func (e *Entry) fields() []any {
	return []any{
		&e.ID, &e.PayerID, &e.AgentID, &e.SessionID, &e.RunID, &e.Component, &e.Item, &e.HoldMicroUSD, &e.HeldTokens, asTime{&e.CreatedAt},
		&e.QueueID, &e.Corrects, &e.Grading, &e.Reused, &e.SavedMicroUSD,
		&e.State, &e.AmountMicroUSD, asJSON{(*storedUsage)(&e.TokenUsage)}, &e.MachineMS, &e.Estimated,
	}
}

// storedUsage is api.TokenUsage without its zeros.
type storedUsage struct {
	Input      int64 `json:"input,omitempty"`
	CacheWrite int64 `json:"cache_write,omitempty"`
	CacheRead  int64 `json:"cache_read,omitempty"`
	Output     int64 `json:"output,omitempty"`
	Reasoning  int64 `json:"reasoning,omitempty"`
}

// InsertEntry adds a row to the ledger.
func (tx *Tx) InsertEntry(e *Entry) error {
	tx.conn.habits.noteEntry(e)
	return entryRows.Insert(tx.conn.Conn, e.ID, e)
}

// UpdateEntry saves how a row was settled.
func (tx *Tx) UpdateEntry(e *Entry) {
	tx.conn.habits.noteEntry(e)
	entryRows.Update(tx.conn.Conn, e.ID, e)
}

// Entry returns one row of the ledger.
func (r *Reader) Entry(id string) (Entry, error) {
	return memo.One(r.conn.Conn, (*Entry).fields, entryRows.Row(id))
}

// OpenHolds returns the unsettled rows of one session, or of all if sessionID is empty.
func (r *Reader) OpenHolds(sessionID string) ([]Entry, error) {
	if sessionID == "" {
		return all(r.conn, (*Entry).fields, selectEntries+" WHERE state = 'held'")
	}
	return all(r.conn, (*Entry).fields, selectEntries+" WHERE state = 'held' AND session_id = ?", sessionID)
}

// Corrections returns the entries that correct one.
func (r *Reader) Corrections(e Entry) ([]Entry, error) {
	return all(r.conn, (*Entry).fields, selectEntries+" WHERE run_id = ? AND corrects = ?", e.RunID, e.ID)
}

// EntryFilter narrows a list of the ledger. An empty field matches all.
type EntryFilter struct {
	PayerID, RunID, SessionID string
	State                     api.EntryState
}

// Entries lists the ledger, newest first.
func (r *Reader) Entries(match EntryFilter, cursor Cursor) ([]Entry, error) {
	var f filter
	f.where("payer_id = ?", match.PayerID)
	f.where("run_id = ?", match.RunID)
	f.where("session_id = ?", match.SessionID)
	f.where("state = ?", string(match.State))
	clauses, args := f.page(cursor, false)
	return all(r.conn, (*Entry).fields, selectEntries+clauses, args...)
}

// Grouping is a way to break spend down.
type Grouping struct{ key, condition string }

// The groupings.
var (
	ByComponent = Grouping{key: "l.component"}
	ByMember    = Grouping{key: "CASE WHEN l.grading THEN '" + outcome.GraderName + "' ELSE a.name END"}
	ByModel     = Grouping{key: "l.item", condition: " AND l.component = 'model'"}
	BySession   = Grouping{key: "l.session_id"}
)

// SpendBy sums what an agent has paid since a time.
func (r *Reader) SpendBy(by Grouping, payerID string, since time.Time) (map[string]int64, error) {
	type sum struct {
		key    string
		amount int64
	}
	sums, err := all(r.conn, func(s *sum) []any { return []any{&s.key, &s.amount} },
		"SELECT "+by.key+", SUM(l.amount) FROM ledger l JOIN agents a ON a.id = l.agent_id"+
			" WHERE l.payer_id = ? AND l.created_at >= ?"+by.condition+" GROUP BY 1", payerID, asTime{&since})
	amounts := make(map[string]int64, len(sums))
	for _, s := range sums {
		amounts[s.key] = s.amount
	}
	return amounts, err
}
