package store

// PictureForm is a form in which a page is kept, so that each request has the same bytes.
type PictureForm string

// The forms.
const (
	AsJPEG PictureForm = "jpeg"
	AsOCR  PictureForm = "ocr"
)

// Picture returns a page of an upload, or of what a session's tools returned, or ErrNotFound.
func (r *Reader) Picture(sourceID string, page int, form PictureForm) ([]byte, error) {
	return one(r.conn, scalar[[]byte], "SELECT data FROM pictures WHERE source_id = ? AND page = ? AND form = ?", sourceID, page, form)
}

// PutPicture keeps a page, unless that has been done.
func (tx *Tx) PutPicture(sourceID string, page int, form PictureForm, data []byte) error {
	return tx.conn.exec(insert("pictures", "source_id, page, form, data")+" ON CONFLICT DO NOTHING", sourceID, page, form, data)
}

// AddPicture keeps what a session's tool returned as its next page, and returns that page's number.
func (tx *Tx) AddPicture(sessionID string, jpeg []byte) (int, error) {
	page, err := one(tx.conn, scalar[int], "SELECT COALESCE(MAX(page), 0) + 1 FROM pictures WHERE source_id = ?", sessionID)
	if err != nil {
		return 0, err
	}
	return page, tx.PutPicture(sessionID, page, AsJPEG, jpeg)
}

// FileScans returns the pages of a file that are only pictures.
func (r *Reader) FileScans(id string) ([]int, error) {
	return one(r.conn, document[[]int], "SELECT scans FROM files WHERE id = ?", id)
}

// HasPages reports whether a document in a scope has pages that can be drawn, or with onlyScans, pages that must be.
func (r *Reader) HasPages(scope string, onlyScans bool) (bool, error) {
	column := "f.pages"
	if onlyScans {
		column = "f.scanned_pages"
	}
	return recallOne(r.conn, scalar[bool], "SELECT EXISTS (SELECT 1 FROM run_files r JOIN files f ON f.id = r.file_id WHERE r.run_id = ? AND "+column+" > 0)", scope)
}
