package store

import (
	"slices"
	"time"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/store/internal/memo"
)

// Run is a run's row.
type Run struct {
	ID        string
	SessionID string
	// Status is running, paused or cancelled: whether a running one is idle is
	// derived from its sessions.
	Status   api.RunStatus
	Budget   *int64
	Sessions int
	// Request is the start of the person's message that began it, if one did.
	Request   string
	CreatedAt time.Time
	Grants
}

// Grants are what a person has granted a run. They are stored as JSON.
type Grants struct {
	// MachineID is the machine of a mounted folder, if the run has one.
	MachineID string `json:"machine_id,omitempty"`
	// Local is set for a run of the data folder's own user.
	Local        bool     `json:"local,omitempty"`
	Allow        []string `json:"allow,omitempty"`
	AllowNetwork []string `json:"allow_network,omitempty"`
	// Approved names the tools whose later calls a person has approved for the run.
	Approved []string `json:"approved,omitempty"`
	// FetchHosts are those that a person has named, or approved for web_fetch.
	// DeniedHosts are those that they were asked about and refused.
	FetchHosts  []string `json:"fetch_hosts,omitempty"`
	DeniedHosts []string `json:"denied_hosts,omitempty"`
	// Reveal has the secret files, relative to the mounted folder, that agents may see.
	Reveal []string `json:"reveal,omitempty"`
	// Folder is where in the mounted folder the person was, or "" for its top.
	Folder string `json:"folder,omitempty"`
	Origin Origin `json:"origin,omitzero"`
	// Untrusted is set once the run works on text from outside, such as a trigger's event.
	Untrusted bool `json:"untrusted,omitempty"`
	// Timezone, if set, has every session told the date there.
	Timezone string `json:"timezone,omitempty"`

	// Pins has, by agent id, the versions that the run uses in place of the current ones. It never changes.
	Pins map[string]int `json:"pins,omitempty"`

	Reuse Reuse `json:"reuse,omitzero"`
	// Sources is set only for a run of the data folder's own user.
	Sources *api.Sources `json:"sources,omitempty"`
}

const (
	runColumns = "id, session_id, status, budget, request, grants, created_at, sessions"
	selectRun  = "SELECT " + runColumns + " FROM runs WHERE id = ?"
)

var runs = &memo.List[Run]{Query: selectRun, Fields: (*Run).fields}

var runSessions = &memo.Counter[Run]{
	Statement: "UPDATE runs SET sessions = sessions + ?2 WHERE id = ?1", Total: selectRun, Fields: (*Run).fields,
	Apply: func(run *Run, added memo.Amounts) { run.Sessions += int(added[0]) },
}

func (run *Run) fields() []any {
	return []any{&run.ID, &run.SessionID, &run.Status, &run.Budget, &run.Request, asJSON{&run.Grants}, asTime{&run.CreatedAt}, &run.Sessions}
}

// PinsOf returns a run's Pins, and none for the empty id.
func (r *Reader) PinsOf(runID string) (map[string]int, error) {
	if runID == "" {
		return nil, nil
	}
	run, err := recallOne(r.conn, (*Run).fields, selectRun, runID) // with no watch, as they never change
	return run.Pins, err
}

// Run returns one run.
func (r *Reader) Run(id string) (Run, error) {
	r.conn.watch(id)
	return recallOne(r.conn, (*Run).fields, selectRun, id)
}

// InsertRun adds a run.
func (tx *Tx) InsertRun(run Run) error {
	tx.newRuns = append(tx.newRuns, run.ID)
	tx.conn.openAccount(run.ID)
	runs.Start(tx.conn.Conn, run.ID)
	return runs.Exec(tx.conn.Conn, run.ID, func([]Run) []Run { return []Run{run} }, insert("runs", runColumns), run.fields()...)
}

// UpdateRun saves a run's status, budget and grants.
func (tx *Tx) UpdateRun(run Run) error {
	if err := tx.lockOfRun(run.ID, ""); err != nil {
		return err
	}
	tx.effects.Runs = append(tx.effects.Runs, run.ID)
	return tx.conn.exec("UPDATE runs SET status = ?, budget = ?, grants = ? WHERE id = ?", run.Status, run.Budget, asJSON{run.Grants}, run.ID)
}

// CountRunSession notes that a run has started one more session.
func (tx *Tx) CountRunSession(runID string) error {
	if !slices.Contains(tx.newRuns, runID) && !slices.Contains(tx.grownRuns, runID) {
		tx.grownRuns = append(tx.grownRuns, runID)
	}
	runSessions.Add(tx.conn.Conn, runID, 0, 1)
	return nil
}

// UncountSession offsets one CountRunSession.
func (tx *Tx) UncountSession(runID string) { runSessions.Add(tx.conn.Conn, runID, 0, -1) }

// Busy reports whether anything is queued, running, due to wake or about to be
// reported: in one run, or in any if runID is empty. A run is busy too while its
// cards wait in line on a board at which others are at work.
func (r *Reader) Busy(runID string) (busy bool, err error) {
	var nextWake time.Time
	fields := func(busy *bool) []any { return []any{busy, asTime{&nextWake}} }
	if runID == "" {
		busy, err = one(r.conn, fields, `SELECT EXISTS (SELECT 1 FROM sessions WHERE stop_reason = '')
			OR EXISTS (SELECT 1 FROM wakes WHERE kind = 'tick'), (SELECT MIN(wake_at) FROM wakes)`)
	} else {
		busy, err = one(r.conn, fields, `SELECT EXISTS (SELECT 1 FROM sessions WHERE run_id = ?1 AND stop_reason = '')
			OR EXISTS (SELECT 1 FROM wakes WHERE run_id = ?1 AND kind = 'tick')
			OR EXISTS (SELECT 1 FROM cards c WHERE run_id = ?1 AND `+waitsOnBoard+` AND (
				EXISTS (SELECT 1 FROM sessions s WHERE s.board_id = c.board_id AND s.board_id <> '' AND s.stop_reason = '')
				OR EXISTS (SELECT 1 FROM wakes WHERE subject_id = c.board_id))), (SELECT MIN(wake_at) FROM wakes WHERE run_id = ?1)`, runID)
	}
	// Not r.Now: the rows may be those of a commit since then, which has set a wake for its own, later time.
	return busy || !nextWake.IsZero() && !nextWake.After(r.clock.Now()), err
}

// RunEnd returns when the last of a run's sessions ended, and a mark that changes whenever one ends anew.
func (r *Reader) RunEnd(runID string) (mark int64, ended time.Time, err error) {
	_, err = one(r.conn, func(*struct{}) []any { return []any{&mark, asTime{&ended}} },
		"SELECT COALESCE(SUM(1 + ended_at % 1000000007), 0), MAX(ended_at) FROM sessions WHERE run_id = ?", runID) // the remainder keeps the sum in range
	return mark, ended, err
}
