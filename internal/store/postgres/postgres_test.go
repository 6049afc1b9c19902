package postgres

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/clock"
	"github.com/cadre/cadre/internal/store"
	"github.com/cadre/cadre/internal/store/internal/marks"
	"github.com/cadre/cadre/internal/store/sqlite"
	"github.com/cadre/cadre/internal/testkit/pgtest"
)

var quiet = slog.New(slog.DiscardHandler)

func tryNode(t *testing.T, dir, url string) (*store.DB, error) {
	db, err := Open(t.Context(), dir, clock.System{}, Options{URL: url, Logger: quiet})
	if err == nil {
		t.Cleanup(func() { succeed(t, db.Close()) })
	}
	return db, err
}

func openNode(t *testing.T, url string) *store.DB {
	t.Helper()
	db, err := tryNode(t, t.TempDir(), url)
	succeed(t, err)
	return db
}

func openAt(t *testing.T, dir string) *store.DB {
	t.Helper()
	db, err := sqlite.Open(t.Context(), dir, clock.System{})
	succeed(t, err)
	t.Cleanup(func() { succeed(t, db.Close()) })
	return db
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v; want a refusal with %q", err, part)
	}
}

func addOne(tx *store.Tx) error {
	ceiling, err := tx.Ceiling()
	if ceiling == nil {
		ceiling = new(int64)
	}
	return errors.Join(err, tx.SetCeiling(new(*ceiling+1)))
}

func ceilingOf(t *testing.T, db *store.DB) int64 {
	t.Helper()
	ceiling, err := store.Get(t.Context(), db, (*store.Reader).Ceiling)
	succeed(t, err)
	return *ceiling
}

func TestNodesThatStartTogetherMigrateOnceAndLoseNoUpdate(t *testing.T) {
	t.Parallel()
	const nodes, writes = 4, 25
	url := pgtest.Common(t).NewDatabase(t).URL
	var group errgroup.Group
	for range nodes {
		group.Go(func() error {
			db, err := tryNode(t, t.TempDir(), url)
			for i := 0; i < writes && err == nil; i++ {
				group.Go(func() error { return db.Write(t.Context(), addOne) })
			}
			return err
		})
	}
	succeed(t, group.Wait())

	if got := ceilingOf(t, openNode(t, url)); got != nodes*writes {
		t.Errorf("%d increments came to %d", nodes*writes, got)
	}
}

func TestAnyTextReadsBackAndSortsAsItsBytesDo(t *testing.T) {
	t.Parallel()
	db := openNode(t, pgtest.Common(t).NewDatabase(t).URL)
	pieces := []string{"a", "00", "\x00", "\xff", "\xef\xbf", "é", escapeMark, "\ufffd", "'?", `\`}
	random := rand.New(rand.NewPCG(1, 1))
	succeed(t, db.Write(t.Context(), func(tx *store.Tx) error {
		for i := range 200 {
			parts := []string{fmt.Sprint(i, ":")}
			for range random.IntN(6) {
				parts = append(parts, pieces[random.IntN(len(pieces))])
			}
			text := strings.Join(parts, "")
			err := tx.InsertKey(api.Key{ID: fmt.Sprint(i), Name: text, CreatedAt: tx.Now}, text)
			if key, readErr := tx.KeyByHash(text); err != nil || readErr != nil || key.Name != text {
				return fmt.Errorf("%q came back as %q: %w", text, key.Name, errors.Join(err, readErr))
			}
		}
		return tx.Conn().Exec("DELETE FROM api_keys")
	}))
	for _, name := range []string{"a", "_", "B"} {
		succeed(t, db.Write(t.Context(), marks.Write(name)))
	}
	if got := marks.Stored(t, db); got != "B _ a" {
		t.Errorf("the order is %q", got)
	}
}

func TestAStatementThatFailsLateFailsOnlyItsOwnWrite(t *testing.T) {
	t.Parallel()
	db := openNode(t, pgtest.Common(t).NewDatabase(t).URL)
	unpreparable := func(tx *store.Tx) error {
		return errors.Join(marks.Write("c")(tx), tx.Conn().Exec("DELETE FROM nowhere"))
	}

	var errs []error
	for _, fn := range []func(*store.Tx) error{unpreparable, marks.Write("a"), marks.Write("a"), marks.Write("b")} {
		errs = append(errs, db.Write(t.Context(), fn))
	}

	if errs[0] == nil || errs[1] != nil || errs[2] == nil || errs[3] != nil || marks.Stored(t, db) != "a b" {
		t.Errorf("errors %v, rows %q", errs, marks.Stored(t, db))
	}
}

// cutter stands before a server, and breaks the connection at the next commit once armed.
type cutter struct {
	net.Listener
	// delivered says whether that commit reaches the server.
	delivered atomic.Pointer[bool]
	// writer is the name in the receipt that travels with a commit.
	writer atomic.Pointer[[]byte]
}

func newCutter(t *testing.T, server string) *cutter {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	succeed(t, err)
	t.Cleanup(func() { listener.Close() })
	c := &cutter{Listener: listener}
	go func() {
		for client, err := c.Accept(); err == nil; client, err = c.Accept() {
			if upstream, err := net.Dial("tcp", server); err == nil {
				t.Cleanup(func() { upstream.Close() })
				go c.relay(client, upstream)
			}
		}
	}()
	return c
}

// relay leaves the server's side open, as a broken network does.
func (c *cutter) relay(client, upstream net.Conn) {
	defer client.Close()
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		defer client.Close()
		_, _ = io.Copy(client, upstream)
	}()
	data := make([]byte, 1<<16)
	for n, err := client.Read(data); err == nil; n, err = client.Read(data) {
		if writer := c.writer.Load(); writer != nil && bytes.Contains(data[:n], *writer) {
			if delivered := c.delivered.Swap(nil); delivered != nil {
				if client.Close(); !*delivered {
					return
				}
			}
		}
		_, _ = upstream.Write(data[:n])
	}
}

func TestAWriteLearnsWhatBecameOfACommitThatGotNoAnswer(t *testing.T) {
	t.Parallel()
	server := pgtest.Common(t)
	cut := newCutter(t, server.Address())
	db := openNode(t, strings.Replace(server.NewDatabase(t).URL, server.Address(), cut.Addr().String(), 1))
	heard := marks.Listen(db)
	succeed(t, db.Write(t.Context(), addOne))
	cut.writer.Store(new([]byte(Of(db).writers.idle[writerConnections-1].name)))
	repeated := map[bool]bool{}
	for i, delivered := range []bool{false, true, true, true, false} {
		cut.delivered.Store(&delivered)
		runs := 0

		err := db.Write(t.Context(), func(tx *store.Tx) error {
			runs++
			tx.CapRaised("it")
			return addOne(tx)
		})

		// The next connection may end the last before it has read the commit.
		repeated[runs > 1] = true
		if cut.delivered.Load() != nil || err != nil || runs == 1 && !delivered || ceilingOf(t, db) != int64(i+2) || len(heard()) != i+1 {
			t.Fatalf("delivered: %v; error: %v; %d runs, %d stored and %d heard, at write %d", delivered, err, runs, ceilingOf(t, db), len(heard()), i+1)
		}
	}
	if !repeated[false] {
		t.Error("no commit got through, so half of this is untested")
	}
}

func TestALongNoticeArrivesWholeAndAGapIsReported(t *testing.T) {
	t.Parallel()
	database := pgtest.Common(t).NewDatabase(t)
	speaker := openNode(t, database.URL)
	listener := openNode(t, database.URL)
	notices := make(chan *store.Effects, 16)
	listener.Listen(func(n *store.Effects) { notices <- n })
	long := strings.Repeat("é", 3*pieceBytes) + "\x00" + escapeMark

	speaker.Broadcast(store.Delta{Content: long})

	if n := <-notices; len(n.Deltas) != 1 || n.Deltas[0].Content != long {
		t.Errorf("heard %.80v", n)
	}
	database.CutOff(t)
	database.Restore(t)
	if n := <-notices; !n.Missed {
		t.Errorf("after an outage it heard %v", n)
	}
	succeed(t, speaker.Write(t.Context(), marks.Write("later")))
	// The speaker finds its own connection dead only now, and says that it may have lost something.
	if n := <-notices; !n.Missed {
		t.Errorf("then it heard %v", n)
	}
	succeed(t, speaker.Write(t.Context(), marks.Write("last")))
	if n := <-notices; len(n.Released) != 1 {
		t.Errorf("at last it heard %v", n)
	}
}

func TestAnExpelledNodeCannotWriteUnderItsTerm(t *testing.T) {
	t.Parallel()
	url := pgtest.Common(t).NewDatabase(t).URL
	stale, other, self := openNode(t, url), openNode(t, url), store.Node{ID: "stale"}
	term, err := Join(t.Context(), stale, &self, func(*store.Tx) error { return nil })
	succeed(t, err)
	succeed(t, stale.Write(term, marks.Write("before")))
	succeed(t, other.Write(t.Context(), func(tx *store.Tx) error { return Leave(tx, self.ID) }))

	err = stale.Write(term, marks.Write("after"))

	if !errors.Is(err, context.Canceled) || marks.Stored(t, other) != "before" {
		t.Errorf("error %v, rows %q", err, marks.Stored(t, other))
	}
}

func TestANodeThatIsExpelledDuringATransactionCannotCommitIt(t *testing.T) {
	t.Parallel()
	url := pgtest.Common(t).NewDatabase(t).URL
	stale, other, self := openNode(t, url), openNode(t, url), store.Node{ID: "stale"}
	term, err := Join(t.Context(), stale, &self, func(*store.Tx) error { return nil })
	succeed(t, err)
	expel := sync.OnceValue(func() error {
		return other.Write(t.Context(), func(tx *store.Tx) error { return Leave(tx, self.ID) })
	})

	err = stale.WriteParallel(term, func(tx *store.Tx) error { return errors.Join(marks.Write("late")(tx), tx.Conn().Flush(), expel()) })

	if !errors.Is(err, context.Canceled) || marks.Stored(t, other) != "" {
		t.Errorf("error %v, rows %q", err, marks.Stored(t, other))
	}
}

func TestASilentNodeIsDisconnectedAndSoLosesItsLocks(t *testing.T) {
	t.Parallel()
	url := pgtest.Common(t).NewDatabase(t).URL
	frozen, other, self := openNode(t, url), openNode(t, url), store.Node{ID: "frozen"}
	term, err := Join(t.Context(), frozen, &self, func(*store.Tx) error { return nil })
	succeed(t, err)
	pulse := Of(other).Pulse()
	defer pulse.Close()
	members, err := pulse.Beat(t.Context(), "other")
	succeed(t, err)
	lock := func(tx *store.Tx) error { return errors.Join(tx.Lock("board"), tx.Conn().Flush()) }
	takeOver := sync.OnceValue(func() error {
		if err := pulse.Disconnect(members, time.Hour); err != nil {
			return err
		}
		return other.WriteParallel(t.Context(), lock)
	})
	attempts := 0

	err = frozen.WriteParallel(term, func(tx *store.Tx) error {
		attempts++
		return errors.Join(lock(tx), takeOver(), marks.Write("once")(tx))
	})

	if err != nil || attempts < 2 || marks.Stored(t, other) != "once" {
		t.Errorf("error %v after %d attempts, rows %q", err, attempts, marks.Stored(t, other))
	}
}

func TestWhatIsNotThisDeploymentIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	server := pgtest.Common(t)
	ours, others, folder := server.NewDatabase(t), server.NewDatabase(t), t.TempDir()
	node, err := tryNode(t, folder, ours.URL)
	succeed(t, err)

	others.Exec(t, "CREATE TABLE invoices ()")
	_, err = tryNode(t, t.TempDir(), others.URL)
	refused(t, err, "such as invoices")
	others.Exec(t, "DROP TABLE invoices; CREATE TABLE sessions (); DROP TABLE sessions")

	embedded := t.TempDir()
	succeed(t, openAt(t, embedded).Close())
	_, err = tryNode(t, embedded, ours.URL)
	refused(t, err, "cadre migrate --to")

	ours.Exec(t, "DELETE FROM goose_db_version WHERE version_id >= 8")
	_, err = tryNode(t, t.TempDir(), ours.URL)
	refused(t, err, "older nodes are still connected")

	ours.Exec(t, "INSERT INTO goose_db_version (version_id, is_applied) VALUES (8, TRUE), (9999, TRUE)")
	_, err = tryNode(t, t.TempDir(), ours.URL)
	refused(t, err, "a newer Cadre wrote it (format 9999")
	ours.CutOff(t)
	ours.Restore(t)
	refused(t, node.Write(t.Context(), addOne), "a newer Cadre wrote it")

	succeed(t, node.Close())
	_, err = tryNode(t, folder, others.URL)
	refused(t, err, "another PostgreSQL database")
	_, err = sqlite.Open(t.Context(), folder, clock.System{})
	refused(t, err, "--database-url")
	if _, err := os.Stat(filepath.Join(folder, store.FileName)); err == nil {
		t.Error("the node's folder gained a database")
	}

	for _, url := range []string{"postgres://cadre:hu/sh@127.0.0.1:port/x", "postgres://cadre:a@hush@127.0.0.1:1/x", "postgres://127.0.0.1:1/hush@127.0.0.1/x", "postgres://cadre:hush@" + server.Address() + "/absent"} {
		if _, err = tryNode(t, t.TempDir(), url); err == nil || strings.Contains(err.Error(), "hu") {
			t.Errorf("%s: %v", url, err)
		}
	}
}

func TestAMoveIsWholeOrNothingAndMayBeRepeated(t *testing.T) {
	t.Parallel()
	database, dir := pgtest.Common(t).NewDatabase(t), t.TempDir()
	old := openAt(t, dir)
	succeed(t, old.Write(t.Context(), func(tx *store.Tx) error {
		return errors.Join(marks.Write("odd\x00\xff")(tx), tx.InsertChunk("f", 0, []byte{}), tx.InsertChunk("f", 1, make([]byte, 2*maxHeldBytes)))
	}))
	move := func() (map[string]int64, error) { return Move(t.Context(), dir, database.URL, quiet) }
	if _, err := move(); !errors.Is(err, store.ErrLocked) {
		t.Fatalf("while it is served: %v", err)
	}
	succeed(t, old.Close())
	succeed(t, openNode(t, database.URL).Close())

	database.Exec(t, `CREATE FUNCTION spoil() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN NEW.name = 'x'; RETURN NEW; END$$;
		CREATE TRIGGER spoil BEFORE INSERT ON api_keys FOR EACH ROW EXECUTE FUNCTION spoil()`)
	_, err := move()
	refused(t, err, "the copy of the table api_keys differs")
	database.Exec(t, "DROP FUNCTION spoil CASCADE; INSERT INTO cooldowns VALUES ('theirs', 1)")
	_, err = move()
	refused(t, err, "holds a deployment already")
	database.Exec(t, "DELETE FROM cooldowns")
	succeed(t, openAt(t, dir).Close())

	rows, err := move()
	succeed(t, err)
	// As if it had been killed just after its commit.
	succeed(t, os.Rename(filepath.Join(dir, MovedFileName), filepath.Join(dir, store.FileName)))
	_, err = sqlite.Open(t.Context(), dir, clock.System{})
	refused(t, err, "cut short")
	_, err = move()
	succeed(t, err)

	node, err := tryNode(t, dir, database.URL)
	succeed(t, err)
	if got := marks.Stored(t, node); got != "odd\x00\xff" || rows["file_chunks"] != 2 || rows["api_keys"] != 1 {
		t.Errorf("rows %q, and counts %v", got, rows)
	}
}

func TestACommitWithNoEffectEndsAWaitOnAnotherNode(t *testing.T) {
	t.Parallel()
	url := pgtest.Common(t).NewDatabase(t).URL
	writer, waiter := openNode(t, url), openNode(t, url)
	heard := waiter.NextCommit()

	succeed(t, writer.Write(t.Context(), addOne))

	select {
	case <-heard:
	case <-time.After(time.Minute):
		t.Error("the other node has heard nothing")
	}
}
