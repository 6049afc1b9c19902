package sqlite

import "context"

// checkpointEvery counts transactions. It is about a third of those that fill the log.
const checkpointEvery = 1024

// checkpointer copies the log into the database beside the writer. Only the
// writer's own checkpoint can catch up and let the log start over, and this
// leaves it little to copy, so the transactions in line hardly wait.
type checkpointer struct {
	due     chan struct{}
	pending int // transactions since the last signal
}

// count is called by the writer after each batch. A full disk calls for a
// checkpoint at once, since a log that has been copied out can be written over.
func (c *checkpointer) count(transactions int, diskFull bool) {
	if c.pending += transactions; c.pending < checkpointEvery && !diskFull {
		return
	}
	select {
	case c.due <- struct{}{}:
		c.pending = 0
	default:
	}
}

// checkpointAhead runs until the store closes.
func (d *Driver) checkpointAhead() {
	for {
		select {
		case <-d.checkpoints.due:
			_ = d.withReader(context.Background(), func(c *conn) error { // what it leaves falls to the writer
				return c.Exec("PRAGMA wal_checkpoint(PASSIVE)")
			})
		case <-d.closing:
			return
		}
	}
}
