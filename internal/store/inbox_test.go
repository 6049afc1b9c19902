package store_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/cadre/cadre/internal/rules/session"
	"github.com/cadre/cadre/internal/store"
)

// The text is too long to be kept in memory, and its transaction has no message or event to pack.
func TestALongInputIsStoredThoughARehearsalHasUndoneItOnce(t *testing.T) {
	t.Parallel()
	db, input := open(t), session.Message{Text: strings.Repeat("a brief ", 4<<10)}
	succeed(t, db.Write(t.Context(), func(tx *store.Tx) error {
		post := func() error { return tx.AppendInput("s", 0, input) }
		return errors.Join(tx.InsertSession(&store.Session{ID: "s", RootID: "s", RunID: "run", CreatedAt: tx.Now}), tx.Rehearse(post), post())
	}))

	got, err := store.Get(t.Context(), db, func(r *store.Reader) ([]session.Message, error) { return r.UnreadInputs("s") })
	if err != nil || len(got) != 1 || got[0].Text != input.Text {
		t.Errorf("the inbox has %d inputs, or not the one sent (%v)", len(got), err)
	}
}
