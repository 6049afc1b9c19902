package store

import "time"

// Machine is a machine's row.
type Machine struct {
	ID string
	// Mounted is the user's folder that is its workspace, if one is.
	Mounted    string
	CreatedAt  time.Time
	ReleasedAt time.Time
	// Beside, in a new machine, names one that a node must be able to reach with it.
	Beside string
}

const machineColumns = "id, mounted, created_at, released_at"

func (m *Machine) fields() []any {
	return []any{&m.ID, &m.Mounted, asTime{&m.CreatedAt}, asTime{&m.ReleasedAt}}
}

// Machine returns one machine.
func (r *Reader) Machine(id string) (Machine, error) {
	return recallOne(r.conn, (*Machine).fields, "SELECT "+machineColumns+" FROM machines WHERE id = ?", id)
}

// InsertMachine adds a machine.
func (tx *Tx) InsertMachine(m Machine) error {
	if err := tx.place(m); err != nil {
		return err
	}
	return tx.conn.exec(insert("machines", machineColumns), m.fields()...)
}

// SetMachineReleased notes when a machine was released, or with the zero time that it is in use again.
func (tx *Tx) SetMachineReleased(id string, at time.Time) error {
	return tx.conn.exec("UPDATE machines SET released_at = ? WHERE id = ?", asTime{&at}, id)
}

// LatestRunIn returns, of the runs that mounted one of some folders, the last to start or to change it.
func (r *Reader) LatestRunIn(folders []string) (Run, error) {
	var newest string
	for _, folder := range folders {
		id, err := one(r.conn, scalar[string], "SELECT COALESCE(MAX(id), '') FROM machines WHERE mounted = ?", folder)
		if err != nil {
			return Run{}, err
		}
		newest = max(newest, id)
	}
	if newest == "" {
		return Run{}, ErrNotFound
	}
	run, err := one(r.conn, (*Run).fields, "SELECT "+runColumns+" FROM runs WHERE grants LIKE ? ORDER BY id DESC LIMIT 1", `%"`+newest+`"%`)
	if err != nil {
		return run, err
	}
	last := FolderStep{RunID: run.ID, CreatedAt: run.CreatedAt}
	for _, folder := range folders { // an older run may have been resumed, or undone
		steps, err := all(r.conn, (*FolderStep).fields, selectFolderSteps+" WHERE folder = ? ORDER BY created_at DESC, run_id DESC LIMIT 1", folder)
		if err != nil {
			return run, err
		}
		if len(steps) > 0 && steps[0].CreatedAt.After(last.CreatedAt) {
			last = steps[0]
		}
	}
	return r.Run(last.RunID)
}
