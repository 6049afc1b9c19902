package sessions

import (
	"errors"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/fault"
	"github.com/cadre/cadre/internal/base/id"
	"github.com/cadre/cadre/internal/store"
)

// FindRun returns a run by its id, or by that of any of its sessions.
func FindRun(r *store.Reader, ref string) (store.Run, error) {
	if id.Session.Names(ref) {
		s, err := Find(r, ref)
		if err != nil {
			return store.Run{}, err
		}
		ref = s.RunID
	}
	run, err := r.Run(ref)
	if errors.Is(err, store.ErrNotFound) {
		err = fault.New(api.CodeNotFound, "there is no run %q; `cadre runs` lists them", ref)
	}
	return run, err
}

// CheckRunOpen refuses a run that nothing can restart.
func CheckRunOpen(run store.Run) error {
	if run.Status == api.RunCancelled {
		return fault.New(api.CodeStateConflict, "run %s was cancelled; start a new one", run.ID)
	}
	return nil
}

// SetRunStatus pauses, resumes or cancels a run.
func SetRunStatus(tx *store.Tx, run *store.Run, status api.RunStatus) error {
	if err := CheckRunOpen(*run); err != nil && status != api.RunCancelled {
		return err
	}
	run.Status = status
	return SaveRun(tx, *run)
}

// SaveRun stores a change to a run, and has its boards, batch and unfinished trees
// reviewed in that light.
func SaveRun(tx *store.Tx, run store.Run) error {
	if err := tx.UpdateRun(run); err != nil {
		return err
	}
	boards, err := tx.BoardsOfRun(run.ID)
	if err != nil {
		return err
	}
	for _, b := range boards {
		if err := tx.ScheduleWake(store.Wake{Subject: b.ID, Kind: store.WakeSweep, RunID: run.ID, At: tx.Now}); err != nil {
			return err
		}
	}
	batchID, err := tx.BatchOfRun(run.ID)
	if err == nil {
		err = feedBatch(tx, batchID, run.ID)
	}
	if err != nil {
		return err
	}
	roots, err := tx.OpenTrees(run.ID)
	if err != nil {
		return err
	}
	return schedule(tx, store.WakeReview, roots, tx.Now)
}

// MarkUntrusted makes a run untrusted, if it is about to be given untrusted text.
func MarkUntrusted(tx *store.Tx, runID string, untrusted bool) error {
	if !untrusted {
		return nil
	}
	run, err := tx.Run(runID)
	if err != nil || run.Untrusted {
		return err
	}
	run.Untrusted = true
	return tx.UpdateRun(run)
}
