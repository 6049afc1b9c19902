package sheet

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// maxTitleRows is how many rows may stand above a header that is not named.
const maxTitleRows = 10

// remark is a comment, or a label with its value.
var remark = regexp.MustCompile(`^(#|//).|: `)

// headerOf returns the index of the row that names the columns, or -1 if that is in doubt.
func headerOf(sample []row) int {
	var columns []int // a stray note beside the table makes no column
	for column := range len(slices.MaxFunc(sample, func(a, b row) int { return len(a.cells) - len(b.cells) }).cells) {
		first := slices.IndexFunc(sample, func(r row) bool { return r.has(column) })
		if first == 0 || first > 0 && slices.ContainsFunc(sample[first+1:], func(r row) bool { return r.has(column) }) {
			columns = append(columns, column)
		}
	}
	if len(columns) == 1 {
		// With one column, a title and a header look alike. Only a gap below, or the wording, hints at a title.
		if followsGap(sample, 1) || slices.ContainsFunc(sample[0].cells, remark.MatchString) {
			return -1
		}
		return 0
	}
	for i, r := range sample[:min(len(sample), maxTitleRows+1)] {
		blank := slices.DeleteFunc(slices.Clone(columns), r.has)
		filled := len(columns) - len(blank)
		switch {
		case len(blank)*3 < len(columns), slices.Equal(blank, columns[:1]): // an index column has no name
			return pastCaptions(sample, i, columns)
		case filled > 1 && filled >= len(blank) && i+1 < len(sample) && sample[i+1].line == r.line+1:
			return -1 // a wide title, or a header that lacks names
		}
	}
	return -1
}

// pastCaptions is headerOf, given the first row that spans the table. In a narrow
// table a caption does that too.
func pastCaptions(sample []row, first int, columns []int) int {
	top := sample[first]
	isFull := func(r row) bool {
		return !slices.ContainsFunc(columns, func(column int) bool { return !r.has(column) })
	}
	isOdd := !isFull(top) || slices.ContainsFunc(top.cells, isNumber)
	for i := first + 1; i < min(len(sample), maxTitleRows+1); i++ {
		rival := sample[i]
		if !isFull(rival) || slices.ContainsFunc(rival.cells, isNumber) || slices.Equal(rival.cells, top.cells) || !headsNumbers(sample[i:]) {
			continue
		}
		if !slices.ContainsFunc(sample[first:i], func(r row) bool { return !r.isLabelled() }) {
			return i
		}
		if followsGap(sample, i) || isOdd && i == first+1 {
			return -1
		}
	}
	if first+2 < len(sample) && sample[first+1].line == top.line+1 && isFull(sample[first+1]) && !slices.ContainsFunc(top.cells, isColumnName) && sample[first+1].namesColumns() {
		return -1 // in a list of words, only they tell a caption from a header
	}
	isDated := followsGap(sample, first+1) && slices.ContainsFunc(top.cells, year.MatchString)
	if top.isLabelled() || len(columns) == 2 && (!isFull(top) || isDated) && !headsNumbers(sample[first:]) {
		return -1
	}
	return first
}

// columnName has the usual last words of a column's name, in English, German, French and Spanish.
var columnName = regexp.MustCompile(`(?i)(^|[ _-])(id|name|title|type|kind|category|status|description|notes?|comments?|text|question|answer|date|code|` +
	`e-?mail|phone|url|website|address|city|country|region|company|customer|supplier|product|item|owner|role|department|` +
	`titel|typ|beschreibung|datum|adresse|ort|stadt|land|firma|kunde|nom|titre|ville|pays|société|nombre|título|tipo|fecha|ciudad|país|empresa)$`)

func isColumnName(cell string) bool { return columnName.MatchString(cell) }

// namesColumns reports whether at least half of a row's cells read as columns' names.
func (r row) namesColumns() bool {
	filled := r.filled()
	return 2*len(slices.DeleteFunc(slices.Clone(filled), isColumnName)) <= len(filled)
}

// placeholder is what people write where a number is missing.
var placeholder = regexp.MustCompile(`(?i)^(\PL*|#?n[./]?a\.?|nan|null|nil|none|tb[acd]|unknown|pending|missing|free)$`)

// beginsWithFigure holds for one that is struck out too.
var beginsWithFigure = regexp.MustCompile(`^~*\d`)

// rivalOf returns the index of a later row that could as well be the header as
// rows[0], which would then be a note, or 0. afterTitle says that rows[0] is not the file's first.
func rivalOf(rows []row, afterTitle bool) int {
	width := len(rows[0].filled())
	for i := 1; i < min(len(rows)-1, maxTitleRows+1); i++ {
		r := rows[i]
		names := r.filled()
		if len(names) < width {
			continue
		}
		isWording := !slices.ContainsFunc(names, func(name string) bool {
			return isNumber(name) || beginsWithFigure.MatchString(name) || placeholder.MatchString(name)
		})
		isSetApart := followsGap(rows, i) || len(rows[i-1].filled())*2 <= width
		switch {
		case width < 2, slices.Equal(r.cells, rows[0].cells), !isWording:
			return 0
		case headsNumbers(rows[i:min(len(rows), i+4)]), afterTitle && isSetApart:
			return i
		}
	}
	return 0
}

// followsGap reports whether a row has more empty lines above it than below.
func followsGap(sample []row, i int) bool {
	return i+1 < len(sample) && sample[i].line-sample[i-1].line > sample[i+1].line-sample[i].line
}

// isLabelled reports whether a row is a label and its value, such as "Exported:" and a date.
func (r row) isLabelled() bool {
	filled := r.filled()
	return len(filled) == 2 && strings.HasSuffix(filled[0], ":") && !strings.HasSuffix(filled[1], ":")
}

// headsNumbers reports whether some column holds numbers in every row but the first.
func headsNumbers(rows []row) bool {
	if len(rows) == 0 {
		return false
	}
	for column, name := range rows[0].cells {
		var cells []string
		for _, r := range rows[1:] {
			if r.has(column) && r.cells[column] != name {
				cells = append(cells, r.cells[column])
			}
		}
		if !isNumber(name) && len(cells) > 0 && !slices.ContainsFunc(cells, func(cell string) bool { return !isNumber(cell) }) {
			return true
		}
	}
	return false
}

// isNumber holds for amounts and dates too, and for a formula with no value.
func isNumber(cell string) bool {
	return lacksValue(cell) || strings.ContainsFunc(cell, unicode.IsDigit) && !strings.ContainsFunc(cell, unicode.IsLetter)
}
