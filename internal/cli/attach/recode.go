package attach

import (
	"net/http"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"

	"github.com/cadre/cadre/internal/base/charset"
)

// Recode has the plain texts among documents that are not UTF-8 read in an
// encoding, unless that is nil, and sent as UTF-8.
func Recode(documents []Document, from encoding.Encoding) []Document {
	if from == nil {
		return documents
	}
	recoded := make([]Document, len(documents))
	for i, document := range documents {
		recoded[i] = Document{Name: document.Name, Path: document.Path, Read: func() ([]byte, error) {
			content, err := document.Read()
			if err != nil || !needsEncoding(document.Name, content) || utf8.Valid(content) && !slices.Contains(content, 0) {
				return content, err
			}
			text, _, err := charset.Text(content, from)
			return []byte(text), err
		}}
	}
	return recoded
}

// needsEncoding reports whether a file is text that cannot say what its encoding is.
func needsEncoding(name string, content []byte) bool {
	switch strings.ToLower(path.Ext(name)) {
	case ".txt": // UTF-16 without its mark is known only by its name
		return true
	case ".eml":
		return false
	}
	kind := http.DetectContentType(content)
	return (strings.HasPrefix(kind, "text/plain") || strings.HasPrefix(kind, "text/html")) && charset.Declared(content, "") == nil
}
