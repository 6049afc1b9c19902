package store

import "time"

// MachinesAtWork returns the machines, less those released, of every run that has
// a session queued or running.
func (r *Reader) MachinesAtWork() ([]Machine, error) {
	return all(r.conn, (*Machine).fields, "SELECT "+machineColumns+` FROM machines WHERE released_at = ? AND id IN (
		SELECT machine_id FROM sessions WHERE run_id IN (SELECT run_id FROM sessions WHERE stop_reason = ''))`, asTime{new(time.Time)})
}
