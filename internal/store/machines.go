package store

import "time"

// Machine is a machine's row.
type Machine struct {
	ID string
	// Mounted is the user's folder that is its workspace, if one is.
	Mounted    string
	CreatedAt  time.Time
	ReleasedAt time.Time
}

const machineColumns = "id, mounted, created_at, released_at"

func (m *Machine) fields() []any {
	return []any{&m.ID, &m.Mounted, asTime{&m.CreatedAt}, asTime{&m.ReleasedAt}}
}

// Machine returns one machine.
func (r *Reader) Machine(id string) (Machine, error) {
	return one(r.conn, (*Machine).fields, "SELECT "+machineColumns+" FROM machines WHERE id = ?", id)
}

// InsertMachine adds a machine.
func (tx *Tx) InsertMachine(m Machine) error {
	return tx.conn.exec(insert("machines", machineColumns), m.fields()...)
}

// ReleaseMachine notes that a machine will run nothing more.
func (tx *Tx) ReleaseMachine(id string) error {
	return tx.conn.exec("UPDATE machines SET released_at = ? WHERE id = ?", asTime{&tx.Now}, id)
}
