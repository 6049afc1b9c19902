// Package document stores the files that are attached to runs, and words them for models.
package document

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/fault"
	"github.com/cadre/cadre/internal/id"
	"github.com/cadre/cadre/internal/store"
)

// Limits on documents.
const (
	MaxBytes      = 100 << 20
	MaxEmbedBytes = 128 << 10
	maxNameBytes  = 1024
	maxPerRun     = 1000
	// chunkBytes keeps an upload from holding the writer, or memory, for long.
	chunkBytes = 1 << 20
)

// Upload is a document whose bytes are stored, but which no request can name yet.
type Upload struct {
	// Digest is the SHA-256 of the bytes.
	Digest []byte
	file   api.File
	text   *string
}

// Receive stores the bytes of a document. The caller then commits or discards it.
func Receive(ctx context.Context, db *store.DB, name string, body io.Reader) (*Upload, error) {
	if name == "" || len(name) > maxNameBytes || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return nil, fault.Invalid("name", "must be 1 to %d bytes of text with no control characters, such as ?name=contract.txt", maxNameBytes)
	}
	upload := &Upload{file: api.File{ID: id.File.New(), Object: "file", Name: name}}
	if err := upload.receive(ctx, db, body); err != nil {
		return nil, errors.Join(err, upload.Discard(ctx, db))
	}
	return upload, nil
}

func (u *Upload) receive(ctx context.Context, db *store.DB, body io.Reader) error {
	digest := sha256.New()
	var chunk bytes.Buffer
	for ordinal := 0; ; ordinal++ {
		chunk.Reset()
		n, err := io.CopyN(&chunk, body, chunkBytes)
		if err != nil && !errors.Is(err, io.EOF) {
			return fault.New(api.CodeValidationFailed, "the upload broke off (%v); send it again", err)
		}
		if u.file.Size += n; u.file.Size > MaxBytes {
			return TooLarge()
		}
		if ordinal == 0 && n < chunkBytes {
			u.text = embeddable(chunk.Bytes())
		}
		if n == 0 {
			u.Digest = digest.Sum(nil)
			return nil
		}
		digest.Write(chunk.Bytes())
		if err := db.Write(ctx, func(tx *store.Tx) error { return tx.InsertChunk(u.file.ID, ordinal, chunk.Bytes()) }); err != nil {
			return err
		}
	}
}

// TooLarge refuses a document past MaxBytes.
func TooLarge() error {
	return fault.New(api.CodeTooLarge, "a document may be at most %d MiB; split it", MaxBytes>>20)
}

// Commit makes the document known by its id.
func (u *Upload) Commit(tx *store.Tx) (api.File, error) {
	u.file.Embedded, u.file.CreatedAt = u.text != nil, tx.Now
	return u.file, tx.InsertFile(u.file, u.text)
}

// Discard frees the bytes of an upload, unless it was committed.
func (u *Upload) Discard(ctx context.Context, db *store.DB) error {
	return db.Write(context.WithoutCancel(ctx), func(tx *store.Tx) error { return tx.DropUnfinishedUploads(u.file.ID) })
}

// embeddable returns data as text, or nil if it is not text or is too long.
func embeddable(data []byte) *string {
	fallback := charmap.Windows1252.NewDecoder()
	if utf8.Valid(data) {
		fallback = textunicode.UTF8.NewDecoder()
	}
	decoded, _, err := transform.Bytes(textunicode.BOMOverride(fallback), data)
	decoded = bytes.ReplaceAll(decoded, []byte("\r\n"), []byte("\n"))
	if err != nil || len(decoded) > MaxEmbedBytes || isBinary(decoded) {
		return nil
	}
	return new(string(decoded))
}

// isBinary judges by content: a format's first letters, such as BM, begin sentences too.
func isBinary(decoded []byte) bool {
	controls := 0
	for _, b := range decoded {
		if b < ' ' && !unicode.IsSpace(rune(b)) && b != '\x1b' {
			controls++
		}
	}
	return controls > len(decoded)/100 || bytes.IndexByte(decoded, 0) >= 0 || bytes.HasPrefix(decoded, []byte("%PDF-"))
}
