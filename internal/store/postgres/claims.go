package postgres

import (
	"errors"
	"maps"
	"slices"

	"github.com/cadre/cadre/internal/store"
	"github.com/cadre/cadre/internal/store/internal/memo"
	"github.com/cadre/cadre/internal/store/internal/stmt"
)

// Claim keeps a session of a shared database to one job, and that to one node.
// It lasts from when the session is queued until its worker has finished.
type Claim struct {
	SessionID string
	JobID     int64
	// SiteID is where its machine is, if it has one.
	SiteID string
	// NodeID is empty while it is queued.
	NodeID string
}

const claimColumns = "c.session_id, c.job_id, c.site_id, c.node_id"

func (c *Claim) fields() []any { return []any{&c.SessionID, &c.JobID, &c.SiteID, &c.NodeID} }

// dispatch sees to it that the sessions that a transaction has queued or aborted are
// advanced at least once from now on, and never by two workers at a time.
func (t *transaction) dispatch(effects *store.Effects) error {
	sessionIDs, aborted := slices.Clone(effects.Aborted), effects.Aborted
	for _, ref := range effects.Queued {
		sessionIDs = append(sessionIDs, ref.SessionID)
	}
	if sessionIDs = distinct(sessionIDs); len(sessionIDs) == 0 {
		return nil
	}
	var claimed []string
	err := t.QueryLater("UPDATE claims SET again = TRUE, told = FALSE, aborted = aborted OR session_id = ANY(?) WHERE session_id = ANY(?) RETURNING session_id",
		[]any{append([]string{}, aborted...), sessionIDs}, func(row stmt.Row) error {
			claimed = append(claimed, "")
			return row.Scan(&claimed[len(claimed)-1])
		})
	if err != nil {
		return err
	}
	routes, err := store.NewReader(t).RoutesOf(sessionIDs) // of those that the transaction has not gone on to prune
	for _, sessionID := range claimed {
		delete(routes, sessionID)
	}
	if err != nil || len(routes) == 0 {
		return err
	}
	var claims []Claim
	for _, sessionID := range slices.Sorted(maps.Keys(routes)) {
		claims = append(claims, Claim{SessionID: sessionID, SiteID: routes[sessionID].SiteID})
	}
	err = t.w.insertJobs(claims, routes)
	for i := 0; i < len(claims) && err == nil; i++ {
		err = t.Exec(stmt.Insert("claims", "session_id, job_id, site_id"), claims[i].SessionID, claims[i].JobID, claims[i].SiteID)
	}
	return err
}

// lockClaim reports whether a claim is as it was read, and if so whether there has been news for its session since it was taken.
func lockClaim(tx *store.Tx, c Claim) (unchanged, again bool, err error) {
	type row struct {
		Claim
		again bool
	}
	now, err := stmt.OrZero(memo.One(tx.Conn(), func(r *row) []any { return append(r.fields(), &r.again) },
		memo.Read{Query: "SELECT " + claimColumns + ", again FROM claims c WHERE session_id = ? FOR UPDATE", Key: c.SessionID}))
	return err == nil && now.JobID == c.JobID && now.NodeID == c.NodeID, now.again, err
}

// TakeClaim gives a queued claim to a node, unless its job has been replaced or taken.
func TakeClaim(tx *store.Tx, c Claim, nodeID string) (taken bool, err error) {
	if taken, _, err = lockClaim(tx, c); !taken {
		return false, err
	}
	return true, tx.Conn().Exec("UPDATE claims SET node_id = ?, again = FALSE, aborted = FALSE WHERE session_id = ?", nodeID, c.SessionID)
}

// Release ends a claim, unless it has changed since it was read, and reports whether it
// did. The session gets a new job if it is unfinished, or there has been news for it since it was claimed.
func Release(tx *store.Tx, c Claim, unfinished bool) (held bool, err error) {
	held, again, err := lockClaim(tx, c)
	if !held {
		return false, err
	}
	if again || unfinished {
		tx.Dispatch(&store.Session{ID: c.SessionID})
	}
	return true, tx.Conn().Exec("DELETE FROM claims WHERE session_id = ?", c.SessionID)
}

// AbortedJobs returns the ids of a node's jobs whose call in flight must end.
func AbortedJobs(r *store.Reader, nodeID string) ([]int64, error) {
	return stmt.All(r.Conn(), stmt.Scalar[int64], "SELECT job_id FROM claims WHERE node_id = ? AND aborted", nodeID)
}

// AbandonedClaims returns some claims of the nodes that are gone.
func AbandonedClaims(r *store.Reader, limit int) ([]Claim, error) {
	return stmt.All(r.Conn(), (*Claim).fields, "SELECT "+claimColumns+" FROM claims c WHERE node_id <> '' AND node_id NOT IN (SELECT id FROM nodes) LIMIT ?", limit)
}

// UnservedClaims returns some queued claims whose site no node has: those of which
// nobody has been told, and those whose session waits no longer.
func UnservedClaims(r *store.Reader, limit int) ([]Claim, error) {
	return stmt.All(r.Conn(), (*Claim).fields, "SELECT "+claimColumns+` FROM claims c WHERE node_id = '' AND site_id <> ''
		AND (NOT told OR NOT EXISTS (SELECT 1 FROM sessions WHERE id = c.session_id AND stop_reason = ''))
		AND NOT EXISTS (SELECT 1 FROM nodes WHERE c.site_id IN (home, volume)) LIMIT ?`, limit)
}

// Reroute ends an unserved claim if its session has stopped, or another node can take over its machine.
func Reroute(tx *store.Tx, c Claim) (ended bool, err error) {
	s, err := tx.Session(c.SessionID)
	atWork, siteID := err == nil && s.AtWork(), ""
	if atWork {
		siteID, err = tx.RouteOf(s.MachineID)
	}
	if err != nil && !errors.Is(err, store.ErrNotFound) || siteID == c.SiteID {
		return false, err
	}
	if atWork {
		tx.Dispatch(s)
	}
	return true, tx.Conn().Exec("DELETE FROM claims WHERE session_id = ?", c.SessionID)
}

// SetTold notes that a claim's session has said why it waits.
func SetTold(tx *store.Tx, c Claim) error {
	return tx.Conn().Exec("UPDATE claims SET told = TRUE WHERE session_id = ?", c.SessionID)
}

// UnclaimedSessions returns those that are at work or have a hold open, and yet
// have no claim and wait for no retry, as after a move from another database.
func UnclaimedSessions(r *store.Reader) ([]string, error) {
	return stmt.All(r.Conn(), stmt.Scalar[string], `SELECT id FROM (SELECT id FROM sessions WHERE stop_reason = '' UNION SELECT session_id FROM ledger WHERE state = 'held') open
		WHERE id NOT IN (SELECT session_id FROM claims) AND NOT EXISTS (SELECT 1 FROM wakes WHERE subject_id = open.id AND kind = 'retry')`)
}

// Claimed reports whether any session has a job or a worker.
func Claimed(r *store.Reader) (bool, error) {
	return stmt.One(r.Conn(), stmt.Scalar[bool], "SELECT EXISTS (SELECT 1 FROM claims)")
}
