package store

import "cmp"

const workspacePlacements = "FROM placements JOIN machines ON id = machine_id WHERE mounted = ''"

// place notes where a new machine is. A user's folder is known only to the node that was shown it.
func (tx *Tx) place(m Machine) error {
	const query = "INSERT INTO placements (machine_id, site_id, keeper_id) "
	switch s := tx.conn.sites; {
	case s == nil:
		return nil
	case m.Mounted != "":
		return tx.conn.exec(query+"VALUES (?, ?, '')", m.ID, s.Home)
	case m.Beside != "":
		return tx.conn.exec(query+"SELECT ?, site_id, keeper_id FROM placements WHERE machine_id = ?", m.ID, m.Beside)
	default:
		return tx.conn.exec(query+"VALUES (?, ?, ?)", m.ID, s.Volume, s.Home)
	}
}

// RouteOf returns the site to whose nodes a machine's sessions go. On a shared
// volume one node keeps a machine for as long as it lives, so that the locks on
// its files and its micro-VM are in one process.
func (r *Reader) RouteOf(machineID string) (string, error) {
	if machineID == "" {
		return "", nil
	}
	return orZero(one(r.conn, scalar[string], `SELECT CASE WHEN EXISTS (SELECT 1 FROM nodes WHERE home = keeper_id AND volume = site_id)
		THEN keeper_id ELSE site_id END FROM placements WHERE machine_id = ?`, machineID))
}

// Route says where a session is to be worked on, and what to expect of it there.
type Route struct {
	// SiteID is the RouteOf its machine.
	SiteID  string
	Outline Outline
}

// RoutesOf returns each session's route, by its id. It is for PostgreSQL.
func (r *Reader) RoutesOf(sessionIDs []string) (map[string]Route, error) {
	sessions, err := all(r.conn, sessionFields, selectSessions+" WHERE id = ANY(?)", sessionIDs)
	routes, ofMachines := map[string]Route{}, map[string]string{}
	for i := 0; i < len(sessions) && err == nil; i++ {
		s := &sessions[i]
		if _, known := ofMachines[s.MachineID]; !known {
			ofMachines[s.MachineID], err = r.RouteOf(s.MachineID)
		}
		routes[s.ID] = Route{ofMachines[s.MachineID], outlineOf(s)}
	}
	return routes, err
}

// Elsewhere returns a site of the node that has a machine, or "" if this one has.
func (r *Reader) Elsewhere(machineID string) (siteID string, err error) {
	s := r.conn.sites
	if s == nil {
		return "", nil
	}
	if siteID, err = r.RouteOf(machineID); siteID == s.Home || siteID == s.Volume {
		return "", err
	}
	return siteID, err
}

// Keep reports whether this node may run a machine's sessions. It takes over one whose keeper is gone.
func (tx *Tx) Keep(machineID string) (bool, error) {
	if siteID, err := tx.Elsewhere(machineID); siteID != "" || err != nil || tx.conn.sites == nil {
		return siteID == "", err
	}
	home := tx.conn.sites.Home
	lapsed, err := orZero(one(tx.conn, scalar[bool], "SELECT keeper_id <> ? FROM placements WHERE machine_id = ?", home, machineID))
	if !lapsed || err != nil {
		return true, err
	}
	return true, cmp.Or(tx.Lock(machineID), tx.conn.exec("UPDATE placements SET keeper_id = ? WHERE machine_id = ?", home, machineID))
}

// PlaceOf says where a site was last seen, as HOST:FOLDER.
func (r *Reader) PlaceOf(siteID string) (string, error) {
	return one(r.conn, scalar[string], "SELECT place FROM sites WHERE id = ?", siteID)
}

// OtherPlaces is PlaceOf for each site that has a machine, and is not this node's volume.
func (r *Reader) OtherPlaces() ([]string, error) {
	if r.conn.sites == nil {
		return nil, nil
	}
	return all(r.conn, scalar[string], "SELECT place FROM sites WHERE id <> ? AND id IN (SELECT site_id "+workspacePlacements+") ORDER BY place", r.conn.sites.Volume)
}
