package sqlite

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/cadre/cadre/internal/store"
	"github.com/cadre/cadre/internal/store/internal/stmt"
)

const (
	// maxBatch bounds the transactions that share one fsync, and so the wait of the first.
	maxBatch = 128
	// smallBatch is the size up to which a batch waits for the workers that it has started. A larger one
	// shows that the cores are busy, and to give way then would put the writer behind every other goroutine.
	smallBatch = 32
	// workerWait bounds the wait for each. It takes microseconds, unless the worker ends without a write.
	workerWait = time.Millisecond
)

// write is a transaction that waits for the writer.
type write struct {
	ctx context.Context
	fn  func(stmt.Conn) (*store.Effects, error)
	// ofSessions is set for a WriteParallel, as nearly all of a busy writer's are. See batch.
	ofSessions bool
	// claimed is set by the writer when its turn comes, or by its caller on giving up, whichever is first.
	claimed atomic.Bool
	// begun is set once fn has run. Its context matters no longer.
	begun   bool
	effects *store.Effects
	err     error
	done    chan struct{}
}

// Write hands fn to the one writer, and waits for its commit.
func (d *Driver) Write(ctx context.Context, fn func(stmt.Conn) (*store.Effects, error)) error {
	return d.submit(&write{ctx: ctx, fn: fn, done: make(chan struct{})})
}

// WriteParallel takes its turn as Write does.
func (d *Driver) WriteParallel(ctx context.Context, fn func(stmt.Conn) (*store.Effects, error)) error {
	return d.submit(&write{ctx: ctx, fn: fn, ofSessions: true, done: make(chan struct{})})
}

func (d *Driver) submit(w *write) (err error) {
	for line := d.writes; err == nil; {
		select {
		case line <- w:
			line = nil
		case <-w.done:
			return w.err
		case <-d.closing:
			err = store.ErrClosed
		case <-w.ctx.Done():
			err = w.ctx.Err()
		}
	}
	if w.claimed.CompareAndSwap(false, true) {
		return err
	}
	<-w.done
	return w.err
}

// commitWrites is the writer. It runs until the driver closes.
func (d *Driver) commitWrites() {
	for {
		select {
		case first := <-d.writes:
			if first.claimed.CompareAndSwap(false, true) {
				d.commitBatch(first, d.writes)
			}
		case <-d.rest.C:
			d.freeMemory()
		case <-d.closing:
			return
		}
	}
}

// helpWriter encodes rows while the writer goes on to the next transaction. What it has not reached by the commit falls to the writer.
func (d *Driver) helpWriter() {
	for {
		select {
		case task := <-d.tasks:
			task.Run()
		case <-d.closing:
			return
		}
	}
}

// commitBatch runs first and the writes that wait behind it, and makes them durable with one commit.
func (d *Driver) commitBatch(first *write, waiting <-chan *write) {
	b := batch{Driver: d, writes: []*write{first}}
	err := b.begin()
	begun := err == nil
	for i := 0; i < len(b.writes); i++ { //nolint:intrange // admit adds to them
		if err == nil {
			if err = b.apply(i); b.writes[i].effects != nil {
				b.awaited += b.writes[i].effects.Started
			}
		}
		// Those in line share a failure to begin, and not each a wait for it.
		if len(b.writes) < maxBatch && (err == nil || !begun) {
			b.admit(waiting)
		}
	}
	if err == nil {
		err = b.commit()
	}
	if err != nil {
		b.rollback()
	}
	d.checkpoints.count(len(b.writes), store.IsFull(err))
	d.rest.count(len(b.writes))
	for _, w := range b.writes {
		if err != nil {
			w.err = fmt.Errorf("write to the database: %w", err)
		} else if w.err == nil {
			d.publish(w.effects)
		}
		close(w.done)
	}
}

// batch is the writes that share one transaction of SQLite's.
//
// A savepoint lets a write fail alone, but costs a copy of each page that the write changes, and
// nothing can be held back across it. So a batch takes none for as long as it has only the work of
// sessions, which seldom fails once it has written. If that does, the batch begins again with savepoints.
type batch struct {
	*Driver
	writes     []*write
	savepoints bool
	// awaited counts the workers that its writes have started, less the writes that have come since.
	awaited int
}

// admit adds the next write in line, if there is one.
func (b *batch) admit(waiting <-chan *write) {
	for next := b.next(waiting); next != nil; next = b.next(waiting) {
		if b.awaited = max(b.awaited-1, 0); next.claimed.CompareAndSwap(false, true) {
			b.writes = append(b.writes, next)
			return
		}
	}
}

// next returns the next write in line, or nil. The first write of a worker that has just been
// started is a moment away, and to wait for that saves it a commit of its own.
func (b *batch) next(waiting <-chan *write) *write {
	if len(waiting) > 0 {
		return <-waiting
	}
	if b.awaited == 0 || len(b.writes) > smallBatch {
		return nil
	}
	select {
	case next := <-waiting:
		return next
	case <-time.After(workerWait):
		return nil
	}
}

func (b *batch) begin() error {
	if err := b.writer.begin(); err != nil {
		return err
	}
	// It moves with any other connection's commit, such as that of a person's sqlite3.
	version, err := stmt.One(b.writer, stmt.Scalar[int64], "PRAGMA data_version")
	if version != b.dataVersion {
		b.dataVersion = version
		b.memory.Forget()
	}
	return err
}

func (b *batch) commit() error {
	if err := b.saveOrRedo(b.writes); err != nil {
		return err
	}
	defer b.writer.gatherLog()()
	return b.writer.commit()
}

func (b *batch) rollback() {
	b.memory.Discard()
	b.writer.rollback()
}

func (b *batch) changes() int64 { return b.writer.changes() + b.memory.Changes() }

// apply runs one write. The error that it returns is fatal to the whole batch.
func (b *batch) apply(i int) error {
	w := b.writes[i]
	if w.err = w.ctx.Err(); w.err != nil {
		return nil //nolint:nilerr // it fails this write, and not the batch
	}
	if w.begun = true; !b.savepoints && !w.ofSessions {
		if err := b.saveOrRedo(b.writes[:i]); err != nil {
			return err
		}
		b.savepoints = true
	}
	if b.savepoints {
		return b.applyUnderSavepoint(w)
	}
	changes := b.changes()
	w.effects, w.err = w.fn(b.memory)
	if err := b.writer.Flush(); err != nil || w.err == nil || b.changes() == changes {
		return err
	}
	return b.redo(b.writes[:i+1])
}

// saveOrRedo writes what some writes have held back. If that fails, it finds out whose it was.
func (b *batch) saveOrRedo(writes []*write) error {
	if b.memory.Save() == nil {
		return nil
	}
	if err := b.writer.Flush(); err != nil {
		return err
	}
	return b.redo(writes)
}

// redo begins again, with savepoints. Those that failed run again too, since that may have been another's doing.
func (b *batch) redo(writes []*write) error {
	b.rollback()
	b.savepoints = true
	err := b.begin()
	for _, w := range writes {
		if err == nil && w.begun {
			err = b.applyUnderSavepoint(w)
		}
	}
	return err
}

func (b *batch) applyUnderSavepoint(w *write) error {
	if err := b.writer.Exec("SAVEPOINT one"); err != nil {
		return err
	}
	if w.effects, w.err = w.fn(b.memory); w.err == nil {
		w.err = b.memory.Save()
	}
	if w.err != nil {
		b.memory.Discard()
		if err := b.writer.Exec("ROLLBACK TO one"); err != nil {
			return errors.Join(w.err, err)
		}
	}
	return b.writer.Exec("RELEASE one")
}
