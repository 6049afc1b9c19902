package postgres

import (
	"errors"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/cadre/cadre/internal/rules/budget"
	"github.com/cadre/cadre/internal/store"
	"github.com/cadre/cadre/internal/testkit/pgtest"
)

// Under this cap, an amount of up to 100 is small, and the last quarter begins at 4,800.
const testCap = 6400

var errNoRoom = errors.New("no room")

// spend returns a channel that receives what became of an amount.
func spend(t *testing.T, db *store.DB, amount int64) <-chan error {
	done, account := make(chan error, 1), store.Account{Owner: store.Organisation}
	go func() {
		done <- db.WriteParallel(t.Context(), func(tx *store.Tx) error {
			if totals, err := tx.TotalsUnder(account, testCap); err != nil {
				return err
			} else if totals.Spent+amount > testCap {
				return errNoRoom
			}
			return tx.AddToAccounts([]store.Account{account}, budget.Totals{Spent: amount})
		})
	}()
	return done
}

// stallFirstCommit stops the next commit that moves money once it has checked its caps, until the test lets go of its lock.
const stallFirstCommit = `SELECT pg_advisory_lock(0, 1);
	CREATE SEQUENCE arrivals;
	CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql SET lock_timeout = 0 AS $$BEGIN
		IF nextval('arrivals') = 1 THEN PERFORM pg_advisory_xact_lock(0, 1); END IF;
		RETURN NEW;
	END$$;
	CREATE CONSTRAINT TRIGGER stall AFTER INSERT OR UPDATE ON accounts INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION stall()`

// waitsForLocks returns true once n transactions do, or false once there is an outcome. PostgreSQL has no signal for that.
func waitsForLocks(t *testing.T, observer *pgx.Conn, n int, outcome <-chan error) bool {
	for range time.Tick(2 * time.Millisecond) {
		var waiting int
		succeed(t, observer.QueryRow(t.Context(), "SELECT COUNT(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'").Scan(&waiting))
		if waiting >= n || len(outcome) > 0 {
			break
		}
	}
	return len(outcome) == 0
}

func TestCommitsUnderOneCapWaitForEachOtherOnlyWhereTheyCouldPassIt(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		spent, first, second int64
		waits                bool
		want                 error
	}{
		"two small amounts":                  {first: 100, second: 100},
		"two just short of the last quarter": {spent: 4700, first: 100, second: 100},
		"two in it that both fit":            {spent: 6200, first: 100, second: 100, waits: true},
		"two in it of which one fits":        {spent: 6300, first: 100, second: 100, waits: true, want: errNoRoom},
		"a large amount after a small one":   {first: 100, second: testCap, waits: true, want: errNoRoom},
		"a small amount after a large one":   {first: testCap, second: 100, waits: true, want: errNoRoom},
		"two that are just too large":        {first: 101, second: 101, waits: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url := pgtest.Common(t).NewDatabase(t).URL
			a, b := openNode(t, url), openNode(t, url)
			observer, err := pgx.Connect(t.Context(), url)
			succeed(t, errors.Join(err, <-spend(t, a, c.spent)))
			defer observer.Close(t.Context())
			_, err = observer.Exec(t.Context(), stallFirstCommit)
			succeed(t, err)

			first := spend(t, a, c.first)
			waitsForLocks(t, observer, 1, first)
			second := spend(t, b, c.second)
			waited := waitsForLocks(t, observer, 2, second)
			_, err = observer.Exec(t.Context(), "SELECT pg_advisory_unlock(0, 1)")

			succeed(t, errors.Join(err, <-first))
			if got := <-second; waited != c.waits || !errors.Is(got, c.want) {
				t.Errorf("the second waited: %t, and got %v; want %t and %v", waited, got, c.waits, c.want)
			}
		})
	}
}
