package store_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/clock"
	"github.com/cadre/cadre/internal/core/prune"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/store"
	"github.com/cadre/cadre/internal/store/internal/stmt"
	"github.com/cadre/cadre/internal/store/sqlite"
)

// counting notes the most rows that one transaction has read and written.
type counting struct {
	store.Driver
	most *int
}

type countingConn struct {
	stmt.Conn
	rows int
}

func (c *countingConn) Query(query string, args []any, row func(stmt.Row) error) error {
	return c.Conn.Query(query, args, func(r stmt.Row) error {
		c.rows++
		return row(r)
	})
}

func (d counting) Write(ctx context.Context, fn func(stmt.Conn) (*store.Effects, error)) error {
	return d.Driver.Write(ctx, func(c stmt.Conn) (*store.Effects, error) {
		counted := &countingConn{Conn: c}
		before, beforeErr := stmt.One(c, stmt.Scalar[int], "SELECT total_changes()")
		effects, err := fn(counted)
		after, afterErr := stmt.One(c, stmt.Scalar[int], "SELECT total_changes()")
		*d.most = max(*d.most, counted.rows+after-before)
		return effects, errors.Join(err, beforeErr, afterErr)
	})
}

func TestAPruneTakesOnlyShortTurnsAtTheWriter(t *testing.T) {
	t.Parallel()
	const many = 3000
	dir, most := t.TempDir(), 0
	db, err := store.Open(dir, clock.System{}, func(dir string, publish func(*store.Effects)) (store.Driver, error) {
		d, err := sqlite.Connect(t.Context(), dir, publish)
		return counting{d, &most}, err
	})
	succeed(t, err)
	defer db.Close()
	succeed(t, db.Write(t.Context(), func(tx *store.Tx) error {
		var errs []error
		for _, name := range []string{"long", "wide", "waiting"} {
			setupID, err := tx.PutSetup(name)
			errs = append(errs, err, tx.InsertRun(store.Run{ID: name, SessionID: name + "0", CreatedAt: tx.Now}))
			for i := 0; i == 0 || i < many && name != "long"; i++ {
				s := store.Session{ID: fmt.Sprint(name, i), RootID: fmt.Sprint(name, i), RunID: name, CreatedAt: tx.Now}
				if s.SetupID = setupID; name != "waiting" {
					s.EndedAt = tx.Now
				}
				errs = append(errs, tx.InsertSession(&s))
			}
		}
		for i := range many {
			tx.AppendMessage(&store.Session{ID: "long0", RunID: "long"}, i, model.Message{Text: "Words."})
		}
		return errors.Join(errs...)
	}))
	most = 0

	report, err := prune.Run(t.Context(), db, dir, time.Now(), api.Prune{OlderThanSeconds: new(int64(0))})

	succeed(t, err)
	left, err := store.Get(t.Context(), db, func(r *store.Reader) (string, error) {
		return stmt.One(r.Conn(), stmt.Scalar[string], `SELECT FORMAT('%d sessions, %d setup, %d rows of history', (SELECT COUNT(*) FROM sessions),
			(SELECT COUNT(*) FROM setups), (SELECT COUNT(*) FROM messages) + (SELECT COUNT(*) FROM pruned) + (SELECT COUNT(*) FROM unused_setups))`)
	})
	succeed(t, err)
	if report.Runs != 2 || report.Sessions != many+1 || left != "3000 sessions, 1 setup, 0 rows of history" || most >= many {
		t.Errorf("it reports %+v, leaves %s, and has touched %d rows in one transaction", report, left, most)
	}
}
