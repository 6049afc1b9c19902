package sheet

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding"

	"github.com/cadre/cadre/internal/base/charset"
	"github.com/cadre/cadre/internal/format/extract"
)

// MaxRecordBytes is the size, as JSON, of the largest record.
const MaxRecordBytes = 128 << 10

// Options settle what a file leaves in doubt. The zero value settles nothing.
type Options struct {
	// HeaderLine is the line that names a table's columns.
	HeaderLine int
	// Sheet is the sheet of a workbook to read, instead of the one that it opens on.
	Sheet    string
	Encoding encoding.Encoding
	Doubtful Choice
}

// List is a file of records, which is read a record at a time.
type List struct {
	// Header names the columns of a table, and HeaderLine is where they were found.
	Header     []string
	HeaderLine int
	// Delimiter parts the cells of a table that is text.
	Delimiter byte
	// Sheet is the one of a workbook's visible Sheets that is read.
	Sheet  string
	Sheets []string
	// GuessedEncoding is empty unless the encoding is a guess.
	GuessedEncoding string
	// Skipped has the lines of the doubtful rows that were left out so far.
	Skipped []int

	options Options
	file    *os.File
	// next returns a record as a JSON object, with its line.
	next func() ([]byte, int, error)
}

var openers = map[string]func(*List) error{
	".csv": (*List).openCSV, ".tsv": (*List).openCSV, ".xlsx": (*List).openXLSX, ".jsonl": (*List).openJSONL, ".ndjson": (*List).openJSONL,
}

// IsList reports whether path has the extension of a file that Open reads.
func IsList(path string) bool { return openers[strings.ToLower(filepath.Ext(path))] != nil }

// Open opens a path for which IsList holds.
func Open(path string, options Options) (*List, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	l := &List{file: file, options: options}
	if err := openers[strings.ToLower(filepath.Ext(path))](l); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

// Next returns the next record as a JSON object, or io.EOF.
func (l *List) Next() (json.RawMessage, error) {
	record, line, err := l.next()
	if len(record) > MaxRecordBytes {
		return nil, tooLong(line)
	}
	return record, err
}

func tooLong(line int) error {
	return fmt.Errorf("line %d is over %d KiB: shorten it, or give long texts as files", line, MaxRecordBytes>>10)
}

// isFence reports whether a line is the mark around a list that was copied from a chat.
func isFence(line string) bool {
	return strings.HasPrefix(line, "```") && !strings.ContainsAny(line, " ,;\n")
}

// Close frees the file.
func (l *List) Close() error { return l.file.Close() }

// text returns the file as UTF-8 whose lines end in \n.
func (l *List) text() (*bufio.Reader, error) {
	decoded, guess, err := charset.NewReader(l.file, l.options.Encoding)
	if err != nil {
		return nil, err
	}
	l.GuessedEncoding = guess
	return bufio.NewReaderSize(&unixLines{source: decoded}, sampleBytes), nil
}

// unixLines turns \r\n and \r into \n.
type unixLines struct {
	source  io.Reader
	afterCR bool
}

func (u *unixLines) Read(p []byte) (kept int, err error) {
	n, err := u.source.Read(p)
	for _, b := range p[:n] {
		repeat := u.afterCR && b == '\n'
		if u.afterCR = b == '\r'; u.afterCR {
			b = '\n'
		}
		if !repeat {
			p[kept] = b
			kept++
		}
	}
	return kept, err
}

func (l *List) openJSONL() error {
	text, err := l.text()
	if err != nil {
		return err
	}
	lines, line := bufio.NewScanner(text), 0
	lines.Buffer(nil, 2*MaxRecordBytes)
	l.next = func() ([]byte, int, error) {
		for lines.Scan() {
			line++
			// Files that were joined keep the byte-order mark of each.
			written := bytes.Trim(lines.Bytes(), " \t\uFEFF\x1a")
			if len(written) == 0 || isFence(string(written)) {
				continue
			}
			var record bytes.Buffer
			if err := json.Compact(&record, written); err != nil {
				return nil, line, fmt.Errorf("line %d is not JSON (%w): put one whole object on each line", line, err)
			}
			if written[0] != '{' {
				return nil, line, fmt.Errorf(`line %d is not an object: put one on each line, such as {"name": "Acme"}`, line)
			}
			return record.Bytes(), line, nil
		}
		if errors.Is(lines.Err(), bufio.ErrTooLong) {
			return nil, line, tooLong(line + 1)
		}
		return nil, line, cmp.Or(lines.Err(), io.EOF)
	}
	return nil
}

func (l *List) openXLSX() error {
	data, err := io.ReadAll(l.file)
	if err != nil {
		return err
	}
	sheet, err := extract.ReadSheet(data, l.options.Sheet)
	if err != nil {
		return err
	}
	l.Sheet, l.Sheets = sheet.Name, sheet.Tabs
	line := 0
	return l.openTable(func() (row, error) {
		if line >= len(sheet.Rows) {
			return row{}, io.EOF
		}
		r := sheet.Rows[line]
		line++
		return row{cells: r.Cells, line: line, hidden: r.Hidden}, nil
	})
}
