package live_test

import (
	"testing"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/clock"
	"github.com/cadre/cadre/internal/runtime/live"
	"github.com/cadre/cadre/internal/store"
	"github.com/cadre/cadre/internal/store/sqlite"
)

func TestAStopIsSignalledUnlessItsCommitQueuesMoreOfTheRun(t *testing.T) {
	t.Parallel()
	db, err := sqlite.Open(t.Context(), t.TempDir(), clock.System{})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	hub := live.NewHub(db, clock.System{})
	for i, c := range []struct {
		stopping, queuedIn string
		want               bool
	}{{"lead", "", true}, {"lead", "another run", true}, {"lead", "run", false}, {"member", "", false}} {
		stopped, cancel := hub.WatchStops("run")
		err := db.Write(t.Context(), func(tx *store.Tx) error {
			seq := int64(i + 1)
			tx.AppendEvent(store.TreeEvent{RootID: "lead", RunID: "run", Event: api.Event{
				Seq: seq, TreeSeq: seq, Type: api.EventSessionIdle, SessionID: c.stopping, Data: []byte("{}"), CreatedAt: tx.Now,
			}})
			if c.queuedIn != "" {
				tx.Dispatch(&store.Session{ID: "next", RunID: c.queuedIn})
			}
			return nil
		})
		if signalled := len(stopped) > 0; signalled != c.want || err != nil {
			t.Errorf("%+v: signalled %t (%v)", c, signalled, err)
		}
		cancel()
	}
}
