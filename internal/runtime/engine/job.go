package engine

import "github.com/cadre/cadre/internal/store"

// Job is a worker's turn at a session.
type Job struct {
	SessionID string
	// Drain is closed when no new step may begin.
	Drain <-chan struct{}
	Claim Claim
}

// Claim is a queue's record of who has a session. It changes in the worker's own
// transactions, under the lock on the session's tree, and so costs none of its own.
type Claim interface {
	// Take must come before the worker's first change. If it reports false, the session is another job's.
	Take(*store.Tx) (bool, error)
	// Release may be called by a worker that will do nothing more after this transaction.
	// For one that does not call it, the queue releases the session afterwards.
	Release(*store.Tx) error
}

// inMemory is the Claim of a queue that keeps no record in the store.
type inMemory struct{}

func (inMemory) Take(*store.Tx) (bool, error) { return true, nil }
func (inMemory) Release(*store.Tx) error      { return nil }
