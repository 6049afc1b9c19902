// Package engine gives queued sessions to workers, and fires wakes when they
// fall due. It keeps nothing about a session that has no work.
package engine

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"github.com/cadre/cadre/internal/base/clock"
	"github.com/cadre/cadre/internal/store"
)

// faultDelay is the wait before the engine tries again what has failed.
const faultDelay = time.Second

// Queue holds the sessions that transactions have dispatched or aborted. It is in
// memory for the embedded database, and a cluster.Node for a shared one.
type Queue interface {
	// Start has e.Work called for each such session at least once, late enough for its first write to see the transaction:
	// never twice at a time, for at most e.Workers at once, and under a context that
	// ends with e.Context or when the session is aborted.
	Start(ctx context.Context, e *Engine) error
	// Add queues a session that was at work before this process began.
	Add(sessionID string)
	// WaitEmpty returns once no session is queued or has a worker.
	WaitEmpty(ctx context.Context) error
	// Stop is called once e.Draining is closed, and returns when the workers have.
	Stop()
}

// Options configure an Engine.
type Options struct {
	DB     *store.DB
	Clock  clock.Clock
	Logger *slog.Logger
	// Queue is nil for one in memory.
	Queue Queue
	// Advance works on a session until it has nothing to do, ctx ends, or the job's Drain
	// is closed and a step is over. It must begin with a write and not with a read,
	// since it may be called before the transaction that dispatched the session has committed.
	Advance func(context.Context, Job) error
	// Fire carries out a wake, and clears it.
	Fire func(*store.Tx, store.Wake) error
	// Workers bounds the sessions that are advanced at once.
	Workers int
	// OnDemand leaves alone the runs that this process has not touched or adopted,
	// so that a short command neither restarts old work nor cuts it off.
	OnDemand bool
}

// Engine runs sessions in this process.
type Engine struct {
	Options
	ctx       context.Context
	abort     context.CancelFunc
	drain     chan struct{}
	drainOnce sync.Once
	alarm     chan struct{} // signalled when the wakes or the adopted runs have changed
	timer     sync.WaitGroup

	mu sync.Mutex
	// adopted holds the runs in this engine's care, and whether their queued
	// sessions have been read from the store. The run "" stands for all.
	adopted map[string]bool
	// failed holds the wakes that could not be fired, and when to try each again.
	failed map[store.Wake]time.Time
}

// New returns an engine that is yet to be started.
func New(options Options) *Engine {
	e := &Engine{
		Options: options, drain: make(chan struct{}), alarm: make(chan struct{}, 1),
		adopted: map[string]bool{}, failed: map[store.Wake]time.Time{},
	}
	e.ctx, e.abort = context.WithCancel(context.Background())
	if e.Queue == nil {
		e.Queue = newMemoryQueue()
	}
	if !options.OnDemand {
		e.adopted[""] = false
	}
	options.DB.Listen(e.committed)
	return e
}

// Start takes up the work in the store.
func (e *Engine) Start(ctx context.Context) error {
	if err := e.Queue.Start(ctx, e); err != nil {
		return err
	}
	e.timer.Go(e.keepTime)
	return nil
}

// Stop lets the model calls in flight finish until ctx ends, then aborts them.
// Unfinished sessions stay in the store for the next engine.
func (e *Engine) Stop(ctx context.Context) {
	e.drainOnce.Do(func() { close(e.drain) })
	defer context.AfterFunc(ctx, e.abort)()
	e.Queue.Stop()
	e.timer.Wait()
	e.abort()
}

// Context ends when the calls in flight must be aborted.
func (e *Engine) Context() context.Context { return e.ctx }

// Draining is closed when no new step may begin.
func (e *Engine) Draining() <-chan struct{} { return e.drain }

// IsDraining reports whether Draining is closed.
func (e *Engine) IsDraining() bool {
	select {
	case <-e.drain:
		return true
	default:
		return false
	}
}

// Report logs a fault. An outage of the database is none of Cadre's.
func (e *Engine) Report(message string, err error, attrs ...any) {
	e.Logger.Log(e.ctx, store.Severity(err), message, append(attrs, "error", err)...)
}

// Adopt takes a run into the engine's care.
func (e *Engine) Adopt(runID string) {
	if !e.OnDemand || runID == store.ServerOnly {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if _, known := e.adopted[runID]; !known {
		e.adopted[runID] = false
		e.CheckWakes()
	}
}

func (e *Engine) committed(effects *store.Effects) {
	for _, ref := range effects.Queued {
		e.Adopt(ref.RunID)
	}
	for _, runID := range effects.Woken {
		e.Adopt(runID)
		e.CheckWakes()
	}
}

// Work advances a session, and reports whether it must be tried again after a fault.
func (e *Engine) Work(ctx context.Context, sessionID string, claim Claim) (failed bool) {
	err := e.advance(ctx, Job{SessionID: sessionID, Drain: e.drain, Claim: claim})
	if err == nil {
		return false
	}
	e.Report("a session could not be advanced; trying again", err, "session_id", sessionID)
	ring, stop := e.Clock.At(e.Clock.Now().Add(faultDelay))
	defer stop()
	select {
	case <-ring:
	case <-ctx.Done():
	case <-e.drain:
	}
	return true
}

func (e *Engine) advance(ctx context.Context, job Job) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return e.Advance(ctx, job)
}
