package store

import (
	"context"
	"database/sql"
	"errors"
	"io"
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
	c, err := newConn(ctx, db.pool)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.close()) }()
	if err := c.exec("BEGIN"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.exec("ROLLBACK")) }()
	return fn(Image{&Reader{conn: c, Now: db.now()}})
}

// Copy writes the Size bytes of a database that holds exactly the snapshot. It
// goes page by page, so it needs neither memory nor room on the disk.
func (i Image) Copy(w io.Writer) error {
	rows, err := i.conn.db.QueryContext(context.Background(), "SELECT data FROM sqlite_dbpage ORDER BY pgno")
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
