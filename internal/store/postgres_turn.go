package store

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	// doubtPatience is how long a writer waits to learn what became of a commit.
	doubtPatience = 30 * time.Second
	// receiptLife is how long the receipt of a process that was killed is kept.
	receiptLife = "7 days"
)

// turns is the writer's side of PostgreSQL. Nodes take turns, by a lock on one
// row, and each commits a batch in its turn. That costs little, since every step
// of every session must lock the organisation's account anyway. In return each
// transaction is as alone as it is on SQLite, and needs no other lock.
type turns struct {
	writer *conn
	link   *postgresLink
	tx     pgx.Tx
	// turn numbers the batches of all nodes. It is that of this node's last or current one.
	turn int64
	// batches counts this node's, for its receipt.
	batches int64
	// hasWebhooks is as of the start of the turn.
	hasWebhooks bool
	term        atomic.Pointer[term]
}

// term is a node's membership, from its joining until it leaves or is expelled.
type term struct {
	nodeID string
	end    context.CancelFunc
}

func (t *turns) endTerm() {
	if current := t.term.Load(); current != nil {
		current.end()
	}
}

func (s *shared) begin() (foreign bool, err error) {
	last := s.turn
	err = s.outlast(context.Background(), &s.writing, func() error {
		err := s.takeTurn()
		if errors.Is(err, ErrUnavailable) {
			s.hangUp()
		}
		return err
	})
	return s.turn != last+1, err
}

// takeTurn ends the term of a node that has been expelled, before any of its workers can write.
func (s *shared) takeTurn() error {
	if s.link.db == nil || s.link.db.IsClosed() {
		if err := s.dialWriter(); err != nil {
			return err
		}
	}
	err := s.link.trip(func(ctx context.Context) (err error) {
		s.tx, err = s.link.db.Begin(ctx)
		return err
	})
	if err != nil {
		return err
	}
	// In a statement of its own, so that the next one sees all that was committed meanwhile.
	if err := s.writer.exec("UPDATE deployment SET turn = turn + 1"); err != nil {
		return err
	}
	current, member := s.term.Load(), false
	if current == nil {
		current = &term{end: func() {}}
	}
	_, err = one(s.writer, func(*struct{}) []any { return []any{&s.turn, &member, &s.hasWebhooks} },
		"SELECT turn, EXISTS (SELECT 1 FROM nodes WHERE id = ?), EXISTS (SELECT 1 FROM webhooks) FROM deployment", current.nodeID)
	if err == nil && !member {
		current.end()
	}
	return err
}

// dialWriter first ends this process's last writer, which a broken network may have left with the turn.
func (s *shared) dialWriter() (err error) {
	if s.link.db, err = s.dial(context.Background(), writerPurpose); err != nil {
		return err
	}
	s.link.drop()
	*s.writer.cache = cache{} // this may be a standby that never got the last commits
	err = s.writer.execNow(
		"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = current_setting('application_name') AND pid <> pg_backend_pid()",
		// So that a turn ends even where no member is left to expel its holder.
		"SET idle_in_transaction_session_timeout = '20s'",
		// Nothing is acknowledged before it is durable, whatever the server's default.
		"SELECT set_config('synchronous_commit', 'on', FALSE) WHERE current_setting('synchronous_commit') = 'off'")
	if err == nil {
		err = checkFormat(s.writer)
	}
	if err != nil {
		s.hangUp()
	}
	return err
}

func (s *shared) hangUp() {
	if s.link.db != nil {
		_ = s.link.trip(s.link.db.Close) // it is closed either way
	}
	s.link.drop()
}

func (s *shared) commit(effects []*Effects) error {
	if err := s.dispatch(effects); err != nil {
		return err
	}
	notice := noticeOf(effects)
	notice.Deltas = s.deltas.take()
	if err := s.notify(notice); err != nil {
		return err
	}
	s.batches++
	err := s.writer.exec(`INSERT INTO receipts (process, batch, written_at) VALUES (?, ?, now())
		ON CONFLICT (process) DO UPDATE SET batch = excluded.batch, written_at = excluded.written_at`, s.process, s.batches)
	if err == nil {
		err = s.writer.flush()
	}
	if err != nil {
		return err
	}
	if err = s.link.trip(s.tx.Commit); err != nil && s.link.db.IsClosed() {
		return s.resolve(err)
	}
	return err
}

// resolve learns from its receipt whether a commit that got no answer took effect.
func (s *shared) resolve(lost error) error {
	for deadline := time.Now().Add(doubtPatience); time.Now().Before(deadline); time.Sleep(redialDelay) {
		var batch int64
		err := s.takeTurn() // once it has the turn, that commit is over
		if err == nil {
			batch, err = orZero(one(s.writer, scalar[int64], "SELECT batch FROM receipts WHERE process = ?", s.process))
		}
		switch s.rollback(); {
		case err != nil:
		case batch == s.batches:
			return nil
		default:
			return lost
		}
	}
	s.endTerm() // so that no worker tries again what may be done
	return fmt.Errorf("%w (%s)", ErrInDoubt, lost.Error())
}

func (s *shared) rollback() {
	s.turn = -1 // the next holder of that number may be another node
	s.link.drop()
	if s.link.db != nil && s.link.db.PgConn().TxStatus() != 'I' && s.writer.execNow("ROLLBACK") != nil {
		s.hangUp()
	}
}

// retire ends the writer's connection for good.
func (s *shared) retire() {
	if s.link.db != nil && !s.link.db.IsClosed() {
		_ = s.writer.exec("DELETE FROM receipts WHERE process = ? OR written_at < now() - INTERVAL '"+receiptLife+"'", s.process)
		_ = s.writer.flush() // a receipt that stays does no harm
	}
	s.hangUp()
}
