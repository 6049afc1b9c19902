package engine

import (
	"context"
	"sync"

	"github.com/cadre/cadre/internal/store"
)

// memoryQueue is the Queue of a process that is alone with its database. After a
// restart the engine fills it again from the sessions' rows.
type memoryQueue struct {
	engine  *Engine
	workers sync.WaitGroup

	mu      sync.Mutex
	slots   map[string]*slot
	waiting []string
	working int
	emptied chan struct{} // closed when the last slot goes, if anyone waits for that
}

// slot is a session that waits or has a worker.
type slot struct {
	cancel context.CancelFunc // nil while it waits
	again  bool               // there is news that its worker may not have seen
	// cause is the transaction for which it was added ahead of the commit, until that.
	cause *store.Effects
}

func newMemoryQueue() *memoryQueue { return &memoryQueue{slots: map[string]*slot{}} }

func (q *memoryQueue) Start(_ context.Context, e *Engine) error {
	q.engine = e
	e.DB.Anticipate(q.anticipate)
	e.DB.Listen(q.committed)
	return nil
}

func (q *memoryQueue) Add(sessionID string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.add(sessionID)
}

func (q *memoryQueue) WaitEmpty(ctx context.Context) error {
	q.mu.Lock()
	if len(q.slots) == 0 {
		q.mu.Unlock()
		return nil
	}
	if q.emptied == nil {
		q.emptied = make(chan struct{})
	}
	emptied := q.emptied
	q.mu.Unlock()
	select {
	case <-emptied:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (q *memoryQueue) Stop() {
	q.mu.Lock() // a fill that began before the drain has now started its workers
	q.waiting = nil
	q.mu.Unlock()
	q.workers.Wait()
}

// anticipate starts workers ahead of a commit, so that their first transactions can share it. A worker
// acts outside the store only once its own first transaction is durable, and finds no work if the one
// that dispatched it was undone.
func (q *memoryQueue) anticipate(effects *store.Effects) {
	if len(effects.Aborted) > 0 { // which would end the new worker's call
		return
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	before := q.working
	for _, ref := range effects.Queued {
		if q.slots[ref.SessionID] == nil {
			q.add(ref.SessionID)
			q.slots[ref.SessionID].cause = effects
		}
	}
	effects.Started = q.working - before
}

func (q *memoryQueue) committed(effects *store.Effects) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, sessionID := range effects.Aborted {
		if s := q.slots[sessionID]; s != nil && s.cancel != nil {
			s.cancel()
		}
		q.add(sessionID) // so that it settles into whatever made it stop
	}
	for _, ref := range effects.Queued {
		if s := q.slots[ref.SessionID]; s != nil && s.cause == effects {
			s.cause = nil
		} else {
			q.add(ref.SessionID)
		}
	}
}

func (q *memoryQueue) add(sessionID string) {
	if s := q.slots[sessionID]; s != nil {
		s.again = s.cancel != nil
		return
	}
	q.slots[sessionID] = &slot{}
	q.waiting = append(q.waiting, sessionID)
	q.fill()
}

func (q *memoryQueue) fill() {
	for q.working < q.engine.Workers && len(q.waiting) > 0 && !q.engine.IsDraining() {
		sessionID := q.waiting[0]
		q.waiting = q.waiting[1:]
		ctx, cancel := context.WithCancel(q.engine.Context())
		q.slots[sessionID].cancel = cancel
		q.working++
		q.workers.Go(func() {
			defer cancel()
			growStack(0)
			q.finish(sessionID, q.engine.Work(ctx, sessionID, inMemory{}))
		})
	}
}

func (q *memoryQueue) finish(sessionID string, failed bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	again := failed || q.slots[sessionID].again
	delete(q.slots, sessionID)
	q.working--
	if again {
		q.add(sessionID)
	}
	q.fill()
	if len(q.slots) == 0 && q.emptied != nil {
		close(q.emptied)
		q.emptied = nil
	}
}

// growStack gives a new goroutine the stack that a worker needs. It would
// else grow in steps, each of which must adjust every frame of a deep call.
//
//go:noinline
func growStack(i int) byte {
	var room [24 << 10]byte
	return room[i]
}
