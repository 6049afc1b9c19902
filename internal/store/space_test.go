package store

import (
	"context"
	"database/sql"
	"path/filepath"
	"syscall"
	"testing"
)

func TestAResultWaitsForRoomPastACancelButNotPastAShutdown(t *testing.T) {
	t.Parallel()
	db := openAt(t, t.TempDir())
	stopping, notices := make(chan struct{}), 0
	ctx, cancel := context.WithCancel(OnFull(t.Context(), stopping, func() { notices++ }))
	defer cancel()

	tries := 0
	succeed(t, db.Insist(ctx, func(tx *Tx) error {
		if tries++; tries <= 2 {
			cancel()
			return syscall.ENOSPC
		}
		return mark("saved")(tx)
	}))
	if got := marks(t, db); got != "saved" || notices != 1 {
		t.Errorf("rows %q, after %d notices", got, notices)
	}

	close(stopping)
	if err := db.Insist(ctx, func(*Tx) error { return syscall.ENOSPC }); !IsFull(err) {
		t.Errorf("at a shutdown: %v", err)
	}
}

func TestADatabaseThatCannotBeRewrittenOpensAsItIs(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	db := openAt(t, dir)
	succeed(t, db.Write(t.Context(), mark("kept")))
	succeed(t, db.Close())
	raw, err := sql.Open("sqlite", filepath.Join(dir, FileName))
	succeed(t, err)
	// Another program's table, with a collation that only that program has.
	_, err = raw.Exec(`PRAGMA auto_vacuum = NONE; VACUUM; CREATE TABLE notes (a TEXT); PRAGMA writable_schema = ON;
		UPDATE sqlite_schema SET sql = 'CREATE TABLE notes (a TEXT COLLATE theirs)' WHERE name = 'notes'`)
	succeed(t, err)
	succeed(t, raw.Close())

	db = openAt(t, dir)

	succeed(t, db.Write(t.Context(), mark("later")))
	succeed(t, db.Shrink(t.Context()))
	var mode int
	succeed(t, db.backend.(*embedded).pool.QueryRow("PRAGMA auto_vacuum").Scan(&mode))
	if got := marks(t, db); got != "kept later" || mode != 0 {
		t.Errorf("rows %q, in mode %d", got, mode)
	}
}
