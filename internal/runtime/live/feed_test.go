package live_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/clock"
	"github.com/cadre/cadre/internal/runtime/live"
	"github.com/cadre/cadre/internal/store"
	"github.com/cadre/cadre/internal/store/sqlite"
)

func TestAFeedKeepsItsOrderHoweverCommitsAreHeard(t *testing.T) {
	t.Parallel()
	var publish func(*store.Effects)
	var unheard []*store.Effects
	db, err := store.Open(t.TempDir(), clock.System{}, func(dir string, to func(*store.Effects)) (store.Driver, error) {
		publish = to
		return sqlite.Connect(t.Context(), dir, func(effects *store.Effects) { unheard = append(unheard, effects) })
	})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	s := &store.Session{ID: "s", RootID: "s"}
	hub := live.NewHub(db, clock.System{})
	feed := hub.Follow(live.Scope{Session: s}, 0)
	defer feed.Close()
	var got []string
	drain := func() {
		for more := true; more; {
			events, err := feed.Next(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			for _, event := range events {
				delta, _ := api.DataOf[api.MessageDelta](event)
				got = append(got, fmt.Sprint(event.Seq, delta.Content))
			}
			more = len(events) > 0
		}
	}
	drain()
	for seq := range int64(5) {
		err := db.Write(t.Context(), func(tx *store.Tx) error {
			event := api.Event{Seq: seq + 1, TreeSeq: seq + 1, Type: api.EventSessionRunning, SessionID: "s", Data: []byte("{}"), CreatedAt: tx.Now}
			tx.AppendEvent(store.TreeEvent{RootID: "s", Event: event})
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}

	publish(unheard[1])
	publish(unheard[0])
	hub.Delta(store.Delta{RootID: s.RootID, SessionID: s.ID, Content: "own"})
	publish(&store.Effects{Deltas: []store.Delta{{RootID: "s", SessionID: "s", Content: "other"}}, Spans: []store.Span{{RootID: "s", After: 2, Last: 3}}})
	publish(unheard[3])
	drain()
	publish(&store.Effects{Missed: true})
	drain()

	if want := "1 2 0own 0other 3 4 5"; strings.Join(got, " ") != want {
		t.Errorf("got %q, want %s", got, want)
	}
}
