package sheet

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
)

const (
	sampleBytes = 256 << 10
	// noDelimiter leaves the lines of a table with one column whole.
	noDelimiter = '\x1f'
)

// declaration is how Excel is told a file's delimiter.
var declaration = regexp.MustCompile(`(?i)^"?sep=([,;\t|])"?[,;\t| ]*\n`)

func (l *List) openCSV(headerLine int) error {
	text, err := l.text()
	if err != nil {
		return err
	}
	sample, _ := text.Peek(sampleBytes) // a failure shows again below
	delimiter, declared := delimiterOf(sample), declaration.FindSubmatch(sample)
	if declared != nil {
		delimiter = rune(declared[1][0])
	}
	reader, skipFirst := newCSVReader(text, delimiter), declared != nil
	return l.openTable(headerLine, func() (row, error) {
		cells, err := reader.Read()
		if malformed, ok := errors.AsType[*csv.ParseError](err); ok {
			return row{}, fmt.Errorf(`line %d has a stray or unclosed quotation mark: put quotes around a cell that holds one, and write it twice ("")`, malformed.StartLine)
		}
		if err != nil || skipFirst {
			skipFirst = false
			return row{}, err
		}
		line, _ := reader.FieldPos(0)
		return row{cells, line}, nil
	})
}

func newCSVReader(text io.Reader, delimiter rune) *csv.Reader {
	reader := csv.NewReader(text)
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = delimiter, -1, delimiter != '\t'
	return reader
}

// delimiterOf returns the delimiter that gives the most rows the same width.
// On a tie the comma loses, since amounts and names hold it too.
func delimiterOf(sample []byte) rune {
	best, bestRows := rune(noDelimiter), 0
	for _, delimiter := range "\t;,|" {
		reader, widths := newCSVReader(bytes.NewReader(sample), delimiter), []int{}
		for range sampleRows {
			if cells, err := reader.Read(); err == nil {
				widths = append(widths, len(cells))
			}
		}
		if width, rows := commonest(widths); width > 1 && rows > bestRows {
			best, bestRows = delimiter, rows
		}
	}
	return best
}

// commonest returns the most frequent value, with its count. A tie goes to the
// first that is above 1: a title is narrower than its header, and a ragged row comes later.
func commonest(values []int) (value, count int) {
	counts := map[int]int{}
	for _, v := range values {
		counts[v]++
	}
	for _, v := range values {
		if counts[v] > count || counts[v] == count && value == 1 {
			value, count = v, counts[v]
		}
	}
	return value, count
}
