package display

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
)

const (
	gutter = 2
	// narrowest is the least that a column shrinks to.
	narrowest = 8
)

// Column describes one column of a Table.
type Column struct {
	Title string
	// Right aligns it to the right, as for numbers.
	Right bool
	// Shrinks lets it be cut short on a narrow terminal. Ids never should be.
	Shrinks bool
	// Optional leaves it out where the table does not fit whole.
	Optional bool
	// Indented keeps the spaces that its cells start with.
	Indented bool
}

// Cell is one value of a Table.
type Cell struct {
	Text  string
	Style Style
}

// Table is rows of cells under their columns. It has a header if any column has
// a title.
type Table struct {
	Columns []Column
	Rows    [][]Cell
}

// Add appends a row in one style.
func (t *Table) Add(style Style, texts ...string) {
	row := make([]Cell, len(texts))
	for i, text := range texts {
		row[i] = Cell{text, style}
	}
	t.Rows = append(t.Rows, row)
}

// Table writes a table, fitted to the screen as far as its columns allow.
func (s *Screen) Table(t Table) {
	width, _ := s.Size()
	for _, line := range s.Layout(t, width) {
		s.Raw(line + "\n")
	}
}

// Fields writes label, value pairs in two columns, and skips empty values.
func (s *Screen) Fields(pairs ...string) {
	t := Table{Columns: make([]Column, 2)}
	for i := 0; i+1 < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			t.Rows = append(t.Rows, []Cell{{pairs[i], Faint}, {pairs[i+1], Plain}})
		}
	}
	s.Table(t)
}

// Layout returns the lines of a table, fitted to width unless that is 0.
func (s *Screen) Layout(t Table, width int) []string {
	rows := t.cleanRows()
	widths := t.fit(rows, width)
	lines := make([]string, len(rows))
	for r, row := range rows {
		var line strings.Builder
		for c, cell := range row {
			if widths[c] == 0 {
				continue
			}
			text := ansi.Truncate(cell.Text, widths[c], "…")
			padding := strings.Repeat(" ", max(widths[c]-ansi.StringWidth(text), 0))
			if t.Columns[c].Right {
				line.WriteString(padding + s.Paint(cell.Style, text))
			} else {
				line.WriteString(s.Paint(cell.Style, text) + padding)
			}
			line.WriteString(strings.Repeat(" ", gutter))
		}
		lines[r] = strings.TrimRight(line.String(), " ")
	}
	return lines
}

// cleanRows returns the header, if any, and the rows, each cell on one line.
func (t Table) cleanRows() [][]Cell {
	var rows [][]Cell
	header := make([]Cell, len(t.Columns))
	for c, column := range t.Columns {
		header[c] = Cell{column.Title, Faint}
		if column.Title != "" {
			rows = [][]Cell{header}
		}
	}
	for _, row := range t.Rows {
		clean := make([]Cell, len(row))
		for c, cell := range row {
			clean[c] = Cell{OneLine(cell.Text), cell.Style}
			if t.Columns[c].Indented {
				clean[c].Text = strings.TrimSuffix(cell.Text, strings.TrimLeft(cell.Text, " ")) + clean[c].Text
			}
		}
		rows = append(rows, clean)
	}
	return rows
}

// fit returns the width of each column. It takes what limit demands from the
// optional ones, and then from the widest of those that shrink.
func (t Table) fit(rows [][]Cell, limit int) []int {
	widths := make([]int, len(t.Columns))
	for _, row := range rows {
		for c, cell := range row {
			widths[c] = max(widths[c], ansi.StringWidth(cell.Text))
		}
	}
	total := -gutter
	for _, width := range widths {
		if width > 0 {
			total += width + gutter
		}
	}
	if limit > 0 && total > limit {
		for c, column := range t.Columns {
			if column.Optional && widths[c] > 0 {
				total, widths[c] = total-widths[c]-gutter, 0
			}
		}
	}
	for ; limit > 0 && total > limit; total-- {
		widest := -1
		for c, column := range t.Columns {
			if column.Shrinks && widths[c] > narrowest && (widest < 0 || widths[c] > widths[widest]) {
				widest = c
			}
		}
		if widest < 0 {
			break
		}
		widths[widest]--
	}
	return widths
}
