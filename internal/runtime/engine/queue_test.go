package engine_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"testing"

	"github.com/cadre/cadre/internal/base/clock"
	"github.com/cadre/cadre/internal/runtime/engine"
	"github.com/cadre/cadre/internal/store"
	"github.com/cadre/cadre/internal/store/sqlite"
)

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAWorkerStartsAheadOfTheCommitAndSeesOnlyWhatIsCommitted(t *testing.T) {
	t.Parallel()
	db, err := sqlite.Open(t.Context(), t.TempDir(), clock.System{})
	succeed(t, err)
	defer db.Close()
	started := make(chan struct{}, 8)
	db.Listen(func(effects *store.Effects) { // which keeps the engine from hearing of the commit
		if len(effects.Queued) > 0 {
			<-started
		}
	})
	var found []bool
	e := engine.New(engine.Options{
		DB: db, Clock: clock.System{}, Logger: slog.New(slog.DiscardHandler), Workers: 1,
		Advance: func(ctx context.Context, job engine.Job) error {
			started <- struct{}{}
			err := db.WriteParallel(ctx, func(tx *store.Tx) error { _, err := tx.Session(job.SessionID); return err })
			found = append(found, err == nil)
			return nil
		},
	})
	succeed(t, e.Start(t.Context()))
	defer e.Stop(context.Background())
	dispatch := func(id string, copies int) error {
		err := db.WriteParallel(t.Context(), func(tx *store.Tx) (err error) {
			s := &store.Session{ID: id, RootID: id, StopReason: "parked", CreatedAt: tx.Now} // so that no scan at the start finds it
			for range copies {
				err = errors.Join(err, tx.InsertSession(s))
			}
			tx.Dispatch(s)
			return err
		})
		succeed(t, e.Queue.WaitEmpty(t.Context()))
		return err
	}

	succeed(t, dispatch("kept", 1))
	if !slices.Equal(found, []bool{true}) {
		t.Errorf("the workers of a session that was committed found it: %v", found)
	}

	found = nil
	if err := dispatch("undone", 2); err == nil || len(found) == 0 || slices.Contains(found, true) {
		t.Errorf("the workers of a session that failed to be saved (%v) found it: %v", err, found)
	}
}
