package packed

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"

	"github.com/cadre/cadre/internal/base/plainjson"
)

// A reference is a mark, and then a text's digest and the length that it stands for,
// in base64. The marks are control characters, which JSON never has unescaped.
const (
	// asIs stands for a text's own bytes.
	asIs = '\x01'
	// quoted stands for a text as it is written inside a JSON string.
	quoted = '\x02'

	refBytes = 1 + 16
)

func appendRef(out []byte, mark byte, digest int64, size int) []byte {
	var fields [12]byte
	binary.BigEndian.PutUint64(fields[:], uint64(digest))
	binary.BigEndian.PutUint32(fields[8:], uint32(size))
	return base64.RawURLEncoding.AppendEncode(append(out, mark), fields[:])
}

// indexRef returns where the first reference begins, or -1.
func indexRef(doc []byte) int {
	at := bytes.IndexByte(doc, asIs)
	if at >= 0 {
		doc = doc[:at]
	}
	if earlier := bytes.IndexByte(doc, quoted); earlier >= 0 {
		return earlier
	}
	return at
}

// ref is a decoded reference.
type ref struct {
	mark   byte
	digest int64
	size   int
}

// cutRef splits a document at its first reference. One that is damaged names no text.
func cutRef(doc []byte) (before []byte, r ref, after []byte, found bool) {
	at := indexRef(doc)
	if at < 0 {
		return doc, r, nil, false
	}
	var fields [12]byte
	end := min(at+refBytes, len(doc))
	_, _ = base64.RawURLEncoding.Decode(fields[:], doc[at+1:end])
	return doc[:at], ref{doc[at], int64(binary.BigEndian.Uint64(fields[:])), int(binary.BigEndian.Uint32(fields[8:]))}, doc[end:], true
}

func appendDigests(digests []int64, doc []byte) []int64 {
	for _, r, rest, found := cutRef(doc); found; _, r, rest, found = cutRef(rest) {
		digests = append(digests, r.digest)
	}
	return digests
}

// Size returns the length that a document has once it is unpacked, less the further
// escapes of a text that stands in a string within a string.
func Size(doc []byte) int {
	size := len(doc)
	for _, r, rest, found := cutRef(doc); found; _, r, rest, found = cutRef(rest) {
		size += r.size - refBytes
	}
	return size
}

func expand(out, doc []byte, contents map[int64][]byte) []byte {
	for {
		before, r, after, found := cutRef(doc)
		switch out = append(out, before...); {
		case !found:
			return out
		case r.mark == asIs:
			out = expand(out, contents[r.digest], contents)
		default:
			out = appendQuoted(out, expand(make([]byte, 0, r.size), contents[r.digest], contents))
		}
		doc = after
	}
}

// replaceStrings copies a document, and has replace append what stands for the
// content of each long string.
func replaceStrings(doc []byte, replace func(out, content []byte) []byte) (out []byte) {
	copied := 0
	for at := 0; ; {
		open := bytes.IndexByte(doc[at:], '"')
		if open < 0 {
			break
		}
		start := at + open + 1
		end := plainjson.ClosingQuote(doc, start)
		if end < 0 {
			break
		}
		if end-start >= minText {
			if out == nil {
				out = make([]byte, 0, minText) // which is what most documents shrink to
			}
			out, copied = replace(append(out, doc[copied:start]...), doc[start:end]), end
		}
		at = end + 1
	}
	if copied == 0 {
		return doc
	}
	return append(out, doc[copied:]...)
}

func looksLikeJSON(s []byte) bool { return s[0] == '{' || s[0] == '[' }

// unquote returns the JSON in a string's content, if appendQuoted would give that content back.
func unquote(s []byte) (inner []byte, ok bool) {
	if !looksLikeJSON(s) {
		return nil, false
	}
	inner = make([]byte, 0, len(s))
	for {
		plain, rest, found := bytes.Cut(s, []byte{'\\'})
		if inner = append(inner, plain...); !found {
			return inner, true
		}
		if len(rest) == 0 || rest[0] != '"' && rest[0] != '\\' {
			return nil, false
		}
		inner, s = append(inner, rest[0]), rest[1:]
	}
}

// appendQuoted appends JSON as the content of a string.
func appendQuoted(out, inner []byte) []byte {
	for {
		plain := 0
		for plain < len(inner) && inner[plain] != '"' && inner[plain] != '\\' && inner[plain] != asIs {
			plain++
		}
		switch out = append(out, inner[:plain]...); {
		case plain == len(inner):
			return out
		case inner[plain] == asIs:
			out = append(out, quoted)
		default:
			out = append(out, '\\', inner[plain])
		}
		inner = inner[plain+1:]
	}
}
