package sqlite

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/cadre/cadre/internal/base/clock"
	"github.com/cadre/cadre/internal/store"
	"github.com/cadre/cadre/internal/store/internal/marks"
	"github.com/cadre/cadre/internal/store/internal/stmt"
)

// lineUp is a driver whose writes wait, so that a test can commit them together.
type lineUp struct {
	*Driver
	waiting chan *write
}

func (l lineUp) Write(ctx context.Context, fn func(stmt.Conn) (*store.Effects, error)) error {
	l.waiting <- &write{ctx: ctx, fn: fn, done: make(chan struct{})}
	return nil
}

func (l lineUp) WriteParallel(ctx context.Context, fn func(stmt.Conn) (*store.Effects, error)) error {
	l.waiting <- &write{ctx: ctx, fn: fn, ofSessions: true, done: make(chan struct{})}
	return nil
}

func openLined(t *testing.T) *store.DB {
	t.Helper()
	db, err := store.Open(t.TempDir(), clock.System{}, func(dir string, publish func(*store.Effects)) (store.Driver, error) {
		d, err := Connect(t.Context(), dir, publish)
		return lineUp{d, make(chan *write, maxBatch)}, err
	})
	succeed(t, err)
	t.Cleanup(func() { succeed(t, db.Close()) })
	return db
}

// asOneBatch commits the functions together, and returns the error of each.
func asOneBatch(db *store.DB, fns ...func(*store.Tx) error) []error {
	return asOneBatchBy(db, db.Write, fns...)
}

func asOneBatchBy(db *store.DB, submit func(context.Context, func(*store.Tx) error) error, fns ...func(*store.Tx) error) (errs []error) {
	l := db.Driver().(lineUp)
	var batch []*write
	for _, fn := range fns {
		_ = submit(context.Background(), fn) // which only lines it up
		batch = append(batch, <-l.waiting)
	}
	for _, w := range batch {
		l.waiting <- w
	}
	l.commitBatch(<-l.waiting, l.waiting)
	for _, w := range batch {
		errs = append(errs, w.err)
	}
	return errs
}

func TestAWriteThatFailsOrPanicsSparesItsBatch(t *testing.T) {
	t.Parallel()
	withSavepoints, without := openLined(t), openLined(t)
	sparesItsBatch(t, withSavepoints, withSavepoints.Write)
	sparesItsBatch(t, without, without.WriteParallel)
}

func sparesItsBatch(t *testing.T, db *store.DB, submit func(context.Context, func(*store.Tx) error) error) {
	t.Helper()
	heard, refusal := marks.Listen(db), errors.New("refused")

	errs := asOneBatchBy(db, submit,
		marks.Write("a"),
		func(tx *store.Tx) error { return errors.Join(marks.Write("b")(tx), refusal) },
		func(tx *store.Tx) error { panic(fmt.Sprint("a bug, after ", marks.Write("c")(tx))) },
		func(tx *store.Tx) error { return errors.Join(marks.Write("d")(tx), marks.Write("a")(tx)) },
		marks.Write("e"),
	)

	if errs[0] != nil || !errors.Is(errs[1], refusal) || !strings.Contains(fmt.Sprint(errs[2]), "a bug") || errs[3] == nil || errs[4] != nil {
		t.Errorf("errors: %v", errs)
	}
	if rows, effects := marks.Stored(t, db), strings.Join(heard(), " "); rows != "a e" || effects != "a e" {
		t.Errorf("rows %q and effects %q, want those of a and e", rows, effects)
	}
}

func TestNothingIsSeenOrHeardBeforeItsBatchCommits(t *testing.T) {
	t.Parallel()
	db := openLined(t)
	var seen []string
	db.Listen(func(*store.Effects) { seen = append(seen, "listener: "+marks.Stored(t, db)) })

	asOneBatch(db, marks.Write("a"), func(tx *store.Tx) error {
		seen = append(seen, "reader: "+marks.Stored(t, db))
		return marks.Write("b")(tx)
	})

	if want := []string{"reader: ", "listener: a b", "listener: a b"}; !slices.Equal(seen, want) {
		t.Errorf("got %q, want %q", seen, want)
	}
}

func TestABatchThatCannotCommitFailsEveryWriteAndHasNoEffect(t *testing.T) {
	t.Parallel()
	db := openLined(t)
	heard := marks.Listen(db)

	// SQLite ends the transaction like this by itself when the disk is full.
	errs := asOneBatch(db, marks.Write("a"), func(tx *store.Tx) error { return tx.Conn().Exec("ROLLBACK") })

	if slices.Contains(errs, nil) {
		t.Errorf("a lost write was acknowledged: %v", errs)
	}
	succeed(t, asOneBatch(db, marks.Write("b"))[0])
	if rows, effects := marks.Stored(t, db), strings.Join(heard(), " "); rows != "b" || effects != "b" {
		t.Errorf("rows %q and effects %q, want only those of b", rows, effects)
	}
}

func TestTheWriterSeesWhatAnotherConnectionHasWritten(t *testing.T) {
	t.Parallel()
	db := openLined(t)
	var seen []int64
	look := func(tx *store.Tx) error {
		ceiling, err := tx.Ceiling()
		seen = append(seen, *ceiling)
		return err
	}
	succeed(t, errors.Join(asOneBatch(db, func(tx *store.Tx) error { return tx.SetCeiling(new(int64(5))) }, look)...))
	other, err := newConn(db.Driver().(lineUp).path)
	succeed(t, err)
	defer other.close()

	succeed(t, other.Exec("UPDATE credit SET ceiling = 3"))

	if succeed(t, asOneBatch(db, look)[0]); !slices.Equal(seen, []int64{5, 3}) {
		t.Errorf("it saw %v", seen)
	}
}

// Package memo knows what a statement reaches only from the tables that it names.
func TestNoTableReachesAnotherUnseen(t *testing.T) {
	t.Parallel()
	found, err := store.Get(t.Context(), openLined(t), func(r *store.Reader) ([]string, error) {
		return stmt.All(r.Conn(), stmt.Scalar[string], `SELECT name FROM sqlite_schema
			WHERE type IN ('view', 'trigger') OR type = 'table' AND EXISTS (SELECT 1 FROM pragma_foreign_key_list(name))`)
	})
	if err != nil || len(found) > 0 {
		t.Errorf("views, triggers and tables with foreign keys: %v (%v)", found, err)
	}
}

func TestAWriteThatGivesUpInLineNeverRuns(t *testing.T) {
	t.Parallel()
	db, err := Open(t.Context(), t.TempDir(), clock.System{})
	succeed(t, err)
	defer db.Close()
	busy, release, outcomes := make(chan struct{}), make(chan struct{}), make(chan error)
	go func() {
		outcomes <- db.Write(t.Context(), func(tx *store.Tx) error { close(busy); <-release; return marks.Write("first")(tx) })
	}()
	<-busy
	ctx, giveUp := context.WithCancel(t.Context())
	go func() { outcomes <- db.Write(ctx, marks.Write("withdrawn")) }()
	for len(db.Driver().(*Driver).writes) == 0 {
		runtime.Gosched()
	}

	giveUp()

	if err := <-outcomes; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v while the writer was busy", err)
	}
	close(release)
	succeed(t, errors.Join(<-outcomes, db.Write(t.Context(), marks.Write("last"))))
	if rows := marks.Stored(t, db); rows != "first last" {
		t.Errorf("the rows are %q", rows)
	}
}
