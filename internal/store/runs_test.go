package store_test

import (
	"testing"
	"time"

	"github.com/cadre/cadre/internal/base/clock"
	"github.com/cadre/cadre/internal/store"
	"github.com/cadre/cadre/internal/store/storetest"
)

// A snapshot is taken at its first query, and so may have a commit that is later than its Now.
func TestARunIsBusyWithAWakeThatWasSetJustAfterTheReadBegan(t *testing.T) {
	t.Parallel()
	for delay, want := range map[time.Duration]bool{0: true, time.Second: false} {
		clk := clock.NewFake(time.Now())
		db, err := storetest.Open(t, t.TempDir(), clk)
		succeed(t, err)

		succeed(t, db.Read(t.Context(), func(r *store.Reader) error {
			clk.Advance(time.Millisecond)
			succeed(t, db.Write(t.Context(), func(tx *store.Tx) error {
				return tx.ScheduleWake(store.Wake{Subject: "board", Kind: store.WakeSweep, RunID: "run", At: tx.Now.Add(delay)})
			}))
			for runID, want := range map[string]bool{"run": want, "": want, "other": false} {
				if busy, err := r.Busy(runID); busy != want || err != nil {
					t.Errorf("with a wake in %s, %q is busy: %t (%v)", delay, runID, busy, err)
				}
			}
			return nil
		}))
		succeed(t, db.Close())
	}
}
