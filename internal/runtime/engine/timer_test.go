package engine_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/cadre/cadre/internal/base/clock"
	"github.com/cadre/cadre/internal/runtime/engine"
	"github.com/cadre/cadre/internal/store"
	"github.com/cadre/cadre/internal/store/sqlite"
)

func TestWakesThatKeepFailingHoldUpNoOther(t *testing.T) {
	t.Parallel()
	db, err := sqlite.Open(t.Context(), t.TempDir(), clock.System{})
	succeed(t, err)
	defer db.Close()
	err = db.Write(t.Context(), func(tx *store.Tx) (err error) {
		for i := range 200 { // more than are fired at once
			err = errors.Join(err, tx.ScheduleWake(store.Wake{Subject: fmt.Sprint(i), Kind: store.WakeReview, At: tx.Now.Add(-time.Hour)}))
		}
		return errors.Join(err, tx.ScheduleWake(store.Wake{Subject: "sound", Kind: store.WakeRetry, At: tx.Now}))
	})
	succeed(t, err)
	tries := map[store.WakeKind]int{}
	e := engine.New(engine.Options{DB: db, Clock: clock.System{}, Logger: slog.New(slog.DiscardHandler), Fire: func(tx *store.Tx, w store.Wake) error {
		if tries[w.Kind]++; w.Kind == store.WakeReview {
			return errors.New("a bug")
		}
		_, err := tx.TakeWake(w)
		return err
	}})
	defer e.Stop(context.Background())

	next, err := e.FireDue(t.Context())

	if err != nil || tries[store.WakeRetry] != 1 || tries[store.WakeReview] < 200 || next.IsZero() {
		t.Errorf("tries %v, the next at %v, error %v", tries, next, err)
	}
}
