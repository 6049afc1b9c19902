package extract

import (
	"math"
	"slices"

	"github.com/klippa-app/go-pdfium/enums"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"

	"github.com/cadre/cadre/internal/format/layout"
)

// leastSize is that of the smallest type that can be seen, in points.
const leastSize = 1

// paint is an object on a page, with the matrix of the form that holds it.
type paint struct {
	object references.FPDF_PAGEOBJECT
	kind   enums.FPDF_PAGEOBJ
	outer  matrix
	// textsBefore is how many text objects are drawn before it.
	textsBefore int
}

// isInkless reports whether a text object would leave no mark on white paper.
func (p pdf) isInkless(text references.FPDF_PAGEOBJECT, err *error) bool {
	switch check(p.FPDFTextObj_GetTextRenderMode(&requests.FPDFTextObj_GetTextRenderMode{PageObject: text}))(err).TextRenderMode {
	case enums.FPDF_TEXTRENDERMODE_INVISIBLE:
		return true
	case enums.FPDF_TEXTRENDERMODE_FILL:
		return p.isBlank(text)
	}
	return false
}

// isTransparent reports whether a text object would leave no mark on any paper.
func (p pdf) isTransparent(text references.FPDF_PAGEOBJECT, err *error) bool {
	fill, noColour := p.FPDFPageObj_GetFillColor(&requests.FPDFPageObj_GetFillColor{PageObject: text})
	return noColour == nil && fill.FillColor.A == 0 ||
		check(p.FPDFTextObj_GetTextRenderMode(&requests.FPDFTextObj_GetTextRenderMode{PageObject: text}))(err).TextRenderMode == enums.FPDF_TEXTRENDERMODE_INVISIBLE
}

// isBlank reports whether an object is filled with white, or with nothing. PDFium says so of a gradient too.
func (p pdf) isBlank(object references.FPDF_PAGEOBJECT) bool {
	fill, err := p.FPDFPageObj_GetFillColor(&requests.FPDFPageObj_GetFillColor{PageObject: object}) // some have no colour
	return err == nil && (fill.FillColor.A == 0 || min(fill.FillColor.R, fill.FillColor.G, fill.FillColor.B) >= 250)
}

// takeUnseen moves out of a page's letters those that nobody can see: beyond its edge,
// too small, covered, or inkless on bare paper.
func (p pdf) takeUnseen(page requests.Page, d *drawn) (err error) {
	r := check(p.FPDF_GetPageBoundingBox(&requests.FPDF_GetPageBoundingBox{Page: page}))(&err).Rect
	paper := boxOf(r.Left, r.Bottom, r.Right, r.Top)
	var grounds []layout.Box
	inkless := 0
	for _, l := range d.letters {
		if l.inkless {
			inkless++
		}
	}
	if inkless*2 > len(d.letters) && len(d.paints) > 0 { // a dark page, or the text of a scan or of outlines
		grounds = []layout.Box{paper}
	} else if inkless > 0 {
		grounds = p.grounds(d, &err)
	}
	var seen []letterShape
	for _, l := range d.letters {
		touches := func(b layout.Box) bool {
			return l.box.Left <= b.Right && b.Left <= l.box.Right && l.box.Top <= b.Bottom && b.Top <= l.box.Bottom
		}
		// A line that runs over the edge stays whole.
		runsOn := len(seen) > 0 && math.Abs(l.y-seen[len(seen)-1].y) < l.Size
		if !touches(paper) && !runsOn || l.Size < leastSize || l.covered || l.inkless && !slices.ContainsFunc(grounds, touches) {
			d.unseen = append(d.unseen, l)
		} else {
			seen = append(seen, l)
		}
	}
	d.letters = seen
	return err
}

// grounds returns where white text may show: on anything but a white backdrop.
func (p pdf) grounds(d *drawn, err *error) (grounds []layout.Box) {
	for _, paint := range d.paints[:min(len(d.paints), maxSegments)] {
		b := p.boundsOf(paint.object, paint.outer, err)
		if paint.kind != enums.FPDF_PAGEOBJ_PATH || b.Width()*b.Height() < d.area/2 || !p.isBlank(paint.object) {
			grounds = append(grounds, b)
		}
	}
	return grounds
}
