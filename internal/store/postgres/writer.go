package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/cadre/cadre/internal/store"
	"github.com/cadre/cadre/internal/store/internal/stmt"
)

const (
	// doubtPatience is how long a writer waits to learn what became of a commit.
	doubtPatience = 30 * time.Second
	// receiptLife is how long the receipts of a process that was killed are kept.
	receiptLife = "7 days"
)

// writer is a connection for transactions that write. It connects when first used.
type writer struct {
	conn
	driver *Driver
	// name tells it from the writers of every process.
	name   string
	number int
	// commits counts them, for its receipt.
	commits int64
	// forRiver runs River's statements in whatever transaction the connection is in.
	forRiver pgx.Tx
}

// writers is a node's pool. The lowest number goes first, so a quiet node keeps to few connections, whose statements are prepared.
type writers struct {
	// free holds a token for each idle writer.
	free chan struct{}
	mu   sync.Mutex
	idle []*writer
}

func newWriters(d *Driver) *writers {
	pool := &writers{free: make(chan struct{}, writerConnections)}
	for i := range writerConnections {
		pool.put(&writer{conn: conn{timeout: tripTimeout}, driver: d, number: i, name: fmt.Sprint(i, " ", d.process)})
	}
	return pool
}

func (p *writers) put(w *writer) {
	p.mu.Lock()
	p.idle = append(p.idle, w)
	slices.SortFunc(p.idle, func(a, b *writer) int { return b.number - a.number })
	p.mu.Unlock()
	p.free <- struct{}{}
}

// pop needs a token from free.
func (p *writers) pop() *writer {
	p.mu.Lock()
	defer p.mu.Unlock()
	w := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	return w
}

// close waits for the transactions under way.
func (p *writers) close() {
	for range writerConnections {
		<-p.free
		w := p.pop()
		if w.connected() { // a receipt that stays does no harm
			_ = w.Exec("DELETE FROM receipts WHERE writer = ? OR written_at < now() - INTERVAL '"+receiptLife+"'", w.name)
			_ = w.Flush()
		}
		w.hangUp()
	}
}

// connect returns only once the server has ended this writer's last connection,
// which a broken network may have left with its locks, or in the middle of a commit.
func (w *writer) connect() (err error) {
	if w.connected() {
		return nil
	}
	if w.db, err = w.driver.dial(context.Background(), writerPurpose+w.name); err != nil {
		return err
	}
	w.drop()
	err = stmt.ExecNow(w,
		"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = current_setting('application_name') AND pid <> pg_backend_pid()",
		"SELECT pg_advisory_lock(hashtextextended(current_setting('application_name'), 0))",
		// A wait for a frozen node's tree must not keep this connection from other trees. This also ends a deadlock.
		"SET lock_timeout = '250ms'",
		// So that a frozen node's locks end even where no member is left to expel it.
		"SET idle_in_transaction_session_timeout = '20s'",
		// Else those with a list are planned at each use, which takes longer than to run them.
		"SET plan_cache_mode = force_generic_plan",
		// Nothing is acknowledged before it is durable, whatever the server's default.
		"SELECT set_config('synchronous_commit', 'on', FALSE) WHERE current_setting('synchronous_commit') = 'off'")
	if err == nil {
		err = checkFormat(w)
	}
	if err == nil {
		// BEGIN and COMMIT travel with other statements, so pgx is left only to make the handle.
		err = w.trip(func(ctx context.Context) (err error) {
			w.forRiver, err = w.db.BeginTx(ctx, pgx.TxOptions{BeginQuery: "SELECT"})
			return err
		})
	}
	if err != nil {
		w.hangUp()
	}
	return err
}

// attempt runs fn once. It fails with errConflict or errLockTimeout where another attempt may do better.
func (w *writer) attempt(ctx context.Context, needed locks, fn writeFunc) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := w.connect(); err != nil {
		return fmt.Errorf("write to the database: %w", err)
	}
	defer w.rollback()
	t := newTransaction(w, needed)
	effects, err := fn(t.conn())
	if err == nil {
		err = t.commit(ctx, effects)
	} else if w.failure == nil && t.missedLock == nil {
		t.checkRefusal()
	}
	if err != nil {
		return t.explain(err)
	}
	w.driver.notifier.committed(effects)
	w.driver.publish(effects)
	return nil
}

// resolve learns from its receipt whether a commit that got no answer took effect.
func (w *writer) resolve(lost error) error {
	defer func() { w.failure = nil }() // the connection is another by then
	for deadline := time.Now().Add(doubtPatience); time.Now().Before(deadline); time.Sleep(redialDelay) {
		if w.connect() != nil {
			continue
		}
		commits, err := stmt.OrZero(stmt.One(w, stmt.Scalar[int64], "SELECT commits FROM receipts WHERE writer = ?", w.name))
		switch {
		case err != nil:
			w.hangUp()
		case commits == w.commits:
			return nil
		default:
			return lost
		}
	}
	w.driver.endTerm() // so that no worker tries again what may be done
	return fmt.Errorf("%w (%s)", store.ErrInDoubt, lost.Error())
}

func (w *writer) rollback() {
	w.drop()
	if errors.Is(w.failure, store.ErrUnavailable) || w.connected() && w.db.PgConn().TxStatus() != 'I' && stmt.ExecNow(w, "ROLLBACK") != nil {
		w.hangUp()
	}
}
