package store

import (
	"time"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/rules/session"
)

// Batch is a batch's row.
type Batch struct {
	ID    string
	RunID string // empty for a draft
	// Fingerprint is the same for batches that one may resume from another.
	Fingerprint string
	BatchState
	CreatedAt time.Time
}

// BatchState is the part of a batch that no query looks into. It is stored as JSON.
type BatchState struct {
	Plan BatchPlan `json:"plan"`
	// Resumes is the batch that a draft joins when it is started.
	Resumes string `json:"resumes,omitempty"`
	// InputFields and OutputFields are the names of the table's columns.
	InputFields  []string `json:"input_fields,omitempty"`
	OutputFields []string `json:"output_fields,omitempty"`
	// BilledBytes is how much of its documents' storage has been charged.
	BilledBytes int64 `json:"billed_bytes,omitempty"`
	// Failures counts the first attempts that have failed since the last success.
	Failures  int    `json:"failures,omitempty"`
	LastError string `json:"last_error,omitempty"`
	// Halted says why the batch has paused its own run.
	Halted string `json:"halted,omitempty"`
	// Eval is set for a variant of an eval.
	Eval EvalPart `json:"eval,omitzero"`
}

// BatchPlan is what each of a batch's sessions is started with.
type BatchPlan struct {
	AgentID      string `json:"agent_id"`
	AgentVersion int    `json:"agent_version"`
	// Pinned keeps a resume from moving to the agent's current version.
	Pinned      bool            `json:"pinned,omitempty"`
	Message     string          `json:"message"`
	Options     session.Options `json:"options"`
	Files       []string        `json:"files,omitempty"` // ids
	Grants      Grants          `json:"grants"`
	Concurrency int             `json:"concurrency"`
	Source      string          `json:"source,omitempty"`
	// Judged is set if its items are held to an outcome.
	Judged bool `json:"judged,omitempty"`
}

const (
	batchColumns  = "id, run_id, fingerprint, state, created_at"
	selectBatches = "SELECT " + batchColumns + " FROM batches"
)

func (b *Batch) fields() []any {
	return []any{&b.ID, &b.RunID, &b.Fingerprint, asJSON{&b.BatchState}, asTime{&b.CreatedAt}}
}

// Batch returns one batch.
func (r *Reader) Batch(id string) (Batch, error) {
	return one(r.conn, (*Batch).fields, selectBatches+" WHERE id = ?", id)
}

// LockBatch is Batch, and keeps other transactions off the batch and its items.
func (tx *Tx) LockBatch(id string) (Batch, error) {
	if err := tx.Lock(id); err != nil {
		return Batch{}, err
	}
	return tx.Batch(id)
}

// BatchOfRun returns the id of the batch that a run is, or "".
func (r *Reader) BatchOfRun(runID string) (string, error) {
	return orZero(one(r.conn, scalar[string], "SELECT id FROM batches WHERE run_id = ?", runID))
}

// LatestBatch returns the id of the newest started batch with a fingerprint that is in no eval, or "".
func (r *Reader) LatestBatch(fingerprint string) (string, error) {
	return orZero(one(r.conn, scalar[string], "SELECT id FROM batches WHERE fingerprint = ? AND run_id <> '' AND eval_id = '' ORDER BY id DESC LIMIT 1", fingerprint))
}

// Batches lists the started batches, newest first.
func (r *Reader) Batches(cursor Cursor) ([]Batch, error) {
	f := filter{conditions: []string{"run_id <> ''"}}
	clauses, args := f.page(cursor, false)
	return all(r.conn, (*Batch).fields, selectBatches+clauses, args...)
}

// DraftsBefore returns the ids of the drafts that were made before a time.
func (r *Reader) DraftsBefore(t time.Time) ([]string, error) {
	// An eval keeps all its variants for as long as it has the results of one.
	return all(r.conn, scalar[string], `SELECT id FROM batches b WHERE run_id = '' AND created_at < ?
		AND NOT EXISTS (SELECT 1 FROM batches o WHERE o.eval_id = b.eval_id AND o.eval_id <> '' AND o.run_id <> '')`, asTime{&t})
}

// InsertBatch adds a batch.
func (tx *Tx) InsertBatch(b Batch) error {
	return tx.conn.exec(insert("batches", batchColumns), b.fields()...)
}

// UpdateBatch saves a batch's run and state.
func (tx *Tx) UpdateBatch(b Batch) error {
	return tx.conn.exec(update("batches", "run_id, state"), b.RunID, asJSON{b.BatchState}, b.ID)
}

// DeleteBatch removes a draft with its items.
func (tx *Tx) DeleteBatch(id string) error {
	if err := tx.conn.exec("DELETE FROM batch_items WHERE batch_id = ?", id); err != nil {
		return err
	}
	if err := tx.conn.exec("DELETE FROM run_files WHERE run_id = ?", id); err != nil {
		return err
	}
	return tx.conn.exec("DELETE FROM batches WHERE id = ?", id)
}

// KeepFile keeps a file from being pruned before a batch is.
func (tx *Tx) KeepFile(batchID, fileID string) error {
	return tx.conn.exec("INSERT INTO run_files (run_id, name, file_id) VALUES (?, ?, ?) ON CONFLICT DO NOTHING", batchID, fileID, fileID)
}

// BatchCounts counts the items on a batch's list.
func (r *Reader) BatchCounts(id string) (counts api.BatchCounts, err error) {
	type group struct {
		status api.ItemStatus
		size   int
	}
	groups, err := all(r.conn, func(g *group) []any { return []any{&g.status, &g.size} },
		"SELECT status, COUNT(*) FROM batch_items WHERE batch_id = ? AND ordinal > 0 GROUP BY status", id)
	sizes := map[api.ItemStatus]*int{
		api.ItemPending: &counts.Pending, api.ItemRunning: &counts.Running, api.ItemDone: &counts.Done,
		api.ItemFailed: &counts.Failed, api.ItemUnreadable: &counts.Unreadable,
	}
	for _, g := range groups {
		*sizes[g.status] = g.size
		counts.Total += g.size
	}
	return counts, err
}

// UnfinishedSessions returns the sessions of a run that have not ended, oldest first.
func (r *Reader) UnfinishedSessions(runID string) ([]Session, error) {
	return all(r.conn, sessionFields, selectSessions+" WHERE run_id = ? AND ended_at IS NULL ORDER BY id", runID)
}

// UncountTree takes a tree's sessions out of the number that its run has started.
func (tx *Tx) UncountTree(root *Session) error {
	const threads = "SELECT id FROM sessions WHERE parent_id <> '' AND parent_id"
	return tx.conn.exec("UPDATE runs SET sessions = sessions - 1 - (SELECT COUNT(*) FROM ("+
		threads+" = ? UNION ALL "+threads+" IN ("+threads+" = ?)) tree) WHERE id = ?", root.ID, root.ID, root.RunID)
}
