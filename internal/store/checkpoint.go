package store

import "context"

// checkpointEvery counts transactions. It is about a seventh of those that fill the log.
const checkpointEvery = 512

// checkpointer copies the log into the database beside the writer. Only the
// writer's own checkpoint can catch up and let the log start over, and this
// leaves it little to copy, so the transactions in line hardly wait.
type checkpointer struct {
	due     chan struct{}
	pending int // transactions since the last signal
}

// count is called by the writer after each batch.
func (c *checkpointer) count(transactions int) {
	if c.pending += transactions; c.pending < checkpointEvery {
		return
	}
	select {
	case c.due <- struct{}{}:
		c.pending = 0
	default:
	}
}

// checkpointAhead runs until the store closes.
func (e *embedded) checkpointAhead() {
	for {
		select {
		case <-e.checkpoints.due:
			_ = e.checkpoint(context.Background(), false) // what it leaves falls to the writer
		case <-e.closing:
			return
		}
	}
}
