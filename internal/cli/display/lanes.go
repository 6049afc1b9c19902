package display

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
)

const (
	laneDivider = " │ "
	// narrowestLane lets four lanes stand side by side in 80 columns.
	narrowestLane = 17
	widestLane    = 44
	emptyLane     = 10
	// linesPerCell is where a cell of a tile is cut short.
	linesPerCell = 3
)

// Lane is a column of tiles under a heading.
type Lane struct {
	Heading Cell
	Tiles   []Tile
}

// Tile is a few cells, each of which starts a line. Empty ones are left out.
type Tile []Cell

// Lanes writes lanes side by side, or one under another on a narrow terminal.
func (s *Screen) Lanes(lanes []Lane) {
	width, _ := s.Size()
	for _, line := range s.LayoutLanes(lanes, width) {
		s.Raw(line + "\n")
	}
}

// LayoutLanes returns the lines of one or more lanes, fitted to width unless
// that is 0.
func (s *Screen) LayoutLanes(lanes []Lane, width int) []string {
	room := len(lanes) * widestLane
	if width > 0 {
		room = width - (len(lanes)-1)*ansi.StringWidth(laneDivider)
	}
	if room < len(lanes)*narrowestLane {
		return s.stacked(lanes, width)
	}
	return s.sideBySide(lanes, share(lanes, room))
}

// share gives an empty lane little of room, and the others equal parts of the rest.
func share(lanes []Lane, room int) []int {
	widths := make([]int, len(lanes))
	filled := len(lanes)
	for i, lane := range lanes {
		if len(lane.Tiles) == 0 {
			widths[i] = emptyLane
			room, filled = room-emptyLane, filled-1
		}
	}
	for i := range widths {
		if widths[i] == 0 {
			widths[i] = min(room/filled, widestLane)
		}
	}
	return widths
}

func (s *Screen) stacked(lanes []Lane, width int) []string {
	var lines []string
	for i, lane := range lanes {
		if i > 0 {
			lines = append(lines, "")
		}
		for _, cell := range lane.lines(width) {
			lines = append(lines, s.Paint(cell.Style, cell.Text))
		}
	}
	return lines
}

func (s *Screen) sideBySide(lanes []Lane, widths []int) []string {
	columns := make([][]Cell, len(lanes))
	height := 0
	for i, lane := range lanes {
		columns[i] = lane.lines(widths[i])
		height = max(height, len(columns[i]))
	}
	lines := make([]string, height)
	for row := range lines {
		parts := make([]string, len(columns))
		for i, column := range columns {
			var cell Cell
			if row < len(column) {
				cell = column[row]
			}
			parts[i] = s.Paint(cell.Style, cell.Text) + strings.Repeat(" ", max(widths[i]-ansi.StringWidth(cell.Text), 0))
		}
		lines[row] = strings.TrimRight(strings.Join(parts, s.Paint(Faint, laneDivider)), " ")
	}
	return lines
}

// lines returns a lane as clean lines that are at most width wide.
func (l Lane) lines(width int) []Cell {
	lines := []Cell{
		{ansi.Truncate(OneLine(l.Heading.Text), width, "…"), l.Heading.Style},
		{strings.Repeat("─", width), Faint},
	}
	for i, tile := range l.Tiles {
		if i > 0 {
			lines = append(lines, Cell{})
		}
		for _, cell := range tile {
			for _, text := range fold(OneLine(cell.Text), width) {
				lines = append(lines, Cell{text, cell.Style})
			}
		}
	}
	return lines
}

// fold breaks one line of text into at most linesPerCell, between words where
// it can.
func fold(text string, width int) []string {
	var lines []string
	for text != "" {
		if len(lines) == linesPerCell-1 || ansi.StringWidth(text) <= width {
			return append(lines, ansi.Truncate(text, width, "…"))
		}
		line := ansi.Truncate(text, width, "")
		if space := strings.LastIndexByte(line, ' '); space > 0 && text[len(line)] != ' ' {
			line = line[:space]
		}
		lines = append(lines, line)
		text = strings.TrimLeft(text[len(line):], " ")
	}
	return lines
}
