package store

import (
	"context"
	"database/sql"
	"errors"
	"io"
	"os"
	"path/filepath"
)

const (
	// LockName is the file that a data folder's holder locks.
	LockName = "lock"
	// LogName is the file that has the writes since the oldest open snapshot.
	LogName = FileName + "-wal"
)

// Image is a snapshot that can also be copied out as a database file.
type Image struct{ *Reader }

// ReadImage is Read for a function that may take long: it has a connection of
// its own, so it holds up no other reader. The log grows until it returns.
func (db *DB) ReadImage(ctx context.Context, fn func(Image) error) (err error) {
	e, ok := db.backend.(*embedded)
	if !ok {
		return db.readExport(ctx, fn)
	}
	c, err := newConn(ctx, e.pool)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.sqlite().close()) }()
	if err := c.exec("BEGIN"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.exec("ROLLBACK")) }()
	return fn(Image{&Reader{conn: c, Now: db.now()}})
}

// readExport gives a shared database the image that an embedded one would have, by way of a temporary folder.
func (db *DB) readExport(ctx context.Context, fn func(Image) error) error {
	dir := filepath.Join(db.shared().home.dir, "export")
	db.shared().exporting.Lock()
	defer db.shared().exporting.Unlock()
	defer os.RemoveAll(dir)
	if err := os.RemoveAll(dir); err != nil { // one that a crash has left
		return err
	}
	takenAt := db.now()
	if err := db.Export(ctx, dir); err != nil {
		return err
	}
	export, err := Open(ctx, dir, db.clock)
	if err != nil {
		return err
	}
	return errors.Join(export.ReadImage(ctx, func(image Image) error {
		image.Now = takenAt
		return fn(image)
	}), export.Close())
}

// Copy writes the Size bytes of a database that holds exactly the snapshot. It
// goes page by page, so it needs neither memory nor room on the disk.
func (i Image) Copy(w io.Writer) error {
	rows, err := i.conn.sqlite().db.QueryContext(context.Background(), "SELECT data FROM sqlite_dbpage ORDER BY pgno")
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var page sql.RawBytes
		if err := rows.Scan(&page); err != nil {
			return err
		}
		if _, err := w.Write(page); err != nil {
			return err
		}
	}
	return rows.Err()
}
