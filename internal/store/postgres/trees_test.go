package postgres

import (
	"errors"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/cadre/cadre/internal/store"
	"github.com/cadre/cadre/internal/store/internal/stmt"
	"github.com/cadre/cadre/internal/testkit/pgtest"
)

// withTrees returns a node that has a top-level session of one agent for each id.
func withTrees(t *testing.T, ids ...string) *store.DB {
	db := openNode(t, pgtest.Common(t).NewDatabase(t).URL)
	succeed(t, db.Write(t.Context(), func(tx *store.Tx) (err error) {
		for _, id := range ids {
			err = errors.Join(err, tx.InsertRun(store.Run{ID: "run_" + id, SessionID: id, CreatedAt: tx.Now}),
				tx.InsertSession(&store.Session{ID: id, AgentID: "agent", RootID: id, RunID: "run_" + id, CreatedAt: tx.Now}))
		}
		return err
	}))
	return db
}

func TestThoseThatWaitForOneTreeTakeOneConnection(t *testing.T) {
	t.Parallel()
	const members = 3 * writerConnections
	db := withTrees(t, "wide", "other")
	var group errgroup.Group
	var begun atomic.Int64
	asked, locked, release := make(chan struct{}, members), make(chan struct{}, members), make(chan struct{})
	for range members {
		group.Go(func() error {
			asked <- struct{}{}
			return db.WriteTree(t.Context(), "wide", func(tx *store.Tx) error {
				begun.Add(1)
				_, _, err := tx.LockTree("wide")
				locked <- struct{}{}
				<-release
				return err
			})
		})
	}
	for range members {
		<-asked
	}
	<-locked

	succeed(t, db.WriteTree(t.Context(), "other", func(tx *store.Tx) error { _, _, err := tx.LockTree("other"); return err }))

	if n := begun.Load(); n != 1 {
		t.Errorf("%d transactions have begun on the tree that is held", n)
	}
	close(release)
	succeed(t, group.Wait())
}

func TestWhatAnAgentsLastStepHasReadComesWithTheLock(t *testing.T) {
	t.Parallel()
	db := withTrees(t, "first", "second")
	// The server notes when it has begun each connection's latest statement.
	lastTrip := func() string {
		text, err := store.Get(t.Context(), db, func(r *store.Reader) (string, error) {
			return stmt.One(r.Conn(), stmt.Scalar[string], "SELECT CAST(MAX(query_start) AS TEXT) FROM pg_stat_activity WHERE datname = current_database() AND application_name LIKE 'cadre node writer %'")
		})
		succeed(t, err)
		return text
	}
	step := func(id string) (askedAgain bool) {
		succeed(t, db.WriteTree(t.Context(), id, func(tx *store.Tx) error {
			s, _, err := tx.LockTree(id)
			before := lastTrip()
			run, runErr := tx.Run(s.RunID)
			_, totalsErr := tx.Totals(store.Account{Owner: id})
			if askedAgain = lastTrip() != before; run.SessionID != id {
				t.Errorf("%s has read the run of %s", id, run.SessionID)
			}
			return errors.Join(err, runErr, totalsErr)
		}))
		return askedAgain
	}

	if first, second := step("first"), step("second"); !first || second {
		t.Errorf("the first session asked again: %t; the second: %t", first, second)
	}
}
