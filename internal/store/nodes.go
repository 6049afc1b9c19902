package store

import (
	"context"
	"errors"
	"slices"
	"time"
)

// Node is one term of a process that works on a shared database.
type Node struct {
	// ID sorts by the time of joining.
	ID      string
	Process string
	// URL is where other nodes reach it.
	URL string
	// Home and Volume are the ids of its sites.
	Home, Volume string
	// AdminKey and VaultKey are fingerprints.
	AdminKey, VaultKey string
	// Beats rises for as long as it lives.
	Beats int64
}

const (
	nodeColumns = "id, process, url, home, volume, admin_key, vault_key, beats"
	selectNodes = "SELECT " + nodeColumns + " FROM nodes ORDER BY id"
)

func (n *Node) fields() []any {
	return []any{&n.ID, &n.Process, &n.URL, &n.Home, &n.Volume, &n.AdminKey, &n.VaultKey, &n.Beats}
}

// Nodes returns the members, the longest-serving first.
func (r *Reader) Nodes() ([]Node, error) { return all(r.conn, (*Node).fields, selectNodes) }

// Join makes this process a member, if admit lets it, in place of any earlier
// term of its own. It fills in n's process and sites. The context that it
// returns ends with the term, and before any Write under it can follow an expulsion.
func (db *DB) Join(ctx context.Context, n *Node, admit func(*Tx) error) (context.Context, error) {
	s := db.shared()
	n.Process, n.Home, n.Volume = s.process, s.home.ID, s.volume.ID
	err := db.Write(ctx, func(tx *Tx) error {
		if err := tx.conn.exec("DELETE FROM nodes WHERE process = ?", n.Process); err != nil {
			return err
		}
		for _, site := range []Site{s.home, s.volume} {
			if err := putSite(tx.conn, site); err != nil {
				return err
			}
		}
		if err := admit(tx); err != nil {
			return err
		}
		return tx.conn.exec(insert("nodes", nodeColumns), n.fields()...)
	})
	if err != nil {
		return nil, err
	}
	current, end := context.WithCancel(context.WithoutCancel(ctx))
	s.term.Store(&term{nodeID: n.ID, end: end})
	return current, nil
}

// Leave ends a node's term.
func (tx *Tx) Leave(nodeID string) error {
	return tx.conn.exec("DELETE FROM nodes WHERE id = ?", nodeID)
}

// Expel is Leave for a node that has been silent, unless it has beaten since it was read.
func (tx *Tx) Expel(n Node) (bool, error) {
	return orZero(one(tx.conn, scalar[bool], "DELETE FROM nodes WHERE id = ? AND beats = ? RETURNING TRUE", n.ID, n.Beats))
}

// Pulse is a connection on which a node shows that it lives. It takes no turn, so
// it goes on while a frozen node has that. One goroutine uses it at a time.
type Pulse struct {
	backend *shared
	link    *postgresLink
}

// Pulse returns one, which connects at its first beat.
func (db *DB) Pulse() *Pulse {
	return &Pulse{backend: db.shared(), link: &postgresLink{timeout: connectTimeout}}
}

// Beat counts a beat of a node, and returns the members. If the node is not among them, its term ends.
func (p *Pulse) Beat(ctx context.Context, nodeID string) (nodes []Node, err error) {
	if p.link.db == nil || p.link.db.IsClosed() {
		if p.link.db, err = p.backend.dial(ctx, nodePurpose); err != nil {
			return nil, err
		}
	}
	c := &conn{link: p.link}
	err = errors.Join(c.exec("SELECT set_config('synchronous_commit', 'off', TRUE)"), c.exec("UPDATE nodes SET beats = beats + 1 WHERE id = ?", nodeID))
	if err == nil {
		nodes, err = all(c, (*Node).fields, selectNodes)
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	if current := p.backend.term.Load(); current != nil && current.nodeID == nodeID && !slices.ContainsFunc(nodes, func(n Node) bool { return n.ID == nodeID }) {
		current.end()
	}
	return nodes, nil
}

// Disconnect ends the connections, and so frees the locks, of the nodes that
// have gone silent, and of any process that is no member and has idled in one
// transaction for longer than patience.
func (p *Pulse) Disconnect(silent []Node, patience time.Duration) error {
	processes := []string{}
	for _, n := range silent {
		processes = append(processes, n.Process)
	}
	c := &conn{link: p.link}
	err := c.exec(`SELECT pg_terminate_backend(pid) FROM (SELECT pid, xact_start, wait_event_type, substring(application_name FROM '[^ ]*$') AS process
			FROM pg_stat_activity WHERE datname = current_database() AND starts_with(application_name, ?)) others
		WHERE process = ANY(?) OR process NOT IN (SELECT process FROM nodes) AND wait_event_type = 'Client' AND xact_start < now() - ? * INTERVAL '1 millisecond'`,
		nodePurpose, processes, patience.Milliseconds())
	return errors.Join(err, c.flush())
}

// Close ends the connection.
func (p *Pulse) Close() {
	if p.link.db != nil {
		_ = p.link.trip(p.link.db.Close) // it is closed either way
	}
	p.link.drop()
}
