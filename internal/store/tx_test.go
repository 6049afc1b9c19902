package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// asOneBatch commits the functions together, and returns the error of each.
// Its writer is a second one on db's connection, with all its work already in line.
func asOneBatch(db *DB, fns ...func(*Tx) error) (errs []error) {
	writer := &DB{clock: db.clock, backend: db.backend, writer: db.writer, listeners: db.listeners, writes: make(chan *write, len(fns))}
	writer.committed.Store(new(make(chan struct{})))
	var batch []*write
	for _, fn := range fns {
		w := &write{ctx: context.Background(), fn: fn, done: make(chan struct{})}
		batch = append(batch, w)
		writer.writes <- w
	}
	writer.commitBatch(<-writer.writes)
	for _, w := range batch {
		errs = append(errs, w.err)
	}
	return errs
}

// hear collects the effects of mark.
func hear(db *DB) *[]string {
	var heard []string
	db.Listen(func(effects *Effects) { heard = append(heard, effects.Released...) })
	return &heard
}

func TestAWriteThatFailsOrPanicsSparesItsBatch(t *testing.T) {
	t.Parallel()
	db := openEither(t)
	heard, refusal := hear(db), errors.New("refused")

	errs := asOneBatch(db,
		mark("a"),
		func(tx *Tx) error { return errors.Join(mark("b")(tx), refusal) },
		func(tx *Tx) error { panic(fmt.Sprint("a bug, after ", mark("c")(tx))) },
		func(tx *Tx) error { return errors.Join(mark("d")(tx), mark("a")(tx)) },
		mark("e"),
	)

	if errs[0] != nil || !errors.Is(errs[1], refusal) || !strings.Contains(fmt.Sprint(errs[2]), "a bug") || errs[3] == nil || errs[4] != nil {
		t.Errorf("errors: %v", errs)
	}
	if rows, effects := marks(t, db), strings.Join(*heard, " "); rows != "a e" || effects != "a e" {
		t.Errorf("rows %q and effects %q, want those of a and e", rows, effects)
	}
}

func TestNothingIsSeenOrHeardBeforeItsBatchCommits(t *testing.T) {
	t.Parallel()
	db := openEither(t)
	var seen []string
	db.Listen(func(*Effects) { seen = append(seen, "listener: "+marks(t, db)) })

	asOneBatch(db, mark("a"), func(tx *Tx) error {
		seen = append(seen, "reader: "+marks(t, db))
		return mark("b")(tx)
	})

	if want := []string{"reader: ", "listener: a b", "listener: a b"}; !slices.Equal(seen, want) {
		t.Errorf("got %q, want %q", seen, want)
	}
}

func TestABatchThatCannotCommitFailsEveryWriteAndHasNoEffect(t *testing.T) {
	t.Parallel()
	db := openEither(t)
	heard := hear(db)

	// SQLite ends the transaction like this by itself when the disk is full.
	errs := asOneBatch(db, mark("a"), func(tx *Tx) error { return tx.conn.exec("ROLLBACK") })

	if slices.Contains(errs, nil) {
		t.Errorf("a lost write was acknowledged: %v", errs)
	}
	succeed(t, db.Write(t.Context(), mark("b")))
	if rows, effects := marks(t, db), strings.Join(*heard, " "); rows != "b" || effects != "b" {
		t.Errorf("rows %q and effects %q, want only those of b", rows, effects)
	}
}

func TestARehearsalLeavesNoRowAndNoEffect(t *testing.T) {
	t.Parallel()
	db := openEither(t)
	heard := hear(db)

	succeed(t, db.Write(t.Context(), func(tx *Tx) error {
		return errors.Join(mark("a")(tx), tx.Rehearse(func() error { return mark("b")(tx) }), mark("c")(tx))
	}))

	if rows, effects := marks(t, db), strings.Join(*heard, " "); rows != "a c" || effects != "a c" {
		t.Errorf("rows %q and effects %q, want those of a and c", rows, effects)
	}
}

func TestAWriteReportsWhatHappenedWheneverItsContextEnds(t *testing.T) {
	t.Parallel()
	db := openEither(t)
	ctx, cancel := context.WithCancel(t.Context())

	during := db.Write(ctx, func(tx *Tx) error {
		cancel()
		return mark("during")(tx)
	})
	after := db.Write(ctx, mark("after"))

	if rows := marks(t, db); during != nil || !errors.Is(after, context.Canceled) || rows != "during" {
		t.Errorf("errors %v and %v, with rows %q", during, after, rows)
	}
}
