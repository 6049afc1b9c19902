package cluster

import (
	"context"
	"sync"
	"time"

	"github.com/cadre/cadre/internal/store"
	"github.com/cadre/cadre/internal/store/postgres"
)

// placeWait is how long a job waits for one of this node's workers, before other nodes may have it.
const placeWait = 100 * time.Millisecond

// jobs is a node's side of the job queue.
type jobs struct {
	stopFetching func()
	aborts       chan struct{} // signalled when a call may have been aborted
	// places holds a token for each worker. Each of a node's queues may fetch that many jobs, but a job claims its session only with a token.
	places  chan struct{}
	cancels sync.Map // a job's id to the context.CancelFunc of its worker
}

// do has a worker claim a job's session and advance it. It declines a job for which it has no worker.
func (n *Node) do(job postgres.Job) (accepted bool) {
	select {
	case n.places <- struct{}{}:
		defer func() { <-n.places }()
	case <-time.After(placeWait):
		return false
	}
	current := n.liveTerm()
	ctx, cancel := context.WithCancel(current.ctx)
	defer cancel()
	defer context.AfterFunc(n.Context(), cancel)()
	n.cancels.Store(job.ID, cancel)
	defer n.cancels.Delete(job.ID)

	n.DB.Introduce(job.SessionID, job.Outline)
	c := &claim{Claim: postgres.Claim{SessionID: job.SessionID, JobID: job.ID}, term: current}
	if failed := !n.IsDraining() && n.Work(ctx, job.SessionID, c); !c.released {
		n.release(c, failed)
	}
	return true
}

// release ends a claim that its worker has not.
func (n *Node) release(c *claim, failed bool) {
	taken := c.NodeID != ""
	err := n.DB.WriteUntilSaved(n.Context(), "", func(tx *store.Tx) error {
		if held, err := postgres.Release(tx, c.Claim, failed || !taken); !held || !taken || !n.IsDraining() && c.term.ctx.Err() == nil {
			return err
		}
		return n.Recover(tx, c.SessionID)
	})
	if err != nil {
		n.Report("a session could not be released; ending this node's term, so that it is", err, "session_id", c.SessionID)
		c.term.end()
	}
}

// liveTerm waits for a node that has been expelled to join again, unless it is stopping.
func (n *Node) liveTerm() *term {
	for {
		current := n.term.Load()
		if current.ctx.Err() == nil {
			return current
		}
		select {
		case <-current.replaced:
		case <-n.Draining():
			return current
		}
	}
}

func (n *Node) keepAborting(ctx context.Context) {
	for {
		select {
		case <-n.aborts:
			_ = n.passOnAborts(ctx) // the next beat tries again
		case <-ctx.Done():
			return
		}
	}
}

// passOnAborts ends the calls that any node has aborted.
func (n *Node) passOnAborts(ctx context.Context) error {
	if len(n.places) == 0 {
		return nil
	}
	aborted, err := store.Get(ctx, n.DB, func(r *store.Reader) ([]int64, error) { return postgres.AbortedJobs(r, n.term.Load().id) })
	for _, jobID := range aborted {
		if cancel, ok := n.cancels.Load(jobID); ok {
			cancel.(context.CancelFunc)()
		}
	}
	return err
}

// WaitEmpty returns once no node has a job, or a worker that is about to finish.
func (n *Node) WaitEmpty(ctx context.Context) error {
	return n.DB.Await(ctx, time.Time{}, func(r *store.Reader) (bool, error) {
		claimed, err := postgres.Claimed(r)
		return !claimed, err
	})
}
