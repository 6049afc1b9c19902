package cluster

import (
	"github.com/cadre/cadre/internal/store"
	"github.com/cadre/cadre/internal/store/postgres"
)

// claim is a job's engine.Claim. It follows what has been committed.
type claim struct {
	postgres.Claim
	term     *term
	released bool
}

func (c *claim) Take(tx *store.Tx) (bool, error) {
	taken, err := postgres.TakeClaim(tx, c.Claim, c.term.id)
	if taken {
		tx.OnCommit(func() { c.NodeID = c.term.id })
	}
	return taken, err
}

func (c *claim) Release(tx *store.Tx) error {
	ours := c.Claim
	ours.NodeID = c.term.id // this transaction may be the one that takes it
	tx.OnCommit(func() { c.released = true })
	_, err := postgres.Release(tx, ours, false)
	return err
}
