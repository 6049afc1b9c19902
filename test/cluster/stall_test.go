package cluster

import (
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	. "github.com/cadre/cadre/internal/testkit/apptest"
)

// atCommit is the write that each transaction makes after all its reads, and before its commit's checks.
const atCommit = "INSERT ON receipts"

// stall stops a transaction at one of its writes, with all that it has read and locked so far.
type stall struct {
	w  *World
	db *pgx.Conn
}

// stallAt stops the next transaction to make a write of a kind for whose NEW row a condition holds.
func stallAt(t *testing.T, w *World, writes, condition string) stall {
	s := stall{w, Must(pgx.Connect(w.Ctx, w.Postgres.URL))(t)}
	t.Cleanup(func() { _ = s.db.Close(w.Ctx) })
	Must(s.db.Exec(w.Ctx, fmt.Sprintf(`SELECT pg_advisory_lock(0, 1);
		CREATE SEQUENCE arrivals;
		CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql SET lock_timeout = 0 AS $$BEGIN
			IF nextval('arrivals') = 1 THEN PERFORM pg_advisory_xact_lock(0, 1); END IF;
			RETURN NEW;
		END$$;
		CREATE TRIGGER stall BEFORE %s FOR EACH ROW WHEN (%s) EXECUTE FUNCTION stall()`, writes, condition)))(t)
	return s
}

// await returns once n transactions wait for a lock, or done is closed. PostgreSQL has no signal for that.
func (s stall) await(n int, done <-chan struct{}) {
	for tick := time.Tick(2 * time.Millisecond); ; {
		var waiting int
		err := s.db.QueryRow(s.w.Ctx, "SELECT COUNT(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'").Scan(&waiting)
		if err != nil {
			s.w.T.Fatal(err)
		}
		if waiting >= n {
			return
		}
		select {
		case <-tick:
		case <-done:
			return
		}
	}
}

// race runs first up to the stall, then second until it has ended or waits for first, and then both to their end.
func (s stall) race(first, second func()) {
	firstDone := inBackground(first)
	s.await(1, nil)
	secondDone := inBackground(second)
	s.await(2, secondDone)
	s.release()
	<-firstDone
	<-secondDone
}

func (s stall) release() { Must(s.db.Exec(s.w.Ctx, "SELECT pg_advisory_unlock(0, 1)"))(s.w.T) }

func inBackground(fn func()) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		defer close(done)
		fn()
	}()
	return done
}
