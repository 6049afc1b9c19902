package store

import "github.com/cadre/cadre/api"

const selectFiles = "SELECT f.id, f.name, f.size, f.content IS NOT NULL, f.created_at FROM files f"

func fileFields(f *api.File) []any {
	f.Object = "file"
	return []any{&f.ID, &f.Name, &f.Size, &f.Embedded, asTime{&f.CreatedAt}}
}

// InsertChunk stores a piece of an upload. Chunks belong to no file until InsertFile.
func (tx *Tx) InsertChunk(fileID string, ordinal int, data []byte) error {
	return tx.conn.exec("INSERT INTO file_chunks (file_id, ordinal, data) VALUES (?, ?, ?)", fileID, ordinal, data)
}

// DropUnfinishedUploads deletes the chunks that belong to no file: those of one
// upload, or of all if fileID is empty.
func (tx *Tx) DropUnfinishedUploads(fileID string) error {
	const query = "DELETE FROM file_chunks WHERE file_id NOT IN (SELECT id FROM files)"
	if fileID == "" {
		return tx.conn.exec(query)
	}
	return tx.conn.exec(query+" AND file_id = ?", fileID)
}

// InsertFile completes an upload. text is nil for a file that cannot be embedded.
func (tx *Tx) InsertFile(f api.File, text *string) error {
	return tx.conn.exec(insert("files", "id, name, size, content, created_at"), f.ID, f.Name, f.Size, text, asTime{&f.CreatedAt})
}

// File returns one file.
func (r *Reader) File(id string) (api.File, error) {
	return one(r.conn, fileFields, selectFiles+" WHERE f.id = ?", id)
}

// FileText returns the content of an embedded file.
func (r *Reader) FileText(id string) (string, error) {
	return one(r.conn, scalar[string], "SELECT content FROM files WHERE id = ?", id)
}

// Chunk returns a piece of a file, or ErrNotFound after the last.
func (r *Reader) Chunk(fileID string, ordinal int) ([]byte, error) {
	return one(r.conn, scalar[[]byte], "SELECT data FROM file_chunks WHERE file_id = ? AND ordinal = ?", fileID, ordinal)
}

// AttachFile makes a file known to a run by its name.
func (tx *Tx) AttachFile(runID string, f api.File) error {
	return tx.conn.exec("INSERT INTO run_files (run_id, name, file_id) VALUES (?, ?, ?)", runID, f.Name, f.ID)
}

// RunFile returns the document that a run knows by that name.
func (r *Reader) RunFile(runID, name string) (api.File, error) {
	return one(r.conn, fileFields, selectFiles+" JOIN run_files r ON r.file_id = f.id WHERE r.run_id = ? AND r.name = ?", runID, name)
}

// RunFileNames returns the names of a run's documents, sorted.
func (r *Reader) RunFileNames(runID string) ([]string, error) {
	return all(r.conn, scalar[string], "SELECT name FROM run_files WHERE run_id = ? ORDER BY name", runID)
}
