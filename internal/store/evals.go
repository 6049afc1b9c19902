package store

import "github.com/cadre/cadre/api"

// EvalPart is what makes a batch a variant of an eval.
type EvalPart struct {
	ID      string `json:"id"`
	Variant string `json:"variant"`
	// Position orders the variants. The batch's list has every case once, and then again, Repeat times in all.
	Position int            `json:"position"`
	Repeat   int            `json:"repeat"`
	Agents   []api.AgentPin `json:"agents,omitempty"`
}

// JoinEval makes a batch one of an eval's.
func (tx *Tx) JoinEval(b Batch) error {
	if err := tx.UpdateBatch(b); err != nil {
		return err
	}
	return tx.conn.exec("UPDATE batches SET eval_id = ? WHERE id = ?", b.Eval.ID, b.ID)
}

// RepeatItems adds to a draft whose list has so many items one more copy of each of the first.
func (tx *Tx) RepeatItems(batchID string, first, size int) error {
	return tx.conn.exec("INSERT INTO batch_items (batch_id, "+itemColumns+") SELECT batch_id, digest, copy + ?1, ordinal + ?1, "+
		itemContentColumns+", "+changingItemColumns+" FROM batch_items WHERE batch_id = ?2 AND ordinal <= ?3", size, batchID, first)
}

// EvalBatches returns the batches of an eval that have not been pruned.
func (r *Reader) EvalBatches(evalID string) ([]Batch, error) {
	return all(r.conn, (*Batch).fields, selectBatches+" WHERE eval_id = ? AND eval_id <> ''", evalID)
}

// InEval reports whether a run is that of an eval's variant.
func (r *Reader) InEval(runID string) (bool, error) {
	return one(r.conn, scalar[bool], "SELECT EXISTS (SELECT 1 FROM batches WHERE run_id = ? AND run_id <> '' AND eval_id <> '')", runID)
}

// Evals lists the ids of evals, newest first.
func (r *Reader) Evals(cursor Cursor) ([]string, error) {
	return all(r.conn, scalar[string],
		"SELECT DISTINCT eval_id FROM batches WHERE eval_id <> '' AND (eval_id < ?1 OR ?1 = '') ORDER BY eval_id DESC LIMIT ?2", cursor.After, cursor.Limit)
}
