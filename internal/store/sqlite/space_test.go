package sqlite

import (
	"context"
	"database/sql"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/pressly/goose/v3"

	"github.com/cadre/cadre/internal/store"
	"github.com/cadre/cadre/internal/store/internal/marks"
	"github.com/cadre/cadre/internal/store/internal/stmt"
	"github.com/cadre/cadre/internal/store/migrations"
)

func TestAResultWaitsForRoomPastACancelButNotPastAShutdown(t *testing.T) {
	t.Parallel()
	db := openAt(t, t.TempDir())
	stopping, notices := make(chan struct{}), 0
	ctx, cancel := context.WithCancel(store.OnFull(t.Context(), stopping, func(error) { notices++ }))
	defer cancel()

	tries := 0
	succeed(t, db.WriteUntilSaved(ctx, "", func(tx *store.Tx) error {
		if tries++; tries <= 2 {
			cancel()
			return syscall.ENOSPC
		}
		return marks.Write("saved")(tx)
	}))
	if got := marks.Stored(t, db); got != "saved" || notices != 1 {
		t.Errorf("rows %q, after %d notices", got, notices)
	}

	close(stopping)
	if err := db.WriteUntilSaved(ctx, "", func(*store.Tx) error { return syscall.ENOSPC }); !store.IsFull(err) {
		t.Errorf("at a shutdown: %v", err)
	}
}

func TestADatabaseThatCannotBeRewrittenOpensAsItIs(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	db := openAt(t, dir)
	succeed(t, db.Write(t.Context(), marks.Write("kept")))
	succeed(t, db.Close())
	raw, err := sql.Open("sqlite", filepath.Join(dir, store.FileName))
	succeed(t, err)
	// Another program's table, with a collation that only that program has.
	_, err = raw.Exec(`PRAGMA auto_vacuum = NONE; VACUUM; CREATE TABLE theirs (a TEXT); PRAGMA writable_schema = ON;
		UPDATE sqlite_schema SET sql = 'CREATE TABLE theirs (a TEXT COLLATE theirs)' WHERE name = 'theirs'`)
	succeed(t, err)
	succeed(t, raw.Close())

	db = openAt(t, dir)

	succeed(t, db.Write(t.Context(), marks.Write("later")))
	succeed(t, db.Shrink(t.Context()))
	mode, err := store.Get(t.Context(), db, func(r *store.Reader) (int, error) { return stmt.One(r.Conn(), stmt.Scalar[int], "PRAGMA auto_vacuum") })
	succeed(t, err)
	if got := marks.Stored(t, db); got != "kept later" || mode != 0 {
		t.Errorf("rows %q, in mode %d", got, mode)
	}
}

func TestADatabaseThatWasMadeUnshrinkableShrinksToo(t *testing.T) {
	t.Parallel()
	const payload = 4 << 20
	must := func(_ any, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	old, err := sql.Open("sqlite", filepath.Join(dir, store.FileName)+"?_pragma=journal_mode(WAL)")
	must(nil, err)
	provider, err := goose.NewProvider(goose.DialectSQLite3, old, migrations.Files, goose.WithDisableGlobalRegistry(true))
	must(nil, err)
	must(provider.UpTo(t.Context(), 5))
	must(old.Exec("INSERT INTO file_chunks VALUES ('unfinished', 0, ?)", make([]byte, payload)))
	must(nil, old.Close())
	db := openAt(t, dir)
	onDisk := func() (size int64) {
		for _, suffix := range []string{"", "-wal"} {
			info, err := os.Stat(filepath.Join(dir, store.FileName+suffix))
			must(nil, err)
			size += info.Size()
		}
		return size
	}
	before := onDisk()

	must(nil, db.Write(t.Context(), func(tx *store.Tx) error { return tx.DropUnfinishedUploads("") }))
	must(nil, db.Shrink(t.Context()))

	if after := onDisk(); before-after < payload {
		t.Errorf("%d bytes became %d; want %d fewer", before, after, payload)
	}
}
