// Package layout finds the lines, columns, tables and marks of a page that is
// only glyphs and rules at positions, as a PDF's is.
//
// Glyphs that follow each other closely make a piece. Pieces at one height make a band,
// and bands with gaps at the same places make a table. Lengths are in points, y grows
// downwards, and an em is the size of the type.
package layout

import (
	"slices"
	"strings"
)

// Box is a rectangle.
type Box struct{ Left, Top, Right, Bottom float64 }

// Width is its extent from left to right.
func (b Box) Width() float64 { return b.Right - b.Left }

// Height is its extent from top to bottom.
func (b Box) Height() float64 { return b.Bottom - b.Top }

// Centre is the point in its middle.
func (b Box) Centre() (x, y float64) { return (b.Left + b.Right) / 2, (b.Top + b.Bottom) / 2 }

// Holds reports whether a point is in the box.
func (b Box) Holds(x, y float64) bool {
	return x >= b.Left && x <= b.Right && y >= b.Top && y <= b.Bottom
}

// Join returns the smallest box that holds both.
func (b Box) Join(o Box) Box {
	return Box{min(b.Left, o.Left), min(b.Top, o.Top), max(b.Right, o.Right), max(b.Bottom, o.Bottom)}
}

// Meet is the part that two boxes share. If there is none, its width or height is negative.
func (b Box) Meet(o Box) Box {
	return Box{max(b.Left, o.Left), max(b.Top, o.Top), min(b.Right, o.Right), min(b.Bottom, o.Bottom)}
}

// Spacing is what stands between a glyph and the one before it.
type Spacing uint8

// The spacings, weakest first.
const (
	Joined Spacing = iota
	// Moved is a move that the producer of the glyphs takes for a new line.
	Moved
	// Guessed is a move that it takes for a space.
	Guessed
	// Typed is a space that is in the text.
	Typed
)

// Glyph is a character, or anything else that stands in a line as one.
type Glyph struct {
	Text                        string
	Left, Right, Baseline, Size float64
	Spacing                     Spacing
	// Apart is set if a new drawing command began after a gap, as one does for each cell.
	Apart  bool
	struck bool
}

func (g Glyph) centre() float64 { return (g.Left + g.Right) / 2 }

// Page is what is drawn on a page.
type Page struct {
	// Glyphs are in the order in which they are drawn.
	Glyphs []Glyph
	// Inserts are read where they lie: the values of fields, and the marks of pictures.
	Inserts []Glyph
	// Rules are straight lines, across or down.
	Rules []Box
}

// Reader words the pages of one document, in order. The zero Reader is ready.
type Reader struct {
	// recent has the last tables, whose columns a table on the next page may continue.
	recent []*table
	// page counts the pages, and blocks those of this page.
	page, blocks int
	// numberOffset is how far the last printed page number was from page.
	numberOffset int
}

// Read returns a page's text. It changes the page's slices.
func (r *Reader) Read(page Page) string {
	r.page, r.blocks = r.page+1, 0
	glyphs, lines := applyRules(page.Glyphs, page.Rules)
	var out []string
	all := flows(pieces(glyphs, page.Inserts, lines), lines)
	for i, flow := range all {
		head, bands, foot := r.trimMargins(bandsOf(flow, lines), i == 0, i == len(all)-1)
		out = append(out, plain(head)...)
		for done := 0; done < len(bands); {
			from, to := nextBlock(bands, done, lines)
			if out = append(out, plain(bands[done:from])...); from < to {
				out = append(out, r.block(bands[from:to], lines))
			}
			done = to
		}
		out = append(out, plain(foot)...)
	}
	return strings.TrimSpace(strings.ReplaceAll(strings.Join(out, "\n"), "\n\n\n", "\n\n"))
}

func plain(bands []band) (lines []string) {
	for _, b := range bands {
		lines = append(lines, b.String())
	}
	return lines
}

const (
	maxRecentTables = 4
	// A table that runs over from the page before is among a page's first blocks, after any running head.
	firstBlocks = 2
)

// block words bands with gaps in them, as a table if they make one.
func (r *Reader) block(bands []band, lines rules) string {
	t := newTable(bands, lines)
	t.page = r.page
	r.blocks++
	if continued := r.continued(t); continued != nil {
		return "\n" + continued.words(lines) + "\n"
	}
	if len(t.gutters) == 0 || len(t.gutters) == 1 && len(bands) == 1 && len(bands[0].lines) == 1 && !isWalled(bands[0], lines) {
		return strings.Join(plain(bands), "\n")
	}
	r.recent = append(r.recent[max(len(r.recent)+1-maxRecentTables, 0):], t)
	return "\n" + t.words(lines) + "\n"
}

// continued returns t with the columns of the table that it continues, or nil. So a column
// keeps its place on a page where it has neither heading nor value.
func (r *Reader) continued(t *table) *table {
	if t.hasHeadings() {
		return nil
	}
	for _, earlier := range slices.Backward(r.recent) {
		if t.linesUpWith(earlier) || earlier.page == r.page-1 && r.blocks <= firstBlocks && len(t.bands) > 1 {
			if c := t.withColumnsOf(earlier); c != nil {
				earlier.page = r.page
				return c
			}
		}
	}
	return nil
}
