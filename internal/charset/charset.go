// Package charset turns text of an unknown encoding into UTF-8.
package charset

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/gogs/chardet"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	sampleBytes = 32 << 10
	// minForeign is how many bytes outside ASCII it takes to judge a language.
	minForeign = 24
)

// NewReader reads all of source to judge its encoding, and returns it from the
// start as UTF-8 with no byte-order mark. It keeps only a sample in memory.
func NewReader(source io.ReadSeeker) (io.Reader, error) {
	found, err := detect(bufio.NewReaderSize(source, sampleBytes))
	if err == nil {
		_, err = source.Seek(0, io.SeekStart)
	}
	if err != nil {
		return nil, err
	}
	return transform.NewReader(source, unicode.BOMOverride(found.NewDecoder())), nil
}

// Decode is NewReader for text in memory.
func Decode(data []byte) (string, error) {
	reader, err := NewReader(bytes.NewReader(data))
	if err != nil {
		return "", err
	}
	decoded, err := io.ReadAll(reader)
	return string(decoded), err
}

func detect(source *bufio.Reader) (encoding.Encoding, error) {
	head, _ := source.Peek(512) // a failure shows again below
	if wide := unmarkedUTF16(head); wide != nil {
		return wide, nil
	}
	var sample []byte
	good, bad := 0, 0 // characters outside ASCII, and bytes that are no UTF-8
	for {
		r, size, err := source.ReadRune()
		switch {
		case errors.Is(err, io.EOF) && bad*4 <= good: // a stray byte costs only itself
			return unicode.UTF8, nil
		case errors.Is(err, io.EOF):
			return legacy(sample), nil
		case err != nil:
			return nil, err
		case r < utf8.RuneSelf:
			continue
		case size > 1:
			good++
		default:
			bad++
		}
		if sample == nil {
			_ = source.UnreadRune() // cannot fail after ReadRune
			ahead, _ := source.Peek(sampleBytes)
			sample = bytes.Clone(ahead)
			_, _ = source.Discard(size) // they are in the buffer
		}
	}
}

// unmarkedUTF16 knows mostly Latin text by the zero in every other byte.
func unmarkedUTF16(head []byte) encoding.Encoding {
	var zeros [2]int
	for i, b := range head {
		if b == 0 {
			zeros[i%2]++
		}
	}
	switch most := max(len(head)*2/5, 4); {
	case zeros[0] == 0 && zeros[1] >= most:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case zeros[1] == 0 && zeros[0] >= most:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return nil
}

// legacy names the encoding of text that is not UTF-8. A few accents prove
// nothing, and are taken as Windows-1252.
func legacy(sample []byte) encoding.Encoding {
	foreign := 0
	for _, b := range sample {
		if b >= utf8.RuneSelf {
			foreign++
		}
	}
	if foreign >= minForeign {
		if best, err := chardet.NewTextDetector().DetectBest(sample); err == nil {
			if found, err := htmlindex.Get(strings.Replace(best.Charset, "GB-", "GB", 1)); err == nil {
				return found
			}
		}
	}
	return charmap.Windows1252
}
