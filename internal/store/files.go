package store

import (
	"time"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/id"
)

const selectFiles = "SELECT f.id, f.name, f.size, f.sha256, f.format, f.text_size, f.content IS NOT NULL, f.parts, f.pages, f.scanned_pages, f.problem, f.note, f.created_at FROM files f"

func fileFields(f *api.File) []any {
	f.Object = "file"
	return []any{&f.ID, &f.Name, &f.Size, &f.SHA256, &f.Format, &f.TextSize, &f.Embedded, &f.Parts, &f.Pages, &f.ScannedPages, &f.Problem, &f.Note, asTime{&f.CreatedAt}}
}

// InsertChunk stores a piece of an upload. Chunks belong to no file until InsertFile.
func (tx *Tx) InsertChunk(fileID string, ordinal int, data []byte) error {
	return tx.conn.exec("INSERT INTO file_chunks (file_id, ordinal, data) VALUES (?, ?, ?)", fileID, ordinal, data)
}

// DropUnfinishedUploads deletes the chunks and parts that belong to no file: those of one
// upload, or of all if fileID is empty.
func (tx *Tx) DropUnfinishedUploads(fileID string) error {
	if fileID == "" {
		return tx.dropUploads("")
	}
	return tx.dropUploads(" AND file_id = ?", fileID)
}

// DropStaleUploads deletes the unfinished uploads that are too old for any node to be receiving.
func (tx *Tx) DropStaleUploads() error {
	return tx.dropUploads(" AND file_id < ?", id.File.Earliest(tx.Now.Add(-24*time.Hour)))
}

func (tx *Tx) dropUploads(condition string, args ...any) error {
	for _, table := range []string{"file_chunks", "file_parts"} {
		if err := tx.conn.exec("DELETE FROM "+table+" WHERE NOT EXISTS (SELECT 1 FROM files WHERE id = file_id)"+condition, args...); err != nil {
			return err
		}
	}
	return nil
}

// InsertParts stores parts of an upload's text, numbered from first on.
func (tx *Tx) InsertParts(fileID string, first int, parts []string) error {
	for i, part := range parts {
		if err := tx.conn.exec(insert("file_parts", "file_id, ordinal, content"), fileID, first+i, part); err != nil {
			return err
		}
	}
	return nil
}

// InsertFile completes an upload. text is nil for a file that cannot be embedded.
func (tx *Tx) InsertFile(f api.File, text *string, scans []int) error {
	return tx.conn.exec(insert("files", "id, name, size, sha256, format, text_size, content, parts, pages, scanned_pages, scans, problem, note, created_at"),
		f.ID, f.Name, f.Size, f.SHA256, f.Format, f.TextSize, text, f.Parts, f.Pages, f.ScannedPages, asJSON{scans}, f.Problem, f.Note, asTime{&f.CreatedAt})
}

// File returns one file.
func (r *Reader) File(id string) (api.File, error) {
	return one(r.conn, fileFields, selectFiles+" WHERE f.id = ?", id)
}

// FileText returns the content of an embedded file.
func (r *Reader) FileText(id string) (string, error) {
	return one(r.conn, scalar[string], "SELECT content FROM files WHERE id = ?", id)
}

// FilePart returns one part of a long text, counted from 1.
func (r *Reader) FilePart(id string, part int) (string, error) {
	return one(r.conn, scalar[string], "SELECT content FROM file_parts WHERE file_id = ? AND ordinal = ?", id, part)
}

// ReadableFiles lists the uploads that have text or scans, newest first. An empty name or digest matches all.
func (r *Reader) ReadableFiles(name, sha256 string, cursor Cursor) ([]api.File, error) {
	f := filter{conditions: []string{"(parts > 0 OR scanned_pages > 0 OR content IS NOT NULL)"}}
	f.where("name = ?", name)
	f.where("sha256 = ?", sha256)
	clauses, args := f.page(cursor, false)
	return all(r.conn, fileFields, selectFiles+clauses, args...)
}

// HasLongFile reports whether a document in a scope is served in parts.
func (r *Reader) HasLongFile(scope string) (bool, error) {
	return recallOne(r.conn, scalar[bool], "SELECT EXISTS (SELECT 1 FROM run_files r JOIN files f ON f.id = r.file_id WHERE r.run_id = ? AND f.parts > 0)", scope)
}

// Chunk returns a piece of a file, or ErrNotFound after the last.
func (r *Reader) Chunk(fileID string, ordinal int) ([]byte, error) {
	return one(r.conn, scalar[[]byte], "SELECT data FROM file_chunks WHERE file_id = ? AND ordinal = ?", fileID, ordinal)
}

// AttachFile makes a file known to a run by its name. Here and below, a
// Session.DocumentScope may stand for the run.
func (tx *Tx) AttachFile(runID string, f api.File) error {
	return tx.conn.exec("INSERT INTO run_files (run_id, name, file_id, unread) VALUES (?, ?, ?, 1)", runID, f.Name, f.ID)
}

// RunFile returns the document that a run knows by that name.
func (r *Reader) RunFile(runID, name string) (api.File, error) {
	return one(r.conn, fileFields, selectFiles+" JOIN run_files r ON r.file_id = f.id WHERE r.run_id = ? AND r.name = ?", runID, name)
}

// RunFileNames returns the names of a run's documents, sorted.
func (r *Reader) RunFileNames(runID string) ([]string, error) {
	return all(r.conn, scalar[string], "SELECT name FROM run_files WHERE run_id = ? ORDER BY name", runID)
}

// MarkDocumentsRead notes that a session has been given the text of some documents of a scope.
func (tx *Tx) MarkDocumentsRead(scope string, names ...string) error {
	for _, name := range names {
		if err := tx.conn.exec("UPDATE run_files SET unread = 0 WHERE run_id = ? AND name = ?", scope, name); err != nil {
			return err
		}
	}
	return nil
}

// Reading says which of a scope's documents have been read. Those without text are in neither list.
type Reading struct{ Read, Unread []string }

// Reading returns the names of a scope's documents, sorted.
func (r *Reader) Reading(scope string) (reading Reading, err error) {
	type row struct {
		name   string
		unread bool
	}
	rows, err := all(r.conn, func(d *row) []any { return []any{&d.name, &d.unread} }, `SELECT r.name, r.unread <> 0
		FROM run_files r JOIN files f ON f.id = r.file_id WHERE r.run_id = ? AND (f.parts > 0 OR f.content IS NOT NULL) ORDER BY r.name`, scope)
	for _, d := range rows {
		if d.unread {
			reading.Unread = append(reading.Unread, d.name)
		} else {
			reading.Read = append(reading.Read, d.name)
		}
	}
	return reading, err
}
