package store

import (
	"encoding/json"
	"strconv"
	"time"

	"github.com/cadre/cadre/api"
)

// Reuse says what a run takes from an earlier one, or keeps for a later. It is stored as JSON.
type Reuse struct {
	// From is the run that a rerun repeats, Replay the file that a replay plays, and ForkOf the session that a fork goes on from.
	From   string `json:"from,omitempty"`
	Replay string `json:"replay,omitempty"`
	ForkOf string `json:"fork_of,omitempty"`
	// File is where the recording is or will be, if that is in the mounted folder.
	File string `json:"file,omitempty"`
	// Record keeps the text of each request.
	Record bool     `json:"record,omitempty"`
	DryRun bool     `json:"dry_run,omitempty"`
	Fresh  []string `json:"fresh,omitempty"`
	// Inherited has the first run's rules and approved tools. They approve no call with effects elsewhere.
	Inherited []string `json:"inherited,omitempty"`
	// Date, such as 2026-03-06, is told to agents in place of today's. Branch is told to those of a run that has another's.
	Date   string  `json:"date,omitempty"`
	Branch string  `json:"branch,omitempty"`
	Copy   Scratch `json:"copy,omitzero"`
}

// Scratch says how a run's mounted folder is made from another run's snapshots.
type Scratch struct {
	// Of is the person's folder.
	Of    string `json:"copy_of"`
	RunID string `json:"run_id"`
	// At is the time whose state is wanted, or zero for that run's start.
	At time.Time `json:"at,omitzero"`
	// Renew has the paths that are taken from the person's folder as it is now.
	Renew []string `json:"renew,omitempty"`
}

// Recalls reports whether the run looks for recorded replies.
func (r Reuse) Recalls() bool { return r.From != "" || r.Replay != "" }

// Repeats reports whether the run does again what another has done, which may have had effects elsewhere.
func (r Reuse) Repeats() bool { return r.From != "" || r.ForkOf != "" }

// Record is something that a session asked, with the answer or where to find it.
type Record struct {
	RunID string
	// Digest is of what was asked.
	Digest    string
	SessionID string
	// Step counts the replies that the session had by then.
	Step int64
	// Body is package rerun's.
	Body json.RawMessage
}

const (
	recordColumns = "run_id, digest, session_id, step, body"
	selectRecords = "SELECT " + recordColumns + " FROM recorded"
)

func (r *Record) fields() []any {
	return []any{&r.RunID, &r.Digest, &r.SessionID, &r.Step, asJSON{&r.Body}}
}

// InsertRecord adds what a session has just asked, with a body that is stored as JSON.
func (tx *Tx) InsertRecord(s *Session, digest string, body any) error {
	return tx.conn.exec("INSERT INTO recorded ("+recordColumns+") VALUES (?, ?, ?, ?, ?)", s.RunID, digest, s.ID, s.ModelCalls+s.ReusedCalls, asJSON{body})
}

// Records returns those of a run that have a digest, by session and step.
func (r *Reader) Records(runID, digest string) ([]Record, error) {
	return all(r.conn, (*Record).fields, selectRecords+" WHERE run_id = ? AND digest = ? ORDER BY session_id, step", runID, digest)
}

// RunRecords returns all of a run's, by session and step.
func (r *Reader) RunRecords(runID string) ([]Record, error) {
	return all(r.conn, (*Record).fields, selectRecords+" WHERE run_id = ? ORDER BY session_id, step", runID)
}

// SiblingsBefore counts the sessions of a run that have the same owner as one, or none, and are older.
func (r *Reader) SiblingsBefore(s *Session) (int, error) {
	return one(r.conn, scalar[int], "SELECT COUNT(*) FROM sessions WHERE run_id = ? AND parent_id = ? AND id < ?", s.RunID, s.ParentID, s.ID)
}

// NthSibling returns the id of the session for which SiblingsBefore is n, or "".
func (r *Reader) NthSibling(runID, parentID string, n int) (string, error) {
	return orZero(one(r.conn, scalar[string], "SELECT id FROM sessions WHERE run_id = ? AND parent_id = ? ORDER BY id LIMIT 1 OFFSET ?", runID, parentID, n))
}

// ReuseOf returns what a run has reused, or nil if it is no rerun or replay.
func (r *Reader) ReuseOf(run Run) (*api.RunReuse, error) {
	if !run.Reuse.Recalls() {
		return nil, nil
	}
	sums, err := one(r.conn, func(u *api.RunReuse) []any { return []any{&u.ReusedCalls, &u.PaidCalls, &u.SavedMicroUSD} },
		`SELECT COUNT(CASE WHEN reused THEN 1 END), COUNT(CASE WHEN NOT reused THEN 1 END), COALESCE(SUM(saved), 0)
		FROM ledger WHERE run_id = ? AND component = 'model' AND corrects = ''`, run.ID)
	sums.RerunOf, sums.DryRun = run.Reuse.From, run.Reuse.DryRun
	return &sums, err
}

// LatestCopyAfter returns the last run since one that worked on a scratch copy of its folder, or else that one.
func (r *Reader) LatestCopyAfter(run Run) (Run, error) {
	m, err := r.Machine(run.MachineID)
	if err != nil {
		return run, err
	}
	later, err := all(r.conn, (*Run).fields, "SELECT "+runColumns+` FROM runs WHERE id > ? AND grants LIKE '%"copy_of":%' ORDER BY id DESC`, run.ID)
	for _, other := range later {
		if other.Reuse.Copy.Of == m.Mounted && !other.Reuse.DryRun {
			return other, err
		}
	}
	return run, err
}

// RecordResults notes the assignments whose results a session has read together, when it took them as they came.
func (tx *Tx) RecordResults(s *Session, ordinals []int) error {
	return tx.InsertRecord(s, ResultsDigest(s.ID, s.ModelCalls+s.ReusedCalls), ordinals)
}

// ResultsDigest is that of the records which RecordResults made at a step.
func ResultsDigest(sessionID string, step int64) string {
	return sessionID + "/" + strconv.FormatInt(step, 10)
}
