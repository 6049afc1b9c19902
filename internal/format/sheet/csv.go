package sheet

import (
	"bufio"
	"regexp"
	"slices"
	"strings"
)

const (
	sampleBytes = 256 << 10
	// noDelimiter leaves the lines of a table with one column whole.
	noDelimiter = '\x1f'
)

var (
	// declaration is how Excel is told a file's delimiter.
	declaration = regexp.MustCompile(`(?i)^"?sep=([,;\t|])"?[,;\t| ]*\n`)
	year        = regexp.MustCompile(`\b(19|20)\d\d\b`)
)

func (l *List) openCSV() error {
	headerLine := l.options.HeaderLine
	text, err := l.text()
	if err != nil {
		return err
	}
	// A failure to read shows again in the rows.
	sample, _ := text.Peek(sampleBytes)
	var delimiter byte
	skipped := max(headerLine-1, 0)
	if declared := declaration.FindSubmatch(sample); declared != nil {
		delimiter, skipped = declared[1][0], max(skipped, 1)
	}
	for range skipped {
		if _, err := text.ReadString('\n'); err != nil {
			break
		}
	}
	sample, _ = text.Peek(sampleBytes)
	head, guessed := string(sample), delimiter == 0
	if guessed {
		delimiter = delimiterOf(head, headerLine > 0)
	}
	l.Delimiter = delimiter
	err = l.openTable((&splitter{text: text, delimiter: delimiter, line: skipped}).next)
	if err == nil && guessed && headerLine == 0 && mayBeOneColumn(head, delimiter, l.HeaderLine) {
		return ErrNoHeader
	}
	return err
}

// firstRows returns the well-formed rows at the start of a text.
func firstRows(text string, delimiter byte) (rows []row) {
	s := splitter{text: bufio.NewReaderSize(strings.NewReader(text), sampleBytes), delimiter: delimiter}
	for range sampleRows {
		if r, err := s.next(); err == nil {
			rows = append(rows, r)
		}
	}
	return rows
}

// delimiterOf returns the delimiter that gives the most rows the same width, which
// is that of the first row if that is known to be the header. On a tie the comma
// loses, since amounts and names hold it too.
func delimiterOf(head string, startsAtHeader bool) byte {
	best, bestRows := byte(noDelimiter), 0
	for _, delimiter := range []byte("\t;,|") {
		var widths []int
		for _, r := range firstRows(head, delimiter) {
			if !startsAtHeader || len(widths) == 0 || len(r.cells) == widths[0] {
				widths = append(widths, len(r.cells))
			}
		}
		if width, rows := commonest(widths); width > 1 && rows > bestRows {
			best, bestRows = delimiter, rows
		}
	}
	return best
}

// mayBeOneColumn reports whether what was taken for a title could as well name a
// single column whose cells hold the delimiter, as "name" above "Smith, John" does.
func mayBeOneColumn(head string, delimiter byte, headerLine int) bool {
	lines, mark := strings.SplitAfterN(head, "\n", headerLine), string(delimiter)
	above, rest := lines[:len(lines)-1], lines[len(lines)-1]
	first := slices.IndexFunc(above, func(line string) bool { return trim(line) != "" && !isFence(trim(line)) })
	if first < 0 || delimiter == '\t' || strings.Contains(above[first], mark) {
		return false
	}
	if header, _, _ := strings.Cut(rest, "\n"); strings.Contains(header, mark+" ") { // as in prose
		return true
	}
	title := trim(above[first])
	setApart := slices.ContainsFunc(above[first:], func(line string) bool { return trim(line) == "" })
	wordedAsTitle := len(strings.Fields(title)) > 2 || year.MatchString(title)
	quotesCells := strings.Contains(rest, `"`+mark) || strings.Contains(rest, mark+`"`)
	return !setApart && !wordedAsTitle && !quotesCells && !headsNumbers(firstRows(rest, delimiter))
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
