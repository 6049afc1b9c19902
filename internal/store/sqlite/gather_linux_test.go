package sqlite

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"

	"github.com/cadre/cadre/internal/store"
	"github.com/cadre/cadre/internal/store/internal/marks"
	"github.com/cadre/cadre/internal/store/internal/stmt"
)

func openFile(t *testing.T, path string, pragmas ...string) *conn {
	t.Helper()
	c, err := newConn(path, pragmas...)
	succeed(t, err)
	t.Cleanup(c.close)
	return c
}

// openTexts returns a connection to a new database, which has a table of texts.
func openTexts(t *testing.T, pragmas ...string) (c *conn, path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "db")
	succeed(t, os.WriteFile(path, nil, 0o600))
	c = openFile(t, path, pragmas...)
	succeed(t, c.Exec("CREATE TABLE texts (id INTEGER PRIMARY KEY, body TEXT)"))
	return c, path
}

func commitGathered(c *conn) error {
	defer c.gatherLog()()
	return c.commit()
}

func TestACommitOfManyPagesIsOneWrite(t *testing.T) {
	t.Parallel()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	writes := func() (count int) {
		io, err := os.ReadFile("/proc/thread-self/io")
		if err != nil {
			t.Skip("skipped: this test needs a kernel that counts a thread's writes")
		}
		_, rest, _ := strings.Cut(string(io), "syscw:")
		_, err = fmt.Sscan(rest, &count)
		succeed(t, err)
		return count
	}
	db := openLined(t)
	succeed(t, asOneBatch(db, marks.Write("first"))[0]) // which starts the log

	before := writes()
	succeed(t, asOneBatch(db, func(tx *store.Tx) error {
		return tx.Conn().Exec("INSERT INTO setups (id, body) VALUES ('long', ?)", strings.Repeat("x", 20*4096))
	})[0])

	// Go's runtime may write too, to wake its poller.
	if got := writes() - before; got < 1 || got > 5 {
		t.Errorf("20 pages took %d writes", got)
	}
}

// The cache is small, so pages spill to the log early, and the commit writes over them and reads them back.
// The log is short, so it often starts afresh.
func TestEachGatheredCommitIsSeenByOthersAndSurvivesACrash(t *testing.T) {
	t.Parallel()
	c, path := openTexts(t, "cache_size = 40", "wal_autocheckpoint = 300")
	other, dice, want := openFile(t, path), rand.New(rand.NewPCG(1, 2)), map[int]string{}
	check := func(what string, c *conn) {
		t.Helper()
		got := map[int]string{}
		succeed(t, c.Query("SELECT id, body FROM texts", nil, func(row stmt.Row) error {
			var id int
			var body string
			err := row.Scan(&id, &body)
			got[id] = body
			return err
		}))
		if sound, err := stmt.One(c, stmt.Scalar[string], "PRAGMA integrity_check"); sound != "ok" || !maps.Equal(got, want) {
			t.Fatalf("%s has other rows than were committed, or is damaged: %s (%v)", what, sound, err)
		}
	}
	for commit := range 30 {
		succeed(t, c.begin())
		for range 1 + dice.IntN(1<<dice.IntN(9)) {
			id := dice.IntN(60)
			want[id] = strings.Repeat(fmt.Sprint(commit, " ", id, " "), dice.IntN(2000))
			succeed(t, c.Exec("INSERT OR REPLACE INTO texts VALUES (?, ?)", id, want[id]))
		}
		succeed(t, commitGathered(c))

		check("another connection", other)
		crashed := t.TempDir()
		succeed(t, os.CopyFS(crashed, os.DirFS(filepath.Dir(path))))
		succeed(t, os.Remove(filepath.Join(crashed, "db-shm"))) // so that the log's checksums are checked
		check("a copy of the files", openFile(t, filepath.Join(crashed, "db")))
	}
}

// failingOnce is the methods of a log whose first write finds the disk full.
var failingOnce struct {
	own, methods lib.Tsqlite3_io_methods
	failed       bool
}

func writeAfterOneFailure(tls *libc.TLS, file, data uintptr, size int32, offset int64) int32 {
	if !failingOnce.failed {
		failingOnce.failed = true
		return lib.SQLITE_FULL
	}
	return fromC[transfer](failingOnce.own.FxWrite)(tls, file, data, size, offset)
}

func TestACommitFailsIfAnyOfItsGatheredWritesDoes(t *testing.T) {
	t.Parallel()
	c, path := openTexts(t)
	succeed(t, c.begin())
	succeed(t, c.Exec("INSERT INTO texts VALUES (1, ?)", strings.Repeat("x", 3*len(gatherer{}.data))))
	end := c.gatherLog()
	g := inC[gatherer](c.gatherer)
	failingOnce.own, failingOnce.failed = *inC[lib.Tsqlite3_io_methods](g.own), false
	failingOnce.methods = failingOnce.own
	failingOnce.methods.FxWrite = toC[transfer](writeAfterOneFailure)
	own := g.own
	g.own = toC(&failingOnce.methods)

	err := c.commit()

	g.own = own
	end()
	c.rollback()
	if rows, _ := stmt.One(openFile(t, path), stmt.Scalar[int], "SELECT COUNT(*) FROM texts"); !errors.Is(err, store.ErrFull) || rows != 0 {
		t.Errorf("the commit gave %v, and left %d rows", err, rows)
	}
}
